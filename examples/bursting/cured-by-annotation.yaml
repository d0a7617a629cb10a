# With bayplan/scale-in, the pods in the cloud go first.
apiVersion: bayplan/v1
kind: Scenario
metadata: {name: cured-by-annotation}
cluster: [cluster.yaml]
steps:
  - apply: [web-annotated.yaml]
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
