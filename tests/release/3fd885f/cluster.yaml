# A small cluster, sketched: no dump is needed.
apiVersion: bayplan/v1
kind: NodeGroup
metadata: {name: general}
spec:
  count: 3
  size: {cpu: 4, memory: 16Gi}
  zones: [eu-west-1a, eu-west-1b, eu-west-1c]
---
apiVersion: bayplan/v1
kind: NodeGroup
metadata: {name: edge}
spec:
  count: 2
  size: {cpu: 2, memory: 4Gi}
  labels: {role: edge}
  taints: ["role=edge:NoSchedule"]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api}
spec:
  replicas: 4
  selector:
    matchLabels: {app: api}
  template:
    metadata:
      labels: {app: api}
    spec:
      containers:
        - name: api
          image: example.com/api:1.4
          resources:
            requests: {cpu: 500m, memory: 1Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gateway}
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  selector:
    matchLabels: {app: gateway}
  template:
    metadata:
      labels: {app: gateway}
    spec:
      hostNetwork: true
      nodeSelector: {role: edge}
      tolerations:
        - {key: role, value: edge, effect: NoSchedule}
      containers:
        - name: gateway
          image: example.com/gateway:2.0
          ports:
            - containerPort: 443
