{{- /* RBAC can only grant a patch of the whole object. These narrow it. Takes the root, a suffix, the resource and the rest of the spec. */}}
{{- define "bayplan.policy" }}
{{- $root := index . 0 }}
{{- $name := printf "%s-%s" (include "bayplan.name" $root) (index . 1) }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "bayplan.labels" $root | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [{{ index . 2 }}]}
  matchConditions:
    - name: by-the-controller
      expression: request.userInfo.username == "system:serviceaccount:{{ $root.Release.Namespace }}:{{ include "bayplan.name" $root }}"
  {{- index . 3 | trim | nindent 2 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels: {{- include "bayplan.labels" $root | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}

{{- if and .Values.admissionPolicy.enabled .Values.scaleIn.enabled }}
{{- include "bayplan.policy" (list . "pods" "pods" `
variables:
  - {name: own, expression: '["controller.kubernetes.io/pod-deletion-cost", "bayplan/deletion-cost"]'}
  - {name: before, expression: 'oldObject.metadata.?annotations.orValue({})'}
  - {name: after, expression: 'object.metadata.?annotations.orValue({})'}
validations:
  - expression: >-
      object.spec == oldObject.spec &&
      object.metadata.?labels == oldObject.metadata.?labels &&
      object.metadata.?finalizers == oldObject.metadata.?finalizers &&
      dyn(object.metadata).?ownerReferences == dyn(oldObject.metadata).?ownerReferences &&
      object.metadata.?generateName == oldObject.metadata.?generateName &&
      variables.after.all(k, k in variables.own || (k in variables.before && variables.before[k] == variables.after[k])) &&
      variables.before.all(k, k in variables.own || k in variables.after)
    message: bayplan may change nothing on a pod but its deletion cost
    reason: Forbidden
`) }}
{{- end }}

{{- if and .Values.admissionPolicy.enabled (ne (include "bayplan.podIP" .) "off") }}
{{- include "bayplan.policy" (list . "nodes" "nodes/status" `
variables:
  - {name: lists, expression: '["capacity", "allocatable"]'}
  - {name: before, expression: 'dyn(oldObject).status'}
  - {name: after, expression: 'dyn(object).status'}
validations:
  - expression: >-
      object.metadata.?labels == oldObject.metadata.?labels &&
      object.metadata.?annotations == oldObject.metadata.?annotations &&
      object.metadata.?finalizers == oldObject.metadata.?finalizers &&
      dyn(object.metadata).?ownerReferences == dyn(oldObject.metadata).?ownerReferences &&
      [[variables.before, variables.after], [variables.after, variables.before]].all(pair,
        pair[0].all(field, field in variables.lists
          ? pair[0][field].all(k, k == "bayplan/pod-ip" || pair[1][?field][?k] == optional.of(pair[0][field][k]))
          : pair[1][?field] == optional.of(pair[0][field])))
    message: bayplan may change nothing on a node but its bayplan/pod-ip
    reason: Forbidden
`) }}
{{- end }}
