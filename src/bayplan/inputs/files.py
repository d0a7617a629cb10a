"""A file's bytes as UTF-8, however it was compressed or encoded, within the size limits."""

import codecs
import json
import mmap
import os
import re
import shlex
import stat
import sys
from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from bayplan.kube.document import InputError
from bayplan.kube.meta import FieldPath

MIB = 1 << 20
MAX_BYTES = 8192 * MIB
MAX_YAML_BYTES = 1024 * MIB
MAX_GZIP_RATIO = 400  # dumps compress about 30 to 1, and gzip cannot pass 1,032 to 1
IN_MEMORY = 64 * MIB  # anything larger is mapped from disk

Buffer = bytes | mmap.mmap

BOM = "\ufeff"
_GZIP = b"\x1f\x8b"


class NotText(InputError):
    """A file whose bytes do not unpack to text."""


class File:
    """One input file, read on first use. `path` is as the user named it, and `name` is its place within that PATH."""

    def __init__(self, path: str, name: str, *, stdin: bool = False, data: bytes | None = None) -> None:
        self.path, self.name, self._stdin = path, name, stdin
        self._data = data  # if it is read already

    @cached_property
    def content(self) -> Buffer:
        """UTF-8 without a byte-order mark. Not checked: the logs in a dump may hold anything."""
        if self._data is not None:
            return self._spool(self._as_utf8(iter([self._data])))
        try:
            if self._stdin:
                return self._load(sys.stdin.buffer)
            with Path(self.path).open("rb") as stream:
                return self._load(stream)
        except OSError as error:
            raise self.error(f"cannot be read: {error.strerror or error}") from None

    @property
    def text(self) -> str:
        return str(self.content, "utf-8", "replace")

    def error(self, cause: str, line: int | None = None) -> InputError:
        return InputError(cause, self.path, line)

    def too_large(self, limit: int) -> InputError:
        remedy = " for YAML; dump it as JSON" if limit == MAX_YAML_BYTES else "; split it by namespace"
        return self.error(f"is larger than {limit // MIB:,} MiB, which is the limit{remedy}")

    def release(self) -> None:
        """Give back the memory of a mapped file. What is needed again comes from the page cache."""
        if isinstance(self.content, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
            self.content.madvise(mmap.MADV_DONTNEED)

    def line_at(self, offset: int) -> int:
        block = offset // MIB
        return 1 + (self._lines_before[block] if block else 0) + self.content[block * MIB : offset].count(b"\n")

    @cached_property
    def _lines_before(self) -> list[int]:
        lines = [0]
        for start in range(0, len(self.content), MIB):
            lines.append(lines[-1] + self.content[start : start + MIB].count(b"\n"))
            if start % IN_MEMORY == 0:
                self.release()
        return lines

    def _load(self, stream: BinaryIO) -> Buffer:
        head = stream.read(MIB)
        size = 0 if self._stdin else _size(stream)
        if size > MAX_BYTES:
            raise self.too_large(MAX_BYTES)
        if size > IN_MEMORY and not head.startswith(_GZIP) and json.detect_encoding(head) == "utf-8":
            return mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
        chunks: Iterator[bytes] = chain([head], iter(lambda: stream.read(MIB), b""))
        if head.startswith(_GZIP):
            chunks = self._inflate(chunks)
        return self._spool(self._as_utf8(chunks))

    def _inflate(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        import zlib

        inflater, packed, unpacked = zlib.decompressobj(wbits=31), 0, 0
        for chunk in chunks:
            while chunk:
                if inflater.eof:  # concatenated gzip files are one gzip file
                    inflater = zlib.decompressobj(wbits=31)
                try:
                    data = inflater.decompress(chunk, MIB)
                except zlib.error:
                    raise NotText("the gzip data is damaged", self.path) from None
                rest = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
                packed, unpacked, chunk = packed + len(chunk) - len(rest), unpacked + len(data), rest
                if unpacked > max(IN_MEMORY, packed * MAX_GZIP_RATIO):
                    raise self.error(f"expands more than {MAX_GZIP_RATIO} times, which is the limit for gzip")
                yield data
        yield inflater.flush()
        if not inflater.eof:
            raise NotText("the gzip data ends early; the file was cut short", self.path)

    def _as_utf8(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        head = next(chunks, b"")
        if head[257:262] == b"ustar" and b"/Chart.yaml\0" in head[:100]:
            pipe = f"helm template {shlex.quote(self.path)} | bayplan plan -f -"
            raise NotText(f"this is a packaged Helm chart; render it first, as in: {pipe}", self.path)
        if head.startswith(b"PK\x03\x04") and b"tfplan" in head:
            pipe = (
                f"terraform show -json {'tfplan' if self._stdin else shlex.quote(self.path)} | bayplan plan --live -f -"
            )
            raise NotText(f"this is a binary Terraform or OpenTofu plan; convert it first, as in: {pipe}", self.path)
        if head.startswith(b"PK\x03\x04") or head[257:262] == b"ustar":
            raise NotText("is an archive; unpack it and give the folder", self.path)
        encoding = encoding_of(head)
        if encoding.startswith("utf-32") or "\0" in head[:32].decode(encoding, "replace"):
            raise NotText("is not a text file in UTF-8 or UTF-16", self.path)
        chunks = chain([head.removeprefix(BOM.encode(encoding))], chunks)
        if encoding == "utf-8":
            return chunks
        return (text.encode() for text in codecs.iterdecode(chunks, encoding, "replace"))

    def _spool(self, chunks: Iterator[bytes]) -> Buffer:
        """Gather a stream, on disk once it is large, so that passing the limit costs no memory."""
        held, size = [], 0
        for chunk in chunks:
            held.append(chunk)
            size += len(chunk)
            if size > IN_MEMORY:
                break
        else:
            return b"".join(held)
        import tempfile

        limit = MAX_BYTES if looks_like_json(held[0]) else min(MAX_BYTES, MAX_YAML_BYTES)
        with tempfile.TemporaryFile() as spool:
            for chunk in chain(held, chunks):
                if spool.tell() + len(chunk) > limit:
                    raise self.too_large(limit)
                spool.write(chunk)
            spool.flush()
            return mmap.mmap(spool.fileno(), 0, access=mmap.ACCESS_READ)


class FileSource:
    """The source of an object somewhere in a file. A format that can tell where overrides `line`."""

    __slots__ = ("_file",)

    def __init__(self, file: File) -> None:
        self._file = file

    @property
    def path(self) -> str:
        return self._file.path

    @property
    def name(self) -> str:
        return self._file.name

    def line(self, field: FieldPath = ()) -> int | None:
        return None


def looks_like_json(content: Buffer) -> bool:
    return re.match(rb"\s*(?:\{\s*[\"}]|\[\s*[{\"\]])", content[:4096]) is not None


def _size(stream: BinaryIO) -> int:
    status = os.fstat(stream.fileno())
    return status.st_size if stat.S_ISREG(status.st_mode) else 0


def encoding_of(head: bytes) -> str:
    """The codec for a file that starts so. It has a byte order of its own, and reads a byte-order mark as text."""
    found = json.detect_encoding(head)
    if found == "utf-16":
        return "utf-16-le" if head.startswith(codecs.BOM_UTF16_LE) else "utf-16-be"
    return found.removesuffix("-sig")
