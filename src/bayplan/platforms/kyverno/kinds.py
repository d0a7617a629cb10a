"""The names of Kyverno's policies."""

POLICY_KINDS = ("ClusterPolicy.kyverno.io", "Policy.kyverno.io")
CEL_KINDS = ("MutatingPolicy.policies.kyverno.io", "NamespacedMutatingPolicy.policies.kyverno.io")
EXCEPTION = "PolicyException.kyverno.io"
CEL_EXCEPTION = "PolicyException.policies.kyverno.io"
AUTOGEN = "pod-policies.kyverno.io/autogen-controllers"
