# An autoscaler's range shows the trouble before any burst has happened.
apiVersion: bayplan/v1
kind: Scenario
metadata: {name: autoscaled}
cluster: [cluster.yaml]
steps:
  - apply: [web.yaml, hpa.yaml]
    expect:
      workloads:
        deployment/default/web: {placed: {site=own: 3}}
      findings: [hpa-range]
