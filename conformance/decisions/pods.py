"""Random pods. Each feature is rare enough that most pods still fit somewhere."""

from collections.abc import Sequence
from dataclasses import dataclass

from conformance.harness import Json
from conformance.objects import HOSTNAME, ZONE, Dice, expression, make, present

NAMESPACES = {"default": {}, "team": {"tier": "team"}, "ops": {"tier": "system"}}
APPS = ("web", "api", "db", "cache")
POOLS = ("x", "y", "z")
ZONES = ("a", "b", "c")
GPU = "example.com/gpu"
IMAGE_BYTES = {"example.com/small:1": 30 * 10**6, "example.com/mid:2": 400 * 10**6, "example.com/big:latest": 2 * 10**9}
TAINTS = (
    {"key": "dedicated", "value": "batch", "effect": "NoSchedule"},
    {"key": "dedicated", "value": "gpu", "effect": "NoExecute"},
    {"key": "spot", "effect": "PreferNoSchedule"},
    {"key": "old", "value": "true", "effect": "PreferNoSchedule"},
)
_TOPOLOGY_KEYS = (HOSTNAME, ZONE, ZONE, "pool", "rack")
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


@dataclass(frozen=True)
class Pods:
    dice: Dice
    nodes: Sequence[str]
    appetite: float  # scales the chance of each constraint

    def pod(self, name: str, priority_classes: Sequence[str]) -> Json:
        dice = self.dice
        labels = present(app=dice.choice(APPS), version=dice.choice(("v1", "v2", "")))
        affinity = present(
            nodeAffinity=self.node_affinity(),
            podAffinity=self._pod_affinity(0.12),
            podAntiAffinity=self._pod_affinity(0.2),
        )
        spec = self._containers() | present(
            affinity=affinity,
            nodeSelector=self._maybe(0.1) and {"pool": dice.choice(POOLS)},
            tolerations=dice.chance(0.5) and [self._toleration() for _ in range(dice.randint(1, 3))],
            topologySpreadConstraints=self._maybe(0.35) and self._spread(),
            priorityClassName=dice.choice(priority_classes),
            runtimeClassName=dice.chance(0.1) and "sandbox",
        )
        return make("Pod", name, dice.choice(("default", "default", "default", "team", "ops")), labels, spec=spec)

    def _maybe(self, probability: float) -> bool:
        return self.dice.chance(probability * self.appetite)

    def _containers(self) -> Json:
        dice = self.dice
        containers = [self._container(f"main-{i}") for i in range(dice.choice((1, 1, 1, 2)))]
        inits = [
            self._container(f"init-{i}") | present(restartPolicy=dice.chance(0.5) and "Always")
            for i in range(dice.choice((0, 0, 0, 0, 1, 3)))
        ]
        spec = present(containers=containers, initContainers=inits)
        if dice.chance(0.1):
            sizes = {"cpu": dice.choice(("500m", "1500m", "3")), "memory": dice.choice(("1Gi", "3Gi"))}
            spec["resources"] = {"requests": dict(dice.some(sizes.items(), 2))}
            for container in containers + inits:  # together they may not ask for more than the pod
                container["resources"] = dice.choice(({}, {"requests": {"cpu": "50m", "memory": "64Mi"}}))
        if dice.chance(0.2):
            port: Json = {"containerPort": dice.choice((80, 53)), "protocol": dice.choice(("TCP", "TCP", "UDP"))}
            if dice.chance(0.3):
                spec["hostNetwork"] = True
            else:
                port |= present(hostPort=port["containerPort"], hostIP=dice.choice(("", "", "127.0.0.1", "127.0.0.2")))
            dice.choice(containers + inits)["ports"] = [port]
        return spec

    def _container(self, name: str) -> Json:
        dice = self.dice
        amounts = present(
            cpu=dice.choice(("", "0", "10m", "100m", "250m", "333m", "0.5", "1", "1700m")),
            memory=dice.choice(("", "0", "64Mi", "200M", "512Mi", "1Gi", "1.5Gi", "3e9")),
        )
        if dice.chance(0.1):
            amounts["ephemeral-storage"] = dice.choice(("1Gi", "8Gi", "15Gi"))
        resources = {"limits" if dice.chance(0.1) else "requests": amounts}
        if dice.chance(0.05):
            resources.setdefault("limits", {})[GPU] = dice.choice(("1", "2"))
        image = dice.choice((*IMAGE_BYTES, "example.com/big", "example.com/nowhere:1"))
        return {"name": name, "image": image, "resources": resources}

    def _toleration(self) -> Json:
        taint = self.dice.choice(TAINTS)
        options: tuple[Json, ...] = (
            taint,
            taint | {"effect": ""},
            taint | {"value": "other"},
            {"key": taint["key"], "operator": "Exists"},
            {"operator": "Exists", "effect": taint["effect"]},
            {"operator": "Exists"},
            {"key": "node.kubernetes.io/unschedulable", "operator": "Exists"},
        )
        return self.dice.choice(options)

    def node_affinity(self) -> Json:
        dice = self.dice
        required = self._maybe(0.25) and {"nodeSelectorTerms": [self._node_term() for _ in range(dice.randint(1, 3))]}
        count = dice.randint(1, 3) if self._maybe(0.35) else 0
        preferred = [{"weight": dice.randint(1, 100), "preference": self._node_term()} for _ in range(count)]
        return present(**{_REQUIRED: required, _PREFERRED: preferred})

    def _node_term(self) -> Json:
        dice = self.dice
        options = (
            expression("pool", dice.choice(("In", "NotIn")), *dice.some(POOLS, 2)),
            expression(ZONE, dice.choice(("In", "NotIn")), *dice.some(ZONES, 2)),
            expression("rack", dice.choice(("Exists", "DoesNotExist"))),
            expression("generation", dice.choice(("Gt", "Lt")), str(dice.randint(2, 6))),
        )
        if dice.chance(0.25):
            field = expression("metadata.name", dice.choice(("In", "In", "NotIn")), dice.choice((*self.nodes, "gone")))
            return present(matchFields=[field], matchExpressions=dice.some(options, 1, least=0))
        return {} if dice.chance(0.03) else {"matchExpressions": dice.some(options, 2)}

    def _pod_affinity(self, chance_required: float) -> Json:
        dice = self.dice
        required = [self._pod_term() for _ in range(dice.choice((1, 1, 2)) if self._maybe(chance_required) else 0)]
        count = dice.randint(1, 2) if self._maybe(0.25) else 0
        preferred = [{"weight": dice.randint(1, 100), "podAffinityTerm": self._pod_term()} for _ in range(count)]
        return present(**{_REQUIRED: required, _PREFERRED: preferred})

    def _pod_term(self) -> Json:
        dice = self.dice
        scopes: tuple[Json, ...] = (
            {"namespaces": dice.some(NAMESPACES, 2)},
            {"namespaceSelector": {}},
            {"namespaceSelector": {"matchLabels": {"tier": "team"}}},
            {"namespaceSelector": {"matchExpressions": [expression("tier", "Exists")]}, "namespaces": ["default"]},
        )
        scope = dice.choice(scopes) if dice.chance(0.35) else {}
        selector = self._selector(dice.choice(("matchLabelKeys", "mismatchLabelKeys")))
        return {"topologyKey": dice.choice((HOSTNAME, *_TOPOLOGY_KEYS))} | scope | selector

    def _selector(self, keys_field: str) -> Json:
        dice = self.dice
        if dice.chance(0.06):
            return dice.choice(({}, {"labelSelector": {}}))  # the first matches nothing, the second everything
        by_expression = {"matchExpressions": [expression("app", dice.choice(("In", "NotIn")), *dice.some(APPS, 2))]}
        selector = by_expression if dice.chance(0.3) else {"matchLabels": {"app": dice.choice(APPS)}}
        return {"labelSelector": selector} | present(**{keys_field: dice.chance(0.2) and ["version"]})

    def _spread(self) -> list[Json]:
        return [constraint | self._selector("matchLabelKeys") for constraint in self.spread_rules()]

    def spread_rules(self) -> list[Json]:
        """Spread constraints without their selectors."""
        dice = self.dice
        return [
            present(
                topologyKey=key,
                maxSkew=dice.choice((1, 1, 2, 3)),
                whenUnsatisfiable="DoNotSchedule" if (hard := dice.chance(0.5)) else "ScheduleAnyway",
                minDomains=hard and dice.chance(0.3) and dice.randint(2, 5),
                nodeAffinityPolicy=dice.choice(("", "Honor", "Ignore")),
                nodeTaintsPolicy=dice.choice(("", "Honor", "Ignore")),
            )
            for key in dice.some(dict.fromkeys(_TOPOLOGY_KEYS), 2)
        ]
