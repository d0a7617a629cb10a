"""Let a pod that has a node start there."""

from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches

from bayplan.cluster.configuration import missing
from bayplan.cures.cure import Candidate, Case, Cure, Loss
from bayplan.cures.pod_template import template_of
from bayplan.cures.rollout_strategy import recreate
from bayplan.edits import Append, Set
from bayplan.findings.starting import config_missing, platform_untried, volume_attached_elsewhere
from bayplan.findings.traps import config_removed_in_use
from bayplan.kube.affinity import REQUIRED
from bayplan.kube.configuration import keys_of
from bayplan.kube.kinds import make_ref
from bayplan.kube.node import HOSTNAME
from bayplan.results.words import listed


def share_the_volume(case: Case) -> Iterator[Candidate]:
    template = template_of(case)
    if template is None or not template.workload.traits.replica_sets:
        return
    spec = template.workload.spec
    if spec.replicas == 1 and spec.strategy.type != "Recreate":
        yield recreate(template)
    if spec.replicas > 1 and spec.selector and spec.selector.match_labels:
        term = {"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": spec.selector.match_labels}}
        yield Candidate(
            name="one-node",
            summary="keep its pods on one node with pod affinity",
            loss=Loss.PURPOSE,
            cost="losing that node takes every replica",
            offer="on-request",
            edits=template.edit(Append(template.path("affinity", "podAffinity", REQUIRED), term)),
        )


def mend_references(case: Case) -> Iterator[Candidate]:
    """Only the author knows whether a similar key is the one meant, or whether the program can do without."""
    template, cluster = template_of(case), case.context.cluster
    if template is None:
        return
    namespace = template.workload.namespace
    needs = [
        need for need in missing(cluster, namespace, template.workload.spec.template.spec) if template.get(*need.field)
    ]
    renames = {}
    for need in needs:
        document = cluster.objects.get(need.kind, make_ref(need.kind, namespace, need.name))
        close = get_close_matches(need.key, sorted(keys_of(document)), n=1) if document else []
        if close and template.get(*need.field, "key"):
            renames[need] = close[0]
    if renames:
        yield Candidate(
            name="closest-key",
            summary=f"read {listed(f'{key} in place of {need.key}' for need, key in renames.items())}",
            loss=Loss.LOOSER,
            cost="a similar name may hold something else",
            offer="on-request",
            edits=template.edit(*(Set(template.path(*need.field, "key"), key) for need, key in renames.items())),
        )
    if fields := dict.fromkeys(need.field for need in needs):
        yield Candidate(
            name="optional",
            summary=f"mark the references to {listed(need.name for need in needs)} optional",
            loss=Loss.DROPPED,
            cost="the program starts without those settings",
            edits=template.edit(*(Set(template.path(*field, "optional"), True) for field in fields)),
        )


def pin_platform(case: Case) -> Iterator[Candidate]:
    template = template_of(case)
    moves = [move for workload, move in platform_untried.moves(case.context) if workload.ref == case.finding.object]
    if template is None or not moves:
        return
    wanted = {move.label: min(move.known) for move in moves}
    candidate = Candidate(
        name="pin-platform",
        summary=f"add the nodeSelector {listed(f'{label}: {value}' for label, value in wanted.items())}",
        loss=Loss.NONE,
        cost="it stays off the other nodes",
        edits=template.edit(*(Set(template.path("nodeSelector", label), value) for label, value in wanted.items())),
    )
    # Many images are built for several architectures, and few for Windows.
    yield candidate if platform_untried.OS in wanted else replace(candidate, offer="on-request")


CURES = (
    Cure((volume_attached_elsewhere.RULE,), share_the_volume),
    Cure((config_missing.RULE, config_removed_in_use.RULE), mend_references),
    Cure((platform_untried.RULE,), pin_platform),
)
