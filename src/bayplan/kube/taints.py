"""Taints and tolerations."""

from collections.abc import Iterable
from typing import Literal

from bayplan.kube.meta import Model

Effect = Literal["NoSchedule", "PreferNoSchedule", "NoExecute"]
EFFECTS: tuple[Effect, ...] = ("NoSchedule", "PreferNoSchedule", "NoExecute")

NOT_READY = "node.kubernetes.io/not-ready"
UNREACHABLE = "node.kubernetes.io/unreachable"
UNSCHEDULABLE = "node.kubernetes.io/unschedulable"
OUT_OF_SERVICE = "node.kubernetes.io/out-of-service"


class Taint(Model, frozen=True):
    key: str
    effect: Effect
    value: str = ""

    def __str__(self) -> str:
        return f"{self.key}={self.value}:{self.effect}" if self.value else f"{self.key}:{self.effect}"


CORDON = Taint(UNSCHEDULABLE, "NoSchedule")


class Toleration(Model, frozen=True):
    key: str = ""
    operator: Literal["", "Equal", "Exists"] = ""
    value: str = ""
    effect: Literal["", Effect] = ""
    toleration_seconds: int | None = None

    def tolerates(self, taint: Taint) -> bool:
        return (
            self.effect in ("", taint.effect)
            and self.key in ("", taint.key)
            and (self.operator == "Exists" or self.value == taint.value)
        )


def untolerated(taints: Iterable[Taint], tolerations: tuple[Toleration, ...], *effects: Effect) -> list[Taint]:
    """The taints with one of these effects that no toleration covers."""
    return [t for t in taints if t.effect in effects and not any(tol.tolerates(t) for tol in tolerations)]


def parse_taint(text: str) -> Taint:
    """Read kubectl's `key=value:Effect` or `key:Effect`."""
    pair, _, written = text.rpartition(":")
    key, _, value = pair.partition("=")
    for effect in EFFECTS:
        if key and effect == written:
            return Taint(key, effect, value)
    raise ValueError(f"{text!r} is not a taint; write key=value:Effect, where Effect is one of {', '.join(EFFECTS)}")
