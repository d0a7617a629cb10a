# A new version of the cart, and more rendering than the basement holds.
apiVersion: apps/v1
kind: Deployment
metadata: {name: cart, namespace: shop}
spec:
  replicas: 6
  selector: {matchLabels: {app: cart}}
  template:
    metadata: {labels: {app: cart}}
    spec:
      nodeSelector: {eks.amazonaws.com/nodegroup: general}
      containers:
        - {name: main, image: "example.com/cart:2", resources: {requests: {cpu: 200m, memory: 1Gi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: render, namespace: batch}
spec:
  replicas: 12
  selector: {matchLabels: {app: render}}
  template:
    metadata: {labels: {app: render}}
    spec:
      nodeSelector: {site: basement}
      containers:
        - {name: main, image: "example.com/render:1", resources: {requests: {cpu: 2, memory: 4Gi}}}
