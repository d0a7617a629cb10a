# Adding the first worker group replaces the control plane, which is stuck until it gets a spare machine.
apiVersion: bayplan/v1
kind: Scenario
metadata: {name: first-worker}
cluster: [single-node.yaml, hardware.csv, shop.yaml]
steps:
  - apply: [with-worker.yaml, new-worker.csv]
    expect:
      machines:
        control-plane: {replace: 1, blocked: true}
        md-0: {create: 1, blocked: false}
      workloads:
        deployment/shop: {placed: {kubernetes.io/hostname=cp-1: 2}}
      findings: [control-plane-replaced, no-spare-hardware]
  # The way out. The new control plane is tainted, so the shop moves to the worker.
  - apply: spare.csv
    expect:
      machines:
        control-plane: {replace: 1, blocked: false}
      drained: {cp-1: true}
      workloads:
        deployment/shop: {placed: {kubernetes.io/hostname=worker-1: 2}}
      noFindings: [no-spare-hardware]
  # Going back replaces the control plane again, this time on cp-1, which has become the spare.
  - apply: single-node.yaml
    expect:
      machines:
        control-plane: {replace: 1, blocked: false}
        md-0: {delete: 1}
      workloads:
        deployment/shop: {placed: {kubernetes.io/hostname=cp-1: 2}}
      findings: [control-plane-replaced]
