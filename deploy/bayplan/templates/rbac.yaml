{{- $name := include "bayplan.name" . }}
{{- $podIP := include "bayplan.podIP" . }}
{{- $cluster := list }}
{{- $system := list "kube-system" -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "bayplan.labels" . | nindent 4 }}

{{- /* RBAC cannot limit `create` by name. */}}
{{- include "bayplan.grant" (list . "election" (list .Release.Namespace) (printf `
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [%s], verbs: [get, update]}
` $name)) }}

{{- if .Values.scaleIn.enabled }}
{{- include "bayplan.grant" (list . "scale-in" .Values.namespaces `
- {apiGroups: [""], resources: [pods], verbs: [list, watch, patch]}
- {apiGroups: [apps], resources: [deployments, replicasets], verbs: [list, watch]}
- {apiGroups: [""], resources: [events], verbs: [create]}
`) }}
{{- include "bayplan.grant" (list . "scale-in-nodes" $cluster `
- {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
`) }}
{{- end }}

{{- if .Values.replicas.enabled }}
{{- include "bayplan.grant" (list . "replicas" .Values.namespaces `
- {apiGroups: [apps], resources: [deployments], verbs: [list, watch]}
- {apiGroups: [apps], resources: [deployments/scale], verbs: [patch]}
- {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list, watch]}
- {apiGroups: [""], resources: [events], verbs: [create]}
`) }}
{{- /* Whether a replica can be placed depends on the pods of every namespace. */}}
{{- include "bayplan.grant" (list . "replicas-room" $cluster `
- {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
- {apiGroups: [""], resources: [namespaces, pods, limitranges, resourcequotas, persistentvolumes, persistentvolumeclaims], verbs: [list]}
- {apiGroups: [apps], resources: [daemonsets, statefulsets, deployments, replicasets], verbs: [list]}
- {apiGroups: [batch], resources: [jobs], verbs: [list]}
- {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list]}
- {apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [list]}
- {apiGroups: [storage.k8s.io], resources: [storageclasses, csinodes, csidrivers], verbs: [list]}
- {apiGroups: [crd.k8s.amazonaws.com], resources: [eniconfigs], verbs: [list]}
- {apiGroups: [vpcresources.k8s.aws], resources: [securitygrouppolicies], verbs: [list]}
- {apiGroups: [karpenter.sh], resources: [nodepools], verbs: [list]}
`) }}
{{- include "bayplan.grant" (list . "replicas-add-ons" $system `
- {apiGroups: [""], resources: [configmaps], resourceNames: [amazon-vpc-cni, cluster-autoscaler-status], verbs: [list]}
`) }}
{{- end }}

{{- if ne $podIP "off" }}
{{- include "bayplan.grant" (list . "pod-ip" $cluster `
- {apiGroups: [""], resources: [nodes, pods], verbs: [list, watch]}
- {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
`) }}
{{- end }}

{{- if eq $podIP "on" }}
{{- include "bayplan.grant" (list . "pod-ip-eni-configs" $cluster `
- {apiGroups: [crd.k8s.amazonaws.com], resources: [eniconfigs], verbs: [list, watch]}
`) }}
{{- include "bayplan.grant" (list . "pod-ip-cni" $system `
- {apiGroups: [apps], resources: [daemonsets], resourceNames: [aws-node], verbs: [list, watch]}
- {apiGroups: [""], resources: [configmaps], resourceNames: [amazon-vpc-cni], verbs: [list, watch]}
`) }}
{{- /* Events about nodes live in `default`. */}}
{{- include "bayplan.grant" (list . "pod-ip-events" (list "default" .Release.Namespace | uniq) `
- {apiGroups: [""], resources: [events], verbs: [create]}
`) }}
{{- if not .Values.podIP.declaredToAutoscaler }}
{{- include "bayplan.grant" (list . "pod-ip-autoscaler" $cluster `
- {apiGroups: [apps], resources: [deployments], verbs: [list, watch]}
- {apiGroups: [karpenter.sh], resources: [nodepools], verbs: [list, watch]}
`) }}
{{- include "bayplan.grant" (list . "pod-ip-autoscaler" $system `
- {apiGroups: [""], resources: [configmaps], resourceNames: [cluster-autoscaler-status], verbs: [list, watch]}
`) }}
{{- end }}
{{- end }}
