# A Kyverno policy does the same for pods that are bound after it is installed.
apiVersion: bayplan/v1
kind: Scenario
metadata: {name: cured-by-kyverno}
cluster: [cluster.yaml, policy.yaml]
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
