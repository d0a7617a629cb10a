"""`fix` for a terminal and for a pipe: the explanation as `#` comments, then the diff.

With no diff, patches stand bare, so that the whole output is a patch file for kubectl and kustomize.
"""

from collections.abc import Sequence

from bayplan.report import findings_text
from bayplan.report.escaping import printable
from bayplan.report.outline import tally
from bayplan.report.page import Page, Span
from bayplan.results.fix import Fix, Fixes, ObjectPatch, Option
from bayplan.results.plan import Finding
from bayplan.results.words import count, listed

_MARGIN = "# "
_LABEL = 12
_MOST_UNCURED = 12
_MOST_EFFECTS = 4
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def render(result: Fixes, screen: Page) -> str:
    page = Page(screen.width - len(_MARGIN), screen.colour, screen.everything)
    steps = any(fix.step > 1 for fix in result.fixes)
    for fix in (fix for fix in result.fixes if fix.cure):
        _fix(page, fix, steps)
    uncured = [fix for fix in result.fixes if not fix.cure and _is_worth_telling(fix)]
    for first, *others in page.some(_alike(uncured), _MOST_UNCURED, "findings with no cure", indent=0):
        _fix(page, first, steps, others)
    findings_text.gaps(page, result.not_modelled)
    _patches(page, result)
    _summary(page, result, uncured)
    comments = "".join(f"{_MARGIN}{line}".rstrip() + "\n" for line in page.text().splitlines())
    if result.files:
        return comments + "".join(_diff(each.diff, screen) for each in result.files)
    return comments + "---\n".join(patch.yaml for patch in result.patches)


def _is_worth_telling(fix: Fix) -> bool:
    return fix.finding.severity != "note" or bool(fix.runners_up or fix.advice)


def _alike(fixes: Sequence[Fix]) -> list[list[Fix]]:
    """One budget may block a dozen nodes, with the same thing to be said of each."""
    groups: dict[object, list[Fix]] = {}
    for fix in fixes:
        told = tuple(_in_a_line(option) for option in (*fix.advice, *fix.runners_up))
        is_node = fix.finding.object.startswith("node/")
        groups.setdefault((fix.step, fix.finding.code, told if is_node else fix.finding.object), []).append(fix)
    return list(groups.values())


def _fix(page: Page, fix: Fix, steps: bool, alike: Sequence[Fix] = ()) -> None:
    finding = fix.finding
    where = f"  (step {fix.step})" if steps else ""
    page.line(*findings_text.title(finding), where)
    page.prose(finding.message, indent=2)
    _row(page, "likewise", listed((each.finding.object for each in alike), len(alike) if page.everything else 3))
    if fix.cure:
        _row(page, "cure", f"{fix.cure.summary} ({fix.cure.name})", "bold green")
        _row(page, "trade-off", fix.cure.trade_off)
        for effect in page.some(fix.cure.side_effects, _MOST_EFFECTS, "side effects", indent=2 + _LABEL):
            _row(page, "brings", f"{effect.severity} {effect.code}: {effect.message}")
        _row(page, "also cures", listed(f"{each.code} on {each.object}" for each in fix.also_cures))
        _snippets(page, fix.cure)
    else:
        _row(page, "not cured", _why_not(fix), "bold")
    for option in fix.advice:
        _row(page, "would help" if option.simulated else "not tried", _in_a_line(option))
        _snippets(page, option)
    for option in fix.runners_up:
        pick = f"--pick={option.name}"
        _row(page, "runner-up" if option.offer == "default" else "on request", f"{_in_a_line(option)} ({pick})")
    rejected = fix.rejected if page.everything else _telling_failures(fix)
    for option in rejected:
        result = f"{option.trade_off}, but " if option.trade_off else ""
        _row(page, "rejected", f"{option.summary}: {result}{option.failure}", "dim")
    _row(page, "untried", listed(fix.untried, len(fix.untried)), "dim")
    page.gap()


def _telling_failures(fix: Fix) -> list[Option]:
    """One for each way of failing; and beside a cure, only those that achieved something."""
    found: dict[str | None, Option] = {}
    working = [option for option in (fix.cure, *fix.runners_up, *fix.advice) if option]
    mended = {option.name.partition("+")[0] for option in working if "+" in option.name}
    hidden = {option.failure for option in fix.rejected if option.name in mended}
    for option in fix.rejected:
        if option.failure not in hidden and (not fix.cure or option.trade_off):
            found.setdefault(option.failure, option)
    return list(found.values())


def _why_not(fix: Fix) -> str:
    if fix.untried:
        return "the search reached its limit before it found an edit to apply"
    if fix.runners_up:
        return "no edit helps without giving something up"
    if fix.advice:
        return "no edit helps"
    lead = "no edit helps" if fix.rejected else "bayplan knows no edit for this"
    return f"{lead}. {fix.finding.help}" if fix.finding.help else lead


def _in_a_line(option: Option) -> str:
    effects = listed(each.code for each in option.side_effects if each.severity != "note")
    trade_off = "; ".join(filter(None, (option.trade_off, effects and f"brings {effects}")))
    return f"{option.summary}: {trade_off}" if trade_off else option.summary


def _row(page: Page, label: str, text: str, style: str = "") -> None:
    if text:
        page.prose(f"{label}:".ljust(_LABEL) + text, indent=2, hang=_LABEL, style=style)


def _snippets(page: Page, option: Option) -> None:
    for snippet in option.snippets:
        page.prose(f"{snippet.title}:", indent=2 + _LABEL)
        _verbatim(page, snippet.text, 4 + _LABEL)


def _verbatim(page: Page, text: str, indent: int) -> None:
    for line in text.rstrip("\n").split("\n"):
        page.line(line, indent=indent)


def _patches(page: Page, result: Fixes) -> None:
    page.gap()
    for patch in result.patches:
        _patch(page, patch, bare=not result.files)
    for manager in result.managers:
        page.prose(f"{manager.object} is managed by {manager.name}: {manager.advice}.", style="yellow")
    for each in result.files:
        page.prose(f"{each.path}: {each.caveat}." if each.caveat and not result.written else "", style="yellow")


def _patch(page: Page, patch: ObjectPatch, *, bare: bool) -> None:
    if patch.type == "create":
        page.prose(f"Create {patch.object} first, from the YAML below:")
    else:
        page.prose(f"{patch.object} gets a patch, since {patch.reason}{':' if patch.command or not bare else '.'}")
    if patch.command:
        _verbatim(page, patch.command.partition(" <<'EOF'\n")[0], 2)
    if not bare and (patch.type == "create" or not patch.command):
        _verbatim(page, patch.yaml, 2)
    page.gap()


def _summary(page: Page, result: Fixes, uncured: Sequence[Fix]) -> None:
    cured: list[Finding] = [each for fix in result.fixes if fix.cure for each in (fix.finding, *fix.also_cures)]
    sentences = []
    if cured:
        sentences.append(f"Cured: {tally(cured)}, tried together with {count(result.runs, 'seed')}.")
    if uncured:
        sentences.append(f"Not cured: {tally([fix.finding for fix in uncured])}.")
    sentences = sentences or ["Nothing to fix."]
    if cut_short := sum(bool(fix.untried) for fix in result.fixes):
        sentences.append(f"Options were left untried for {count(cut_short, 'finding')}: use --pick, or more --trials.")
    if old := result.left_alone:
        sentences.append(f"For {count(old, 'problem')} that the change did not bring, run fix without the change.")
    if result.written:
        sentences.append(f"Wrote {listed(each.path for each in result.files)}.")
    elif result.files:
        sentences.append(f"--write edits {listed(each.path for each in result.files)}.")
    page.gap()
    page.prose(" ".join(sentences), style="bold")


def _diff(diff: str, screen: Page) -> str:
    """A pipe gets the exact bytes, which `patch` needs. A terminal gets nothing that could act on it."""
    if not (screen.colour and diff):
        return diff
    page = Page(screen.width, colour=True)
    for line in diff.removesuffix("\n").split("\n"):
        page.line(Span(printable(line.removesuffix("\r").expandtabs()), _DIFF_STYLES.get(line[:1], "")))
    return page.text()
