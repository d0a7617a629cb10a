"""The labels and resources that EKS and eksctl put on nodes."""

COMPUTE_TYPE = "eks.amazonaws.com/compute-type"
MANAGED_GROUP = "eks.amazonaws.com/nodegroup"
CAPACITY_TYPE = "eks.amazonaws.com/capacityType"
EKSCTL_GROUP = "alpha.eksctl.io/nodegroup-name"
EKSCTL_CLUSTER = "alpha.eksctl.io/cluster-name"
DISK_ZONES = ("topology.ebs.csi.aws.com/zone", "topology.ebs.csi.eks.amazonaws.com/zone")
OS = "kubernetes.io/os"
ARCH = "kubernetes.io/arch"

BRANCH_ENI = "vpc.amazonaws.com/pod-eni"
WINDOWS_ADDRESS = "vpc.amazonaws.com/PrivateIPv4Address"

# The compute types whose pods get no address from aws-node.
WITHOUT_AWS_NODE = ("fargate", "hybrid", "auto")

FARGATE_SCHEDULER = "fargate-scheduler"
FARGATE_PROFILE = "eks.amazonaws.com/fargate-profile"
POD_IP = "bayplan/pod-ip"  # the resource, and also the label with which a namespace opts in

TEMPLATE_TAG = "k8s.io/cluster-autoscaler/node-template/"  # starts the tags that describe an empty group's nodes
TEMPLATE_TAGS = "bayplan/template-tags"  # on the NodeGroup of an Auto Scaling group: those tags, as JSON
