"""A user's file as text, which goes back to the same bytes."""

import codecs
from pathlib import Path
from typing import NamedTuple

from bayplan.edits.conforming import Unsafe
from bayplan.inputs.files import IN_MEMORY, MIB, File

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)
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
    found = TextFile(raw, *_encoding(raw))
    if found.raw[len(found.bom) :].decode(found.encoding, "replace") != file.text:
        raise file.error(CHANGED)
    try:
        found.encode(found.text)
    except UnicodeError:
        raise Unsafe(f"its file is not sound {found.encoding.upper()}") from None
    return found


def _encoding(raw: bytes) -> tuple[bytes, str]:
    """Without a byte-order mark, UTF-16 shows by its zero bytes."""
    unmarked = "utf-16-be" if raw[:1] == b"\0" else "utf-16-le" if raw[1:2] == b"\0" else "utf-8"
    return next(((bom, encoding) for bom, encoding in _BOMS if raw.startswith(bom)), (b"", unmarked))
