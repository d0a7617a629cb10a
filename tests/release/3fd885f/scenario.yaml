apiVersion: bayplan/v1
kind: Scenario
metadata: {name: shop}
cluster: [cluster.yaml]
steps:
  - apply: [change.yaml]
    expect:
      workloads:
        deployment/default/api: {running: 4, rollout: complete, lowestAvailable: 3}
        deployment/default/gateway: {running: 2, pending: 1}
      findings: [replicas-exceed-eligible-nodes]
  - resize: {edge: 3}
    expect:
      workloads:
        deployment/default/gateway:
          rollout: complete
          placed: {role=edge: 3}
      noFindings: [replicas-exceed-eligible-nodes]
  - drain: general-1
    expect:
      drained: {general-1: true}
      workloads:
        deployment/default/api: {running: 4}
