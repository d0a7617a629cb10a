"""At which version a server has a kind, if it has it at all."""

import re
from typing import NamedTuple

from bayplan.kube.meta import Model
from bayplan.live.client import Client, Resource
from bayplan.live.errors import ApiError
from bayplan.platforms.declaration import ApiKind


class _Version(Model, frozen=True):
    version: str = ""


class _Group(Model, frozen=True):
    name: str
    versions: tuple[_Version, ...] = ()
    preferred_version: _Version = _Version()


class _Groups(Model, frozen=True):
    groups: tuple[_Group, ...] | None = None


class _Resource(Model, frozen=True):
    name: str
    kind: str = ""
    namespaced: bool = True


class _Resources(Model, frozen=True):
    resources: tuple[_Resource, ...] | None = None


class Served(NamedTuple):
    resource: Resource
    namespaced: bool


class Discovery:
    """Asks only about the groups that it is asked about, and once."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._groups: dict[str, _Group] = {}
        self._served: dict[str, dict[str, _Resource] | ApiError] = {}

    def list_groups(self) -> None:
        self._groups = {group.name: group for group in self._client.get("/apis", _Groups).groups or ()}

    def version_of(self, wanted: ApiKind) -> str | None:
        """The group's preferred version need not have all of its kinds."""
        group = self._groups.get(wanted.group)
        if group is None:
            return None
        versions = (each.version for each in (group.preferred_version, *group.versions))
        return next((v for v in versions if v and wanted.plural in self._plurals(f"/apis/{wanted.group}/{v}")), None)

    def find(self, api_version: str, kind: str) -> Served | None:
        """Where any kind is served, but for Secrets. A manifest's text gets into no path unchecked."""
        if (api_version, kind) == ("v1", "Secret") or not re.fullmatch(r"v1|[a-z0-9][a-z0-9.-]*/v\w+", api_version):
            return None
        for plural, each in self._plurals("/api/v1" if api_version == "v1" else f"/apis/{api_version}").items():
            if each.kind == kind and "/" not in plural:
                return Served(Resource(api_version, plural), each.namespaced)
        return None

    def _plurals(self, path: str) -> dict[str, _Resource]:
        if path not in self._served:
            try:
                self._served[path] = {each.name: each for each in self._client.get(path, _Resources).resources or ()}
            except ApiError as error:
                self._served[path] = {} if error.status == 404 else error
        if isinstance(served := self._served[path], ApiError):
            raise served
        return served
