# One server of your own, with room for eight web pods, and three EC2 nodes.
apiVersion: bayplan/v1
kind: NodeGroup
metadata: {name: on-premises}
spec:
  count: 1
  size: {cpu: 1700m, memory: 16Gi}
  labels: {eks.amazonaws.com/compute-type: hybrid, site: own}
---
apiVersion: bayplan/v1
kind: NodeGroup
metadata: {name: ec2}
spec:
  count: 3
  size: {cpu: 1930m, memory: 7Gi}
  zones: [us-west-2a, us-west-2b, us-west-2c]
  labels: {site: cloud}
