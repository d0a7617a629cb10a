"""A user's file as text, which goes back to the same bytes."""

from pathlib import Path
from typing import NamedTuple

from bayplan.edits.conforming import Unsafe
from bayplan.inputs.files import BOM, IN_MEMORY, MIB, File, encoding_of

CHANGED = "has changed since it was read, so nothing was written; run the command again"


class TextFile(NamedTuple):
    raw: bytes
    bom: bytes
    encoding: str

    @property
    def text(self) -> str:
        """Stray bytes, such as a Latin-1 letter in a comment, are kept as lone surrogates."""
        return self.raw[len(self.bom) :].decode(self.encoding, self._errors)

    def encode(self, text: str) -> bytes:
        return self.bom + text.encode(self.encoding, self._errors)

    @property
    def _errors(self) -> str:
        return "surrogateescape" if self.encoding == "utf-8" else "surrogatepass"


def read_again(file: File) -> TextFile:
    """Raises InputError if the file no longer holds what was read from it."""
    path = Path(file.path)
    if path.exists() and (not path.is_file() or file.path.startswith(("/dev/fd/", "/dev/stdin", "/proc/"))):
        raise Unsafe("it came through a pipe")
    if len(file.content) > IN_MEMORY:
        raise Unsafe(f"its file is larger than {IN_MEMORY // MIB} MiB")
    try:
        raw = path.read_bytes()
    except OSError as error:
        raise file.error(f"cannot be read: {error.strerror}") from None
    if raw.startswith(b"\x1f\x8b"):
        raise Unsafe("its file is compressed")
    encoding = encoding_of(raw)
    bom = BOM.encode(encoding)
    found = TextFile(raw, bom if raw.startswith(bom) else b"", encoding)
    if found.raw[len(found.bom) :].decode(found.encoding, "replace") != file.text:
        raise file.error(CHANGED)
    try:
        found.encode(found.text)
    except UnicodeError:
        raise Unsafe(f"its file is not sound {found.encoding.upper()}") from None
    return found
