import pytest

from bayplan.platforms.aws import user_data
from tests.builders import after, deployment, state_of
from tests.eks.builders import managed, pool, self_managed

NODE_CONFIG = """\
apiVersion: node.eks.aws/v1alpha1
kind: NodeConfig
spec:
  kubelet:
    config: {maxPods: 20, kubeReserved: {memory: 3Gi}}
    flags: [--node-labels=tier=edge, --register-with-taints=edge=yes:NoSchedule]
"""
SCRIPT = """\
#!/bin/bash
# --max-pods=99 was too many
/etc/eks/bootstrap.sh shop --use-max-pods false --kubelet-extra-args \\
  '--max-pods=20 --kube-reserved memory=3Gi --node-labels=tier=edge --register-with-taints=edge=yes:NoSchedule'
"""
TOML = """\
[settings.kubernetes]
max-pods = 20
kube-reserved = {memory = "3Gi"}
node-labels = {tier = "edge"}
node-taints = {edge = ["yes:NoSchedule"]}
"""


def mime(*parts):
    body = "".join(f"--B\nContent-Type: text/plain\n\n{part}\n" for part in parts)
    return f'MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary="B"\n\n{body}--B--\n'


@pytest.mark.parametrize("text", [NODE_CONFIG, SCRIPT, TOML, mime("echo hi", NODE_CONFIG).replace("\n", "\r\n")])
def test_every_form_gives_the_same_settings(text):
    kubelet = user_data.read(text)
    assert (kubelet.max_pods, kubelet.kube_reserved) == (20, {"memory": 3000 * 2**30})
    assert (kubelet.labels, kubelet.taints) == ({"tier": "edge"}, ("edge=yes:NoSchedule",))


def test_a_later_part_wins_and_a_flag_beats_both():
    later = NODE_CONFIG.replace("20", "30")
    assert user_data.read(mime(NODE_CONFIG, later)).max_pods == 30
    assert user_data.read(mime(SCRIPT, later)).max_pods == 20


def test_what_a_script_works_out_is_not_guessed():
    kubelet = user_data.read("boot --max-pods=$(calc --type x) --node-labels=a=b,id=$ID")
    assert (kubelet.max_pods, kubelet.labels, kubelet.computed) == (0, {"a": "b"}, ("--max-pods", "--node-labels"))


@pytest.mark.parametrize("text", [NODE_CONFIG.replace("3Gi", "hush"), TOML + "hush", NODE_CONFIG + "hush: ["])
def test_errors_do_not_quote_it(text):
    with pytest.raises(ValueError, match="valid") as caught:
        user_data.read(text)
    assert "hush" not in str(caught.value)


def test_eksctl_passes_a_node_config_on():
    edge = deployment(nodeSelector={"tier": "edge"}, tolerations=[{"key": "edge", "operator": "Exists"}])
    state = after([self_managed(desiredCapacity=1, overrideBootstrapCommand=NODE_CONFIG), edge, deployment("other")])
    assert (state_of(state, "web").running, state_of(state, "other").running) == (1, 0)
    assert pool(state).memory.allocatable < 5 * 2**30


@pytest.mark.parametrize(
    ("config", "pods"),
    [
        (managed(amiFamily="Bottlerocket", bottlerocket={"settings": {"kubernetes": {"max-pods": 12}}}), 12),
        (self_managed(maxPodsPerNode=15, kubeletExtraConfig={"maxPods": 25}), 15),
    ],
)
def test_which_of_eksctls_fields_sets_max_pods(config, pods):
    assert pool(after([config])).pods.allocatable == 2 * pods
