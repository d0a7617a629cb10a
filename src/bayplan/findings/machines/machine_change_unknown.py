from collections.abc import Iterator

from bayplan.findings.context import Context, locate
from bayplan.findings.rule import Problem, Rule
from bayplan.platforms.fields import UnknownEffect

EXPLANATION = """\
A field of a cluster spec or a machine group changes, and bayplan cannot say what that does to the machines. If it is \
rendered into their configuration, they are all replaced, with the drains and the spare hardware that this takes.

Look the field up for your release, or have a spare machine ready. `--replace` shows what replacing the nodes would do.
"""


def check(context: Context) -> Iterator[Problem]:
    for record in context.log.of(UnknownEffect):
        field, doubt = record
        help_ = "Do not take it for harmless: --replace shows what a rollout would do."
        yield Problem("warning", field.document.ref, f"{field} changes; {doubt}", help=help_, source=locate(*field))


RULE = Rule("machine-change-unknown", "A changed field may replace machines.", EXPLANATION, check, event=True)
