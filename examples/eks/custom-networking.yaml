# Custom networking leaves a t2.medium 10 pod addresses, but its image still sets max-pods to 17.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata: {name: shop, region: us-west-2}
availabilityZones: [us-west-2a]
addons:
  - name: vpc-cni
    configurationValues: '{"env": {"AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG": "true"}}'
  - name: kube-proxy
addonsConfig: {disableDefaultAddons: true}
nodeGroups:
  - name: workers
    instanceType: t2.medium
    desiredCapacity: 1
---
apiVersion: crd.k8s.amazonaws.com/v1alpha1
kind: ENIConfig
metadata: {name: default}
spec: {subnet: subnet-0a1b2c3d}
