# policy.yaml as a MutatingPolicy, for Kyverno 1.17 and later.
apiVersion: policies.kyverno.io/v1
kind: MutatingPolicy
metadata:
  name: keep-on-premises-pods
spec:
  failurePolicy: Ignore  # or no pod is bound while Kyverno is down
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods/binding]}
  variables:
    - name: computeType
      expression: >-
        resource.Get("v1", "nodes", "", object.target.name)
        .metadata.labels[?"eks.amazonaws.com/compute-type"].orValue("")
  # The API server copies a Binding's annotations to its pod.
  mutations:
    - patchType: ApplyConfiguration
      applyConfiguration:
        expression: >-
          variables.computeType == "hybrid"
          ? Object{metadata: Object.metadata{annotations: {"controller.kubernetes.io/pod-deletion-cost": "1"}}}
          : Object{}
