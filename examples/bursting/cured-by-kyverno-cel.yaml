# The same cure as a MutatingPolicy.
apiVersion: bayplan/v1
kind: Scenario
metadata: {name: cured-by-kyverno-cel}
cluster: [cluster.yaml, policy-cel.yaml]
steps:
  - apply: [web.yaml]
    expect:
      workloads:
        deployment/default/web: {placed: {site=own: 3, site=cloud: 0}}
  - scale: {deployment/default/web: 15}
    expect:
      workloads:
        deployment/default/web: {placed: {site=own: 8, site=cloud: 7}}
  - scale: {deployment/default/web: 3}
    expect:
      workloads:
        deployment/default/web: {placed: {site=own: 3, site=cloud: 0}}
      noFindings: [scale-in-leaves-preferred-nodes]
