"""Random scenarios on clusters small and tight enough that many rollouts and drains get stuck."""

from copy import deepcopy

from conformance.harness import Json
from conformance.objects import HOSTNAME, ZONE, Dice, expression, make, node, workload

PRIORITY_CLASSES = [make("PriorityClass", name, value=value) for name, value in (("low", -10), ("high", 1000))]
_CPU = ("100m", "250m", "400m", "600m", "900m", "1300m")


def scenario(seed: int) -> Json:
    dice = Dice(f"sequence {seed}")
    nodes = [_node(dice, index) for index in range(dice.randint(2, 5))]
    names = dice.some(("api", "web", "db"), 3, least=2)
    workloads = [_workload(dice, name) for name in names]
    budgets = [_budget(dice, w) for w in workloads if w["kind"] != "DaemonSet" and dice.chance(0.5)]
    quotas = [_quota(dice)] if dice.chance(0.25) else []
    story = _Story(dice, [n["metadata"]["name"] for n in nodes], deepcopy(workloads))
    return {
        "apiVersion": "bayplan/v1",
        "kind": "Scenario",
        "metadata": {"name": f"sequence-{seed}"},
        "cluster": [*PRIORITY_CLASSES, *nodes, *budgets, *quotas],
        "steps": [{"apply": [w]} for w in workloads] + [story.next_step() for _ in range(dice.randint(3, 4))],
    }


def _node(dice: Dice, index: int) -> Json:
    # Uneven sizes make ties rare, and so make the real cluster repeat itself more often.
    size = {"cpu": f"{dice.randrange(1000, 3600, 50)}m", "memory": f"{dice.randint(3, 9)}Gi"}
    labels = {ZONE: dice.choice("abc"), "pool": dice.choice(("blue", "green"))}
    made = node(f"n{index}", labels, size | {"pods": dice.choice(("110", "110", "110", "3"))})
    if dice.chance(0.12):
        made["spec"]["taints"] = [{"key": "dedicated", "value": "batch", "effect": "NoSchedule"}]
    return made


def _workload(dice: Dice, name: str) -> Json:
    kind = dice.choice(("Deployment", "Deployment", "Deployment", "StatefulSet", "StatefulSet", "DaemonSet"))
    spec = {"Deployment": _deployment, "StatefulSet": _stateful_set, "DaemonSet": _daemon_set}[kind](dice)
    container: Json = {"name": "main", "image": "example.com/app:1", "resources": _resources(dice)}
    if dice.chance(0.18):
        container["ports"] = [{"containerPort": 80, "hostPort": dice.choice((8080, 8080, 9090))}]
    pod: Json = {"containers": [container]} | _placement(dice, name, kind)
    if dice.chance(0.3):
        pod["priorityClassName"] = dice.choice(("low", "high", "high"))
    if dice.chance(0.25):
        pod["tolerations"] = [{"key": dice.choice(("dedicated", "repair")), "operator": "Exists"}]
    return workload(kind, name, pod, **spec)


def _resources(dice: Dice) -> Json:
    return {"requests": {"cpu": dice.choice(_CPU), "memory": dice.choice(("128Mi", "512Mi", "1Gi"))}}


def _deployment(dice: Dice) -> Json:
    surge, unavailable = dice.choice(((1, 0), (0, 1), (2, 1), ("50%", 0), (0, "50%"), ("100%", "25%"), (1, 2)))
    rolling = {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}
    strategy = dice.choice(({}, {}, rolling, rolling, rolling, {"type": "Recreate"}))
    return {"replicas": dice.randint(1, 5), "strategy": strategy}


def _stateful_set(dice: Dice) -> Json:
    partitioned = {"type": "RollingUpdate", "rollingUpdate": {"partition": dice.randint(1, 2)}}
    return {
        "replicas": dice.randint(1, 4),
        "serviceName": "peers",
        "podManagementPolicy": dice.choice(("OrderedReady", "Parallel")),
        "updateStrategy": dice.choice(({}, {}, {}, partitioned, {"type": "OnDelete"})),
    }


def _daemon_set(dice: Dice) -> Json:
    surge, unavailable = dice.choice(((1, 0), ("50%", 0), (0, 2), (0, "50%")))
    rolling = {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}
    return {"updateStrategy": dice.choice(({}, {}, rolling, rolling, rolling, {"type": "OnDelete"}))}


def _placement(dice: Dice, name: str, kind: str) -> Json:
    pool = dice.choice(("blue", "green"))
    options: list[Json] = [{}, {}, {}, {"nodeSelector": {"pool": pool}}]
    if kind == "DaemonSet":
        return dice.choice(options)
    own = {"labelSelector": {"matchLabels": {"app": name}}, "topologyKey": dice.choice((HOSTNAME, HOSTNAME, ZONE))}
    other = {"labelSelector": {"matchLabels": {"app": dice.choice(("api", "web", "db"))}}, "topologyKey": HOSTNAME}
    preference = {"weight": 50, "preference": {"matchExpressions": [expression("pool", "In", pool)]}}
    spread = own | {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    required, preferred = (f"{how}DuringSchedulingIgnoredDuringExecution" for how in ("required", "preferred"))
    options += [
        {"affinity": {"podAntiAffinity": {required: [own]}}},
        {"affinity": {"podAntiAffinity": {required: [dice.choice((own, other))]}}},
        {"affinity": {"nodeAffinity": {preferred: [preference]}}},
        {"topologySpreadConstraints": [spread]},
        {"topologySpreadConstraints": [spread | dice.choice(({"nodeTaintsPolicy": "Honor"}, {"minDomains": 3}))]},
    ]
    return dice.choice(options)


def _budget(dice: Dice, target: Json) -> Json:
    field, values = dice.choice((("minAvailable", (1, 2, 3, "50%", "100%")), ("maxUnavailable", (0, 1, 1, "30%"))))
    spec = {"selector": target["spec"]["selector"], field: dice.choice(values)}
    return make("PodDisruptionBudget", target["metadata"]["name"], spec=spec)


def _quota(dice: Dice) -> Json:
    hard = dice.choice(({"pods": str(dice.randint(3, 9))}, {"requests.cpu": f"{dice.randrange(1500, 5000, 250)}m"}))
    return make("ResourceQuota", "team", spec={"hard": hard})


class _Story:
    """Picks steps that make sense after the earlier ones."""

    def __init__(self, dice: Dice, nodes: list[str], workloads: list[Json]) -> None:
        self._dice = dice
        self._nodes = nodes
        self._workloads = workloads
        self._undo: list[Json] = []

    def next_step(self) -> Json:
        if self._undo and self._dice.chance(0.25):
            return self._undo.pop()
        moves = (self._edit, self._edit, self._scale, self._restart, self._drain, self._drain, self._taint)
        return self._dice.choice(moves)()

    def _edit(self) -> Json:
        dice, target = self._dice, self._dice.choice(self._workloads)
        self._undo.append({"apply": [deepcopy(target)]})
        pod = target["spec"]["template"]["spec"]
        pod["containers"][0]["image"] += "1"
        if dice.chance(0.5):
            pod["containers"][0]["resources"] = _resources(dice)
        if dice.chance(0.3):
            for key in ("nodeSelector", "affinity", "topologySpreadConstraints"):
                pod.pop(key, None)
            pod |= _placement(dice, target["metadata"]["name"], target["kind"])
        if "replicas" in target["spec"] and dice.chance(0.2):
            target["spec"]["replicas"] = dice.randint(1, 6)
        return {"apply": [deepcopy(target)]}

    def _scale(self) -> Json:
        target = self._dice.choice(self._workloads)
        return self._edit() if target["kind"] == "DaemonSet" else {"scale": {ref(target): self._dice.randint(0, 7)}}

    def _restart(self) -> Json:
        return {"restart": ref(self._dice.choice(self._workloads))}

    def _drain(self) -> Json:
        name = self._dice.choice(self._nodes)
        self._undo.append({"uncordon": name})
        return {"drain": name}

    def _taint(self) -> Json:
        name = self._dice.choice(self._nodes)
        taint = f"repair=disk:{self._dice.choice(('NoSchedule', 'NoExecute', 'NoExecute'))}"
        undo = {"taint": {name: f"{taint}-"}}
        if undo in self._undo:
            self._undo.remove(undo)
            return undo
        self._undo.append(undo)
        return {"taint": {name: taint}}


def ref(obj: Json) -> str:
    return f"{obj['kind'].lower()}/default/{obj['metadata']['name']}"
