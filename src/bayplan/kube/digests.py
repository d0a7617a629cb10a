"""The salted digests that stand for hidden values in a snapshot. Stored snapshots rely on this exact form."""

import hashlib
import re

_PREFIX = "redacted:"
_DIGEST = re.compile(rf"{_PREFIX}[0-9a-f]{{24}}")


def digest(salt: str, text: str) -> str:
    data = f"{salt}\0{text}".encode(errors="surrogatepass")
    return _PREFIX + hashlib.blake2s(data, digest_size=12).hexdigest()


def digest_in(text: str) -> str | None:
    """A digest stands for the whole of a string, whatever readable parts were left around it."""
    match = _DIGEST.search(text) if _PREFIX in text else None
    return match[0] if match else None
