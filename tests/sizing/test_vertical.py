import pytest

from tests.builders import after, budget, codes, deployment, nodes, obj, state_of


def vpa(mode, cpu="500m", lower="400m", **policy):
    spec = {"targetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}}
    spec |= {
        "updatePolicy": {"updateMode": mode},
        "resourcePolicy": {"containerPolicies": [{"containerName": "*"} | policy]},
    }
    advice = {"containerName": "main", "target": {"cpu": cpu}, "lowerBound": {"cpu": lower}}
    status = {"recommendation": {"containerRecommendations": [advice]}} if cpu else {}
    return obj("autoscaling.k8s.io/v1", "VerticalPodAutoscaler", "web", spec=spec, status=status)


def web(replicas=2):
    made = deployment(replicas=replicas)
    made["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"] = {"cpu": "200m"}
    return made


RANGE = obj("v1", "LimitRange", "all", spec={"limits": [{"type": "Container", "max": {"cpu": "600m"}}]})
SIZES = {
    "Off": ([vpa("Off")], 100),
    "Initial": ([vpa("Initial")], 500),
    "maxAllowed": ([vpa("Initial", maxAllowed={"cpu": "300m"})], 300),
    "minAllowed": ([vpa("Initial", minAllowed={"cpu": "700m"})], 700),
    "a resource that is left out": ([vpa("Initial", controlledResources=["memory"])], 100),
    "a limit that stays caps the request": ([vpa("Initial", controlledValues="RequestsOnly")], 200),
    "a LimitRange caps the limit": ([vpa("Initial"), RANGE], 300),
}


@pytest.mark.parametrize(("objects", "millicores"), SIZES.values(), ids=SIZES)
def test_what_a_new_pod_requests(objects, millicores):
    assert after(nodes(1) + objects, apply=[web(1)]).pools[0].cpu.requested == millicores


def test_limits_keep_their_ratio():
    quota = obj("v1", "ResourceQuota", "team", spec={"hard": {"limits.cpu": "2"}})

    assert state_of(after([*nodes(1), vpa("Initial"), quota], apply=[web(3)]), "web").running == 2


EVICTIONS = {
    "pods that are far off": ([web(4)], vpa("Recreate"), 4),
    "not in Initial": ([web(4)], vpa("Initial"), 0),
    "not within the range": ([web(4)], vpa("Auto", lower="50m"), 0),
    "not a lone pod": ([web(1)], vpa("Recreate"), 0),
    "not against a budget": ([web(4), budget(minAvailable=4)], vpa("Recreate"), 0),
    "half at most, if they do not come back": ([web(4)], vpa("Recreate", "9"), 2),
}


@pytest.mark.parametrize(("objects", "switched_on", "evicted"), EVICTIONS.values(), ids=EVICTIONS)
def test_the_updater_evicts(objects, switched_on, evicted):
    state = after([*nodes(1), *objects, vpa("Off")], apply=[switched_on])

    assert state_of(state, "web").deleted == evicted
    assert "change-not-simulated" not in codes(state)


def test_a_recommendation_that_fits_nowhere_is_a_trap_in_initial():
    assert codes(after([*nodes(1), web(), vpa("Off")], apply=[vpa("Initial", "9")])) == {"next-pods-too-large"}


@pytest.mark.parametrize(("mode", "expected"), [("Off", set()), ("Recreate", {"change-not-simulated"})])
def test_one_with_no_recommendation_yet(mode, expected):
    assert codes(after([*nodes(1), web()], apply=[vpa(mode, None)])) == expected
