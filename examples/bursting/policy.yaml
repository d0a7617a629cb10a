# When a pod is bound to an on-premises node, make it dearer to delete than its siblings in the cloud.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: keep-on-premises-pods
spec:
  rules:
    - name: cost-by-site
      match:
        any:
          - resources: {kinds: [Pod/binding]}
      context:
        - name: onPremises
          apiCall:
            urlPath: /api/v1/nodes/{{ request.object.target.name }}
            jmesPath: metadata.labels."eks.amazonaws.com/compute-type" == 'hybrid'
      preconditions:
        all:
          - {key: "{{ onPremises }}", operator: Equals, value: true}
      # The API server copies a Binding's annotations to its pod.
      mutate:
        patchStrategicMerge:
          metadata:
            annotations:
              controller.kubernetes.io/pod-deletion-cost: "1"
