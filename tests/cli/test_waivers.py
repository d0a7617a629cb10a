import json

import pytest
from msgspec.structs import replace

from bayplan import InputError
from bayplan.planning.variation import combine
from tests.builders import after, deployment, finding, node, nodes, obj, plan
from tests.cli.running import run, save, scenario, waiver

REASON = "A bigger node is on order."
TOO_BIG = deployment("web", cpu="9")


@pytest.mark.parametrize(
    ("code", "target", "matches"),
    [
        ("unschedulable", "deployment/shop/web", True),
        ("unschedulable", "deploy/shop/web", True),
        ("unschedulable", "deploy/*/w*", True),
        ("unschedulable", "*/shop/*", True),
        ("*", "*", True),
        ("downtime", "deploy/shop/web", False),
        ("unschedulable", "deploy/web", False),
        ("unschedulable", "deploy/shop/we", False),
        ("unschedulable", "deployment/sh*", False),
    ],
)
def test_a_waiver_matches_by_code_and_object(code, target, matches):
    result = plan([node("n1"), waiver(code, target)], apply=[deployment(cpu="9", metadata={"namespace": "shop"})])
    assert finding(result.steps[0], "unschedulable").waived == (REASON if matches else None)
    assert result.fails() != matches
    assert len(result.unused_waivers) == (not matches)


def test_a_short_reference_is_in_the_namespace_of_its_waiver():
    assert finding(after([node("n1"), waiver()], apply=[TOO_BIG], namespace="shop"), "unschedulable").waived


def test_other_findings_still_fail():
    result = plan([node("n1"), waiver()], apply=[TOO_BIG, deployment("api", cpu="9")])
    assert [each.object for each in result.at_issue()] == ["deployment/default/api"]


@pytest.mark.parametrize("flag", ["-c", "-f"])
@pytest.mark.parametrize("output", ["text", "json", "markdown", "sarif", "html"])
def test_every_format_shows_the_reason_and_passes(tmp_path, flag, output):
    files = ["-c", save(tmp_path / "c.yaml", node("n1")), "-f", save(tmp_path / "f.yaml", TOO_BIG)]
    files += [flag, save(tmp_path / "w.yaml", waiver())]
    result = run("plan", *files, "-o", output, "--fail-on", "warning")
    assert (result.exit_code, result.stderr) == (0, "")
    assert REASON in result.stdout
    assert "new error" not in result.stdout or output == "html"


def test_with_no_change_a_waived_error_passes(tmp_path):
    result = run("plan", "-c", save(tmp_path / "c.yaml", node("n1"), TOO_BIG, waiver()))
    assert result.exit_code == 0
    assert "The cluster has no problems, 1 waived." in result.stdout


@pytest.mark.parametrize("output", ["text", "json", "markdown", "sarif", "html"])
def test_an_unused_waiver_is_reported_and_fails_nothing(tmp_path, output):
    result = run("plan", "-c", save(tmp_path / "c.yaml", waiver(), node("n1")), "-o", output)
    assert result.exit_code == 0
    assert "c.yaml:5: Waiver known is unused" in (result.stdout if output == "text" else result.stderr)
    assert "known" in result.stdout


def test_a_waiver_that_any_run_needs_is_used():
    idle, needed = plan([node("n1"), waiver()]), plan([node("n1"), waiver(), TOO_BIG])
    assert combine([idle, idle]).unused_waivers
    assert not combine([idle, needed]).unused_waivers


def test_a_waived_error_does_not_make_a_chance_one_certain():
    unlucky = plan([node("n1"), waiver()], apply=[TOO_BIG, deployment("api", cpu="9")])
    (step,) = unlucky.steps
    lucky = replace(unlucky, steps=[replace(step, findings=[each for each in step.findings if each.waived])])
    assert unlucky.fails()
    assert not combine([unlucky, lucky]).fails()


@pytest.mark.parametrize(
    ("written", "line", "message"),
    [
        (waiver(code="unschedulabel"), 6, "did you mean unschedulable?"),
        (waiver(reason=" "), 8, "spec.reason: must not be empty"),
        (waiver(reason=7), 8, "spec.reason"),
        (obj("bayplan/v1", "Waiver", "w", spec={"code": "*", "object": "*"}), 5, "reason"),
        (obj("bayplan/v1", "Waiver", "w", spec={"code": "*", "objet": "*"}), 7, "did you mean object?"),
        (obj("bayplan/v1", "Waiver", "w", code="*"), 5, "it belongs under spec"),
        (waiver(name=""), 4, "metadata.name"),
    ],
)
@pytest.mark.parametrize("flag", ["-c", "-f"])
def test_a_malformed_waiver_is_bad_input(tmp_path, flag, written, line, message):
    result = run("plan", "-c", save(tmp_path / "c.yaml", node("n1")), flag, save(tmp_path / "w.yaml", written))
    assert result.exit_code == 2
    assert f"w.yaml:{line}: " in result.stderr
    assert message in result.stderr


@pytest.mark.parametrize("role", ["cluster", "apply"])
def test_two_waivers_cannot_share_a_name(role):
    inputs = {"cluster": [node("n1")], "apply": []}
    inputs[role] += [waiver(), waiver()]
    assert len(plan(**inputs).unused_waivers) == 1
    inputs[role] += [waiver("downtime")]
    with pytest.raises(InputError, match="another Waiver has this name"):
        plan(**inputs)


def test_in_a_scenario_a_waiver_counts_from_its_step(tmp_path):
    steps = (
        {"apply": [TOO_BIG], "expect": {"noFindings": ["unschedulable"]}},
        {"apply": [waiver(), waiver("downtime", name="idle")], "expect": {"noFindings": ["unschedulable"]}},
        {"expect": {"findings": ["unschedulable"]}},
    )
    path = save(tmp_path / "s.yaml", scenario([node("n1")], *steps))
    result = run("test", path, "-o", "json")
    (outcome,) = json.loads(result.stdout)["scenarios"]
    assert [failure["step"] for failure in outcome["failures"]] == [1]
    assert [each["waived"] for each in outcome["waived"]] == [REASON]
    assert result.stderr.count("is unused") == result.stderr.count("Waiver idle") == 1
    assert REASON in run("test", path).stdout
    assert REASON in run("test", path, "-o", "junit").stdout


def test_survive_heeds_waivers(tmp_path):
    cluster = ["-c", save(tmp_path / "c.yaml", *nodes(2), deployment(replicas=2, cpu="3"))]
    assert run("survive", *cluster).exit_code == 1
    result = run("survive", *cluster, "-c", save(tmp_path / "w.yaml", waiver()))
    assert result.exit_code == 0
    assert REASON in result.stdout
