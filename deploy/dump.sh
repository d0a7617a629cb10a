#!/bin/sh
# Writes dump.json with every kind that bayplan reads, using only kubectl. Unlike a snapshot, it shows env values.
#
# Add any ConfigMap that a Kyverno rule looks up, or that an add-on keeps under another name or namespace.
# `make docs` writes this file.
set -e
kubectl get -A -o json "$(kubectl api-resources -o name | grep -xE \
  -e '(events|limitranges|namespaces|nodes|persistentvolumeclaims|persistentvolumes|pods|replicationcontrollers)' \
  -e '(resourcequotas|serviceaccounts|services)' -e '(daemonsets|deployments|replicasets|statefulsets).apps' \
  -e '(cronjobs|jobs).batch' -e 'poddisruptionbudgets.policy' -e 'priorityclasses.scheduling.k8s.io' \
  -e 'runtimeclasses.node.k8s.io' -e '(csidrivers|csinodes|storageclasses).storage.k8s.io' \
  -e 'horizontalpodautoscalers.autoscaling' \
  -e '(mutatingadmissionpolicies|mutatingwebhookconfigurations).admissionregistration.k8s.io' \
  -e '(validatingadmissionpolicies|validatingadmissionpolicybindings).admissionregistration.k8s.io' \
  -e 'validatingwebhookconfigurations.admissionregistration.k8s.io' \
  -e '(clusterclasses|clusters|machinedeployments|machinedrainrules|machinepools|machines).cluster.x-k8s.io' \
  -e '(kubeadmcontrolplanes|kubeadmcontrolplanetemplates).controlplane.cluster.x-k8s.io' \
  -e 'kubeadmconfigtemplates.bootstrap.cluster.x-k8s.io' \
  -e '(awsmachines|awsmachinetemplates|awssnowmachines|awssnowmachinetemplates).infrastructure.cluster.x-k8s.io' \
  -e '(azuremachines|azuremachinetemplates|cloudstackmachines).infrastructure.cluster.x-k8s.io' \
  -e '(cloudstackmachinetemplates|dockermachines|dockermachinetemplates).infrastructure.cluster.x-k8s.io' \
  -e '(gcpmachines|gcpmachinetemplates|metal3machines|metal3machinetemplates).infrastructure.cluster.x-k8s.io' \
  -e '(nutanixmachines|nutanixmachinetemplates|openstackmachines).infrastructure.cluster.x-k8s.io' \
  -e '(openstackmachinetemplates|tinkerbellmachines|tinkerbellmachinetemplates).infrastructure.cluster.x-k8s.io' \
  -e '(vspheremachines|vspheremachinetemplates).infrastructure.cluster.x-k8s.io' \
  -e '(awsiamconfigs|cloudstackdatacenterconfigs|cloudstackmachineconfigs|clusters).anywhere.eks.amazonaws.com' \
  -e '(dockerdatacenterconfigs|nutanixdatacenterconfigs|nutanixmachineconfigs).anywhere.eks.amazonaws.com' \
  -e '(oidcconfigs|snowdatacenterconfigs|snowmachineconfigs).anywhere.eks.amazonaws.com' \
  -e '(tinkerbelldatacenterconfigs|tinkerbellmachineconfigs|tinkerbelltemplateconfigs).anywhere.eks.amazonaws.com' \
  -e '(vspheredatacenterconfigs|vspheremachineconfigs).anywhere.eks.amazonaws.com' -e 'hardware.tinkerbell.org' \
  -e '(clusterpolicies|policies|policyexceptions).kyverno.io' \
  -e '(mutatingpolicies|namespacedmutatingpolicies|policyexceptions).policies.kyverno.io' \
  -e 'verticalpodautoscalers.autoscaling.k8s.io' -e 'eniconfigs.crd.k8s.amazonaws.com' \
  -e 'securitygrouppolicies.vpcresources.k8s.aws' -e 'rollouts.argoproj.io' -e 'clusters.postgresql.cnpg.io' \
  -e '(clonesets|statefulsets).apps.kruise.io' -e '(replicas|settings).longhorn.io' \
  -e '(alertmanagers|prometheuses).monitoring.coreos.com' -e '(kafkanodepools|kafkas).kafka.strimzi.io' \
  -e 'scaledobjects.keda.sh' -e '(nodeclaims|nodepools).karpenter.sh' -e 'ec2nodeclasses.karpenter.k8s.aws' \
  -e 'nodeclasses.eks.amazonaws.com' | paste -sd, -)" > dump.json
kubectl get configmaps -n istio-system --ignore-not-found -o json istio-sidecar-injector >> dump.json
kubectl get configmaps -n linkerd --ignore-not-found -o json linkerd-config >> dump.json
kubectl get configmaps -n kyverno --ignore-not-found -o json kyverno >> dump.json
kubectl get configmaps -n kube-system --ignore-not-found -o json amazon-vpc-cni cilium-config \
  calico-typha-horizontal-autoscaler coredns-autoscaler dns-autoscaler kube-dns-autoscaler cluster-autoscaler-status \
  cluster-autoscaler-priority-expander >> dump.json
