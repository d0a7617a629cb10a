# Enforcing this stops nothing that runs, and refuses the next pod of each workload that does not comply.
apiVersion: v1
kind: Namespace
metadata:
  name: default
  labels: {pod-security.kubernetes.io/enforce: restricted}
