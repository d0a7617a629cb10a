apiVersion: bayplan/v1
kind: Scenario
metadata: {name: busiest-day}
cluster: [cluster.yaml]
steps:
  - peak: true
    expect:
      findings: [unschedulable]
  - resize: {general: 4}
    expect:
      workloads:
        deployment/default/web: {running: 8}
        deployment/default/mailer: {running: 6}
