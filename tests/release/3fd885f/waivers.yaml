apiVersion: bayplan/v1
kind: Waiver
metadata: {name: third-gateway}
spec:
  code: replicas-exceed-eligible-nodes
  object: deploy/gateway
  reason: The third edge node is on order.
