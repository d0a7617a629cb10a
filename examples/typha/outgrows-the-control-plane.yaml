# At 800 nodes the autoscaler asks for more Typhas than there are control-plane nodes.
apiVersion: bayplan/v1
kind: Scenario
metadata: {name: outgrows-the-control-plane}
cluster: [cluster.yaml, pinned.yaml, autoscaler.yaml]
steps:
  - resize: {workers: 597}
    expect:
      workloads:
        deployment/kube-system/calico-typha: {running: 3, pending: 0}
  - resize: {workers: 797}
    expect:
      workloads:
        deployment/kube-system/calico-typha: {running: 3, pending: 1}
      findings: [replicas-exceed-eligible-nodes]
