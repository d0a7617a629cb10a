import pytest

from bayplan.platforms.eks.fargate_profiles import Profile, ProfileSelector, choose
from tests.builders import after, codes, daemon_set, deployment, finding, node, node_group, plan, state_of, stateful_set
from tests.eks.builders import COMPUTE, EVERYWHERE, aws_file, cluster_config, dumped, gaps, managed, pool, seen_pods

PROFILES = {"fargateProfiles": [{"name": "all", "selectors": [{"namespace": "*"}]}]}
MIXED = managed() | {"fargateProfiles": [{"name": "apps", "selectors": [{"namespace": "default"}]}]}


def web(replicas=1, container=None, **options):
    made = deployment(replicas=replicas, **options)
    made["spec"]["template"]["spec"]["containers"][0] |= container or {}
    return made


def asking(cpu, memory):
    return web(container={"resources": {"requests": {"cpu": cpu, "memory": memory}}})


@pytest.mark.parametrize(
    ("namespace", "labels", "expected"),
    [
        ("prod-eu", {}, "b"),
        ("prod-eu", {"tier": "web1"}, "a"),
        ("prod-eu", {"tier": "web12"}, "b"),
        ("prod-eu", {"tier": "web1", "eks.amazonaws.com/fargate-profile": "b"}, "b"),
        ("dev", {"eks.amazonaws.com/fargate-profile": "b"}, None),
        ("x", {}, None),
    ],
)
def test_the_first_matching_profile_wins_unless_the_pod_names_another(namespace, labels, expected):
    profiles = {
        "a": Profile((ProfileSelector("*", {"ti*": "web?"}), ProfileSelector("[xy]*"))),
        "b": Profile((ProfileSelector("prod-*"),)),
    }
    assert choose(profiles, namespace, labels) == expected


@pytest.mark.parametrize(
    ("cpu", "memory", "size", "noted"),
    [
        ("0", "0", (250, 0.5), False),
        ("1", "8Gi", (2000, 9), True),
        ("300m", "3Gi", (500, 4), True),
        ("5", "1Gi", (8000, 16), False),
    ],
)
def test_a_pod_gets_a_node_of_the_next_size_up(cpu, memory, size, noted):
    state = after([MIXED, asking(cpu, memory)])
    found = pool(state, "fargate")
    assert (found.cpu.allocatable, found.memory.allocatable / 2**30) == size
    assert ("fargate-rounds-up" in codes(state)) == noted


UNSUPPORTED = {
    "hostNetwork": web(hostNetwork=True),
    "hostPort": web(port=80),
    "privileged containers": web(container={"securityContext": {"privileged": True}}),
    "nvidia.com/gpu": web(container={"resources": {"limits": {"nvidia.com/gpu": 1}}}),
    "kubernetes.io/arch=arm64": web(nodeSelector={"kubernetes.io/arch": "arm64"}),
    "nodeSelector pool=ec2": web(nodeSelector={"pool": "ec2"}),
    "hostPath volumes": web(volumes=[{"name": "logs", "hostPath": {"path": "/var/log"}}]),
    "its largest size": asking("16", "120Gi"),
}


@pytest.mark.parametrize("what", UNSUPPORTED)
def test_what_fargate_cannot_run_stays_pending_beside_free_ec2_nodes(what):
    state = after([MIXED], apply=[UNSUPPORTED[what]])
    assert (codes(state), state_of(state, "web").pending) == ({"fargate-unsupported"}, 1)
    assert what in state.findings[0].message


def test_nodes_come_and_go_with_their_pods():
    cluster = [cluster_config(**PROFILES), web(4)]
    assert pool(after(cluster, scale={"deploy/web": 1}), "fargate").nodes == 1 + 2  # and CoreDNS
    rolled = after(cluster, restart=["deploy/web"])
    assert (pool(rolled, "fargate").added, pool(rolled, "fargate").removed, rolled.findings) == (4, 4, [])


@pytest.mark.parametrize("verb", ["drain", "replace"])
def test_evicting_a_pod_gives_it_a_new_node(verb):
    state = after([MIXED, web(2)], **{verb: [f"{COMPUTE}=fargate"]})
    assert (pool(state, "fargate").nodes, pool(state, "fargate").added, state_of(state, "web").running) == (2, 2, 2)


def test_a_new_profile_takes_only_pods_that_are_made_afterwards():
    state = after([managed(), web(2)], apply=[MIXED], scale={"deploy/web": 3})
    assert pool(state, "fargate").nodes == 1


def test_deleting_a_profile_sends_its_pods_to_ec2():
    state = after([MIXED, web(2)], apply=[managed()])
    assert (pool(state, "fargate").nodes, state_of(state, "web").running) == (0, 2)


def test_even_a_critical_daemon_set_cannot_preempt_and_is_told_which_compute_types_to_exclude():
    small = node_group("lab", 1, cpu="100m", labels={COMPUTE: "hybrid"})
    agent = daemon_set(cpu="500m", tolerations=EVERYWHERE, priorityClassName="system-node-critical")
    state = after([MIXED, small, web(2)], apply=[agent])
    assert codes(state) == {"daemonset-cannot-run"}
    assert f"{COMPUTE} NotIn [fargate, hybrid]" in finding(state, "daemonset-cannot-run").help


def fargate_dump():
    taint = {"key": COMPUTE, "value": "fargate", "effect": "NoSchedule"}
    labels = {"eks.amazonaws.com/fargate-profile": "apps"}
    return [
        dumped(node("fargate-ip-1", pods=1, labels={COMPUTE: "fargate"}, taints=[taint])),
        *seen_pods(1, on="fargate-ip-1", labels=labels, schedulerName="fargate-scheduler"),
    ]


def test_a_dumps_profiles_are_guessed_from_its_pods():
    result = plan(fargate_dump(), apply=[web(2)])
    assert state_of(result.steps[0], "web").running == 2
    assert "fargateprofile/apps: estimate" in gaps(result)


def test_the_real_profile_wins_over_the_guess(tmp_path):
    profile = {"fargateProfileName": "apps", "selectors": [{"namespace": "default", "labels": {"app": "other"}}]}
    state = after([*fargate_dump(), aws_file(tmp_path, "fargateProfile", profile)], apply=[web(2)])
    assert state_of(state, "web").pending == 2


def test_a_dumps_fargate_node_is_full_even_if_its_pod_is_left_out():
    state = after(fargate_dump()[:1], apply=[daemon_set(tolerations=EVERYWHERE)])
    assert "NotIn [fargate]" in finding(state, "daemonset-cannot-run").help


def test_on_fargate_alone_a_pod_that_no_profile_selects_is_told_so():
    system = {"fargateProfiles": [{"name": "system", "selectors": [{"namespace": "kube-system"}]}]}
    state = after([cluster_config(**system)], apply=[web()])
    assert "namespace default" in finding(state, "fargate-not-selected").help
    assert codes(after([managed() | system], apply=[web(cpu="9")])) == {"unschedulable"}


def test_a_volume_that_may_be_ebs_is_a_gap():
    claim = {"metadata": {"name": "data"}, "spec": {"resources": {"requests": {"storage": "1Gi"}}}}
    claim["spec"]["accessModes"] = ["ReadWriteOnce"]
    assert "not EBS" in gaps(plan([MIXED], apply=[stateful_set(spec={"volumeClaimTemplates": [claim]})]))
