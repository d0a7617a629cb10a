apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: general}
spec:
  template:
    spec:
      requirements:
        - {key: node.kubernetes.io/instance-type, operator: In, values: [m6a.xlarge]}
        - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
