"""A Git repository, read with commands that write nothing and start no hook, filter or monitor."""

import hashlib
import os
import posixpath
import re
import stat
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from bayplan.gitops.tools import MAX_OUTPUT, ToolFailed, Tools
from bayplan.gitops.tree import Mode, Tree
from bayplan.inputs.files import MIB
from bayplan.kube.document import InputError

_MODES: dict[str, Mode] = {"120000": "link", "160000": "submodule"}
# safe.bareRepository: a pull request can add a folder that looks like a repository, with settings of its own.
_SETTINGS = ("core.fsmonitor=false", f"core.hooksPath={os.devnull}", "safe.bareRepository=explicit")
_OFFLINE = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}


def address(url: str) -> str:
    """The same for a repository's HTTPS and SSH addresses."""
    bare = re.sub(r"^(\w+://)?([^/]*@)?", "", url.strip().lower())
    return re.sub(r":(\d+/)?", "/", bare, count=1).rstrip("/").removesuffix(".git")


class Repository:
    def __init__(self, folder: str, base: str, tools: Tools) -> None:
        self._tools = tools
        given = Path(folder).resolve()
        if not folder or not given.is_dir():
            raise InputError("--repo takes a folder, and this is none", folder)
        root = next((each for each in (given, *given.parents) if (each / ".git").exists()), None)
        if root is None:
            raise InputError("--repo takes a folder in a Git repository, and this is in none", folder)
        self.root = root
        self._from_here = os.path.relpath(root)
        self._real_path = cache(os.path.realpath)
        self.folder = "/".join(given.relative_to(root).parts)
        self.working = self._working_tree()
        commit = self._commit(base)
        if commit is None:
            advice = "in a shallow clone, fetch it first, as in: git fetch origin main"
            raise InputError(f"--base {base!r} names no commit of this repository; {advice}")
        self.base = self._tree(commit)
        self.branches = {"", "HEAD", "main", "master", base, re.sub(r"^(refs/)?(heads/|remotes/)?(origin/)?", "", base)}
        self._others: dict[tuple[str, str], Tree | None] = {}

    @cached_property
    def addresses(self) -> set[str]:
        """Those of its remotes. The application that syncs the folder adds its own."""
        urls = re.findall(r"\t(\S*:\S+)", self._git("remote", "--verbose").decode(errors="replace"))
        return {address(url) for url in urls if not url.startswith("file:")}

    def shown(self, path: str) -> str:
        """From the current folder, as errors and edits name files."""
        return posixpath.normpath(f"{self._from_here}/{path}")

    def pinned(self, revision: str) -> Tree | None:
        if ("", revision) not in self._others:
            commit = self._commit(f"origin/{revision}") or self._commit(revision)
            self._others["", revision] = self._tree(commit, revision) if commit else None
        return self._others["", revision]

    def fetched(self, url: str, revision: str) -> Tree | None:
        """None if it is not to be had over HTTP, or if the revision is a range of versions."""
        if not (re.match(r"https?://\w", url) and re.fullmatch(r"\w[\w./+-]*", revision)):
            return None
        if (url, revision) not in self._others:
            store = self._tools.folder()
            self._tools.run("git", ["init", "--quiet", "--template="], store)
            self._tools.run("git", ["fetch", "--quiet", "--depth=1", "--", url, revision], store)
            self._others[url, revision] = self._tree("FETCH_HEAD", f"{address(url)}@{revision}", store)
        return self._others[url, revision]

    def _git(self, *arguments: str, root: Path | None = None) -> bytes:
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        # A Git hook that runs us has set these to a repository and an index of its own.
        env = {name: value for name, value in os.environ.items() if not re.match("GIT_(DIR|WORK|INDEX)", name)}
        return self._tools.run("git", [*settings, *arguments], root or self.root, env | _OFFLINE)

    def _commit(self, revision: str) -> str | None:
        with suppress(ToolFailed):
            return self._git("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}").decode().strip()
        return None

    def _listing(self, *arguments: str, root: Path | None = None) -> list[str]:
        return os.fsdecode(self._git(*arguments, root=root)).split("\0")[:-1]

    def _tree(self, commit: str, label: str = "", root: Path | None = None) -> Tree:
        modes: dict[str, Mode] = {}
        ids = {}
        for line in self._listing("ls-tree", "-r", "-z", commit, root=root):
            entry, _, path = line.partition("\t")
            if {"", ".", ".."}.isdisjoint(path.split("/")):  # only a forged tree has those
                mode, _, ids[path] = entry.split()
                modes[path] = _MODES.get(mode, "file")

        def load(path: str) -> bytes:
            # Most files are as in the working tree, which saves starting git for each.
            with suppress(KeyError, InputError):
                if _blob_id(content := self.working.load(path), ids[path]) == ids[path]:
                    return content
            return self._stored(modes[path], ids[path], root)

        return Tree(modes, load, label)

    def _working_tree(self) -> Tree:
        """What a commit of everything would hold, so ignored files are left out."""
        modes: dict[str, Mode] = {}
        absent = {}  # submodules, and what a sparse checkout leaves out
        paths = self._listing("ls-files", "-z", "--others", "--exclude-standard")
        for line in self._listing("ls-files", "-z", "-t", "--stage"):
            entry, _, path = line.partition("\t")
            tag, mode, blob, _ = entry.split()
            if tag == "S" or _MODES.get(mode) == "submodule":
                modes[path], absent[path] = _MODES.get(mode, "file"), blob
            else:
                paths.append(path)
        for path in paths:
            with suppress(OSError):
                status = os.lstat(f"{self.root}/{path}").st_mode
                if stat.S_ISREG(status) or stat.S_ISLNK(status):
                    modes[path] = "link" if stat.S_ISLNK(status) else "file"

        def load(path: str) -> bytes:
            return self._stored(modes[path], absent[path]) if path in absent else self._on_disk(modes[path], path)

        return Tree(modes, load)

    def _stored(self, mode: Mode, blob: str, root: Path | None = None) -> bytes:
        return blob.encode() if mode == "submodule" else self._git("cat-file", "blob", blob, root=root)

    def _on_disk(self, mode: Mode, path: str) -> bytes:
        file = self.root / path
        if self._real_path(str(file.parent)) != str(file.parent):  # the index still lists what a link has replaced
            raise InputError(f"{path} is behind a link that Git does not list, so it is not read")
        try:
            if mode == "link":
                return os.fsencode(file.readlink())
            if file.stat().st_size >= MAX_OUTPUT:
                raise InputError(f"is larger than {MAX_OUTPUT // MIB} MiB, which is the limit", self.shown(path))
            return file.read_bytes()
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror}", self.shown(path)) from None


def _blob_id(content: bytes, like: str) -> str:
    algorithm = "sha1" if len(like) == 40 else "sha256"
    return hashlib.new(algorithm, b"blob %d\0" % len(content) + content, usedforsecurity=False).hexdigest()
