# A DaemonSet that tolerates every taint leaves a Pending pod on each Fargate node, until it excludes them.
apiVersion: bayplan/v1
kind: Scenario
metadata: {name: fargate-daemonset}
cluster:
  - apiVersion: eksctl.io/v1alpha5
    kind: ClusterConfig
    metadata: {name: shop, region: us-west-2}
    availabilityZones: [us-west-2a, us-west-2b]
    managedNodeGroups:
      - {name: workers, instanceType: m5.large, desiredCapacity: 6}
    fargateProfiles:
      - name: serverless
        selectors: [{namespace: jobs}]
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: thumbnails, namespace: jobs}
    spec:
      replicas: 3
      selector: {matchLabels: {app: thumbnails}}
      template:
        metadata: {labels: {app: thumbnails}}
        spec:
          containers:
            - {name: main, image: example.com/thumbnails:1, resources: {requests: {cpu: 500m, memory: 768Mi}}}
steps:
  - apply:
      apiVersion: apps/v1
      kind: DaemonSet
      metadata: {name: logs, namespace: kube-system}
      spec:
        selector: {matchLabels: {app: logs}}
        updateStrategy: {rollingUpdate: {maxUnavailable: 2}}
        template:
          metadata: {labels: {app: logs}}
          spec:
            tolerations: [{operator: Exists}]
            containers: [{name: main, image: example.com/logs:1}]
    expect:
      workloads:
        daemonset/kube-system/logs: {desired: 9, running: 6, pending: 3}
        deployment/jobs/thumbnails: {placed: {eks.amazonaws.com/compute-type=fargate: 3}}
      findings: [daemonset-cannot-run]
  - apply:
      apiVersion: apps/v1
      kind: DaemonSet
      metadata: {name: logs, namespace: kube-system}
      spec:
        selector: {matchLabels: {app: logs}}
        updateStrategy: {rollingUpdate: {maxUnavailable: 2}}
        template:
          metadata: {labels: {app: logs}}
          spec:
            tolerations: [{operator: Exists}]
            affinity:
              nodeAffinity:
                requiredDuringSchedulingIgnoredDuringExecution:
                  nodeSelectorTerms:
                    - matchExpressions:
                        - {key: eks.amazonaws.com/compute-type, operator: NotIn, values: [fargate]}
            containers: [{name: main, image: example.com/logs:1}]
    expect:
      workloads:
        # The new template rolls the EC2 pods too, two at a time.
        daemonset/kube-system/logs: {desired: 6, running: 6, pending: 0, lowestAvailable: 4, rollout: complete}
      noFindings: [daemonset-cannot-run]
