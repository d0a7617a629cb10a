# A fourth pinned replica has no node, however much CPU is free.
apiVersion: bayplan/v1
kind: Scenario
metadata: {name: too-many-replicas}
cluster: [cluster.yaml, pinned.yaml]
steps:
  - scale: {deployment/kube-system/calico-typha: 4}
    expect:
      workloads:
        deployment/kube-system/calico-typha: {running: 3, pending: 1}
      findings: [replicas-exceed-eligible-nodes]
