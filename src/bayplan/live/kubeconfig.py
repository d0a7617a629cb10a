"""Which server to ask, and as whom.

lightkube reads one file, and skips some fields. This adds those fields to its models, and kubectl's order of files.
"""

import os
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import yaml
from lightkube.config import models
from lightkube.config.kubeconfig import SERVICE_ACCOUNT
from msgspec.structs import replace

from bayplan.kube.document import InputError, without_nulls


class Server(models.Cluster, rename="kebab"):
    server: str = ""
    tls_server_name: str = ""
    proxy_url: str = ""
    extensions: tuple[dict[str, Any], ...] = ()


class Variable(models.NameValue):
    value: str = ""


class Plugin(models.UserExec, rename="camel"):
    env: list[Variable] | None = None  # type: ignore[assignment]
    interactive_mode: str = "IfAvailable"
    provide_cluster_info: bool = False


class User(models.User, rename="kebab"):
    exec: Plugin | None = None
    as_user: str = msgspec.field(default="", name="as")
    as_uid: str = ""
    as_groups: tuple[str, ...] = ()
    as_user_extra: dict[str, tuple[str, ...]] = {}


class _Context(models.Context):
    cluster: str = ""


class _Entry(msgspec.Struct):
    name: str = ""
    cluster: Server = msgspec.field(default_factory=Server)
    user: User = msgspec.field(default_factory=User)
    context: _Context = msgspec.field(default_factory=_Context)


class _File(msgspec.Struct, rename="kebab"):
    current_context: str = ""
    clusters: tuple[_Entry, ...] = ()
    users: tuple[_Entry, ...] = ()
    contexts: tuple[_Entry, ...] = ()


@dataclass(frozen=True, repr=False)  # a repr would show the credentials
class Target:
    """One context, with every path made absolute."""

    context: str  # empty for the pod's service account
    namespace: str
    server: Server
    user: User
    files: tuple[str, ...] = ()  # the kubeconfigs that were read

    @property
    def kubectl(self) -> str:
        """How a shell command for this cluster begins, whichever is current by then."""
        words = ["kubectl", "--context", self.context] if self.context else ["kubectl"]
        if len(self.files) > 1:  # the flag takes only one
            return f"KUBECONFIG={shlex.quote(os.pathsep.join(self.files))} {shlex.join(words)}"
        return shlex.join([*words, "--kubeconfig", *self.files] if self.files else words)


def find_target(kubeconfig: str | None = None, context: str | None = None) -> Target:
    """From `kubeconfig`, else the files in $KUBECONFIG, else ~/.kube/config, else the pod's service account."""
    listed = [Path(name) for name in os.environ.get("KUBECONFIG", "").split(os.pathsep) if name]
    wanted = [Path(kubeconfig)] if kubeconfig else listed or [Path.home() / ".kube/config"]
    files = {path: _read(path) for path in wanted if kubeconfig or os.path.exists(path)}  # noqa: PTH110 (never raises)
    name = context or next((file.current_context for file in files.values() if file.current_context), "")
    if name and files:
        return _chosen(files, name)
    if not (kubeconfig or context) and (target := _in_cluster()):
        return target
    if files:
        raise InputError(f"no current context; choose one with --context ({_choices(files)})", str(next(iter(files))))
    raise InputError(f"no kubeconfig at {' or '.join(map(str, wanted))}; name one with --kubeconfig")


def _read(path: Path) -> _File:
    try:
        return msgspec.convert(without_nulls(yaml.safe_load(path.read_bytes()) or {}), _File)
    except OSError as error:
        raise InputError(f"cannot read this kubeconfig: {error.strerror}", str(path)) from None
    except yaml.MarkedYAMLError as error:  # its own text quotes the line, which may hold a token
        line = error.problem_mark.line + 1 if error.problem_mark else None
        raise InputError(f"not a kubeconfig: {error.problem}", str(path), line) from None
    except (yaml.YAMLError, ValueError, RecursionError, msgspec.ValidationError) as error:
        raise InputError(f"not a kubeconfig: {error}", str(path)) from None


def _chosen(files: dict[Path, _File], name: str) -> Target:
    contexts: dict[str, tuple[str, _Context]] = {}
    servers: dict[str, Server] = {}
    users: dict[str, User] = {}
    for path, file in reversed(files.items()):  # the first to define a name wins
        contexts |= {entry.name: (str(path), entry.context) for entry in reversed(file.contexts)}
        servers |= {entry.name: _anchored_server(path, entry.cluster) for entry in reversed(file.clusters)}
        users |= {entry.name: _anchored_user(path, entry.user) for entry in reversed(file.users)}
    if name not in contexts:
        raise InputError(f"no context named {name} ({_choices(files)})", str(next(iter(files))))
    source, context = contexts[name]
    server = servers.get(context.cluster)
    if not (server and server.server):
        raise InputError(f"context {name} uses the cluster {context.cluster!r}, for which no server is given", source)
    if context.user and context.user not in users:
        raise InputError(f"context {name} uses the user {context.user!r}, which is not defined", source)
    read = tuple(str(path.absolute()) for path in files)
    return Target(name, context.namespace or "default", server, users.get(context.user or "", User()), read)


def _anchored_server(file: Path, server: Server) -> Server:
    authority = None if server.certificate_auth_data else server.certificate_auth
    return replace(server, certificate_auth=_beside(file, authority))


def _anchored_user(file: Path, user: User) -> User:
    plugin = user.exec
    if plugin and os.sep in plugin.command:  # a bare name is looked up on $PATH
        plugin = replace(plugin, command=_beside(file, plugin.command))
    return replace(
        user,
        exec=plugin,
        token_file=_beside(file, user.token_file),
        client_cert=_beside(file, user.client_cert),
        client_key=_beside(file, user.client_key or user.client_cert),  # one file may hold both
    )


def _beside(file: Path, name: str | None) -> str | None:
    return str(file.absolute().parent / name) if name else None


def _choices(files: dict[Path, _File]) -> str:
    names = sorted({entry.name for file in files.values() for entry in file.contexts})
    return f"there are: {', '.join(names)}" if names else "none is defined"


def _in_cluster() -> Target | None:
    """lightkube's own insists on the namespace file, which a projected volume need not have."""
    host, port = os.environ.get("KUBERNETES_SERVICE_HOST"), os.environ.get("KUBERNETES_SERVICE_PORT")
    token, namespace, authority = (Path(SERVICE_ACCOUNT, name) for name in ("token", "namespace", "ca.crt"))
    if not (host and port and token.is_file()):
        return None
    server = Server(f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}", str(authority))
    own = namespace.read_text().strip() if namespace.is_file() else "default"
    return Target("", own, server, User(token_file=str(token)))
