{{- $name := include "bayplan.name" . }}
{{- $podIP := include "bayplan.podIP" . }}
{{- $idle := and (eq $podIP "off") (not .Values.scaleIn.enabled) (not .Values.replicas.enabled) }}
{{- if $idle }}{{ fail "every duty is off: enable scaleIn, replicas or podIP, or uninstall the chart" }}{{ end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "bayplan.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicaCount }}
  selector:
    matchLabels: {{- include "bayplan.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "bayplan.labels" . | nindent 8 }}
        # Plans read these two.
        bayplan/pod-ip-mode: {{ ternary "off" $podIP .Values.dryRun | quote }}
        bayplan/pod-ip-declared: {{ .Values.podIP.declaredToAutoscaler | quote }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: controller
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - controller
            - {{ ternary "--scale-in" "--no-scale-in" .Values.scaleIn.enabled }}
            - {{ ternary "--replicas" "--no-replicas" .Values.replicas.enabled }}
            - --stabilisation={{ int .Values.replicas.stabilisationSeconds }}
            - --recheck={{ int .Values.replicas.recheckSeconds }}
            - --pod-ip={{ $podIP }}
            {{- if eq $podIP "on" }}
            - --webhook-listen=:8443
            - --tls-dir=/etc/bayplan/tls
            - --shutdown-delay=5
            {{- end }}
            {{- if .Values.podIP.declaredToAutoscaler }}
            - --pod-ip-declared
            {{- end }}
            {{- range .Values.namespaces }}
            - --namespace={{ . }}
            {{- end }}
            {{- if .Values.dryRun }}
            - --dry-run
            {{- end }}
            - --own-namespace={{ .Release.Namespace }}
            - --lease-name={{ $name }}
            - --qps={{ int .Values.qps }}
            - --log-level={{ .Values.logLevel }}
            - --listen=:8080
          ports:
            - {name: metrics, containerPort: 8080}
            {{- if eq $podIP "on" }}
            - {name: webhook, containerPort: 8443}
            {{- end }}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 3
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          {{- if eq $podIP "on" }}
          volumeMounts:
            - {name: tls, mountPath: /etc/bayplan/tls, readOnly: true}
      volumes:
        - name: tls
          secret: {secretName: {{ $name }}-tls}
          {{- end }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "bayplan.selector" $ | nindent 14 }}
        {{- end }}
      {{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with index $.Values $field }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "bayplan.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "bayplan.selector" . | nindent 6 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "bayplan.labels" . | nindent 4 }}
spec:
  selector: {{- include "bayplan.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
    {{- if eq $podIP "on" }}
    - {name: webhook, port: 443, targetPort: webhook}
    {{- end }}
