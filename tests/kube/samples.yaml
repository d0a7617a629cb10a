apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels: {app: web}
  annotations: {example.com/note: text}
  finalizers: [example.com/keep]
spec:
  replicas: 2
  minReadySeconds: 5
  progressDeadlineSeconds: 60
  revisionHistoryLimit: 3
  paused: false
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}}
  selector:
    matchLabels: {app: web}
    matchExpressions: [{key: tier, operator: In, values: [front]}]
  template:
    metadata:
      labels: {app: web, tier: front}
      annotations: {example.com/scrape: "true", controller.kubernetes.io/pod-deletion-cost: "5"}
    spec:
      containers:
        - name: main
          image: app:1
          resources:
            requests: {cpu: 500m, memory: 1Gi, hugepages-2Mi: 4Mi, example.com/gpu: 1}
            limits: {cpu: 1, memory: 1Gi, hugepages-2Mi: 4Mi, example.com/gpu: 1}
      nodeSelector: {pool: general}
      schedulerName: default-scheduler
      priorityClassName: high
      preemptionPolicy: PreemptLowerPriority
      runtimeClassName: sandbox
      schedulingGates: [{name: example.com/wait}]
      tolerations:
        - {key: role, operator: Equal, value: edge, effect: NoExecute, tolerationSeconds: 30}
        - {operator: Exists}
      topologySpreadConstraints:
        - maxSkew: 1
          minDomains: 2
          topologyKey: zone
          whenUnsatisfiable: DoNotSchedule
          nodeAffinityPolicy: Honor
          nodeTaintsPolicy: Ignore
          matchLabelKeys: [pod-template-hash]
          labelSelector: {matchLabels: {app: web}}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions: [{key: cores, operator: Gt, values: ["2"]}]
                matchFields: [{key: metadata.name, operator: NotIn, values: [old]}]
          preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 10, preference: {matchExpressions: [{key: pool, operator: In, values: [a]}]}}
        podAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 10
              podAffinityTerm: {topologyKey: zone, labelSelector: {matchExpressions: [{key: app, operator: Exists}]}}
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector: {matchLabels: {app: web}}
              namespaces: [default]
              namespaceSelector: {matchLabels: {team: a}}
              matchLabelKeys: [other]
              mismatchLabelKeys: [tenant]
---
apiVersion: v1
kind: Pod
metadata: {name: running}
spec:
  activeDeadlineSeconds: 60
  terminationGracePeriodSeconds: 10
  restartPolicy: OnFailure
  serviceAccountName: app
  automountServiceAccountToken: false
  hostname: host
  subdomain: sub
  nodeName: n1
  os: {name: linux}
  dnsPolicy: None
  dnsConfig: {nameservers: [192.0.2.1], searches: [example.com], options: [{name: ndots, value: "2"}]}
  hostAliases: [{ip: 192.0.2.2, hostnames: [db.example.com]}]
  imagePullSecrets: [{name: registry}]
  readinessGates: [{conditionType: example.com/ready}]
  resourceClaims: [{name: gpu, resourceClaimTemplateName: gpu}]
  resources: {requests: {cpu: 1}, limits: {cpu: 2, memory: 2Gi}}
  securityContext:
    runAsUser: 1000
    runAsGroup: 1000
    fsGroup: 1000
    supplementalGroups: [5]
    fsGroupChangePolicy: Always
    sysctls: [{name: net.core.somaxconn, value: "1024"}]
    seccompProfile: {type: Localhost, localhostProfile: profile.json}
  initContainers:
    - {name: init, image: init:1, ports: [{containerPort: 81, hostPort: 81}]}
    - {name: proxy, image: proxy:1, restartPolicy: Always, startupProbe: {grpc: {port: 9000}, successThreshold: 1}}
  containers:
    - name: main
      image: app:1
      imagePullPolicy: Always
      command: [run]
      args: [--fast]
      terminationMessagePolicy: File
      resources: {requests: {cpu: 500m}, limits: {memory: 1Gi}, claims: [{name: gpu}]}
      resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}]
      ports: [{name: http, containerPort: 80, hostPort: 80, hostIP: 192.0.2.3, protocol: TCP}]
      env:
        - {name: A, value: text}
        - {name: B, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: status.podIP}}}
        - {name: C, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1m}}}
        - {name: D, valueFrom: {configMapKeyRef: {name: settings, key: d, optional: true}}}
        - {name: E, valueFrom: {secretKeyRef: {name: secrets, key: e}}}
      envFrom: [{prefix: APP_, configMapRef: {name: settings}}, {secretRef: {name: secrets}}]
      livenessProbe:
        httpGet: {path: /, port: http, scheme: HTTP, httpHeaders: [{name: Accept, value: text}]}
        initialDelaySeconds: 5
        timeoutSeconds: 2
        periodSeconds: 10
        successThreshold: 1
        failureThreshold: 3
        terminationGracePeriodSeconds: 5
      readinessProbe: {tcpSocket: {port: 80}, successThreshold: 2}
      lifecycle: {postStart: {exec: {command: [warm]}}, preStop: {sleep: {seconds: 5}}}
      securityContext:
        runAsUser: 1000
        privileged: false
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
        appArmorProfile: {type: RuntimeDefault}
---
apiVersion: v1
kind: Pod
metadata: {name: mounting}
spec:
  serviceAccountName: default
  containers:
    - name: main
      image: app:1
      volumeMounts:
        - {name: scratch, mountPath: /tmp, subPath: a, readOnly: true}
        - {name: host, mountPath: /host, mountPropagation: HostToContainer}
      volumeDevices: [{name: data, devicePath: /dev/data}]
  volumes:
    - {name: scratch, emptyDir: {medium: Memory, sizeLimit: 1Gi}}
    - {name: host, hostPath: {path: /var/log, type: Directory}}
    - {name: data, persistentVolumeClaim: {claimName: data}}
    - {name: settings, configMap: {name: settings, defaultMode: 420, items: [{key: a, path: a.txt, mode: 256}]}}
    - {name: secrets, secret: {secretName: secrets, defaultMode: 256}}
    - {name: shared, nfs: {server: 192.0.2.4, path: /export}}
    - {name: driver, csi: {driver: csi.example.com, volumeAttributes: {a: b}}}
    - {name: disk, awsElasticBlockStore: {volumeID: vol-1}}
    - {name: about, downwardAPI: {items: [{path: labels, fieldRef: {fieldPath: metadata.labels}}]}}
    - name: token
      projected:
        sources: [{serviceAccountToken: {path: token, expirationSeconds: 3600}}, {configMap: {name: ca}}]
    - name: cache
      ephemeral:
        volumeClaimTemplate:
          metadata: {labels: {app: web}}
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  revisionHistoryLimit: 3
  updateStrategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 10%}}
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      hostNetwork: true
      hostPID: true
      shareProcessNamespace: false
      restartPolicy: Always
      activeDeadlineSeconds: null
      containers: [{name: main, image: app:1, ports: [{containerPort: 9100, hostPort: 9100}]}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 2
  serviceName: db
  podManagementPolicy: Parallel
  revisionHistoryLimit: 3
  ordinals: {start: 1}
  updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Retain}
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      containers: [{name: main, image: app:1, volumeMounts: [{name: data, mountPath: /data}]}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], storageClassName: fast, resources: {requests: {storage: 1Gi}}}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: set
  ownerReferences: [{apiVersion: example.com/v1, kind: App, name: app, uid: u1, controller: true}]
spec:
  replicas: 2
  selector: {matchLabels: {app: set}}
  template: {metadata: {labels: {app: set}}, spec: {containers: [{name: main, image: app:1}]}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec:
  parallelism: 2
  completions: 4
  completionMode: Indexed
  backoffLimit: 2
  activeDeadlineSeconds: 600
  ttlSecondsAfterFinished: 60
  suspend: false
  podFailurePolicy:
    rules:
      - {action: FailJob, onExitCodes: {operator: In, values: [42]}}
      - {action: Ignore, onPodConditions: [{type: DisruptionTarget}]}
  template: {spec: {restartPolicy: Never, containers: [{name: main, image: app:1}]}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: selecting}
spec:
  manualSelector: true
  selector: {matchLabels: {app: job}}
  template:
    metadata: {labels: {app: job}}
    spec: {restartPolicy: OnFailure, containers: [{name: main, image: app:1}]}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly}
spec:
  schedule: 0 3 * * *
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 60
  successfulJobsHistoryLimit: 1
  failedJobsHistoryLimit: 1
  jobTemplate:
    spec:
      parallelism: 2
      template:
        spec:
          restartPolicy: Never
          nodeSelector: {pool: batch}
          containers: [{name: main, image: app:1, resources: {requests: {cpu: 1}}}]
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  type: NodePort
  selector: {app: web}
  sessionAffinity: None
  externalTrafficPolicy: Local
  ports:
    - {name: http, port: 80, targetPort: http, protocol: TCP}
    - {name: metrics, port: 9090, targetPort: 9090}
---
apiVersion: v1
kind: Service
metadata: {name: headless}
spec: {clusterIP: None, selector: {app: db}}
---
apiVersion: v1
kind: Service
metadata: {name: outside}
spec: {type: ExternalName, externalName: db.example.com}
---
apiVersion: v1
kind: Namespace
metadata: {name: shop, labels: {team: a}}
---
apiVersion: v1
kind: Node
metadata: {name: n1, labels: {pool: general, zone: a, cores: "4"}}
spec:
  unschedulable: false
  podCIDR: 10.0.0.0/24
  taints: [{key: role, value: edge, effect: PreferNoSchedule}]
status:
  capacity: {cpu: 4, memory: 16Gi, pods: 110}
  allocatable: {cpu: 4, memory: 16Gi, pods: 110}
  conditions: [{type: Ready, status: "True"}]
  images: [{names: [app:1], sizeBytes: 100000000}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
spec: {minAvailable: 50%, unhealthyPodEvictionPolicy: AlwaysAllow, selector: {matchLabels: {app: web}}}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: high}
value: 1000
globalDefault: false
preemptionPolicy: Never
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: sandbox}
handler: runsc
overhead: {podFixed: {cpu: 100m}}
scheduling: {nodeSelector: {pool: general}, tolerations: [{key: sandbox, operator: Exists}]}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: team}
spec:
  hard: {requests.cpu: 20, pods: 50}
  scopes: [NotTerminating]
  scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [high]}]}
---
apiVersion: v1
kind: LimitRange
metadata: {name: bounds}
spec:
  limits:
    - type: Container
      min: {cpu: 10m}
      max: {cpu: 2}
      default: {cpu: 1}
      defaultRequest: {cpu: 500m}
      maxLimitRequestRatio: {cpu: 10}
    - {type: PersistentVolumeClaim, max: {storage: 10Gi}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec:
  accessModes: [ReadWriteOnce]
  volumeMode: Block
  storageClassName: fast
  volumeName: disk
  selector: {matchLabels: {disk: ssd}}
  resources: {requests: {storage: 1Gi}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: disk}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  storageClassName: fast
  persistentVolumeReclaimPolicy: Retain
  claimRef: {namespace: default, name: data}
  local: {path: /mnt/disk}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [a]}]}]}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: remote}
spec: {accessModes: [ReadWriteMany], capacity: {storage: 1Gi}, csi: {driver: csi.example.com, volumeHandle: v1}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: fast}
provisioner: csi.example.com
reclaimPolicy: Delete
volumeBindingMode: WaitForFirstConsumer
parameters: {type: gp3}
allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [a]}]}]
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: n1}
spec: {drivers: [{name: csi.example.com, nodeID: i-1, topologyKeys: [zone], allocatable: {count: 25}}]}
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: csi.example.com}
spec: {storageCapacity: false, attachRequired: true}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: 2
  maxReplicas: 10
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}]
  behavior: {scaleDown: {stabilizationWindowSeconds: 60, policies: [{type: Pods, value: 1, periodSeconds: 60}]}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {mode: fast}
binaryData: {blob: aGk=}
---
apiVersion: v1
kind: Secret
metadata: {name: secrets}
type: Opaque
data: {token: aGk=}
stringData: {password: text}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: app}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: "app:reader"}
rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: "app:reader"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "app:reader"}
subjects: [{kind: ServiceAccount, name: app, namespace: default}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web}
spec:
  rules:
    - host: shop.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
