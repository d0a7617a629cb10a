import bayplan
from tests.builders import deployment
from tests.eks.builders import CUSTOM, agents, ec2


def test_why_lists_bound_pods_that_have_no_address():
    inputs = bayplan.Inputs(cluster=[ec2(), *agents(CUSTOM)], apply=[deployment(replicas=20)])
    (pod,) = bayplan.why(inputs).pods
    assert (pod.node, pod.stands_for, pod.message) == ("n1", 2, None)
    assert "cannot start" in pod.summary
    assert "n1 has 18 pod addresses" in pod.summary


def test_why_does_not_blame_the_pods_that_got_one():
    inputs = bayplan.Inputs(cluster=[ec2(), *agents(CUSTOM)], apply=[deployment(replicas=20)])
    pods = bayplan.why(inputs, ["deploy/web"]).pods
    assert {pod.stands_for: "cannot start" in pod.summary for pod in pods} == {18: False, 2: True}
