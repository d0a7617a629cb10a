"""Put rewritten files in place: all of them, or none."""

import contextlib
import os
import stat
import tempfile
from collections.abc import Sequence
from pathlib import Path

from bayplan.edits.rewriting import Rewrite
from bayplan.edits.text_file import CHANGED
from bayplan.kube.document import InputError


def write(rewrites: Sequence[Rewrite]) -> None:
    """Raises InputError for a file that cannot be written or has changed, and then leaves every file as it was."""
    with contextlib.ExitStack() as spares:
        staged = [(rewrite, _staged(rewrite, rewrite.after, spares)) for rewrite in rewrites]
        # With the old contents staged too, going back needs no new space, which a full disk would refuse.
        backups = [_staged(rewrite, rewrite.before, spares) for rewrite in rewrites]
        for rewrite in rewrites:
            if _has_changed(rewrite):
                raise InputError(CHANGED, rewrite.path)
        for done, (rewrite, spare) in enumerate(staged):
            try:
                _put(spare, _target(rewrite))
            except OSError as error:
                for earlier, backup in zip(rewrites[: done + 1], backups, strict=False):
                    if _has_changed(earlier):
                        _put(backup, _target(earlier))
                raise _unwritable(rewrite, error.strerror) from None


def _put(spare: Path, target: Path) -> None:
    """A rename cannot be left half done, but it would part a file from its hard links."""
    if target.stat().st_nlink == 1:
        spare.replace(target)
        return
    with target.open("r+b") as stream:
        stream.write(spare.read_bytes())
        stream.truncate()
        os.fsync(stream.fileno())


def _target(rewrite: Rewrite) -> Path:
    """A link stays a link."""
    return Path(rewrite.path).resolve()


def _staged(rewrite: Rewrite, content: bytes, spares: contextlib.ExitStack) -> Path:
    """A hidden file beside the target, with its mode and owner, that goes when `spares` closes."""
    target = _target(rewrite)
    try:
        status = target.stat()
        if not (status.st_mode & 0o222 and os.access(target, os.W_OK)):  # a rename would not ask
            raise _unwritable(rewrite, "it is read-only")
        handle, name = tempfile.mkstemp(prefix=".bayplan-", dir=target.parent)
        spare = Path(name)
        spares.callback(spare.unlink, missing_ok=True)
        with os.fdopen(handle, "wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(handle)
        with contextlib.suppress(OSError, AttributeError):  # only root may give a file away, and Windows has no owners
            os.chown(spare, status.st_uid, status.st_gid)
        spare.chmod(stat.S_IMODE(status.st_mode))
    except OSError as error:
        raise _unwritable(rewrite, error.strerror) from None
    return spare


def _has_changed(rewrite: Rewrite) -> bool:
    try:
        return _target(rewrite).read_bytes() != rewrite.before
    except OSError:
        return True


def _unwritable(rewrite: Rewrite, cause: str | None) -> InputError:
    return InputError(f"cannot be written: {cause}; no file was changed", rewrite.path)
