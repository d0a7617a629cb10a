"""Starting and stopping etcd, kube-apiserver, kube-controller-manager and kube-scheduler."""

import base64
import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from conformance.harness.api import HOST, Api, ApiError, Json
from conformance.harness.binaries import find_binaries
from conformance.harness.kubelet import Kubelet
from conformance.harness.waiting import HarnessError, wait_for

CONTROLLERS = (
    "deployment-controller",
    "replicaset-controller",
    "daemonset-controller",
    "statefulset-controller",
    "job-controller",
    "disruption-controller",
    "resourcequota-controller",
    "taint-eviction-controller",
    "persistentvolume-binder-controller",
    "garbage-collector-controller",
)
ADMIN = "admin"
GUEST = "guest"  # may do nothing until a test binds a role to this user
SCHEDULER = "kube-scheduler"
_QPS = 5000


class ControlPlane:
    """Use `control_plane()`, which also stops it."""

    api: Api  # as the administrator
    kubeconfig: Path  # likewise
    kubelet: Kubelet

    def __init__(self, binaries: Path, folder: Path, service_accounts: bool = False) -> None:
        self.binaries = binaries
        self.folder = folder
        self.port, self._etcd_port, self._peer_port = _free_ports(3)
        self.authority = folder / "certs" / "apiserver.crt"
        self.tokens = {user: secrets.token_hex(16) for user in (ADMIN, GUEST)}
        # Each of these relies on a controller that is not running.
        self._plugins_off = ["TaintNodesByCondition", "StorageObjectInUseProtection"]
        self._plugins_off += [] if service_accounts else ["ServiceAccount"]
        self._processes: dict[str, subprocess.Popen[bytes]] = {}

    def start_etcd(self) -> None:
        clients, peers = (f"http://{HOST}:{port}" for port in (self._etcd_port, self._peer_port))
        self._start(
            "etcd",
            f"--data-dir={self.folder / 'etcd'}",
            f"--listen-client-urls={clients}",
            f"--advertise-client-urls={clients}",
            f"--listen-peer-urls={peers}",
            f"--initial-advertise-peer-urls={peers}",
            f"--initial-cluster=default={peers}",
        )
        wait_for("etcd", lambda: self.check() and _listening(self._etcd_port))

    def start_api_server(self) -> None:
        """Starts it, or restarts it on the same port with the same data and keys."""
        key, tokens = self.folder / "service-account.key", self.folder / "tokens.csv"
        if not key.exists():
            key.write_text(_signing_key())
            tokens.write_text(f"{self.tokens[ADMIN]},{ADMIN},1,system:masters\n{self.tokens[GUEST]},{GUEST},2\n")
        self._start(
            "kube-apiserver",
            f"--etcd-servers=http://{HOST}:{self._etcd_port}",
            f"--bind-address={HOST}",
            f"--advertise-address={HOST}",
            f"--secure-port={self.port}",
            f"--cert-dir={self.authority.parent}",
            f"--token-auth-file={tokens}",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
            f"--service-account-issuer=https://{HOST}:{self.port}",
            "--authorization-mode=RBAC",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--enable-priority-and-fairness=false",
            "--allow-privileged",
            "--shutdown-watch-termination-grace-period=1s",  # or a gentle stop waits a minute for the watches
            f"--disable-admission-plugins={','.join(self._plugins_off)}",
        )
        wait_for("kube-apiserver to listen", lambda: self.check() and _listening(self.port))
        self.api = Api(self.port, self.authority, self.tokens[ADMIN])
        self.kubeconfig = self.write_kubeconfig(ADMIN, self.tokens[ADMIN])
        wait_for("kube-apiserver to be ready", self._ready, pause=0.2)

    def start_controllers(self, controllers: Sequence[str]) -> None:
        self._start(
            "kube-controller-manager",
            f"--kubeconfig={self.kubeconfig}",
            f"--controllers={','.join(controllers)}",
            f"--kube-api-qps={_QPS}",
            f"--kube-api-burst={_QPS}",
            f"--flex-volume-plugin-dir={self.folder / 'flex'}",
            "--pvclaimbinder-sync-period=1s",
            "--secure-port=0",
            "--leader-elect=false",
        )

    def start_scheduler(
        self, configuration: Json | None = None, user: str = ADMIN, flags: Sequence[str] = (), name: str = SCHEDULER
    ) -> None:
        """Starts or restarts the one called `name`. `configuration` holds fields of a KubeSchedulerConfiguration."""
        kubeconfig = self.write_kubeconfig(user, self.tokens[user])
        settings = (configuration or {}) | {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": str(kubeconfig), "qps": _QPS, "burst": _QPS},
            "leaderElection": {"leaderElect": False},
        }
        file = self.folder / f"{name}.json"
        file.write_text(json.dumps(settings))
        self._start(SCHEDULER, f"--config={file}", "--secure-port=0", *flags, name=name)

    def write_kubeconfig(self, name: str, token: str) -> Path:
        server = {"server": f"https://{HOST}:{self.port}", "certificate-authority": str(self.authority)}
        settings = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "loopback", "cluster": server}],
            "users": [{"name": name, "user": {"token": token}}],
            "contexts": [{"name": "loopback", "context": {"cluster": "loopback", "user": name}}],
            "current-context": "loopback",
        }
        file = self.folder / f"{name}.kubeconfig"
        if not file.exists() or json.loads(file.read_text()) != settings:  # a starting process may be reading it
            file.write_text(json.dumps(settings))
        return file

    def service_account_token(self, namespace: str, name: str) -> str:
        return self.kubectl("create", "token", name, "--namespace", namespace).strip()

    def kubectl(self, *arguments: str, stdin: str = "") -> str:
        command = [str(self.binaries / "kubectl"), f"--kubeconfig={self.kubeconfig}", *arguments]
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, env=self._environment())
        if done.returncode:
            raise HarnessError(f"kubectl {' '.join(arguments)}: {done.stderr.strip()}")
        return done.stdout

    def log(self, program: str) -> Path:
        return self.folder / f"{program}.log"

    def check(self) -> bool:
        """True, unless a process has died: then its last words are raised."""
        for program, process in list(self._processes.items()):
            if process.poll() is not None:
                raise HarnessError(f"{program} exited:\n{self.log(program).read_text(errors='replace')[-2000:]}")
        return True

    def stop(self, program: str, gently: bool = False) -> None:
        """Its data is disposable, and a gentle stop takes seconds."""
        if process := self._processes.get(program):
            process.send_signal(signal.SIGTERM if gently else signal.SIGKILL)
            process.wait()
            del self._processes[program]

    def stop_all(self) -> None:
        for program in reversed(list(self._processes)):
            self.stop(program)

    def _start(self, program: str, *flags: str, name: str = "") -> None:
        name = name or program
        self.stop(name)
        with self.log(name).open("wb") as log:
            command = [str(self.binaries / program), *flags]
            self._processes[name] = subprocess.Popen(command, stdout=log, stderr=log, env=self._environment())

    def _environment(self) -> dict[str, str]:
        # Nothing is inherited, so no proxy, kubeconfig or credentials of the user's can leak in.
        return {"HOME": str(self.folder), "GOGC": "300"}

    def _ready(self) -> bool:
        try:
            self.api.request("GET", "/readyz")
            self.api.get("Namespace", "", "default")
        except ApiError:
            return not self.check()
        return True


@contextmanager
def control_plane(
    controllers: Sequence[str] = CONTROLLERS,
    scheduler: bool = True,
    scheduler_configuration: Json | None = None,
    kubelet: bool = True,
    service_accounts: bool = False,  # whether a pod needs its account to exist
) -> Iterator[ControlPlane]:
    """A running control plane on free ports of 127.0.0.1. It is stopped on any exit, SIGTERM included."""
    binaries = find_binaries()
    memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None  # etcd syncs every write
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
            stack.callback(signal.signal, signal.SIGTERM, previous)
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="bayplan-", dir=memory))
        plane = ControlPlane(binaries, Path(folder), service_accounts)
        stack.callback(plane.stop_all)
        plane.start_etcd()
        plane.start_api_server()
        stack.callback(lambda: plane.api.close())
        if controllers:
            plane.start_controllers(controllers)
        if scheduler:
            plane.start_scheduler(scheduler_configuration)
        if kubelet:
            plane.kubelet = Kubelet(plane.api)
            stack.callback(plane.kubelet.stop)
            plane.kubelet.start()
        yield plane


def _free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for _ in range(count)]


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _signing_key() -> str:
    """A throwaway P-256 key. SEC 1 lets the public half be left out, so a random number and its wrapping will do."""
    der = bytes.fromhex("3031020101042001") + secrets.token_bytes(31) + bytes.fromhex("a00a06082a8648ce3d030107")
    return f"-----BEGIN EC PRIVATE KEY-----\n{base64.encodebytes(der).decode()}-----END EC PRIVATE KEY-----\n"
