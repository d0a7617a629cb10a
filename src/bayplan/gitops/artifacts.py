"""Flux's ArtifactGenerator, which puts a source together from parts of a repository."""

import posixpath
import re

from bayplan.gitops.manifest import Part
from bayplan.gitops.recipe import Gap, NotFollowed
from bayplan.gitops.tree import Mode, Tree, join

KIND = "ArtifactGenerator.source.extensions.fluxcd.io"
FOLDER = ".bayplan-artifact"  # where it seems to lie in the repository


def with_artifact(tree: Tree, copies: Part) -> Tree:
    """The artifact's files are links to their originals, so edits are still traced to those."""
    originals: dict[str, str] = {}
    for copy in copies.items:
        source = re.fullmatch(r"@[\w.-]+/([^*?\[{]*?)(\*\*)?", copy["from"].text)
        target = copy["to"].text.removeprefix("@artifact/")
        if source is None or copy["exclude"] or copy["strategy"].text not in ("", "Overwrite"):
            raise NotFollowed(Gap(f"the copy of {copy['from'].text} into its artifact is not followed"))
        path, place = join("", source[1]), join(FOLDER, target)
        if not source[2] and (tree.is_folder(path) or target.endswith("/") or not target):
            place = join(place, posixpath.basename(path))
        files = tree.walk(path) if tree.is_folder(path) else [path]
        originals |= {join(place, file.removeprefix(path).lstrip("/")): file for file in files}

    def load(path: str) -> bytes:
        return ("../" * path.count("/") + originals[path]).encode() if path in originals else tree.load(path)

    links: dict[str, Mode] = dict.fromkeys(originals, "link")
    return Tree(tree.modes | links, load, tree.label)
