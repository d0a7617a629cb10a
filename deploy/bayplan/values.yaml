image:
  # Build the Dockerfile and push it to a registry of yours.
  repository: bayplan
  # Empty for the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# A duty that is off gets no permissions. One that is on acts only on what opts in.
scaleIn:
  enabled: true

replicas:
  enabled: true
  stabilisationSeconds: 300
  recheckSeconds: 60

# Experimental.
podIP:
  enabled: false
  # With enabled: false, go on serving the pods that still request bayplan/pod-ip, and withdraw it as they go.
  # `helm upgrade` does so unasked. Set this where charts are rendered with no access to the cluster.
  retire: false
  # Confirms that the node autoscaler, if there is one, has been told of the resource.
  declaredToAutoscaler: false
  certManager:
    # Have cert-manager issue and renew the webhook's certificate. Otherwise Helm makes one, good for ten years.
    enabled: false

# Write only in these namespaces. Empty for all.
namespaces: []

dryRun: false
qps: 200
logLevel: info

# Confine the controller's patches of pods and nodes to its own fields.
admissionPolicy:
  enabled: true

replicaCount: 2
resources:
  requests:
    cpu: 100m
    memory: 192Mi
  limits:
    memory: 512Mi
priorityClassName: ""
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
podAnnotations: {}
