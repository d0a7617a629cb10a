"""Authenticated connections to one server. Its libraries are slow to import, so import this only to connect."""

import base64
import math
import re
import socket
import ssl
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import httpx2
from lightkube.config.client_adapter import user_auth, verify_cluster
from msgspec.structs import replace
from socksio import SOCKSError

from bayplan.live.errors import ApiError, CredentialError
from bayplan.live.exec_plugin import run_plugin
from bayplan.live.kubeconfig import Target, User

_LIMITS = httpx2.Limits(max_connections=None, max_keepalive_connections=None, keepalive_expiry=90)
_CONNECT_SECONDS = 10.0
_REREAD_SECONDS = 60  # the kubelet replaces a pod's token well before it expires
_EARLY_SECONDS = 10
_KEEPALIVE = {"TCP_KEEPIDLE": 15, "TCP_KEEPINTVL": 5, "TCP_KEEPCNT": 3}


class Session(NamedTuple):
    pool: httpx2.Client
    user: User
    good_until: float  # Unix time


class Transport:
    """Threads may share one. Nothing is run or contacted before the first request."""

    def __init__(self, target: Target) -> None:
        self.target = target
        address = target.server.server.rstrip("/")
        self.url = address if "://" in address else f"https://{address}"
        self._lock = threading.Lock()
        self._session: Session | None = None

    @property
    def warning(self) -> str:
        if self.target.server.insecure and self.url.startswith("https:"):
            return f"the certificate of {self.url} is not verified, as the kubeconfig sets insecure-skip-tls-verify"
        return ""

    @contextmanager
    def send(
        self, method: str, path: str, body: bytes | None, headers: Mapping[str, str], timeout: float
    ) -> Iterator[httpx2.Response]:
        """One exchange, whatever its status. After a 401, it is repeated if there are newer credentials."""

        def attempt(session: Session) -> httpx2.Response:
            request = session.pool.build_request(
                method,
                self.url + path,
                content=body,
                headers=headers,
                timeout=httpx2.Timeout(timeout, connect=min(_CONNECT_SECONDS, timeout)),
                extensions={"sni_hostname": self.target.server.tls_server_name},
            )
            return session.pool.send(request, stream=True)

        try:
            response = attempt(session := self.session())
            if response.status_code == 401:
                with closing(response):
                    response.read()
                if self._renew(session):
                    response = attempt(self.session())
            with closing(response):
                _keep_alive(response)
                yield response
        except httpx2.InvalidURL:
            raise CredentialError(f"the server {self.url} is not a URL") from None
        except httpx2.LocalProtocolError:  # its own text quotes the header
            raise CredentialError(f"the credentials for {self.url} cannot be sent in a header") from None
        except (httpx2.HTTPError, SOCKSError) as error:
            if "CERTIFICATE" in str(error):
                raise CredentialError(f"no trusted connection to {self.url}: {error}") from None
            cause = re.sub(r"^\[Errno -?\d+\] ", "", str(error))
            raise ApiError(0, f"no answer from {self.url}: {cause}") from None

    def session(self) -> Session:
        with self._lock:
            if self._session is None or time.time() >= self._session.good_until:
                # As with kubectl, credentials never travel in the clear.
                user, good_until = current_user(self.target) if self.url.startswith("https:") else (User(), math.inf)
                pool = self._session.pool if self._session and user == self._session.user else self._open(user)
                self._session = Session(pool, user, good_until)
            return self._session

    def close(self) -> None:
        with self._lock:
            if self._session:
                self._session.pool.close()
            self._session = None

    def _renew(self, rejected: Session) -> bool:
        """Returns whether there are other credentials to try."""
        with self._lock:
            if self._session is rejected:
                self._session = rejected._replace(good_until=0)
        return self.session().pool is not rejected.pool

    def _open(self, user: User) -> httpx2.Client:
        server = self.target.server
        if server.insecure or not self.url.startswith("https:"):
            server = replace(server, certificate_auth=None, certificate_auth_data=None)
        try:
            tls = verify_cluster(server, user, Path)
        except (ValueError, OSError, TypeError) as error:  # the last for a certificate without a key
            files = dict.fromkeys(filter(None, (server.certificate_auth, user.client_cert, user.client_key)))
            cause = f"the certificates for {self.url} cannot be used: {error}"
            raise CredentialError(cause, ", ".join(files) or None) from None
        tls.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Python 3.13 would refuse the authorities of older clusters
        auth, headers = user_auth(user), _impersonation(user)
        try:
            proxy = _proxy(server.proxy_url, tls)
            return httpx2.Client(verify=tls, auth=auth, headers=headers, proxy=proxy, limits=_LIMITS)
        except (ValueError, httpx2.InvalidURL):  # their text may quote a password
            raise CredentialError("the proxy's URL is not a valid http, https or socks5 address") from None


def current_user(target: Target) -> tuple[User, float]:
    """The user with its credentials as they are now, and the Unix time at which to ask again."""
    user = replace(target.user, exec=None, auth_provider=None, token_file=None, token=target.user.token or None)
    if target.user.token_file:
        try:
            token = Path(target.user.token_file).read_text(errors="replace").strip()
        except OSError as error:
            raise CredentialError(f"cannot read the token: {error.strerror}", target.user.token_file) from None
        return replace(user, token=token or None), time.time() + _REREAD_SECONDS
    if provider := target.user.auth_provider:
        # Refreshing would spend the refresh token, and bayplan never writes a new one to the kubeconfig.
        match provider:
            case {"name": "oidc", "config": {"id-token": str(token)}}:
                return replace(user, token=token), math.inf
        raise CredentialError(f"the auth-provider {provider.get('name')} gives no id-token; use an exec plugin")
    if not target.user.exec or user.token or user.client_cert or user.client_cert_data:
        return user, math.inf
    issued = run_plugin(target.user.exec, target.server)
    certificate, key = (
        base64.b64encode(pem.encode()).decode() for pem in (issued.client_certificate_data, issued.client_key_data)
    )
    expiry = issued.expiration_timestamp.timestamp() - _EARLY_SECONDS if issued.expiration_timestamp else math.inf
    return replace(user, token=issued.token or None, client_cert_data=certificate, client_key_data=key), expiry


def _keep_alive(response: httpx2.Response) -> None:
    """A watch is silent for minutes, so only TCP can notice that its server has vanished: here, in about 30 s."""
    connection = response.extensions["network_stream"].get_extra_info("socket")
    with suppress(OSError):  # if it is closed already, reading will say so
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name, value in _KEEPALIVE.items():
            if hasattr(socket, name):
                connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)


def _proxy(url: str, tls: ssl.SSLContext) -> httpx2.Proxy | None:
    """As in kubectl, the cluster's authority vouches for an HTTPS proxy too."""
    if not url:
        return None
    return httpx2.Proxy(url, ssl_context=tls if url.startswith("https:") else None)


def _impersonation(user: User) -> httpx2.Headers:
    headers = [("User", user.as_user), ("Uid", user.as_uid), *(("Group", group) for group in user.as_groups)]
    for key, values in user.as_user_extra.items():
        headers += [(f"Extra-{quote(key, safe='')}", value) for value in values]
    return httpx2.Headers([(f"Impersonate-{name}", value) for name, value in headers if value], encoding="utf-8")
