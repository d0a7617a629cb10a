# Four large nodes for a small shop, and a forgotten pod on one of them.
apiVersion: bayplan/v1
kind: NodeGroup
metadata: {name: general}
spec: {count: 4, instanceType: m5.4xlarge}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}
      containers:
        - {name: web, image: example.com/web:1, resources: {requests: {cpu: "3", memory: 8Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: debug}
spec:
  nodeName: general-4
  containers:
    - {name: shell, image: example.com/shell:1}
