"""Every rule, and running them."""

from collections.abc import Sequence
from importlib import import_module
from pkgutil import walk_packages

from msgspec.structs import replace

from bayplan import findings as package
from bayplan.findings.context import Context
from bayplan.findings.rule import Rule
from bayplan.findings.waivers import waived
from bayplan.results.plan import RANK, Finding


def _all_rules() -> tuple[Rule, ...]:
    """The `RULE` of each module that has one: the core's first, then each platform's, by name."""
    names = [each.name for each in walk_packages(package.__path__, f"{package.__name__}.") if each.name != __name__]
    modules = map(import_module, sorted(names, key=lambda name: (name.count("."), name)))
    return tuple(module.RULE for module in modules if hasattr(module, "RULE"))


RULES = _all_rules()
CODES = tuple(rule.code for rule in RULES)
DAMAGE = tuple(rule for rule in RULES if rule.damage)
NO_START = {rule.code: rule.no_start for rule in RULES if rule.no_start}  # the cause that each explains
_EVENTS = {rule.code for rule in RULES if rule.event}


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
    """A finding is new if it is about an event, or was absent before, or is more severe or affects more pods."""
    known: dict[tuple[str, str], list[Finding]] = {}
    for old in earlier:
        known.setdefault((old.code, old.object), []).append(old)

    def is_new(finding: Finding) -> bool:
        if finding.code in _EVENTS:
            return True
        olds = known.get((finding.code, finding.object), ())
        return not any(finding.pods <= old.pods and RANK[finding.severity] <= RANK[old.severity] for old in olds)

    return [replace(finding, new=is_new(finding)) for finding in findings]


def ranked(findings: Sequence[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda f: (bool(f.waived), not f.new, -RANK[f.severity], f.object, f.code, f.message))
