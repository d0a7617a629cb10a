# With no change at all, a dump of a stalled control plane says why it is stuck.
apiVersion: bayplan/v1
kind: Scenario
metadata: {name: already-stuck}
cluster: [stalled-dump.yaml]
steps:
  - expect:
      machines:
        control-plane: {replace: 1, blocked: true}
      findings: [no-spare-hardware]
  - apply: spare.csv
    expect:
      machines:
        control-plane: {replace: 1, blocked: false}
      noFindings: [no-spare-hardware]
