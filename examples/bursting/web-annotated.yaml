apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations:
    bayplan/scale-in: by-preference
spec:
  replicas: 3
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 1
              preference:
                matchExpressions:
                  - {key: eks.amazonaws.com/compute-type, operator: In, values: [hybrid]}
      containers:
        - name: web
          image: example.com/web:1
          resources:
            requests: {cpu: 200m}
