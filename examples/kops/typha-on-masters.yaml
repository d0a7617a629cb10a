# Typha binds a host port, so three masters hold three of its four replicas. An upgrade lets it use other nodes.
apiVersion: bayplan/v1
kind: Scenario
metadata: {name: typha-on-masters}
cluster: [cluster.yaml]
steps:
  - expect:
      workloads:
        deployment/kube-system/calico-typha: {running: 3, pending: 1, placed: {kubernetes.io/role=master: 3}}
      findings: [replicas-exceed-eligible-nodes]
  - apply: upgraded.yaml
    expect:
      machines:
        masters: {replace: 3, blocked: false}
        nodes: {replace: 6, blocked: false}
      workloads:
        deployment/kube-system/calico-typha: {running: 4, rollout: complete}
      noFindings: [replicas-exceed-eligible-nodes, drain-blocked]
