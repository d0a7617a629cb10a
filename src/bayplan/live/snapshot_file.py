"""A reading as a Kubernetes List, one object to a line, and writing that so that no half file is ever seen."""

import gzip
import os
import secrets
import tempfile
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from bayplan.kube.digests import digest
from bayplan.kube.document import InputError
from bayplan.kube.snapshot import KEYED_VERSION
from bayplan.live import catalogue
from bayplan.live.reading import Progress, Reading
from bayplan.live.redaction import Redactor


def lines(reading: Reading, progress: Progress, key: str = "") -> Iterator[bytes]:
    """It empties `reading.documents` as it goes, since decoded objects take several times the memory."""
    documents, salt = reading.documents, secrets.token_hex(16)
    redactor = Redactor(documents, salt + key)
    header = Reading([], [*reading.unread, *redactor.unread]).header()
    header["metadata"] |= {"uid": secrets.token_hex(16), "creationTimestamp": datetime.now(UTC).replace(microsecond=0)}
    header["listed"] = [each.kind for each in catalogue.listed()]
    if key:
        header |= {"formatVersion": KEYED_VERSION, "keyCheck": digest(salt + key, "")}
    yield b'{"apiVersion":"v1","kind":"List","items":[\n' + msgspec.json.encode(header | {"salt": salt})
    total = len(documents)
    documents.reverse()
    while documents:
        if len(documents) % 512 == 0:
            progress("Writing the snapshot", total - len(documents), total)
        yield b",\n" + msgspec.json.encode(redactor.redacted(documents.pop()))
    yield b"\n]}\n"


def check_writable(path: Path) -> None:
    """So that a slip in the path shows before the cluster is read."""
    folder = Path(os.path.realpath(path)).parent
    if os.path.isdir(path):  # noqa: PTH112 (never raises)
        raise InputError("is a folder; name a file, such as cluster.json.gz", str(path))
    if not _is_stream(path) and not os.access(folder, os.W_OK | os.X_OK):
        cause = "cannot be written to" if os.path.isdir(folder) else "does not exist"  # noqa: PTH112
        raise InputError(f"its folder {cause}", str(path))


def save(path: Path, chunks: Iterable[bytes]) -> None:
    """Readable by its owner alone. If this fails, what was at `path` is still there."""
    try:
        if _is_stream(path):
            _write(path, chunks, path.name)
            return
        target = Path(os.path.realpath(path))
        handle, name = tempfile.mkstemp(prefix=".bayplan-", dir=target.parent)
        try:
            _write(Path(name), chunks, path.name)
            os.fsync(handle)
            Path(name).replace(target)
        finally:
            os.close(handle)
            Path(name).unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror or error}", str(path)) from None


def _write(path: Path, chunks: Iterable[bytes], name: str) -> None:
    with path.open("wb") as file:
        if name.lower().endswith(".gz"):
            with gzip.GzipFile("", "wb", 6, file) as packed:
                packed.writelines(chunks)
        else:
            file.writelines(chunks)


def _is_stream(path: Path) -> bool:
    """A pipe or a device, which must not be replaced."""
    return os.path.exists(path) and not os.path.isfile(path)  # noqa: PTH110, PTH113 (never raise)
