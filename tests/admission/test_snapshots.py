import pytest

from bayplan import inputs
from bayplan.kube.change import Change
from tests.admission.builders import DEPLOYMENTS, account, namespace, policy, quota, webhook
from tests.builders import deployment, nodes, obj
from tests.snapshot.saving import both_plans, text_of

SECRET = "hunter2"
FROM_LIMITS = {
    "paramKind": {"apiVersion": "v1", "kind": "ConfigMap"},
    "binding": {"paramRef": {"name": "limits", "namespace": "default", "parameterNotFoundAction": "Deny"}},
}
LIMITED = [
    *policy("object.spec.replicas <= int(params.data.most)", DEPLOYMENTS, **FROM_LIMITS),
    obj("v1", "ConfigMap", "limits", data={"most": "1", "token": SECRET}),
]
NEW_ONLY = [{"name": "new", "expression": "object.metadata.labels.app == 'new'"}]
COUNT = "count/deployments.apps"


@pytest.mark.parametrize(
    "rules",
    [
        [namespace("restricted")],
        [account("default")],
        [quota({COUNT: "0"})],
        LIMITED,
        [namespace(labels={"env": "prod"}), *policy("namespaceObject.metadata.labels.env != 'prod'")],
        [namespace(annotations={"tier": "low"}), *policy("namespaceObject.metadata.annotations['tier'] != 'low'")],
        [namespace(annotations={"scheduler.alpha.kubernetes.io/node-selector": "pool=a"})],
        [deployment("checker", replicas=0), *webhook(matchConditions=NEW_ONLY)],
    ],
)
def test_a_snapshot_keeps_what_admission_reads(rules, tmp_path):
    change = Change(apply=tuple(inputs.documents([deployment("new", 2, serviceAccountName="runner")])))
    live, saved = both_plans(tmp_path, inputs.documents([*nodes(1), *rules]), [change])
    assert any(each["new"] for each in live["steps"][0]["findings"])
    assert saved == live


def test_and_no_secret():
    client = {"service": {"namespace": "default", "name": "checker", "path": f"/{SECRET}"}, "caBundle": SECRET}
    compared = f"object.spec.containers.all(c, c.env.all(e, e.value != '{SECRET}'))"
    hooks = webhook(clientConfig=client, matchConditions=[{"name": "c", "expression": compared}])
    holder = account("runner") | {"secrets": [{"name": SECRET}]}
    assert SECRET not in text_of([*hooks, *policy(compared), holder]) + text_of(LIMITED)
