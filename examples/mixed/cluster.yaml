# EC2 nodes in three zones, and three servers of one's own.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata: {name: mixed, region: eu-west-1}
availabilityZones: [eu-west-1a, eu-west-1b, eu-west-1c]
managedNodeGroups:
  - {name: general, instanceType: m5.large, desiredCapacity: 6}
---
apiVersion: bayplan/v1
kind: NodeGroup
metadata: {name: basement}
spec:
  count: 3
  size: {cpu: 8, memory: 32Gi}
  labels: {site: basement, eks.amazonaws.com/compute-type: hybrid}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 12
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      nodeSelector: {eks.amazonaws.com/nodegroup: general}
      containers:
        - {name: main, image: "example.com/web:1", resources: {requests: {cpu: 250m, memory: 512Mi}}}
---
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
        - {name: main, image: "example.com/cart:1", resources: {requests: {cpu: 200m, memory: 1Gi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: search, namespace: shop}
spec:
  replicas: 6
  selector: {matchLabels: {app: search}}
  template:
    metadata: {labels: {app: search}}
    spec:
      nodeSelector: {eks.amazonaws.com/nodegroup: general}
      containers:
        - {name: main, image: "example.com/search:1", resources: {requests: {cpu: 500m, memory: 2Gi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: queue, namespace: batch}
spec:
  replicas: 9
  selector: {matchLabels: {app: queue}}
  template:
    metadata: {labels: {app: queue}}
    spec:
      nodeSelector: {site: basement}
      containers:
        - {name: main, image: "example.com/queue:1", resources: {requests: {cpu: 500m, memory: 1Gi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: render, namespace: batch}
spec:
  replicas: 6
  selector: {matchLabels: {app: render}}
  template:
    metadata: {labels: {app: render}}
    spec:
      nodeSelector: {site: basement}
      containers:
        - {name: main, image: "example.com/render:1", resources: {requests: {cpu: 2, memory: 4Gi}}}
