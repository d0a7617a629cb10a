apiVersion: apps/v1
kind: Deployment
metadata:
  name: typha-autoscaler
  namespace: kube-system
spec:
  selector:
    matchLabels: {k8s-app: typha-autoscaler}
  template:
    metadata:
      labels: {k8s-app: typha-autoscaler}
    spec:
      containers:
        - name: autoscaler
          image: example.com/cluster-proportional-autoscaler:1
          args: [--namespace=kube-system, --configmap=typha-sizes, --target=deployment/calico-typha]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: typha-sizes
  namespace: kube-system
data:
  linear: '{"nodesPerReplica": 200, "min": 2}'
