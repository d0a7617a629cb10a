from xml.etree import ElementTree

from tests.builders import deployment, node
from tests.cli.running import run, save, scenario


def expecting(name, **counts):
    return scenario([node("n1"), deployment()], {"expect": {"workloads": {"deploy/web": counts}}}, name=name)


def test_a_case_for_each_scenario(tmp_path):
    save(tmp_path / "a.yaml", expecting("holds", running=1))
    save(tmp_path / "b.yaml", expecting("breaks", running=2, pending=1))
    result = run("test", tmp_path, "-o", "junit")
    suite = ElementTree.fromstring(result.stdout_bytes).find("testsuite")
    holds, breaks = suite
    assert result.exit_code == 1
    assert [suite.get(name) for name in ("tests", "failures", "errors")] == ["2", "1", "0"]
    assert (holds.get("name"), holds.get("file"), list(holds)) == ("holds", "a.yaml", [])
    (failure,) = breaks
    assert failure.get("message") == "step 1: deployment/default/web running: expected 2, got 1 (and 1 more)"
    assert failure.text.count(f"b.yaml:{breaks.get('line')}: step 1: ") == 2


def test_bad_input_is_an_error_case(tmp_path):
    result = run("test", save(tmp_path / "a.yaml", expecting("typo", runing=1)), "-o", "junit")
    root = ElementTree.fromstring(result.stdout_bytes)
    assert (result.exit_code, root.get("errors")) == (2, "1")
    assert "did you mean running?" in root.find(".//error").get("message")
    assert "did you mean running?" in result.stderr
