from tests.builders import daemon_set, node, obj

POD_IP = "bayplan/pod-ip"
CUSTOM = {"AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG": "true"}


def t2_medium(name):
    return node(name, cpu="2", memory="4Gi", pods=17, labels={"node.kubernetes.io/instance-type": "t2.medium"})


def aws_node(env=None):
    made = daemon_set("aws-node", metadata={"namespace": "kube-system"}, cpu="10m", hostNetwork=True)
    variables = [{"name": name, "value": value} for name, value in (env or {}).items()]
    made["spec"]["template"]["spec"]["containers"][0] |= {"name": "aws-node", "env": variables}
    return made


def eni_config(name="default"):
    return obj("crd.k8s.amazonaws.com/v1alpha1", "ENIConfig", name, spec={"subnet": "subnet-1"})


def namespace(name="default", opted_in=True):
    return obj("v1", "Namespace", name, metadata={"labels": {POD_IP: "enabled"} if opted_in else {}})
