"""All that goes into rendering one application. It is gathered without any tool, so comparing two is cheap."""

import posixpath
import re
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from bayplan.gitops.cluster_facts import ClusterFacts
from bayplan.gitops.manifest import Manifest, Part, manifests
from bayplan.gitops.repository import Repository
from bayplan.gitops.tools import Tools
from bayplan.gitops.tree import Tree
from bayplan.inputs import File
from bayplan.inputs.entry import Entry
from bayplan.inputs.files import MIB
from bayplan.inputs.reader import ignore, yaml_entries
from bayplan.kube.document import InputError, format_path

FETCH = "Pass --fetch to download and render it."
_MAX_READS, _MAX_BYTES = 50_000, 256 * MIB


class Gap(NamedTuple):
    """Something that is left out of the rendering."""

    reason: str
    help: str = "Render it yourself, and add the result with -f."
    # What decides the part that is left out: while this stays the same, so does that part. None if anything may.
    state: object = None


class NotFollowed(Exception):
    """A gap that leaves nothing to render."""

    def __init__(self, gap: Gap) -> None:
        self.gap = gap


class Workshop:
    """What all recipes share."""

    def __init__(
        self, repository: Repository, tools: Tools, cluster: ClusterFacts, warn: Callable[[str], None]
    ) -> None:
        self.repository, self.tools, self.cluster, self.warn = repository, tools, cluster, warn
        self._parsed: dict[tuple[str, bytes], list[Entry]] = {}

    def parse(self, path: str, content: bytes) -> list[Entry]:
        if (path, content) not in self._parsed:
            file = File(self.repository.shown(path), path, data=content)
            self._parsed[path, content] = list(yaml_entries(file, ignore))
        return self._parsed[path, content]

    def mapping(self, path: str, content: bytes) -> Part:
        """A file that holds one."""
        entries = self.parse(path, content)
        part = Part(entries[0].value, entries[0].source) if entries else Part(None)
        return Part(part.mapping, part.source)

    def render(self, program: str, arguments: list[str], files: Mapping[str, bytes]) -> list[Manifest]:
        output = self.tools.render(program, arguments, files)
        try:
            return [Manifest(each.data) for each in manifests(self.parse("", output))]
        except InputError as error:
            raise InputError(f"what {program} rendered cannot be read: {error.cause}") from None


class Recipe:
    def __init__(self, shop: Workshop) -> None:
        self.shop = shop
        self.files: dict[tuple[str, str], bytes] = {}  # by the tree's label, and path
        self.settings: list[Any] = []  # whatever else decides the result
        self.gaps: list[Gap] = []
        self.steps: list[Callable[[], list[Manifest]]] = []
        self.folders: list[tuple[Tree, str]] = []  # to watch, should the recipe stay unfinished
        self._reads = self._bytes = 0

    def read(self, tree: Tree, path: str) -> bytes:
        real = tree.resolve(path)
        if real not in tree.modes:
            raise InputError(f"{path} is not a file in the repository, or Git ignores it")
        content = self.files[tree.label, real] = tree.load(real)
        self._reads += 1
        self._bytes += len(content)
        if self._reads > _MAX_READS or self._bytes > _MAX_BYTES:
            raise InputError(f"it reads more than {_MAX_READS:,} files or {_MAX_BYTES // MIB} MiB, which is the limit")
        if real != path:
            self.settings.append((path, real))
        if tree.modes[real] == "submodule":
            raise NotFollowed(Gap(f"{real} is a submodule, which is not read"))
        return content

    def watch(self, tree: Tree, path: str) -> None:
        """Count a file or a folder among the inputs, though it is not rendered. No link is followed."""
        if path in tree.modes:
            self.files[tree.label, path] = tree.load(path)
        for name in tree.folders.get(path, ()):
            self.watch(tree, posixpath.join(path, name))

    def only(self, part: Part, followed: str) -> None:
        """Any field but these, which are separated by spaces, is a gap."""
        for key in part.mapping:
            if key not in followed.split() and part.mapping[key] not in (None, False, "", [], {}):
                self.gaps.append(Gap(f"{format_path((*part.path, key))} is not followed"))

    @cached_property
    def text(self) -> str:
        return b"\n".join(self.files.values()).decode(errors="replace")


def shown_url(url: str) -> str:
    """Without credentials."""
    return re.sub(r"(?<=//)[^/]*@|\?(?!ref=|version=).*|&.*", "", url)
