"""Every rule, and running them."""

from collections.abc import Sequence

from msgspec.structs import replace

from bayplan.findings import (
    autoscalers,
    change_refused,
    daemonset_cannot_run,
    does_not_settle,
    downtime,
    drain_blocked,
    eks,
    machines,
    next_rollout_stalls,
    plan_incomplete,
    pod_lost,
    pod_not_created,
    pod_preempted,
    pods_unready,
    preference_not_met,
    replicas,
    replicas_exceed_eligible_nodes,
    rollout_stalled,
    scale_in_leaves_preferred_nodes,
    unschedulable,
)
from bayplan.findings.context import Context
from bayplan.findings.rule import Rule
from bayplan.findings.waivers import waived
from bayplan.results.plan import RANK, Finding

RULES: tuple[Rule, ...] = (
    change_refused.RULE,
    daemonset_cannot_run.RULE,
    does_not_settle.RULE,
    downtime.RULE,
    drain_blocked.RULE,
    next_rollout_stalls.RULE,
    plan_incomplete.RULE,
    pod_lost.RULE,
    pod_not_created.RULE,
    pod_preempted.RULE,
    pods_unready.RULE,
    preference_not_met.RULE,
    replicas_exceed_eligible_nodes.RULE,
    rollout_stalled.RULE,
    scale_in_leaves_preferred_nodes.RULE,
    unschedulable.RULE,
    *autoscalers.RULES,
    *eks.RULES,
    *machines.RULES,
    *replicas.RULES,
)
CODES = tuple(rule.code for rule in RULES)


DAMAGE = tuple(rule for rule in RULES if rule.damage)


def find(context: Context, earlier: Sequence[Finding] | None, rules: Sequence[Rule] = RULES) -> list[Finding]:
    """The state's findings, worst first. `earlier` are those of the state before, or None at the start."""
    found = [(rule, problem) for rule in rules for problem in rule.check(context)]
    # A mere note must not hide an error, so each remembers how severe its explanation is.
    covered: dict[tuple[str, str], int] = {}
    for rule, problem in found:
        for key in ((code, ref) for code in rule.supersedes for ref in (problem.object, *problem.explains)):
            covered[key] = max(covered.get(key, 0), RANK[problem.severity])
    findings = [
        Finding(
            code=rule.code,
            severity=problem.severity,
            object=problem.object,
            message=problem.message,
            pods=problem.pods,
            details=problem.details,
            help=problem.help,
            source=problem.source,
        )
        for rule, problem in found
        if covered.get((rule.code, problem.object), -1) < RANK[problem.severity]
    ]
    findings = waived(findings, context.cluster, CODES)
    return ranked(findings if earlier is None else marked(findings, earlier))


def marked(findings: Sequence[Finding], earlier: Sequence[Finding]) -> list[Finding]:
    """A finding is new unless it was there before, at least as severe and affecting as many pods."""
    known: dict[tuple[str, str], list[Finding]] = {}
    for old in earlier:
        known.setdefault((old.code, old.object), []).append(old)

    def is_new(finding: Finding) -> bool:
        olds = known.get((finding.code, finding.object), ())
        return not any(finding.pods <= old.pods and RANK[finding.severity] <= RANK[old.severity] for old in olds)

    return [replace(finding, new=is_new(finding)) for finding in findings]


def ranked(findings: Sequence[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda f: (bool(f.waived), not f.new, -RANK[f.severity], f.object, f.code, f.message))
