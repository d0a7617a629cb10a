# 200 pods on one t2.medium with custom networking: 10 run, and 5 are stranded until max-pods is put right.
apiVersion: bayplan/v1
kind: Scenario
metadata: {name: max-pods}
cluster: [custom-networking.yaml]
steps:
  - expect:
      findings: [max-pods-exceeds-ips]
      noFindings: [pod-without-ip]
  - apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec:
        replicas: 200
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec:
            containers: [{name: web, image: example.com/web:1}]
    expect:
      workloads:
        deployment/default/web: {running: 10, withoutIP: 5, pending: 185}
      findings: [pod-without-ip]
  - apply:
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
          maxPodsPerNode: 12  # bayplan max-pods t2.medium --custom-networking
    expect:
      workloads:
        deployment/default/web: {running: 10, withoutIP: 0, pending: 190}
      noFindings: [pod-without-ip, max-pods-exceeds-ips]
