# One replica for every 200 nodes, on the control plane where possible.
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
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              preference:
                matchExpressions:
                  - {key: node-role.kubernetes.io/control-plane, operator: Exists}
      containers:
        - name: typha
          image: example.com/typha:1
          ports:
            - {containerPort: 5473}
