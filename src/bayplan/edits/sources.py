"""From a Document back to the file that it was read from."""

from typing import NamedTuple

from bayplan.inputs import File, FileSource
from bayplan.inputs.entry import Nested
from bayplan.kube.document import Document
from bayplan.kube.meta import FieldPath


class Place(NamedTuple):
    """The object is at `prefix` within a value that starts on `line`."""

    file: File
    line: int
    prefix: FieldPath

    @property
    def piped(self) -> bool:
        return self.file.path == "stdin"


def place_of(document: Document) -> Place | None:
    """None for an object that came from no file."""
    source, prefix = document.source, FieldPath()
    while isinstance(source, Nested):
        prefix = source.prefix + prefix
        source = source.parent
    if not isinstance(source, FileSource) or (line := source.line()) is None:
        return None
    return Place(source._file, line, prefix)
