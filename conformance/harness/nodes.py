"""What kubectl and the node-lifecycle controller do to nodes. That controller is off: it would want heartbeats."""

from conformance.harness.api import Api, Json

CORDON_TAINT = "node.kubernetes.io/unschedulable:NoSchedule"


def cordon(api: Api, name: str, on: bool = True) -> None:
    node = api.get("Node", "", name)
    taints = _tainted(node, CORDON_TAINT if on else f"{CORDON_TAINT}-")
    api.patch(node, {"spec": {"unschedulable": on, "taints": taints}})


def taint(api: Api, name: str, text: str) -> None:
    """`text` is `key=value:Effect`; a trailing `-` removes the taint."""
    node = api.get("Node", "", name)
    api.patch(node, {"spec": {"taints": _tainted(node, text)}})


def _tainted(node: Json, text: str) -> list[Json]:
    pair, _, effect = text.removesuffix("-").partition(":")
    key, _, value = pair.partition("=")
    others = [t for t in node["spec"].get("taints", ()) if (t["key"], t["effect"]) != (key, effect)]
    return others if text.endswith("-") else [*others, {"key": key, "value": value, "effect": effect}]
