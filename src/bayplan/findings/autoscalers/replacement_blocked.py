from collections.abc import Iterator

from bayplan.findings.autoscalers.node_blocks_scale_down import locate_blocker
from bayplan.findings.context import Context
from bayplan.findings.rule import Problem, Rule
from bayplan.platforms.autoscalers.records import Undisrupted

EXPLANATION = """\
A step replaces one of Karpenter's nodes, but the node or a pod on it is annotated `karpenter.sh/do-not-disrupt`. \
Karpenter replaces nodes by drift, and leaves such a node as it is for as long as the annotation is there.

Remove the annotation, or let the pod finish. A `terminationGracePeriod` in the NodePool's template overrides the \
annotation on pods. `kubectl drain` ignores it altogether, and so does `--drain`.
"""


def check(context: Context) -> Iterator[Problem]:
    for record in context.log.of(Undisrupted):
        first, *others = record.blockers
        yield Problem(
            "error",
            f"node/{record.node}",
            f"Karpenter will not replace {record.node}: {first}",
            pods=sum(blocker.pod is not None for blocker in record.blockers),
            details=list(map(str, others)),
            help="Remove the annotation for the upgrade, or drain the node yourself.",
            source=locate_blocker(context, record.node, first),
        )


RULE = Rule("replacement-blocked", "Karpenter will not replace a node.", EXPLANATION, check, event=True)
