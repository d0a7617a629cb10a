apiVersion: postgresql.cnpg.io/v1
kind: Cluster
metadata:
  name: orders
  namespace: shop
spec:
  instances: 3
  inheritedMetadata:
    labels: {sidecar.istio.io/inject: "false"}
  affinity: {podAntiAffinityType: required, topologyKey: topology.kubernetes.io/zone}
  resources:
    requests: {cpu: "1", memory: 4Gi}
  storage: {size: 50Gi, storageClass: gp3}
