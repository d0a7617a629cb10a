apiVersion: bayplan/v1
kind: NodeGroup
metadata: {name: control-plane}
spec:
  count: 3
  size: {cpu: 8, memory: 32Gi}
  labels: {node-role.kubernetes.io/control-plane: "", role: control-plane}
  taints: ["node-role.kubernetes.io/control-plane:NoSchedule"]
---
apiVersion: bayplan/v1
kind: NodeGroup
metadata: {name: workers}
spec:
  count: 7
  size: {cpu: 4, memory: 16Gi}
  labels: {role: worker}
