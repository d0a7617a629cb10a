"""Requests, paged lists and watches. Objects stay as raw JSON, for the caller to decode into what it needs."""

from __future__ import annotations

import math
import random
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar
from urllib.parse import quote, urlencode

import msgspec

from bayplan.kube.kinds import KINDS
from bayplan.kube.meta import Model
from bayplan.live.errors import ApiError, CredentialError

if TYPE_CHECKING:
    from httpx2 import Response

    from bayplan.live.transport import Transport

T = TypeVar("T")
Query = Mapping[str, str]

PAGE_SIZE = 500
DRY_RUN: Query = {"dryRun": "All"}
_SECRETS = re.compile(r"/api/v1/(namespaces/[^/]+/)?secrets\b")
_LONGEST_PAUSE = 30.0
_HOPELESS = 2  # after so many reads in a row have used up their attempts, the next ones get one each


class Resource(NamedTuple):
    api_version: str
    plural: str

    @classmethod
    def of(cls, kind: str) -> Resource:
        return cls(KINDS[kind].api_version, KINDS[kind].plural)

    def path(self, namespace: str = "", name: str = "", subresource: str = "") -> str:
        """With no namespace: all of them, or a kind that has none."""
        parts = ("namespaces" if namespace else "", namespace, self.plural, name, subresource)
        root = "/apis" if "/" in self.api_version else "/api"
        return "/".join([root, self.api_version, *(quote(part, safe=":") for part in parts if part)])


@dataclass
class Listing(Generic[T]):
    items: list[T]
    resource_version: str


class Change(Model, frozen=True):
    type: str  # ADDED, MODIFIED, DELETED or BOOKMARK
    object: msgspec.Raw


class _ListMeta(Model, frozen=True):
    resource_version: str = ""
    continue_token: str = msgspec.field(default="", name="continue")


class _Page(Model, frozen=True):
    metadata: _ListMeta
    items: list[msgspec.Raw] | None = None


class _Status(Model, frozen=True):
    code: int = 0
    message: str = ""


class Client:
    """Threads may share one. Failures are ApiError or CredentialError.

    Reads are tried `attempts` times on a 429, a 5xx or a broken connection. Writes are repeated only on a 429, the one
    answer that shows that nothing was done. `timeout` bounds a silence, and `deadline` a request with all its attempts.
    A `read_only` one sends no write but a dry run, and nothing about a Secret.
    """

    def __init__(
        self,
        transport: Transport,
        *,
        timeout: float = 60,
        attempts: int = 5,
        deadline: float | None = None,
        read_only: bool = False,
        sleep: Callable[[float], object] = time.sleep,
    ) -> None:
        self.transport, self._read_only = transport, read_only
        self._timeout, self._attempts, self._deadline, self._sleep = timeout, attempts, deadline, sleep
        self._failed_reads = 0

    def request(
        self,
        method: str,
        path: str,
        query: Query | None = None,
        body: Any = None,
        headers: Mapping[str, str] | None = None,
    ) -> bytes:
        """Any request, with `body` sent as JSON. A PATCH is a merge patch, unless `headers` has a Content-Type."""

        def once() -> bytes:
            with self._exchange(method, path, query, body, headers, self._timeout) as response:
                return b"".join(response.iter_bytes())  # read() would leave the page in a reference cycle

        if self._deadline is None:
            return self._repeated(once, method, math.inf)
        self.transport.session()  # a login may wait for a person, which is not the server's time
        end = time.monotonic() + self._deadline
        late = f"{self.transport.url} did not finish {method} {path} in {self._deadline:g} s; see --request-timeout"
        return self._repeated(lambda: _before(end, once, ApiError(0, late)), method, end)

    def get(self, path: str, type_: type[T], query: Query | None = None) -> T:
        return self.decoded(self.request("GET", path, query), type_, path)

    def list(
        self,
        path: str,
        convert: Callable[[msgspec.Raw], T],
        query: Query | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Listing[T]:
        """Every item as of one moment. Each is converted as its page arrives, so that pages need not be kept.

        The server forgets that moment after some minutes. The list then starts again, and the third time in one piece.
        """
        for _ in range(2):
            try:
                return self._pages(path, convert, {**(query or {}), "limit": str(PAGE_SIZE)}, headers)
            except ApiError as error:
                if error.status != 410:
                    raise
        return self._pages(path, convert, query or {}, headers)

    def watch(
        self,
        path: str,
        since: str,
        query: Query | None = None,
        headers: Mapping[str, str] | None = None,
        seconds: int = 300,
    ) -> Iterator[Change]:
        """Changes after a resource version, until the server ends the watch. Status 410 means: list again."""
        asked = {"watch": "1", "resourceVersion": since, "allowWatchBookmarks": "1", "timeoutSeconds": str(seconds)}
        with self._exchange(
            "GET", path, {**(query or {}), **asked}, None, headers, seconds + self._timeout
        ) as response:
            rest = b""
            for chunk in response.iter_bytes():
                *lines, rest = (rest + chunk).split(b"\n")
                for line in filter(None, lines):
                    change = self.decoded(line, Change, path)
                    if change.type == "ERROR":
                        status = self.decoded(change.object, _Status, path)
                        raise ApiError(status.code, f"watching {path}: {status.message or status.code}")
                    yield change

    def close(self) -> None:
        self.transport.close()

    def _repeated(self, once: Callable[[], bytes], method: str, end: float) -> bytes:
        failed_reads, self._failed_reads = self._failed_reads, 0
        attempt, attempts = 0, 1 if failed_reads >= _HOPELESS else self._attempts
        while True:
            try:
                return once()
            except ApiError as error:
                if not (error.status == 429 or (method == "GET" and error.may_pass)):
                    raise
                attempt += 1
                wait = pause(attempt, error.retry_after)
                if attempt >= attempts or time.monotonic() + wait >= end:
                    self._failed_reads = failed_reads + 1 if method == "GET" else 0
                    raise
                self._sleep(wait)

    def _pages(
        self, path: str, convert: Callable[[msgspec.Raw], T], query: Query, headers: Mapping[str, str] | None
    ) -> Listing[T]:
        listing: Listing[T] = Listing([], "")
        while True:
            page = self.decoded(self.request("GET", path, query, headers=headers), _Page, path)
            listing.items += map(convert, page.items or ())
            listing.resource_version = page.metadata.resource_version
            if not page.metadata.continue_token:
                return listing
            query = {**query, "continue": page.metadata.continue_token}

    @contextmanager
    def _exchange(
        self, method: str, path: str, query: Query | None, body: Any, more: Mapping[str, str] | None, timeout: float
    ) -> Iterator[Response]:
        harmless = method == "GET" or (query == DRY_RUN and method in ("POST", "PATCH") and not set(path) & set("?#"))
        if self._read_only and (not harmless or _SECRETS.match(path)):
            raise PermissionError(f"a plan may not send {method} {path}")
        headers = {
            "Accept": "application/json",
            "Accept-Encoding": "identity" if query and "watch" in query else "gzip",
            "Content-Type": "application/merge-patch+json" if method == "PATCH" else "application/json",
            "User-Agent": "bayplan",
            **(more or {}),
        }
        address = f"{path}?{urlencode(query)}" if query else path
        content = None if body is None else msgspec.json.encode(body)
        with self.transport.send(method, address, content, headers, timeout) as response:
            if response.status_code >= 300:
                raise self._refusal(response, f"{method} {path}")
            yield response

    def _refusal(self, response: Response, asked: str) -> ApiError | CredentialError:
        data = response.read()
        if response.status_code == 401:
            context = self.transport.target.context
            whose = f"context {context}" if context else "the pod's service account"
            return CredentialError(
                f"{self.transport.url} does not accept the credentials of {whose}; have they expired?"
            )
        try:
            message = msgspec.json.decode(data, type=_Status).message
        except (msgspec.DecodeError, UnicodeDecodeError):
            message = data.decode(errors="replace").strip()[:200]
        wait = response.headers.get("Retry-After", "")
        cause = f"{asked}: {response.status_code} {message or response.reason_phrase}"
        return ApiError(response.status_code, cause, int(wait) if wait.isdecimal() else 0, message)

    def decoded(self, data: bytes | msgspec.Raw, type_: type[T], path: str) -> T:
        try:
            return msgspec.json.decode(data, type=type_)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise ApiError(0, f"{self.transport.url}{path} did not answer as Kubernetes does: {error}") from None


def _before(end: float, work: Callable[[], T], late: Exception) -> T:
    """A socket's timeout starts again with each byte, so only another thread can stop waiting for a trickle."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()  # an executor's thread would hold up the exit
    try:
        return outcome.result(end - time.monotonic())
    except TimeoutError:
        raise late from None


def pause(failures: int, at_least: float = 0) -> float:
    """Seconds to wait after so many failures in a row. Jitter keeps clients from returning all at once."""
    return min(max(0.25 * 2.0 ** min(failures - 1, 20), at_least), _LONGEST_PAUSE) * random.uniform(1, 1.25)
