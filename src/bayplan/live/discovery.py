"""At which version a server has a kind, if it has it at all."""

from bayplan.kube.meta import Model
from bayplan.kube.pod import Named
from bayplan.live.client import Client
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


class _Resources(Model, frozen=True):
    resources: tuple[Named, ...] | None = None


class Discovery:
    """Asks only about the groups that it is asked about, and once."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._groups: dict[str, _Group] = {}
        self._served: dict[str, set[str] | ApiError] = {}

    def list_groups(self) -> None:
        self._groups = {group.name: group for group in self._client.get("/apis", _Groups).groups or ()}

    def version_of(self, wanted: ApiKind) -> str | None:
        """The group's preferred version need not have all of its kinds."""
        group = self._groups.get(wanted.group)
        if group is None:
            return None
        versions = (each.version for each in (group.preferred_version, *group.versions))
        return next((v for v in versions if v and wanted.plural in self._plurals(f"/apis/{wanted.group}/{v}")), None)

    def _plurals(self, path: str) -> set[str]:
        if path not in self._served:
            try:
                self._served[path] = {each.name for each in self._client.get(path, _Resources).resources or ()}
            except ApiError as error:
                self._served[path] = set() if error.status == 404 else error
        if isinstance(served := self._served[path], ApiError):
            raise served
        return served
