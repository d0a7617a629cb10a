# A cluster from the time when kOps pinned Typha to the masters.
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata:
  name: demo.example
spec:
  kubernetesVersion: 1.17.9
  networking:
    calico: {typhaReplicas: 4}
  subnets:
    - {name: private-a, zone: eu-west-1a}
    - {name: private-b, zone: eu-west-1b}
    - {name: private-c, zone: eu-west-1c}
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: masters
spec:
  role: Master
  machineType: m5.large
  minSize: 3
  maxSize: 3
  subnets: [private-a, private-b, private-c]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: nodes
spec:
  role: Node
  machineType: m5.xlarge
  minSize: 6
  maxSize: 12
  subnets: [private-a, private-b, private-c]
