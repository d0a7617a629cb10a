from collections.abc import Iterator

from bayplan.findings.context import Context, locate
from bayplan.findings.rule import Problem, Rule
from bayplan.kube.document import format_path
from bayplan.platforms import iac
from bayplan.results.words import listed

EXPLANATION = """\
The step changes an object in a way that may bear on placement, and the plan does not show what follows from that. \
It is no sign of a fault, but the plan is no evidence that the change is safe either.

`--fail-on warning` makes it stop a merge. Check the change some other way, then accept it with a Waiver for this code \
and object. Changes that cannot bear on placement, such as to an Ingress or to a label that nothing selects, never \
give it.
"""


def check(context: Context) -> Iterator[Problem]:
    for diff, effect, fields in context.changes:
        if effect.name != "unknown":
            continue
        subject = f"{diff.id.kind.partition('.')[0]} {diff.id.name}"
        if diff.id.kind == iac.KIND:  # an address has its type in it
            subject = diff.id.name
        if diff.action != "update":
            what = f"{'creating' if diff.action == 'create' else 'deleting'} {subject}"
        elif fields:
            what = f"changing {listed(map(format_path, fields))} of {subject}"
        else:
            what = f"the change to {subject}"
        source = locate(diff.document, fields[0] if fields and diff.action == "update" else ())
        message = f"{what} is not simulated: {effect.reason}"
        yield Problem("warning", context.cluster.refs.of(diff.id), message, help=effect.help, source=source)


RULE = Rule(
    "change-not-simulated", "A change may bear on placement, and was not simulated.", EXPLANATION, check, event=True
)
