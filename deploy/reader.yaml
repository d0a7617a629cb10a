# All that bayplan needs to plan against a live cluster or to take a snapshot. It can change nothing and read no Secret.
#
#   kubectl apply -f deploy/reader.yaml
#   kubectl create clusterrolebinding bayplan-reader --clusterrole bayplan-reader --group platform-team
#
# Rules for add-ons that you do not run do no harm, and can go. Add the name of any ConfigMap that a plan calls unread,
# such as one that a Kyverno rule looks up. `make docs` writes this file.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bayplan-reader
rules:
  # Kubernetes
  - apiGroups: [""]
    resources: [events, limitranges, namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods,
      replicationcontrollers, resourcequotas, serviceaccounts, services]
    verbs: [list]
  - apiGroups: ["apps"]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [list]
  - apiGroups: ["batch"]
    resources: [cronjobs, jobs]
    verbs: [list]
  - apiGroups: ["policy"]
    resources: [poddisruptionbudgets]
    verbs: [list]
  - apiGroups: ["scheduling.k8s.io"]
    resources: [priorityclasses]
    verbs: [list]
  - apiGroups: ["node.k8s.io"]
    resources: [runtimeclasses]
    verbs: [list]
  - apiGroups: ["storage.k8s.io"]
    resources: [csidrivers, csinodes, storageclasses]
    verbs: [list]
  - apiGroups: ["autoscaling"]
    resources: [horizontalpodautoscalers]
    verbs: [list]
  - apiGroups: ["admissionregistration.k8s.io"]
    resources: [mutatingadmissionpolicies, mutatingwebhookconfigurations, validatingadmissionpolicies,
      validatingadmissionpolicybindings, validatingwebhookconfigurations]
    verbs: [list]

  # Cluster API, EKS Anywhere and Tinkerbell
  - apiGroups: ["cluster.x-k8s.io"]
    resources: [clusterclasses, clusters, machinedeployments, machinedrainrules, machinepools, machines]
    verbs: [list]
  - apiGroups: ["controlplane.cluster.x-k8s.io"]
    resources: [kubeadmcontrolplanes, kubeadmcontrolplanetemplates]
    verbs: [list]
  - apiGroups: ["bootstrap.cluster.x-k8s.io"]
    resources: [kubeadmconfigtemplates]
    verbs: [list]
  - apiGroups: ["infrastructure.cluster.x-k8s.io"]
    resources: [awsmachines, awsmachinetemplates, awssnowmachines, awssnowmachinetemplates, azuremachines,
      azuremachinetemplates, cloudstackmachines, cloudstackmachinetemplates, dockermachines, dockermachinetemplates,
      gcpmachines, gcpmachinetemplates, metal3machines, metal3machinetemplates, nutanixmachines,
      nutanixmachinetemplates, openstackmachines, openstackmachinetemplates, tinkerbellmachines,
      tinkerbellmachinetemplates, vspheremachines, vspheremachinetemplates]
    verbs: [list]
  - apiGroups: ["anywhere.eks.amazonaws.com"]
    resources: [awsiamconfigs, cloudstackdatacenterconfigs, cloudstackmachineconfigs, clusters, dockerdatacenterconfigs,
      nutanixdatacenterconfigs, nutanixmachineconfigs, oidcconfigs, snowdatacenterconfigs, snowmachineconfigs,
      tinkerbelldatacenterconfigs, tinkerbellmachineconfigs, tinkerbelltemplateconfigs, vspheredatacenterconfigs,
      vspheremachineconfigs]
    verbs: [list]
  - apiGroups: ["tinkerbell.org"]
    resources: [hardware]
    verbs: [list]

  # Istio and Linkerd
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [istio-sidecar-injector, linkerd-config]
    verbs: [get]

  # Kyverno
  - apiGroups: ["kyverno.io"]
    resources: [clusterpolicies, policies, policyexceptions]
    verbs: [list]
  - apiGroups: ["policies.kyverno.io"]
    resources: [mutatingpolicies, namespacedmutatingpolicies, policyexceptions]
    verbs: [list]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [kyverno]
    verbs: [get]

  # Vertical Pod Autoscaler
  - apiGroups: ["autoscaling.k8s.io"]
    resources: [verticalpodautoscalers]
    verbs: [list]

  # Amazon EKS
  - apiGroups: ["crd.k8s.amazonaws.com"]
    resources: [eniconfigs]
    verbs: [list]
  - apiGroups: ["vpcresources.k8s.aws"]
    resources: [securitygrouppolicies]
    verbs: [list]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [amazon-vpc-cni, cilium-config]
    verbs: [get]

  # Argo Rollouts
  - apiGroups: ["argoproj.io"]
    resources: [rollouts]
    verbs: [list]

  # CloudNativePG
  - apiGroups: ["postgresql.cnpg.io"]
    resources: [clusters]
    verbs: [list]

  # OpenKruise
  - apiGroups: ["apps.kruise.io"]
    resources: [clonesets, statefulsets]
    verbs: [list]

  # Longhorn
  - apiGroups: ["longhorn.io"]
    resources: [replicas, settings]
    verbs: [list]

  # Prometheus operator
  - apiGroups: ["monitoring.coreos.com"]
    resources: [alertmanagers, prometheuses]
    verbs: [list]

  # Strimzi
  - apiGroups: ["kafka.strimzi.io"]
    resources: [kafkanodepools, kafkas]
    verbs: [list]

  # KEDA and cluster-proportional-autoscaler
  - apiGroups: ["keda.sh"]
    resources: [scaledobjects]
    verbs: [list]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [calico-typha-horizontal-autoscaler, coredns-autoscaler, dns-autoscaler, kube-dns-autoscaler]
    verbs: [get]

  # Karpenter and EKS Auto Mode
  - apiGroups: ["karpenter.sh"]
    resources: [nodeclaims, nodepools]
    verbs: [list]
  - apiGroups: ["karpenter.k8s.aws"]
    resources: [ec2nodeclasses]
    verbs: [list]
  - apiGroups: ["eks.amazonaws.com"]
    resources: [nodeclasses]
    verbs: [list]

  # cluster-autoscaler
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-autoscaler-status, cluster-autoscaler-priority-expander]
    verbs: [get]
