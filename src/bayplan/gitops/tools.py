"""Running git, helm and kustomize on input that nobody has reviewed yet."""

import os
import re
import resource
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from bayplan.gitops.secrets import Secrets
from bayplan.inputs.files import MIB
from bayplan.kube.document import InputError

SECONDS_EACH, SECONDS_IN_ALL = 60, 600
MAX_OUTPUT = 64 * MIB
_MAX_MEMORY = 2048 * MIB

_INSTALL = {
    "git": "install Git",
    "helm": "install Helm 3.16 or later",
    "kustomize": "install kustomize 5 or later, or kubectl",
}
_FOR_FETCHING = re.compile(r"(?i)PATH|(https?|no)_proxy|SSL_CERT_(FILE|DIR)|HELM_REGISTRY_CONFIG")


class MissingTool(InputError):
    """No plan can do without it, whichever application needed it."""


class ToolFailed(InputError):
    """The program ran, and refused its input."""


class Tools:
    """Programs get a scratch folder for a home, and none of the caller's environment."""

    def __init__(self, scratch: Path, *, fetch: bool) -> None:
        self.fetch = fetch
        self.secrets = Secrets()
        self._scratch = scratch
        self._deadline = time.monotonic() + SECONDS_IN_ALL
        self._outputs: dict[object, bytes] = {}

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._scratch))

    def render(self, program: str, arguments: Sequence[str], files: Mapping[str, bytes]) -> bytes:
        """Run it in a folder that holds only these files. What both revisions ask for is run once."""
        key = (program, *arguments, *files.items())
        if key not in self._outputs:
            folder = self.folder()
            try:
                for name, content in files.items():
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    (folder / name).write_bytes(content)
            except OSError as error:
                raise InputError(f"cannot copy {name} for {program}: {error.strerror}") from None
            self._outputs[key] = self.run(program, arguments, folder)
        return self._outputs[key]

    def run(self, program: str, arguments: Sequence[str], folder: Path, env: Mapping[str, str] | None = None) -> bytes:
        command = _command(program, arguments)
        seconds = min(SECONDS_EACH, self._deadline - time.monotonic())
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            process = subprocess.Popen(
                command,
                cwd=folder,
                env=self._environment() if env is None else env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
                start_new_session=True,
                preexec_fn=_set_limits if env is None else None,
            )
            try:
                process.wait(seconds)
            except subprocess.TimeoutExpired:
                limit = f"{SECONDS_EACH} s for one run and {SECONDS_IN_ALL} s in all"
                raise InputError(f"{program} did not finish in time; the limit is {limit}") from None
            finally:
                if process.returncode is None:
                    os.killpg(process.pid, signal.SIGKILL)
                    process.wait()
            if output.tell() >= MAX_OUTPUT:
                raise InputError(f"{program} wrote {MAX_OUTPUT // MIB} MiB, which is the limit")
            output.seek(0)
            errors.seek(0)
            if process.returncode:
                said = errors.read(MIB).decode(errors="replace").replace(f"{folder}/", "")
                raise ToolFailed(f"{program} failed: {self.secrets.summary(said)}")
            return output.read()

    def check_time(self) -> None:
        if time.monotonic() > self._deadline:
            raise InputError(f"rendering took more than {SECONDS_IN_ALL} s, which is the limit")

    def _environment(self) -> dict[str, str]:
        home = str(self._scratch)
        env = {"HOME": home, "TMPDIR": home, "PATH": "", "KUBECONFIG": os.devnull, "HELM_NO_PLUGINS": "1"}
        env |= {"GIT_CONFIG_NOSYSTEM": "1", "GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": "https:http"}
        if self.fetch:
            env |= {name: value for name, value in os.environ.items() if _FOR_FETCHING.fullmatch(name)}
        return env


def _command(program: str, arguments: Sequence[str]) -> list[str]:
    if any("\0" in argument for argument in arguments):
        raise InputError(f"a value for {program} holds a NUL character")
    if path := shutil.which(program):
        return [str(Path(path).absolute()), *arguments]
    if program == "kustomize" and (path := shutil.which("kubectl")):
        return [str(Path(path).absolute()), "kustomize", *arguments[1:]]  # in place of `kustomize build`
    raise MissingTool(f"--repo needs {program}, which is not on PATH; {_INSTALL[program]}")


def _set_limits() -> None:
    for limit, most in ((resource.RLIMIT_FSIZE, MAX_OUTPUT), (resource.RLIMIT_DATA, _MAX_MEMORY)):
        with suppress(ValueError):  # it is lower already
            resource.setrlimit(limit, (most, most))
