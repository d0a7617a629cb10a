"""`survive` for a terminal: the worst losses first."""

from bayplan.report import findings_text
from bayplan.report.page import Page, Span
from bayplan.results.survive import Loss, Survival
from bayplan.results.words import agree, count, listed

_MOST_LOSSES = 8
_MOST_CAUSES = 3


def render(survival: Survival, page: Page) -> str:
    unit = survival.by if survival.by in ("node", "zone", "pool") else f"{survival.by} value"
    verb = "Draining" if survival.action == "drain" else "Losing"
    harmful = [loss for loss in survival.losses if _effects(loss) or loss.findings]
    page.prose(f"{verb} each {unit} in turn ({len(survival.losses):,} in all), the worst first.")
    page.gap()
    for loss in page.some(harmful, _MOST_LOSSES, f"{unit}s"):
        size = f"  ({count(loss.nodes, 'node')})" if survival.by != "node" else ""
        page.flow(Span(loss.name, "bold red" if loss.severity == "error" else "bold"), Span(size, "dim"), indent=2)
        for effect in _effects(loss):
            page.prose(effect, indent=4, hang=2)
        causes = [f.message for f in loss.findings if f.code != "downtime" and not f.waived]
        for cause in page.some(causes, _MOST_CAUSES, "findings", indent=4):
            page.prose(f"- {cause}", indent=4, hang=2, style="dim")
        findings_text.waived(page, [finding for finding in loss.findings if finding.waived], indent=4)
        page.gap()
    findings_text.gaps(page, survival.not_modelled)
    page.gap()
    lasting = sum(loss.severity == "error" for loss in survival.losses)
    harmless = len(survival.losses) - len(harmful)
    totals = (
        f"Of {count(len(survival.losses), unit)}, {lasting:,} {agree(lasting, 'breaks', 'break')} something, "
        f"{len(harmful) - lasting:,} {agree(len(harmful) - lasting, 'causes', 'cause')} lesser trouble, "
        f"and {harmless:,} {agree(harmless, 'does', 'do')} no harm."
    )
    page.prose(totals, style="bold red" if lasting else "bold")
    return page.text()


def _effects(loss: Loss) -> list[str]:
    short = [f"{ref} ({pods:,})" for ref, pods in loss.unplaced.items() if ref not in loss.down]
    effects = {
        "drain blocks on": loss.blocked,
        "stays at zero:": loss.down,
        "pods short:": short,
        "drops to zero, then recovers:": loss.interrupted,
    }
    return [f"{label} {listed(names)}" for label, names in effects.items() if names]
