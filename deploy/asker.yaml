# What --ask-server needs beside deploy/reader.yaml.
#
# THIS ROLE PERMITS REAL WRITES. Kubernetes has no permission for dry runs alone, and whoever may create a pod in a
# namespace can read its Secrets and act as its service accounts. Bind it one namespace at a time, and only to those
# whom you would let deploy there:
#
#   kubectl apply -f deploy/asker.yaml
#   kubectl -n shop create rolebinding bayplan-asker --clusterrole bayplan-asker --group platform-team
#
# Add the other kinds that your manifests hold. One that is left out is listed in the plan as not asked about.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bayplan-asker
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create]
  - apiGroups: [""]
    resources: [configmaps, persistentvolumeclaims, serviceaccounts, services]
    verbs: [get, create, patch]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, statefulsets]
    verbs: [create, patch]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [create, patch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [create, patch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [create, patch]
