{{- if .Values.podIP.enabled }}
{{- $name := include "bayplan.name" . }}
{{- $host := printf "%s.%s.svc" $name .Release.Namespace }}
{{- $secret := printf "%s-tls" $name }}
{{- $tls := dict }}
{{- if .Values.podIP.certManager.enabled }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "bayplan.labels" . | nindent 4 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "bayplan.labels" . | nindent 4 }}
spec:
  secretName: {{ $secret }}
  dnsNames: [{{ $host }}]
  issuerRef: {name: {{ $name }}}
{{- else }}
{{- /* An upgrade keeps the certificate, so that running pods stay trusted. */}}
{{- $tls = (lookup "v1" "Secret" .Release.Namespace $secret).data }}
{{- if not $tls }}
{{- $authority := genCA (printf "%s-ca" $name) 3650 }}
{{- $leaf := genSignedCert $name nil (list $host) 3650 $authority }}
{{- $tls = dict "ca.crt" (b64enc $authority.Cert) "tls.crt" (b64enc $leaf.Cert) "tls.key" (b64enc $leaf.Key) }}
{{- end }}
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  name: {{ $secret }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "bayplan.labels" . | nindent 4 }}
data: {{- toYaml $tls | nindent 2 }}
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  # Webhooks run in the order of these names. This one must see what EKS's have done: Fargate's, and security groups'.
  name: zz-{{ $name }}
  labels:
    {{- include "bayplan.labels" . | nindent 4 }}
    bayplan/pod-ip-mode: "on"
  {{- if .Values.podIP.certManager.enabled }}
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ $name }}
  {{- end }}
webhooks:
  - name: pod-ip.{{ $host }}
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 2
    clientConfig:
      service: {name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}, path: /pod-ip}
      {{- with $tls }}
      caBundle: {{ index . "ca.crt" }}
      {{- end }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods], scope: Namespaced}
    namespaceSelector:
      matchLabels:
        bayplan/pod-ip: enabled
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: {{ list "kube-system" .Release.Namespace | uniq | toJson }}}
        {{- with .Values.namespaces }}
        - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }}}
        {{- end }}
{{- end }}
