# bayplan/replicas stops at what fits and says so. A preference in place of the pin lets it go on.
apiVersion: bayplan/v1
kind: Scenario
metadata: {name: held-back}
cluster: [cluster.yaml, pinned-annotated.yaml]
steps:
  - resize: {workers: 797}
    expect:
      workloads:
        deployment/kube-system/calico-typha: {desired: 3, running: 3}
      findings: [replicas-held-back]
  - apply: [preferring-annotated.yaml]
    expect:
      workloads:
        deployment/kube-system/calico-typha: {desired: 4, running: 4, rollout: complete}
      noFindings: [replicas-held-back]
