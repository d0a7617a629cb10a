"""Which server to ask, and as whom, by kubectl's rules.

The official client merges files differently: there the last current-context wins, and a user's relative paths start
from the cluster's file. So the choice is made here, and that client gets the one cluster and user that were chosen.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import yaml

from bayplan.kube.document import InputError, without_nulls

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")


class _Section(msgspec.Struct, frozen=True, rename="kebab", omit_defaults=True):
    pass


class Server(_Section, frozen=True):
    server: str = ""
    certificate_authority: str = ""
    certificate_authority_data: str = ""
    insecure_skip_tls_verify: bool = False
    tls_server_name: str = ""
    proxy_url: str = ""
    extensions: tuple[dict[str, Any], ...] = ()


class Variable(_Section, frozen=True):
    name: str
    value: str = ""


class Plugin(_Section, frozen=True, rename="camel"):
    command: str
    api_version: str
    args: tuple[str, ...] = ()
    env: tuple[Variable, ...] = ()
    install_hint: str = ""
    interactive_mode: str = "IfAvailable"
    provide_cluster_info: bool = False


class AuthProvider(_Section, frozen=True):
    name: str = ""
    config: dict[str, str] = {}


class User(_Section, frozen=True):
    token: str = ""
    token_file: str = msgspec.field(default="", name="tokenFile")
    client_certificate: str = ""
    client_certificate_data: str = ""
    client_key: str = ""
    client_key_data: str = ""
    username: str = ""
    password: str = ""
    exec: Plugin | None = None
    auth_provider: AuthProvider | None = None
    as_user: str = msgspec.field(default="", name="as")
    as_uid: str = ""
    as_groups: tuple[str, ...] = ()
    as_user_extra: dict[str, tuple[str, ...]] = {}


class _Context(_Section, frozen=True):
    cluster: str = ""
    user: str = ""
    namespace: str = ""


class _Entry(_Section, frozen=True):
    name: str = ""
    cluster: Server = Server()
    user: User = User()
    context: _Context = _Context()


class _File(_Section, frozen=True):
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


def find_target(
    kubeconfig: str | None = None,
    context: str | None = None,
    environ: Mapping[str, str] = os.environ,
    service_account: Path = SERVICE_ACCOUNT,
) -> Target:
    """From `kubeconfig`, else the files in $KUBECONFIG, else ~/.kube/config, else the pod's service account."""
    listed = [Path(name) for name in environ.get("KUBECONFIG", "").split(os.pathsep) if name]
    wanted = [Path(kubeconfig)] if kubeconfig else listed or [Path(environ.get("HOME") or Path.home(), ".kube/config")]
    files = {path: _read(path) for path in wanted if kubeconfig or os.path.exists(path)}  # noqa: PTH110 (never raises)
    name = context or next((file.current_context for file in files.values() if file.current_context), "")
    if name and files:
        return _chosen(files, name)
    if not (kubeconfig or context) and (target := _in_cluster(environ, service_account)):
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
    def first(section: str, wanted: str) -> tuple[Path, _Entry] | None:
        entries = ((path, entry) for path, file in files.items() for entry in getattr(file, section))
        return next((pair for pair in entries if pair[1].name == wanted), None)

    if not (found := first("contexts", name)):
        raise InputError(f"no context named {name} ({_choices(files)})", str(next(iter(files))))
    file, context = str(found[0]), found[1].context
    cluster, user = first("clusters", context.cluster), first("users", context.user)
    if not (cluster and cluster[1].cluster.server):
        raise InputError(f"context {name} uses the cluster {context.cluster!r}, for which no server is given", file)
    if context.user and not user:
        raise InputError(f"context {name} uses the user {context.user!r}, which is not defined", file)
    server = cluster[1].cluster
    server = msgspec.structs.replace(server, certificate_authority=_beside(cluster[0], server.certificate_authority))
    return Target(name, context.namespace or "default", server, _anchored(user[0], user[1].user) if user else User())


def _anchored(file: Path, user: User) -> User:
    plugin = user.exec
    if plugin and os.sep in plugin.command:  # a bare name is looked up on $PATH
        plugin = msgspec.structs.replace(plugin, command=_beside(file, plugin.command))
    paths = {name: _beside(file, getattr(user, name)) for name in ("token_file", "client_certificate", "client_key")}
    return msgspec.structs.replace(user, exec=plugin, **paths)


def _beside(file: Path, name: str) -> str:
    return name and str(file.absolute().parent / name)


def _choices(files: dict[Path, _File]) -> str:
    names = sorted({entry.name for file in files.values() for entry in file.contexts})
    return f"there are: {', '.join(names)}" if names else "none is defined"


def _in_cluster(environ: Mapping[str, str], folder: Path) -> Target | None:
    host, port = environ.get("KUBERNETES_SERVICE_HOST"), environ.get("KUBERNETES_SERVICE_PORT")
    if not (host and port and (folder / "token").is_file()):
        return None
    address = f"[{host}]" if ":" in host else host
    namespace = (folder / "namespace").read_text().strip() if (folder / "namespace").is_file() else "default"
    server = Server(f"https://{address}:{port}", certificate_authority=str(folder / "ca.crt"))
    return Target("", namespace, server, User(token_file=str(folder / "token")))
