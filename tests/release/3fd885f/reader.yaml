# All that bayplan needs to plan against a live cluster or to take a snapshot. It can change nothing and read no Secret.
#
#   kubectl apply -f deploy/reader.yaml
#   kubectl create clusterrolebinding bayplan-reader --clusterrole bayplan-reader --group platform-team
#
# Rules for add-ons that you do not run do no harm, and can go.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bayplan-reader
rules:
  - apiGroups: [""]
    resources:
      - events
      - limitranges
      - namespaces
      - nodes
      - persistentvolumeclaims
      - persistentvolumes
      - pods
      - replicationcontrollers
      - resourcequotas
      - serviceaccounts # read only where a SecurityGroupPolicy exists
      - services
    verbs: [list]
  - apiGroups: [""]
    resources: [configmaps]
    # Add any that a plan names as unread: a proportional autoscaler's, or one that a Kyverno rule looks up.
    resourceNames:
      - amazon-vpc-cni
      - calico-typha-horizontal-autoscaler
      - cilium-config
      - cluster-autoscaler-priority-expander
      - cluster-autoscaler-status
      - coredns-autoscaler
      - dns-autoscaler
      - kube-dns-autoscaler
      - kyverno
    verbs: [get]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [list]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [list]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, storageclasses]
    verbs: [list]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingadmissionpolicies, mutatingwebhookconfigurations]
    verbs: [list]

  # Amazon EKS
  - apiGroups: [crd.k8s.amazonaws.com]
    resources: [eniconfigs]
    verbs: [list]
  - apiGroups: [vpcresources.k8s.aws]
    resources: [securitygrouppolicies]
    verbs: [list]

  # Karpenter
  - apiGroups: [karpenter.sh]
    resources: [nodepools]
    verbs: [list]
  - apiGroups: [karpenter.k8s.aws]
    resources: [ec2nodeclasses]
    verbs: [list]

  # Kyverno
  - apiGroups: [kyverno.io]
    resources: [clusterpolicies, policies, policyexceptions]
    verbs: [list]
  - apiGroups: [policies.kyverno.io]
    resources: [mutatingpolicies, namespacedmutatingpolicies]
    verbs: [list]

  # Cluster API
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusters, machinedeployments, machinedrainrules, machinepools, machines]
    verbs: [list]
  - apiGroups: [controlplane.cluster.x-k8s.io]
    resources: [kubeadmcontrolplanes]
    verbs: [list]
  - apiGroups: [bootstrap.cluster.x-k8s.io]
    resources: [kubeadmconfigtemplates]
    verbs: [list]
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources:
      [
        awsmachines, awsmachinetemplates,
        awssnowmachines, awssnowmachinetemplates,
        azuremachines, azuremachinetemplates,
        cloudstackmachines, cloudstackmachinetemplates,
        dockermachines, dockermachinetemplates,
        gcpmachines, gcpmachinetemplates,
        metal3machines, metal3machinetemplates,
        nutanixmachines, nutanixmachinetemplates,
        openstackmachines, openstackmachinetemplates,
        tinkerbellmachines, tinkerbellmachinetemplates,
        vspheremachines, vspheremachinetemplates,
      ]
    verbs: [list]

  # EKS Anywhere and Tinkerbell
  - apiGroups: [anywhere.eks.amazonaws.com]
    resources:
      [
        clusters, awsiamconfigs, oidcconfigs,
        cloudstackdatacenterconfigs, cloudstackmachineconfigs,
        dockerdatacenterconfigs,
        nutanixdatacenterconfigs, nutanixmachineconfigs,
        snowdatacenterconfigs, snowmachineconfigs,
        tinkerbelldatacenterconfigs, tinkerbellmachineconfigs, tinkerbelltemplateconfigs,
        vspheredatacenterconfigs, vspheremachineconfigs,
      ]
    verbs: [list]
  - apiGroups: [tinkerbell.org]
    resources: [hardware]
    verbs: [list]
