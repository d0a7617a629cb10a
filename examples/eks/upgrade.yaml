# A managed group's update: it goes through, and is then stopped by a budget that leaves no slack.
apiVersion: bayplan/v1
kind: Scenario
metadata: {name: upgrade}
cluster:
  - subnets.json
  - apiVersion: eksctl.io/v1alpha5
    kind: ClusterConfig
    metadata: {name: shop, region: us-west-2}
    availabilityZones: [us-west-2a, us-west-2b]
    managedNodeGroups:
      - {name: workers, instanceType: m5.large, desiredCapacity: 4, updateConfig: {maxUnavailable: 2}}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 8
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers: [{name: web, image: example.com/web:1, resources: {requests: {cpu: 500m}}}]
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: web}
    spec: {minAvailable: 7, selector: {matchLabels: {app: web}}}
steps:
  - replace: eks.amazonaws.com/nodegroup=workers
    expect:
      machines: {workers: {replace: 4, blocked: false}}
      workloads:
        deployment/default/web: {running: 8, lowestAvailable: 7}
  - scale: {deployment/default/web: 7}
  - replace: eks.amazonaws.com/nodegroup=workers
    expect:
      machines: {workers: {blocked: true}}
      findings: [drain-blocked]
