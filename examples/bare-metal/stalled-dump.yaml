# What kubectl shows of that cluster once it is stuck, cut down to the fields that matter.
apiVersion: controlplane.cluster.x-k8s.io/v1beta1
kind: KubeadmControlPlane
metadata: {name: edge, namespace: eksa-system}
spec:
  replicas: 1
  version: v1.31.4-eks-1-31-9
  machineTemplate:
    infrastructureRef: {kind: TinkerbellMachineTemplate, name: edge-control-plane-1}
status: {replicas: 2, readyReplicas: 1, updatedReplicas: 1}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: TinkerbellMachineTemplate
metadata: {name: edge-control-plane-1, namespace: eksa-system}
spec:
  template:
    spec:
      hardwareAffinity:
        required:
          - labelSelector:
              matchLabels: {type: cp}
---
apiVersion: tinkerbell.org/v1alpha1
kind: Hardware
metadata:
  name: cp-1
  namespace: eksa-system
  labels: {type: cp, v1alpha1.tinkerbell.org/ownerName: edge-control-plane-1-x7k2p}
---
apiVersion: v1
kind: Node
metadata:
  name: cp-1
  labels: {kubernetes.io/hostname: cp-1, node-role.kubernetes.io/control-plane: ""}
status:
  allocatable: {cpu: "8", memory: 31Gi, pods: "110"}
