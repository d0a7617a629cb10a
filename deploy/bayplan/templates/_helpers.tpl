{{- define "bayplan.name" -}}
{{ ternary .Release.Name (printf "%s-bayplan" .Release.Name) (contains "bayplan" .Release.Name) | trunc 50 | trimSuffix "-" }}
{{- end }}

{{- define "bayplan.selector" -}}
app.kubernetes.io/name: bayplan
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "bayplan.labels" -}}
{{ include "bayplan.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* on, retire or off. Once on, it retires until no node advertises the resource, so that no pod is left asking for it in vain. */}}
{{- define "bayplan.podIP" -}}
{{- $mode := ternary "retire" "off" .Values.podIP.retire }}
{{- if .Values.podIP.enabled }}
  {{- $mode = "on" }}
{{- else if lookup "rbac.authorization.k8s.io/v1" "ClusterRole" "" (printf "%s-pod-ip" (include "bayplan.name" .)) }}
  {{- range (lookup "v1" "Node" "" "").items }}
    {{- if dig "status" "capacity" "bayplan/pod-ip" "" . }}{{ $mode = "retire" }}{{ end }}
  {{- end }}
{{- end }}
{{- $mode }}
{{- end }}

{{/* A role and its binding. Takes the root, a suffix for the name, the namespaces (none for the whole cluster) and the rules. */}}
{{- define "bayplan.grant" -}}
{{- $root := index . 0 }}
{{- $name := printf "%s-%s" (include "bayplan.name" $root) (index . 1) }}
{{- $rules := index . 3 }}
{{- range $namespace := index . 2 | default (list "") }}
{{- $kind := ternary "ClusterRole" "Role" (empty $namespace) }}
{{- $metadata := dict "name" $name "labels" (include "bayplan.labels" $root | fromYaml) }}
{{- if $namespace }}{{ $_ := set $metadata "namespace" $namespace }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- $rules | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "bayplan.name" $root }}, namespace: {{ $root.Release.Namespace | quote }}}
{{- end }}
{{- end }}
