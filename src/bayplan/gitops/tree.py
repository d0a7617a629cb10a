"""The files of one revision. Every path is from the repository's root, and none leads out of it."""

import posixpath
from collections.abc import Callable, Iterator
from functools import cache
from typing import Literal

from bayplan.kube.document import InputError

Mode = Literal["file", "link", "submodule"]
_MAX_LINKS = 16
_MAX_DEPTH = 40
_MAX_LINKED = 20_000  # a few links to folders of links make millions of paths


def join(folder: str, path: str) -> str:
    """The root is the empty path."""
    joined = posixpath.normpath(posixpath.join(folder, path))
    if joined.startswith("/") or joined.partition("/")[0] == "..":
        raise InputError(f"{path} is outside the repository, so it is not read")
    return "" if joined == "." else joined


class Tree:
    """`load` gives a file's bytes, a link's target, or a submodule's commit."""

    def __init__(self, modes: dict[str, Mode], load: Callable[[str], bytes], label: str = "") -> None:
        self.modes = modes
        self.label = label  # empty for the base and the working tree
        self.load = cache(load)
        self._linked = 0
        self.folders: dict[str, set[str]] = {"": set()}
        for path in modes:
            while path:
                parent, _, name = path.rpartition("/")
                is_known = parent in self.folders
                self.folders.setdefault(parent, set()).add(name)
                path = "" if is_known else parent

    def resolve(self, path: str, links: int = 0) -> str:
        """Follow links. A path within a submodule gives the submodule."""
        if path in self.folders or self.modes.get(path) == "file":
            return path
        if links > _MAX_LINKS:
            raise InputError(f"the link {path} leads in a circle")
        parts = path.split("/")
        for depth in range(1, len(parts) + 1):
            here = "/".join(parts[:depth])
            if self.modes.get(here) == "submodule":
                return here
            if self.modes.get(here) == "link":
                try:
                    target = join(posixpath.dirname(here), self.load(here).decode(errors="replace"))
                except InputError:
                    raise InputError(f"the link {here} leads outside the repository, so it is not read") from None
                return self.resolve(join(target, "/".join(parts[depth:])), links + 1)
        return path

    def has(self, path: str) -> bool:
        return self.is_folder(path) or self.resolve(path) in self.modes

    def is_folder(self, path: str) -> bool:
        return self.resolve(path) in self.folders

    def children(self, folder: str) -> list[str]:
        if folder.count("/") > _MAX_DEPTH:
            raise InputError(f"{folder:.80} is more than {_MAX_DEPTH} folders deep; does a link lead in a circle?")
        real = self.resolve(folder)
        self._linked += real != folder
        if real != folder and self._linked > _MAX_LINKED:
            raise InputError(f"links lead to more than {_MAX_LINKED:,} folders, which is the limit")
        return [posixpath.join(folder, name) for name in sorted(self.folders.get(real, ()))]

    def walk(self, folder: str) -> Iterator[str]:
        """Every file below a folder, through links."""
        for path in self.children(folder):
            if self.is_folder(path):
                yield from self.walk(path)
            elif self.has(path):
                yield path
