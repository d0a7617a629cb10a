"""Validate rules that enforce, on pods and on the objects that a change applies."""

from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Refused
from bayplan.controllers.validating import request as api
from bayplan.controllers.validating.policies import NOT_RUN
from bayplan.kube.cel import reads_free_text
from bayplan.kube.digests import digest_in
from bayplan.kube.meta import Json, value_at
from bayplan.platforms.fields import decode_at
from bayplan.platforms.kyverno import validate
from bayplan.platforms.kyverno.catalogue import Entry
from bayplan.platforms.kyverno.errors import RuleError, Unsupported
from bayplan.platforms.kyverno.kinds import EXCEPTION
from bayplan.platforms.kyverno.matching import Request, matches
from bayplan.platforms.kyverno.patterns import as_text, like
from bayplan.platforms.kyverno.policy import ExceptionSpec
from bayplan.platforms.kyverno.webhook import Webhook, is_certain
from bayplan.results.words import with_article


def refusal(cluster: Cluster, sent: api.Request) -> Refused | None:
    webhook = Webhook(cluster)
    entries = [entry for entry in webhook.entries if entry.may_enforce and not entry.obstacle]
    if not entries or sent.subresource or sent.object is None:
        return None
    labels = cluster.namespace_labels(sent.namespace) if sent.namespace else sent.labels
    request = Request(sent.object, labels, sent.operation, sent.old_object)
    for entry in entries:
        if not entry.enforces(request):
            continue
        try:
            reason = _reason(webhook, entry, request)
        except (Unsupported, RuleError) as gap:
            cluster.note(
                entry.document.ref, f"rule {entry.rule.name} may refuse {with_article(sent.kind)}, {NOT_RUN}: {gap}"
            )
            continue
        if reason:
            text = f"rule {entry.rule.name} of Kyverno policy {entry.document.name} denies it: {reason}"
            return Refused(text, entry.document)
    return None


def _reason(webhook: Webhook, entry: Entry, request: Request) -> str | None:
    validation, name, judged = entry.rule.validate, entry.rule.name, request
    assert validation is not None
    if not entry.hears(request.kind):
        if not (entry.hears("Pod") and entry.is_copied_to(request.kind)):
            return None
        name, old = f"autogen-{name}", request.old and _template_pod(webhook, request.kind, request.old)
        judged = request._replace(object=_template_pod(webhook, request.kind, request.object), old=old)
    reason = _violation(webhook, entry, judged)
    if reason is None or _is_excepted(webhook.cluster, entry, name, request):
        return None
    before = judged.old and judged._replace(object=judged.old)
    if before and validation.allow_existing_violations and _violation(webhook, entry, before):
        return None
    written = as_text(entry.written)
    if digest_in(written) or (reads_free_text(written) and digest_in(as_text(request.object))):
        raise Unsupported("it reads a value that the snapshot hides")
    return f"{' '.join(validation.message.split()).rstrip('.')} ({reason})" if validation.message else reason


def _violation(webhook: Webhook, entry: Entry, request: Request) -> str | None:
    if not webhook.selects(entry, request):
        return None
    try:
        return validate.violation(entry.rule, request, webhook.api.get)
    except RuleError as error:
        if not entry.fails_closed:
            return None
        if is_certain(error):
            return str(error)
        raise RuleError("it fails on the plan's object, which may lack a field that the real one has") from None


def _template_pod(webhook: Webhook, kind: str, workload: Json) -> Json:
    """What a rule for pods sees of a controller, once the mutate rules that are copied to it have run."""
    template = value_at(workload, ("spec", "template")) or {}
    metadata = (template.get("metadata") or {}) | {"namespace": workload["metadata"]["namespace"]}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template.get("spec") or {}}
    copied = [entry for entry in webhook.rules("Pod", with_targets=False) if entry.is_copied_to(kind)]
    return webhook.mutated(copied, pod, quietly=True)


def _is_excepted(cluster: Cluster, entry: Entry, rule_name: str, request: Request) -> bool:
    policy_name = f"{entry.namespace}/{entry.document.name}" if entry.namespace else entry.document.name
    for document in cluster.objects.all(EXCEPTION):
        spec = decode_at(document, "spec", ExceptionSpec)
        names = [name for each in spec.exceptions if each.policy_name == policy_name for name in each.rule_names]
        hidden = any(map(digest_in, names))  # by an older snapshot
        if hidden or (any(like(rule_name, name) for name in names) and matches(spec.match, request)):
            if hidden or spec.conditions or spec.pod_security:
                raise Unsupported(f"PolicyException {document.name} may let it pass")
            return True
    return False
