# After a burst, scaling in removes exactly the on-premises pods.
apiVersion: bayplan/v1
kind: Scenario
metadata: {name: burst-and-lose}
cluster: [cluster.yaml]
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
        deployment/default/web: {placed: {site=own: 0, site=cloud: 3}}
      findings: [scale-in-leaves-preferred-nodes]
