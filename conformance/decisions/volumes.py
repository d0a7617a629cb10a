"""Random storage: bound, waiting and missing claims, and the volumes, classes and limits behind them."""

from collections.abc import Sequence

from conformance.decisions.pods import POOLS, ZONES
from conformance.harness import Json
from conformance.objects import HOSTNAME, ZONE, Dice, expression, make, present

_DRIVERS = ("disk.example.com", "file.example.com")
_WAIT = "WaitForFirstConsumer"
_NAMESPACE = "default"


def storage(dice: Dice, nodes: Sequence[str]) -> list[Json]:
    topologies = [{"matchLabelExpressions": [{"key": ZONE, "values": dice.some(ZONES, 2)}]}]
    if dice.chance(0.4):
        topologies.append({"matchLabelExpressions": [{"key": "pool", "values": [dice.choice(POOLS)]}]})
    classes = [
        make("StorageClass", "local", provisioner="kubernetes.io/no-provisioner", volumeBindingMode=_WAIT),
        make("StorageClass", "zonal", provisioner=_DRIVERS[0], volumeBindingMode=_WAIT, allowedTopologies=topologies),
        make("StorageClass", "anywhere", provisioner=_DRIVERS[1], volumeBindingMode=_WAIT),
        make("StorageClass", "immediate", provisioner=_DRIVERS[0]),
    ]
    bound = [obj for index in range(10) for obj in _bound_pair(dice, f"bound-{index}", nodes)]
    free = [_free_volume(dice, f"free-{index}", nodes) for index in range(dice.randint(2, 8))]
    waiting = [
        _claim(f"waiting-{index}", name, "ReadWriteOnce", dice.choice(("1Gi", "5Gi", "20Gi")), **_wishes(dice))
        for index, name in enumerate(("local", "local", "local", "zonal", "zonal", "anywhere", "immediate"))
    ]
    limits = [_limits(dice, name) for name in nodes if dice.chance(0.8)]
    return classes + bound + free + waiting + limits


def mount(dice: Dice, pod: Json, objects: Sequence[Json]) -> None:
    """Give the pod some of the claims among `objects`; only bound ones if it is on a node already."""
    placed = "nodeName" in pod["spec"]
    claims = [o for o in objects if o["kind"] == "PersistentVolumeClaim" and ("volumeName" in o["spec"] or not placed)]
    names = dice.some([claim["metadata"]["name"] for claim in claims], dice.choice((1, 2, 3)))
    if not placed and dice.chance(0.03):
        names.append("missing")
    pod["metadata"]["namespace"] = _NAMESPACE
    pod["spec"]["volumes"] = [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in names]


def _bound_pair(dice: Dice, name: str, nodes: Sequence[str]) -> list[Json]:
    mode = dice.choice(("ReadWriteOnce", "ReadWriteOnce", "ReadWriteMany", "ReadWriteOncePod"))
    volume = _volume(dice, name, "", mode, "10Gi")
    volume["spec"]["claimRef"] = {"namespace": _NAMESPACE, "name": name}
    if dice.chance(0.4):
        volume["spec"]["nodeAffinity"] = _pinned(dice, nodes)
    if dice.chance(0.3):
        key = dice.choice((ZONE, ZONE, "failure-domain.beta.kubernetes.io/zone"))
        volume["metadata"]["labels"] = {key: "__".join(dice.some(ZONES, 2))}
    return [volume, _claim(name, "", mode, "10Gi", volumeName=name)]


def _free_volume(dice: Dice, name: str, nodes: Sequence[str]) -> Json:
    mode = dice.choice(("ReadWriteOnce", "ReadWriteOnce", "ReadWriteOnce", "ReadOnlyMany"))
    volume = _volume(dice, name, dice.choice(("local", "local", "zonal")), mode, dice.choice(("2Gi", "10Gi", "50Gi")))
    volume["metadata"]["labels"] = {"speed": dice.choice(("fast", "slow"))}
    volume["spec"] |= present(nodeAffinity=_pinned(dice, nodes), volumeMode=dice.chance(0.1) and "Block")
    return volume


def _wishes(dice: Dice) -> Json:
    return present(selector=dice.chance(0.2) and {"matchLabels": {"speed": "fast"}})


def _pinned(dice: Dice, nodes: Sequence[str]) -> Json:
    where = (expression(ZONE, "In", *dice.some(ZONES, 2)), expression(HOSTNAME, "In", *dice.some(nodes, 2)))
    return {"required": {"nodeSelectorTerms": [{"matchExpressions": [dice.choice(where)]}]}}


def _volume(dice: Dice, name: str, class_name: str, mode: str, size: str) -> Json:
    source = {"driver": dice.choice((_DRIVERS[0], *_DRIVERS)), "volumeHandle": name}
    spec = {"capacity": {"storage": size}, "accessModes": [mode], "storageClassName": class_name, "csi": source}
    return make("PersistentVolume", name, spec=spec)


def _claim(name: str, class_name: str, mode: str, size: str, **more: object) -> Json:
    spec = {"accessModes": [mode], "storageClassName": class_name, "resources": {"requests": {"storage": size}}}
    return make("PersistentVolumeClaim", name, _NAMESPACE, spec=spec | more)


def _limits(dice: Dice, node: str) -> Json:
    drivers = [
        {"name": driver, "nodeID": node} | present(allocatable=dice.chance(0.8) and {"count": dice.randint(0, 3)})
        for driver in dice.some(_DRIVERS, 2)
    ]
    return make("CSINode", node, spec={"drivers": drivers})
