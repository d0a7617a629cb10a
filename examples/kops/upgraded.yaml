# With 1.18, Typha only prefers the masters.
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata:
  name: demo.example
spec:
  kubernetesVersion: 1.18.8
  networking:
    calico: {typhaReplicas: 4}
  subnets:
    - {name: private-a, zone: eu-west-1a}
    - {name: private-b, zone: eu-west-1b}
    - {name: private-c, zone: eu-west-1c}
