apiVersion: bayplan/v1
kind: NodeGroup
metadata: {name: spare}
spec:
  count: 2
  size: {cpu: 2, memory: 8Gi}
  zones: [a, b]
  labels: {role: spare}
