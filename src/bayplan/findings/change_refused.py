from collections.abc import Iterator

from bayplan.findings.context import Context, locate
from bayplan.findings.rule import Problem, Rule
from bayplan.kube.document import format_path

EXPLANATION = """\
The manifest is well formed, but the cluster would reject it, most often because the field is immutable: \
a selector, a StatefulSet's claim templates, a Job's template. A policy, a quota or a \
webhook that does not answer may refuse it too. The plan goes on with that object as it was, as \
`kubectl apply` does.

Undo that part of the edit, or delete the object and create it again.
"""


def check(context: Context) -> Iterator[Problem]:
    for document, field, reason in context.log.refused:
        where = f"{format_path(field)}: " if field else ""
        message = f"the cluster refuses the change to {document.name}: {where}{reason}"
        yield Problem("error", document.ref, message, source=locate(document, field))


RULE = Rule("change-refused", "The cluster would reject the change.", EXPLANATION, check, event=True)
