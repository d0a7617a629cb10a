# Karpenter replaces what a failed zone held, in the other zones, until the pool's limit is used up.
apiVersion: bayplan/v1
kind: Scenario
metadata: {name: karpenter}
cluster:
  - apiVersion: karpenter.sh/v1
    kind: NodePool
    metadata: {name: default}
    spec:
      limits: {cpu: 24}
      template:
        spec:
          requirements:
            - {key: karpenter.k8s.aws/instance-family, operator: In, values: [m6i]}
            - {key: karpenter.k8s.aws/instance-cpu, operator: Lt, values: ["5"]}
            - {key: topology.kubernetes.io/zone, operator: In, values: [eu-west-1a, eu-west-1b]}
  - workloads.yaml
steps:
  - expect:
      workloads:
        deployment/web: {running: 6, placed: {topology.kubernetes.io/zone=eu-west-1a: 3}}
  - fail: topology.kubernetes.io/zone=eu-west-1a
    expect:
      workloads:
        deployment/web: {running: 6, placed: {topology.kubernetes.io/zone=eu-west-1b: 6}}
      noFindings: [unschedulable]
  - scale: {deployment/web: 20}
    expect:
      workloads:
        deployment/web: {running: 15, pending: 5}
      findings: [scale-up-blocked]
