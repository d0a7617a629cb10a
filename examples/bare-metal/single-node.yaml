# One machine that is both the control plane and the only worker.
apiVersion: anywhere.eks.amazonaws.com/v1alpha1
kind: Cluster
metadata:
  name: edge
spec:
  kubernetesVersion: "1.31"
  controlPlaneConfiguration:
    count: 1
    endpoint: {host: 192.0.2.10}
    machineGroupRef: {kind: TinkerbellMachineConfig, name: edge-cp}
  datacenterRef: {kind: TinkerbellDatacenterConfig, name: edge}
  managementCluster: {name: edge}
---
apiVersion: anywhere.eks.amazonaws.com/v1alpha1
kind: TinkerbellDatacenterConfig
metadata:
  name: edge
spec:
  tinkerbellIP: 192.0.2.11
  osImageURL: http://192.0.2.5/ubuntu-1-31.gz
---
apiVersion: anywhere.eks.amazonaws.com/v1alpha1
kind: TinkerbellMachineConfig
metadata:
  name: edge-cp
spec:
  hardwareSelector: {type: cp}
  osFamily: ubuntu
