"""The scale-down review that two findings share."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bayplan.findings.context import Context
from bayplan.platforms.autoscalers import has_node_autoscaler
from bayplan.platforms.autoscalers.records import launched

if TYPE_CHECKING:
    from bayplan.platforms.autoscalers.shrinking import Review


class _Reviewed(list["Review"]):
    """Kept among the step's records, so that it is worked out once."""


def scale_down_reviews(context: Context) -> list[Review]:
    records = context.log.records
    if (done := next((record for record in records if isinstance(record, _Reviewed)), None)) is not None:
        return done
    if not has_node_autoscaler(context.cluster):
        return []
    from bayplan.platforms.autoscalers.scale_down import reviews

    # A node that was added during this step is too new to be looked at.
    before = context.before.nodes.rows if context.before else {}
    new = {node.name for each in launched(context.cluster).values() for node in each.nodes if node.name not in before}
    records.append(found := _Reviewed(reviews(context.cluster, context.hooks, new)))
    return found
