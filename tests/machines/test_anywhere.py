"""What each edit of an EKS Anywhere spec does."""

import pytest

from bayplan.kube.document import InputError
from tests.builders import after, codes, deployment, finding, obj, plan, state_of
from tests.machines.builders import ANYWHERE, gaps, hardware, live_node, rolling, sizes, spec, work, workers

PLENTY = hardware(cp=5, worker=6)
TAINT = [{"key": "a", "effect": "PreferNoSchedule"}]
IN_PLACE = {"upgradeRolloutStrategy": {"type": "InPlace"}}


def test_the_first_worker_group_replaces_the_control_plane_and_blocks_without_a_spare():
    state = after([*spec(), *hardware(cp=1), deployment()], apply=[*spec(workers()), *hardware(worker=1)])
    assert work(state) == {"control-plane": (0, 1, 0, True), "md-0": (1, 0, 0, False)}
    assert state_of(state, "web").nodes == {"cp-1": 1}
    shortage, roll = finding(state, "no-spare-hardware"), finding(state, "control-plane-replaced")
    assert shortage.severity == "error"
    assert "1 machine with type=cp is missing" in shortage.message
    assert "preflight does not catch" in shortage.message
    assert "maxSurge" not in shortage.help
    assert "workloads will leave the control plane (deployment/default/web)" in roll.message
    assert "taints" not in shortage.help + roll.help


def test_with_a_spare_the_workloads_move_to_the_worker():
    state = after([*spec(), *hardware(cp=2, worker=1), deployment(replicas=2)], apply=spec(workers()))
    assert work(state)["control-plane"] == (0, 1, 0, False)
    assert state_of(state, "web").nodes == {"worker-1": 2}
    assert "no-spare-hardware" not in codes(state)


def test_removing_the_last_group_without_a_spare_leaves_the_pods_nowhere():
    state = after([*spec(workers()), *hardware(cp=1, worker=1), deployment()], apply=spec())
    assert work(state) == {"control-plane": (0, 1, 0, True), "md-0": (0, 0, 1, False)}
    assert state_of(state, "web").pending == 1
    assert {"control-plane-replaced", "no-spare-hardware"} <= codes(state)


def test_removing_the_last_group_with_a_spare_opens_the_control_plane():
    state = after([*spec(workers()), *hardware(cp=2, worker=1), deployment()], apply=spec())
    assert state_of(state, "web").nodes == {"cp-2": 1}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        pytest.param(spec(), spec(workers(), control_plane={"taints": []}), id="writing empty taints"),
        pytest.param(spec(), spec(workers(count=0)), id="a group of no machines"),
        pytest.param(spec(count=3), spec(workers(), count=3), id="three control-plane machines"),
    ],
)
def test_nothing_keeps_the_first_group_from_rolling_the_control_plane(old, new):
    assert "control-plane-replaced" in codes(after([*old, *PLENTY], apply=new))


def two(second=None, **options):
    return spec(workers(), workers("md-1", **(second or {})), **options)


EVERY = {"control-plane", "md-0", "md-1"}
OIDC = {"identityProviderRefs": [{"kind": "OIDCConfig", "name": "sso"}]}


@pytest.mark.parametrize(
    ("new", "rolled", "cause"),
    [
        (two(version="1.31"), EVERY, "kubernetesVersion of Cluster edge goes from 1.30 to 1.31"),
        (two({"kubernetesVersion": "1.30"}, version="1.31"), {"control-plane", "md-0"}, "kubernetesVersion"),
        (two(registryMirrorConfiguration={"endpoint": "192.0.2.5"}), EVERY, "registryMirrorConfiguration"),
        (two(eksaVersion="v0.22.0"), EVERY, "eksaVersion"),
        (two(datacenter={"osImageURL": "http://192.0.2.5/ubuntu-1-30.gz"}), EVERY, "osImageURL"),
        (two(datacenter={"isoBoot": True}), EVERY, "isoBoot"),
        (two(control_plane={"certSans": ["edge.example"]}), {"control-plane"}, "certSans"),
        (two(**OIDC), {"control-plane"}, "identityProviderRefs"),
        (two({"kubeletConfiguration": {"maxPods": 20}}), {"md-1"}, "[1].kubeletConfiguration"),
        (two(configs={"worker": {"hostOSConfiguration": {"ntp": 1}}}), {"md-0", "md-1"}, "hostOSConfiguration"),
        (two(rolling(0, 1)), set(), ""),
        (two(control_plane={"taints": [], "labels": {}}), set(), ""),
        (two(datacenter={"skipLoadBalancerDeployment": True}), set(), ""),
        (two(version=1.30), set(), ""),
        (spec(workers("md-1"), workers()), set(), ""),
    ],
)
def test_a_field_rolls_the_groups_that_it_is_rendered_into(new, rolled, cause):
    state = after([*two(), *PLENTY], apply=new)
    assert {group.group for group in state.machines if group.replace} == rolled
    assert all(cause in group.causes[0] for group in state.machines)
    assert codes(state) <= {"control-plane-replaced"}


def test_old_releases_ignore_a_new_image_alone():
    def with_image(name):
        return two(eksaVersion="v0.19.2", datacenter={"osImageURL": f"http://192.0.2.5/{name}-1.30.gz"})

    assert after([*with_image("a"), *PLENTY], apply=with_image("b")).machines == []


def test_the_settings_of_oidc_roll_the_control_plane():
    old, new = (obj(ANYWHERE, "OIDCConfig", "sso", spec={"clientId": name}) for name in "ab")
    assert work(after([*two(**OIDC), old, *PLENTY], apply=[new])) == {"control-plane": (0, 1, 0, False)}


def test_a_renamed_group_is_deleted_and_created():
    state = after([*two(), *PLENTY], apply=spec(workers(), workers("new")))
    assert work(state) == {"new": (1, 0, 0, False), "md-1": (0, 0, 1, False)}


@pytest.mark.parametrize(
    ("new", "said"),
    [
        (two(control_plane={"endpoint": {"host": "192.0.2.99"}}), "endpoint: is immutable"),
        (two(control_plane={"taints": TAINT}), "taints: is immutable"),
        (two({"labels": {"a": "b"}}), "[1].labels: is immutable"),
        (two({"config": "cp"}), "machineGroupRef: is immutable"),
        (two(clusterNetwork={"cniConfig": {"kindnetd": {}}}), "choice of CNI"),
        (two(datacenter={"tinkerbellIP": "192.0.2.99"}), "tinkerbellIP: is immutable"),
        (two(configs={"cp": {"osFamily": "redhat"}}), "osFamily: is immutable"),
        (two(eksaVersion="v0.24.0", configs={"cp": {"hardwareSelector": {"a": "b"}}}), "Selector: is immutable"),
        (two({"count": 2}, version="1.31"), "cannot perform scale up or down during rolling upgrades"),
        (spec(workers(), version="1.31"), "cannot perform scale up or down"),
        (two(version="1.32"), "one minor version at a time"),
        (two(control_plane=rolling(0)), "replica count needs to be at least 3"),
        (two(control_plane=rolling(2)), "must be 0 or 1"),
        (two(rolling(0, 0)), "nor both 0"),
        (two(count=2), "must be odd"),
        (two(IN_PLACE), "same type of strategy"),
        (two(datacenter={"osImageURL": "http://192.0.2.5/ubuntu-1-29.gz"}), "must contain the Kubernetes version"),
        (spec(control_plane={"taints": TAINT}), "cannot taint control plane when there is no worker node"),
        (spec(workers(), workers("md-2", config="absent")), "no TinkerbellMachineConfig named absent"),
    ],
)
def test_what_upstream_rejects_is_refused_and_moves_nothing(new, said):
    state = after([*two(), *PLENTY], apply=new)
    assert said in finding(state, "change-refused").message
    assert state.machines == []


def test_a_refusal_holds_back_the_rest_of_the_file():
    state = after([*two(), *PLENTY], apply=two(count=2, datacenter={"isoBoot": True}))
    assert state.machines == []


@pytest.mark.parametrize(
    "new",
    [two(newFeature=True), two({"newFeature": 1}), two(configs={"worker": {"newFeature": 1}})],
    ids=["of the cluster", "of a group", "of a machine config"],
)
def test_a_field_of_unknown_effect_is_not_taken_for_harmless(new):
    result = plan([*two(), *PLENTY], apply=new)
    assert "newFeature" in finding(result.steps[0], "machine-change-unknown").message
    assert "newFeature" in finding(result.steps[0], "change-not-simulated").message


def test_in_place_needs_no_spare_and_moves_no_pod():
    def in_place(version):
        return spec(workers(**IN_PLACE), control_plane=IN_PLACE, version=version)

    state = after([*in_place("1.30"), *hardware(cp=1, worker=1), deployment()], apply=in_place("1.31"))
    assert work(state) == {"control-plane": (0, 0, 0, False), "md-0": (0, 0, 0, False)}
    assert (codes(state), state_of(state, "web").deleted) == (set(), 0)


def test_in_place_is_not_known_to_change_taints():
    old = spec(control_plane=IN_PLACE)
    state = after([*old, *hardware(cp=1, worker=1)], apply=spec(workers(**IN_PLACE), control_plane=IN_PLACE))
    assert codes(state) == {"machine-change-unknown", "change-not-simulated"}


def test_what_a_live_object_got_by_default_is_no_change():
    live = two(eksaVersion="v0.22.0", managementCluster={"name": "edge"}, clusterNetwork={"dns": {}})
    state = after([*live, *PLENTY], apply=two())
    assert (state.machines, state.findings) == ([], [])


def test_a_spec_alone_gives_nodes_and_says_that_their_size_is_a_guess():
    result = plan(spec(workers(count=2), count=3))
    assert sizes(result.start) == {"control-plane": 3, "md-0": 2}
    assert "estimate: the input does not give the size" in gaps(result)


def test_real_nodes_are_used_and_give_new_ones_their_size():
    nodes = [live_node("cp-1", control=True), live_node("worker-1", cpu="6", labels={"disk": "ssd"})]
    result = plan([*spec(workers()), *nodes, *PLENTY], apply=spec(workers(count=2)))
    assert sum(sizes(result.start).values()) == 2
    assert [pool.cpu.allocatable for pool in result.steps[0].pools if pool.added] == [12_000]
    assert "labels that the spec does not set (disk)" in gaps(result)


def test_a_new_spec_without_the_old_one_cannot_be_judged():
    state = after([live_node("cp-1", control=True)], apply=spec(workers()))
    assert (codes(state), sizes(state)) == ({"plan-incomplete"}, {"control-plane": 1})


def test_a_cluster_is_created_on_hardware_alone():
    state = after(hardware(cp=1, worker=1), apply=spec(workers()))
    assert (sizes(state), codes(state)) == ({"control-plane": 1, "md-0": 1}, set())


@pytest.mark.parametrize(
    ("cluster", "said"),
    [
        (spec(version="1.21"), "not supported for kube version <= 1.21"),
        (spec(count="three"), "count: expected a whole number"),
        (spec(workers(count=10**9)), "count"),
        (spec(workers(), workers()), "a name of its own"),
        (spec(configs={"cp": {"hardwareSelector": ["type"]}}), "hardwareSelector: expected a mapping"),
    ],
)
def test_a_spec_that_no_cluster_could_have_is_bad_input(cluster, said):
    with pytest.raises(InputError, match=said):
        plan(cluster)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (spec(workers(kubernetesVersion="1.29")), spec(workers(count=2)), "cannot perform scale"),
        (spec(workers(), eksaVersion="v0.21.0"), spec(workers(count=2), eksaVersion="v0.22.0"), "cannot perform scale"),
        (spec(workers()), spec(workers(kubernetesVersion="1.31")), "newer than the control plane"),
    ],
    ids=["a group's version and its count", "the release and a count", "workers ahead"],
)
def test_every_kind_of_version_is_held_to_the_rules(old, new, words):
    state = after(old + PLENTY, apply=new)
    assert words in finding(state, "change-refused").message
    assert work(state) == {}


def test_a_new_name_on_the_same_endpoint_is_a_refused_rename():
    cluster, *parts = spec(workers())
    state = after([cluster, *parts, *PLENTY], apply=[cluster | {"metadata": {"name": "other"}}, *parts])
    assert "metadata.name: is immutable" in finding(state, "change-refused").message
    assert work(state) == {}


def test_the_advice_to_do_without_surge_can_be_followed_to_the_letter():
    cluster = spec(count=3) + hardware(cp=3, worker=1)
    advice = finding(after(cluster, apply=spec(workers(), count=3)), "no-spare-hardware").help
    assert "maxSurge: 0" in advice and "type: RollingUpdate" in advice
    followed = {"upgradeRolloutStrategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0}}}
    assert codes(after(cluster, apply=spec(workers(), count=3, control_plane=followed))) == {"control-plane-replaced"}


def test_a_new_group_that_could_take_the_only_spare_is_named():
    state = after(spec() + hardware(cp=2), apply=spec(workers(config="cp")))
    assert "if md-0 should claim the last spare first" in finding(state, "no-spare-hardware").details[-1]


def test_users_of_the_wrong_shape_are_reported_and_no_crash():
    state = after(spec() + PLENTY, apply=spec(configs={"cp": {"users": True}}))
    assert "spec.users" in finding(state, "machine-change-unknown").message
