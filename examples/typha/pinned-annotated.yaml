# Pinned, with one replica for every 200 nodes as far as they fit.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: calico-typha
  namespace: kube-system
  annotations:
    bayplan/replicas: '{"linear": {"nodesPerReplica": 200, "min": 2}}'
spec:
  selector:
    matchLabels: {k8s-app: calico-typha}
  strategy:
    rollingUpdate: {maxSurge: 100%, maxUnavailable: 1}
  template:
    metadata:
      labels: {k8s-app: calico-typha}
    spec:
      hostNetwork: true  # so the containerPort is a host port: one pod to a node
      tolerations:
        - {key: node-role.kubernetes.io/control-plane, effect: NoSchedule}
      nodeSelector:
        node-role.kubernetes.io/control-plane: ""
      containers:
        - name: typha
          image: example.com/typha:1
          ports:
            - {containerPort: 5473}
