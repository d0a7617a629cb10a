"""Builders for the objects that admission reads."""

from tests.builders import after, codes, finding, obj, state_of

GROUP = "admissionregistration.k8s.io/v1"
PODS = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
DEPLOYMENTS = {"apiGroups": ["apps"], "apiVersions": ["*"], "operations": ["*"], "resources": ["deployments"]}


def namespace(enforce=None, name="default", **metadata):
    labels = {"labels": {"pod-security.kubernetes.io/enforce": enforce}} if enforce else {}
    return obj("v1", "Namespace", name, metadata=labels | metadata)


def account(name, home="default"):
    return obj("v1", "ServiceAccount", name, metadata={"namespace": home})


def quota(hard, **fields):
    return obj("v1", "ResourceQuota", "allowance", spec={"hard": hard}, **fields)


def policy(expression, rule=PODS, binding=None, **spec):
    spec = {"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": expression}]} | spec
    bound = {"policyName": "house-rule", "validationActions": ["Deny"]} | (binding or {})
    return [
        obj(GROUP, "ValidatingAdmissionPolicy", "house-rule", spec=spec),
        obj(GROUP, "ValidatingAdmissionPolicyBinding", "house-rule", spec=bound),
    ]


def webhook(rule=PODS, **fields):
    hook = {"name": "guard.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None", "rules": [rule]}
    hook["clientConfig"] = {"service": {"namespace": "default", "name": "checker"}}
    return [
        obj(GROUP, "ValidatingWebhookConfiguration", "guard", webhooks=[hook | fields]),
        obj("v1", "Service", "checker", spec={"selector": {"app": "checker"}, "ports": [{"port": 443}]}),
    ]


def refusal(cluster, **change):
    """The message of the one refusal, whether of pods or of the change itself; empty if there is none."""
    state = after(cluster, **change)
    found = codes(state) & {"pod-not-created", "change-refused"}
    return finding(state, *found).message if found else ""


def running(state, name="web"):
    return state_of(state, name).running
