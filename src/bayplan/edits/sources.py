"""From a Document back to the file that it was read from."""

from pathlib import Path
from typing import NamedTuple, Protocol, runtime_checkable

from bayplan.inputs import File, FileSource
from bayplan.inputs.entry import Nested
from bayplan.kube.document import Document
from bayplan.kube.meta import FieldPath


@runtime_checkable
class Generated(Protocol):
    """The source of an object that another tool makes from a configuration of its own."""

    @property
    def address(self) -> str: ...

    def attribute_for(self, field: FieldPath) -> str:
        """What sets this field of the object there."""


class Place(NamedTuple):
    """The object is at `prefix` within a value that starts on `line`."""

    file: File
    line: int
    prefix: FieldPath

    @property
    def piped(self) -> bool:
        return self.file.path == "stdin"

    @property
    def key(self) -> object:
        """Equal for the same lines of the same file, under whichever name it was read."""
        return identity(self.file), self.line, self.prefix


def identity(file: File) -> object:
    """Equal for all the links to a file, hard or symbolic."""
    try:
        status = Path(file.path).stat()
    except OSError:
        return file.path
    return status.st_dev, status.st_ino


def place_of(document: Document) -> Place | None:
    """None for an object that came from no file."""
    source, prefix = document.source, FieldPath()
    while isinstance(source, Nested):
        prefix = source.prefix + prefix
        source = source.parent
    if not isinstance(source, FileSource) or (line := source.line()) is None:
        return None
    return Place(source._file, line, prefix)
