"""Objects that SOPS has encrypted. The deploy tool decrypts them, so the server never sees what SOPS adds."""

from typing import Any

from bayplan.kube.meta import Json, value_at


def is_encrypted(data: Any) -> bool:
    return isinstance(data, dict) and isinstance(data.get("sops"), dict)


def hides_identity(data: Json) -> bool:
    return any(_is_ciphertext(value_at(data, field)) for field in (("apiVersion",), ("kind",), ("metadata", "name")))


def as_decrypted(data: Json) -> Json:
    """No plan reads a Secret's values, so they are left empty. Its keys stay."""
    plain = {key: value for key, value in data.items() if key != "sops" and not _is_ciphertext(value)}
    if plain.get("kind") == "Secret" and isinstance(plain.get("data"), dict):
        plain["data"] = dict.fromkeys(plain["data"], "")
    return plain


def _is_ciphertext(value: Any) -> bool:
    return isinstance(value, str) and value.startswith("ENC[")
