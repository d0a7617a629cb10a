"""`why` for a terminal: the reasons by group of nodes, and the score table."""

from collections import Counter

from bayplan.report import findings_text
from bayplan.report.page import Cell, Page, Span
from bayplan.results.why import NodeVerdict, PodExplanation, Why
from bayplan.results.words import count, listed

_MOST_PODS = 10
_MOST_GROUPS = 10
_MOST_COLUMNS = 3
_LONGEST_NAME = 22


def render(why: Why, page: Page) -> str:
    followers = Counter(pod.same_as for pod in why.pods)
    shown = [pod for pod in why.pods if pod.same_as is None]
    for pod in page.some(shown, _MOST_PODS, "pods", indent=0):
        others = followers[pod.ref] + pod.stands_for - 1
        page.flow(Span(pod.ref, "bold"), Span(f"  (and {others:,} like it)" if others else "", "dim"))
        _pod(page, pod)
        page.gap()
    if not shown:
        page.prose("No pod is pending. Name a pod or a workload to see why it is where it is.")
    subjects = {name for pod in why.pods for name in (pod.ref, pod.workload)} | {"cluster"}
    findings_text.gaps(page, [gap for gap in why.not_modelled if gap.object in subjects])
    return page.text()


def _pod(page: Page, pod: PodExplanation) -> None:
    page.prose(pod.summary, indent=2)
    _scores(page, pod)
    page.gap()
    for group in page.some(pod.refused, _MOST_GROUPS, "groups of nodes"):
        nodes = listed(group.nodes) if len(group.nodes) <= 2 else count(len(group.nodes), "node")
        page.flow(Span("x ", "red"), f"{group.pool}: {nodes}", indent=2)
        for detail in group.details:
            page.prose(detail, indent=6, hang=2)
    page.gap()
    if pod.preemption:
        first, *ties = pod.preemption.candidates
        also = f" ({count(len(ties), 'other node')} would do as well)" if ties else ""
        page.prose(f"It would preempt {listed(first.victims)} on {first.node}{also}.", indent=2)
    for line in pod.autoscaler:
        page.prose(f"Autoscaler: {line}", indent=2, hang=2)
    if pod.message:
        page.prose(f"Predicted event: {pod.message}", indent=2, hang=2, style="dim")
    if pod.observed:
        for label, lines in (("Seen condition", pod.observed.conditions), ("Seen event", pod.observed.events)):
            for line in lines:
                page.prose(f"{label}: {line}", indent=2, hang=2, style="dim")
        if pod.observed.disagreement:
            page.prose(f"They disagree. {pod.observed.disagreement}", indent=2, style="bold yellow")


def _scores(page: Page, pod: PodExplanation) -> None:
    """The pod's node beside the best, the best that it prefers, and the best of the rest."""
    scored = sorted((node for node in pod.nodes if node.scores), key=lambda node: -_total(node))
    if len(scored) < 2:
        return
    own = [node for node in scored if node.name == pod.node]
    favourite = max(scored, key=lambda node: node.preference)
    rival = next((node for node in scored if node.preference < favourite.preference), scored[0])
    room = max((page.width - 40) // (_LONGEST_NAME + 2), 2)
    columns = list({node.name: node for node in (*own, scored[0], favourite, rival, *scored)}.values())
    columns = columns[: min(room, _MOST_COLUMNS)]
    rows: list[list[Cell]] = [["", *(Span(_short(node.name), "bold") for node in columns)]]
    rows.append(["", *(Span(_role(node, pod, favourite), "dim") for node in columns)])
    for plugin in columns[0].scores:
        values = [node.scores[plugin] for node in columns]
        rows.append([Span(str(cell), "" if len(set(values)) > 1 else "dim") for cell in (plugin, *values)])
    rows.append([Span(str(cell), "bold") for cell in ("total", *map(_total, columns))])
    page.gap()
    page.table(rows, indent=4, right=range(1, len(columns) + 1))
    ties = sum(_total(node) == _total(scored[0]) for node in scored)
    if ties > 1:
        page.prose(f"{ties:,} nodes tie for the best score; chance decides among them.", indent=4, style="dim")


def _role(node: NodeVerdict, pod: PodExplanation, favourite: NodeVerdict) -> str:
    roles = {"chosen": node.name == pod.node, "preferred": 0 < node.preference == favourite.preference}
    return ", ".join(role for role, holds in roles.items() if holds) or _short(node.pool)


def _total(node: NodeVerdict) -> int:
    return sum(node.scores.values())


def _short(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 9]}...{name[-6:]}"
