import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from bayplan.findings.rules import RULES
from bayplan.report import escaping, plan_markdown
from bayplan.results.base import Gap
from bayplan.results.plan import Finding, Plan, State, WorkloadState
from tests.cli.markup import rendered
from tests.cli.running import CHANGE, CLUSTER, ROOT, run

LIMIT = 65_536
PIECES = [*"\\`*_{}[]()#+-.!|<>~&$:@/=' \n1a", "www.", "http://", "a.com", "&lt;", "GH-1", "    ", "é"]


def state(findings=(), workloads=0, **fields):
    each = [WorkloadState(ref=f"deployment/shop/w{n}", desired=1, running=1, pending=0) for n in range(workloads)]
    return State(workloads=each, findings=list(findings), **fields)


def findings(number, severity, text="it does not fit", new=True):
    one = Finding(code="unschedulable", severity=severity, object="", message=text, details=[text] * 9, new=new)
    return [replace(one, object=f"deployment/shop/{severity}-{n}") for n in range(number)]


def test_the_verdict_comes_first_and_the_changes_are_a_table():
    result = run("plan", *CLUSTER, *CHANGE, "-o", "markdown")
    page = rendered(result.stdout)
    assert result.exit_code == 1
    assert page.text.startswith("bayplan: 1 new error\n")
    assert "deployment/default/gateway at change.yaml:40" in page.text
    assert "2 of 3 running, 1 pending" in page.text
    assert page.tags.count("tr") == 3
    assert "Cut to fit" not in page.text


def test_machines_and_their_causes_are_shown():
    text = rendered(run("plan", "-s", ROOT / "examples/bare-metal/first-worker.yaml", "-o", "markdown").stdout).text
    assert re.search(r"machines \S+: .*1 to replace, blocked\n\n\w", text)


def test_the_least_important_is_cut_first_and_counted():
    old = findings(3000, "warning", new=False)
    step = state([*findings(40, "error"), *old], workloads=3000)
    plan = Plan(start=state(old), steps=[step], not_modelled=[Gap(object="cluster", reason="a webhook may act")])
    comment = plan_markdown.render(plan)
    page = rendered(comment)
    assert LIMIT - 2000 < len(comment) <= LIMIT
    assert page.text.count("error: unschedulable") == 40
    assert "a webhook may act" in page.text
    assert f"Left out: {3000 - page.tags.count('tr') + 1:,} workloads and 3,000 old problems." in page.text
    assert comment.count("<details>") == comment.count("</details>") == 1


@pytest.mark.parametrize(
    "steps",
    [
        [state(findings(3000, "error"))],
        [state(findings(25, "error", "<" * 100_000))],
        [state(findings(100, "error", "\N{SHIP}" * 500))],
        [state(findings(1, "note"), change="x" * 5000)] * 500,
    ],
    ids=["many", "long", "astral", "steps"],
)
def test_a_comment_always_fits(steps):
    comment = plan_markdown.render(Plan(start=state(), steps=steps, not_modelled=[]))
    assert len(comment.encode()) <= LIMIT
    assert "Cut to fit" in comment
    assert "unschedulable" in comment


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), min_size=1).map("".join))
@example("1. one")
@example("a@a.com (@b) #1 :smile: \\| x\\")
def test_any_text_renders_as_itself(text):
    for escape in (escaping.markdown, escaping.markdown_code):
        page = rendered(f"- {escape(text)}\n\n| a |\n|---|\n| {escape(text)} |\n")
        assert [tag for tag in page.tags if tag != "code"] == [
            "ul",
            "li",
            "table",
            "thead",
            "tr",
            "th",
            "tbody",
            "tr",
            "td",
        ]
        words = escaping.printable(text).split()
        assert page.text.split() == [*words, "a", *words]
        assert not re.search(r"[@#$]|GH-1|:\w+:", page.prose)


def test_the_findings_reference_has_a_linked_section_for_each_code():
    text = run("explain", "-o", "markdown").stdout
    page, codes = rendered(text), sorted(rule.code for rule in RULES)
    assert re.findall("^## (.*)", text, re.MULTILINE) == codes
    assert [value[1:] for _, value in page.attributes if value.startswith("#")] == codes
    assert set(page.tags) == {"h1", "h2", "p", "a", "code", "strong", "ul", "li"}
    assert page.tags.count("li") == len(codes)
    assert max(map(len, text.splitlines())) <= 120
