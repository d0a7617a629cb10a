"""Set up each namespace's rules, then send its requests to the API server as dry runs."""

from collections.abc import Iterator, Sequence

from conformance.admission import generate
from conformance.harness import Json, control_plane, wait_for
from conformance.harness.api import Api, ApiError, path
from conformance.objects import Dice, make

_REQUESTS = 25
_BATCH = 40  # the server takes a second to notice new policies


def record(seeds: Sequence[int]) -> Iterator[Json]:
    with control_plane(controllers=(), scheduler=False, kubelet=False, service_accounts=True) as plane:
        api = plane.api
        shared = [api.create(make("PriorityClass", "high", value=1000))]
        for start in range(0, len(seeds), _BATCH):
            dice = {f"rules-{seed}": Dice(f"rules-{seed}") for seed in seeds[start : start + _BATCH]}
            rules = {name: [_create(api, each) for each in generate.rules(dice[name], name)] for name in dice}
            _await_policies(api, f"mark-{start}")
            for name in dice:
                sent = [generate.request(dice[name], f"request-{number}", name) for number in range(_REQUESTS)]
                answers = [{"request": each, "refusal": _refusal(api, each)} for each in sent]
                valid = [each for each in answers if " is invalid: " not in each["refusal"]]
                yield {"name": name, "cluster": shared + rules[name], "answers": valid}


def _create(api: Api, obj: Json) -> Json:
    stored = api.create(obj)
    if obj["kind"] == "ResourceQuota":  # as its controller would
        hard = obj["spec"]["hard"]
        stored = api.patch(obj, {"status": {"hard": hard, "used": dict.fromkeys(hard, "0")}}, "status")
    stored["metadata"].pop("managedFields", None)
    return stored


def _await_policies(api: Api, name: str) -> None:
    """Once a last policy is in force, so are those before it."""
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]}
    policy = {
        "paramKind": {"apiVersion": "v1", "kind": "ConfigMap"},
        "matchConstraints": {"resourceRules": [rule | {"resourceNames": [name]}]},
        "validations": [{"expression": "false", "message": "in force"}],
    }
    api.create(make("ConfigMap", f"for-{name}"))
    reference = {"name": f"for-{name}", "parameterNotFoundAction": "Allow"}
    binding = {"policyName": name, "validationActions": ["Deny"], "paramRef": reference}
    api.create(make("ValidatingAdmissionPolicy", name, spec=policy))
    api.create(make("ValidatingAdmissionPolicyBinding", name, spec=binding))
    wait_for("the policies to be in force", lambda: "in force" in _refusal(api, make("ConfigMap", name, "default")))


def _refusal(api: Api, obj: Json) -> str:
    """Empty if it is admitted."""
    try:
        api.request("POST", f"{path(obj['kind'], obj['metadata']['namespace'])}?dryRun=All", obj)
    except ApiError as error:
        if error.status not in (403, 422):
            raise
        return str(error).partition("dryRun=All: ")[2]
    return ""
