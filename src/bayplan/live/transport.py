"""Authenticated connections to one server, from the official client. That is slow to import, so it is done late."""

from __future__ import annotations

import base64
import math
import socket
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote

import msgspec
from msgspec.structs import replace

from bayplan.live.errors import CredentialError
from bayplan.live.exec_plugin import run_plugin
from bayplan.live.kubeconfig import Target, User

if TYPE_CHECKING:
    from urllib3 import PoolManager

_CONNECTIONS = 32
_REREAD_SECONDS = 60  # the kubelet replaces a pod's token well before it expires
_EARLY_SECONDS = 10
# A watch is silent for minutes, so only TCP can notice that its server has vanished: here, in about 30 s.
_KEEPALIVE = {"TCP_KEEPIDLE": 15, "TCP_KEEPINTVL": 5, "TCP_KEEPCNT": 3}


class Session(NamedTuple):
    pool: PoolManager
    headers: list[tuple[str, str]]
    good_until: float  # Unix time


class Transport:
    """Threads may share one."""

    def __init__(self, target: Target) -> None:
        self.target = target
        address = target.server.server.rstrip("/")
        self.url = address if "://" in address else f"https://{address}"
        self._lock = threading.Lock()
        self._session: Session | None = None
        self._user: User | None = None

    def session(self) -> Session:
        with self._lock:
            if self._session is None or time.time() >= self._session.good_until:
                # As with kubectl, credentials never travel in the clear.
                user, good_until = current_user(self.target) if self.url.startswith("https:") else (User(), math.inf)
                session = self._session if self._session and user == self._user else self._open(user)
                self._session, self._user = session._replace(good_until=good_until), user
            return self._session

    def renew(self, rejected: Session) -> bool:
        """After a 401. Returns whether there are other credentials to try."""
        with self._lock:
            if self._session is rejected:
                self._session = rejected._replace(good_until=0)
        return self.session().pool is not rejected.pool

    def close(self) -> None:
        if self._session:
            self._session.pool.clear()

    def _open(self, user: User) -> Session:
        from kubernetes.client import Configuration
        from kubernetes.client.rest import RESTClientObject
        from kubernetes.config import ConfigException
        from kubernetes.config.kube_config import KubeConfigLoader

        server = replace(self.target.server, server=self.url)
        chosen = {
            "clusters": [{"name": "it", "cluster": msgspec.to_builtins(server)}],
            "users": [{"name": "it", "user": msgspec.to_builtins(user)}],
            "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
        }
        configuration = Configuration()
        try:
            KubeConfigLoader(chosen, "it").load_and_set(configuration)  # type: ignore[no-untyped-call]
        except (ConfigException, ValueError, OSError) as error:
            raise CredentialError(f"the certificates for {self.url} cannot be used: {error}") from None
        configuration.connection_pool_maxsize = _CONNECTIONS
        configuration.socket_options = _socket_options()
        headers = [("Authorization", str(value)) for value in configuration.api_key.values()]
        return Session(RESTClientObject(configuration).pool_manager, headers + _impersonation(user), 0)


def current_user(target: Target) -> tuple[User, float]:
    """The user with its credentials as they are now, and the Unix time at which to ask again."""
    user = replace(target.user, exec=None, auth_provider=None, token_file="")
    if target.user.token_file:
        try:
            token = Path(target.user.token_file).read_text(errors="replace").strip()
        except OSError as error:
            raise CredentialError(f"cannot read the token: {error.strerror}", target.user.token_file) from None
        return replace(user, token=token), time.time() + _REREAD_SECONDS
    if provider := target.user.auth_provider:
        # Refreshing would spend the refresh token, and bayplan never writes a new one to the kubeconfig.
        if provider.name != "oidc" or "id-token" not in provider.config:
            raise CredentialError(f"the auth-provider {provider.name} gives no id-token; use an exec plugin")
        return replace(user, token=provider.config["id-token"]), math.inf
    if not target.user.exec or user.token or user.client_certificate or user.client_certificate_data:
        return user, math.inf
    issued = run_plugin(target.user.exec, target.server)
    certificate, key = (
        base64.b64encode(pem.encode()).decode() for pem in (issued.client_certificate_data, issued.client_key_data)
    )
    expiry = issued.expiration_timestamp.timestamp() - _EARLY_SECONDS if issued.expiration_timestamp else math.inf
    return replace(user, token=issued.token, client_certificate_data=certificate, client_key_data=key), expiry


def _impersonation(user: User) -> list[tuple[str, str]]:
    headers = [("User", user.as_user), ("Uid", user.as_uid), *(("Group", group) for group in user.as_groups)]
    headers += [(f"Extra-{quote(key, safe='')}", v) for key, values in user.as_user_extra.items() for v in values]
    return [(f"Impersonate-{name}", value) for name, value in headers if value]


def _socket_options() -> list[tuple[int, int, int]]:
    known = [(socket.IPPROTO_TCP, getattr(socket, name), n) for name, n in _KEEPALIVE.items() if hasattr(socket, name)]
    return [(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1), (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1), *known]
