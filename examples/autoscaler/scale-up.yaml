# Pending pods grow a group up to its maximum. Each node holds three pods of web beside the DaemonSet.
apiVersion: bayplan/v1
kind: Scenario
metadata: {name: scale-up}
cluster:
  - apiVersion: bayplan/v1
    kind: ClusterAutoscaler
    metadata: {name: default}
  - apiVersion: bayplan/v1
    kind: NodeGroup
    metadata: {name: general}
    spec: {count: 2, minCount: 2, maxCount: 5, size: {cpu: 4, memory: 16Gi}, zones: [a, b]}
  - workloads.yaml
steps:
  - scale: {deployment/web: 12}
    expect:
      workloads:
        deployment/web: {running: 12, placed: {topology.kubernetes.io/zone=a: 6}}
        daemonset/logs: {running: 4}
      noFindings: [unschedulable]
  - scale: {deployment/web: 18}
    expect:
      workloads:
        deployment/web: {running: 15, pending: 3}
      findings: [unschedulable, scale-up-blocked]
  - scale: {deployment/web: 4}
    expect:
      findings: [underused-nodes]
