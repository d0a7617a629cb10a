"""Snapshots and cures."""

import json

import pytest

import bayplan
from bayplan import inputs
from bayplan.kube.change import Change
from tests.builders import nodes
from tests.replicas.test_horizontal import PAUSED, keda
from tests.sizing.test_meshes import CPU, INJECT, ISTIO, LINKERD, LINKERD_CPU, ON, space, values, web
from tests.sizing.test_vertical import vpa
from tests.snapshot.saving import both_plans, text_of

SECRET = "hunter2"
TRIGGERS = [{"type": "redis", "metadata": {"name": SECRET, "address": SECRET}}]
ISTIO_VALUES = {"global": {"proxy": {"resources": {"requests": {"cpu": "250m"}}}, "token": SECRET}}


def in_namespace(config_map, namespace):
    return config_map | {"metadata": config_map["metadata"] | {"namespace": namespace}}


CLUSTERS = {
    "KEDA": [web(), keda(maxReplicaCount=3, triggers=TRIGGERS)],
    "paused": [web(), keda({f"{PAUSED}-replicas": "2"})],
    "VPA": [web(), vpa("Initial", maxAllowed={"cpu": "300m"}, controlledResources=["cpu"])],
    "Istio": [web(), ISTIO, space(ON), in_namespace(values("istio-sidecar-injector", ISTIO_VALUES), "istio-system")],
    "its annotation": [web({CPU: "700m"}), ISTIO, space(ON)],
    "Linkerd": [web(), LINKERD, space(None, INJECT | {LINKERD_CPU: "80m"})],
}


@pytest.mark.parametrize("objects", CLUSTERS.values(), ids=CLUSTERS)
def test_a_snapshot_keeps_the_sizes_and_nothing_else(tmp_path, objects):
    live, saved = both_plans(tmp_path, inputs.documents(nodes(1) + objects), [Change(peak=True)])

    assert live == saved
    assert saved["steps"][0]["pools"][0]["cpu"]["requested"] != 1000
    assert SECRET not in text_of(objects)


@pytest.mark.parametrize(
    ("cluster", "manifest", "name"),
    [([web()], vpa("Initial", "6"), "max-allowed"), ([ISTIO, space(), web(cpu="1990m")], space(ON), "no-proxy")],
)
def test_pods_that_are_made_too_large_have_a_cure(tmp_path, cluster, manifest, name):
    path = tmp_path / "change.json"
    path.write_text(json.dumps(manifest, indent=1))

    result = bayplan.fix(bayplan.Inputs(cluster=nodes(1) + cluster, apply=[path]), pick=[name])

    assert ([fix.cure.name for fix in result.fixes], result.remaining) == ([name], [])
