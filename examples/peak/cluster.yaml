# Each workload's maximum fits alone. Together they do not.
apiVersion: bayplan/v1
kind: NodeGroup
metadata: {name: general}
spec:
  count: 3
  size: {cpu: 4, memory: 16Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 3
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: web
          image: example.com/web:1.4
          resources:
            requests: {cpu: 1, memory: 1Gi}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: 3
  maxReplicas: 8
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: mailer}
spec:
  replicas: 0
  selector:
    matchLabels: {app: mailer}
  template:
    metadata:
      labels: {app: mailer}
    spec:
      containers:
        - name: mailer
          image: example.com/mailer:2.0
          resources:
            requests: {cpu: 1, memory: 512Mi}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: mailer}
spec:
  scaleTargetRef: {name: mailer}
  maxReplicaCount: 6
  triggers:
    - type: rabbitmq
      metadata: {queueName: mail, mode: QueueLength, value: "20", hostFromEnv: BROKER}
