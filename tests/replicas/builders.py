"""A small cluster that bursts, and scenarios of several steps."""

import json

import bayplan
from tests.builders import deployment, node, obj, prefers

COST = "controller.kubernetes.io/pod-deletion-cost"
BY_PREFERENCE = {"bayplan/scale-in": "by-preference"}
# `own` holds 8 of these pods.
BURST = [node("own", cpu="1700m", labels={"site": "own"})]
BURST += [node(f"cloud{number}", cpu="1930m", labels={"site": "cloud"}, zone=f"z{number}") for number in (1, 2, 3)]


def web(replicas=3, annotations=None, **options):
    options = {"cpu": "200m", "affinity": prefers("site", "own")} | options
    return deployment("web", replicas, metadata={"annotations": annotations or {}}, **options)


def hpa(name="web", most=15):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": name}
    return obj("autoscaling/v2", "HorizontalPodAutoscaler", name, spec={"scaleTargetRef": target, "maxReplicas": most})


def scale(replicas, name="web"):
    return {"scale": {f"deployment/default/{name}": replicas}}


def apply(*objects):
    return {"apply": list(objects)}


def play(folder, cluster, *steps):
    path = folder / "scenario.json"
    path.write_text(json.dumps(obj("bayplan/v1", "Scenario", "test", cluster=cluster, steps=steps), indent=1))
    return bayplan.plan(bayplan.Inputs(scenario=path))


def gaps(plan):
    return " | ".join(gap.reason for gap in plan.not_modelled)
