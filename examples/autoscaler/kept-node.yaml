# One small pod with a scratch volume keeps a whole node, until the volume is declared safe to lose.
apiVersion: bayplan/v1
kind: Scenario
metadata: {name: kept-node}
cluster:
  - apiVersion: bayplan/v1
    kind: ClusterAutoscaler
    metadata: {name: default}
    spec: {version: v1.34.0, flags: [--scale-down-utilization-threshold=0.4]}
  - apiVersion: bayplan/v1
    kind: NodeGroup
    metadata: {name: general}
    spec: {count: 3, minCount: 1, maxCount: 5, size: {cpu: 4, memory: 16Gi}}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: cache}
    spec:
      selector: {matchLabels: {app: cache}}
      template:
        metadata: {labels: {app: cache}}
        spec: &pod
          containers:
            - {name: cache, image: cache:1, resources: {requests: {cpu: 100m}}}
          volumes:
            - {name: scratch, emptyDir: {}}
steps:
  - expect:
      findings: [node-blocks-scale-down]
  - apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: cache}
      spec:
        selector: {matchLabels: {app: cache}}
        template:
          metadata:
            labels: {app: cache}
            annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes: scratch}
          spec: *pod
    expect:
      findings: [underused-nodes]
      noFindings: [node-blocks-scale-down]
