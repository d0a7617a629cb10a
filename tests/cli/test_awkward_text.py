"""Text from the input stays text, in every command and format, on stdout and stderr."""

import json
import re
import subprocess
import unicodedata
from xml.etree import ElementTree

import pytest

from bayplan.cli import main
from tests.builders import deployment, node, obj, pod
from tests.cli.markup import Rendered, rendered
from tests.cli.running import PROGRAM, run, scenario, waiver

# It has no slash, so that it can name a file too.
SHORT = "[bold]\x1b[2J\x9b1m\n::error::x ##[error]<marquee>@octocat\u202e`|[a](b){0}"
AWKWARD = (
    f"{SHORT} \x1b]0;title\x07 [/bold][link=x] </script><img src=x onerror=f()> <!-- ]]> &lt; \"' *b* ~~s~~ #1 :smile: "
    "https://example.com www.example.com me@example.com ![i](j) $x$ \r\n# h\n```\n \x00\x08\x7f\x85\u2028\u2066\uffff"
    f"{' ::warning::wrapped' * 8} ##vso[task.complete] {{{{ 7*7 }}}}"
)
COMMENT_TAGS = {"h3", "h4", "p", "ul", "li", "br", "strong", "code", "details", "summary"}
COMMENT_TAGS |= {"table", "thead", "tbody", "tr", "th", "td"}


def served(written):
    """What has a uid came from a server, and so is not validated."""
    return written | {"metadata": written["metadata"] | {"uid": "u"}}


def formats(command):
    return next((list(each.type.choices) for each in command.params if each.name == "output"), [None])


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    """For each command, arguments that give an answer, and arguments that are refused."""
    folder = tmp_path_factory.mktemp("awkward")
    cluster = [
        served(node(AWKWARD, labels={"pool": AWKWARD}, taints=[{"key": AWKWARD, "effect": "NoSchedule"}])),
        node("plain", labels={"pool": "plain"}),
        served(pod(AWKWARD, nodeSelector={AWKWARD: AWKWARD})),
        served(pod("other", schedulerName=AWKWARD)),
        obj("v1", "Event", "e", involvedObject={"kind": "Pod", "name": AWKWARD}, reason=AWKWARD, message=AWKWARD),
        served(obj("example.com/v1", "Database", AWKWARD, spec={"replicas": 1})),
        waiver(target="pod/other", reason=AWKWARD),
        waiver(target=AWKWARD, name="unused"),
    ]
    change = [deployment("web", 3, cpu="3", metadata={AWKWARD: 1})]
    steps = [{"expect": {"drained": {AWKWARD: True}}}]
    dump, manifest, story, broken = (folder / f"{number}{SHORT}.json" for number in range(4))
    contents = (cluster, change, scenario([dump.name], *steps, name=AWKWARD), scenario([], {AWKWARD: 1}))
    for path, content in zip((dump, manifest, story, broken), contents, strict=True):
        path.write_text(json.dumps(content))
    inputs, refused = ["-c", dump, "-f", manifest], ["-s", broken]
    return {
        "plan": ([*inputs, "--group-by", "pool", "--cordon", "pool!=plain", "--runs", 2], refused),
        "why": ([*inputs, "--group-by", "pool"], refused),
        "fix": (inputs, refused),
        "capacity": (["deploy/web", *inputs, "--group-by", "pool"], [SHORT, *inputs]),
        "survive": (inputs, ["--by", SHORT, *inputs]),
        "savings": (inputs, refused),
        "test": ([story], [broken]),
        "max-pods": (None, [SHORT]),
        "explain": (None, [SHORT]),
        "snapshot": (None, ["--kubeconfig", broken]),
    }


def assert_inert(text):
    assert "[bold" in text, "the text did not get this far"
    assert {c for c in text if unicodedata.category(c) in ("Cc", "Cf", "Cn", "Zl", "Zp")} == {"\n"}
    assert not re.search(r"^\s*::(error|warning)|##(vso)?\[", text, re.MULTILINE)


def check_json(text):
    assert AWKWARD in "".join(strings(json.loads(text)))


def check_markdown(text):
    page = rendered(text)
    assert set(page.tags) <= COMMENT_TAGS
    assert not page.attributes
    assert not re.search(r"[@#$]|:smile:|example\.com", page.prose)
    assert "</script><img src=x onerror=f()> <!-- ]]> &lt; \"' *b* ~~s~~ #1" in page.text


def check_sarif(text):
    messages = [result["message"]["text"] for result in json.loads(text)["runs"][0]["results"]]
    assert_inert("\n".join(messages))
    assert not re.search(r"(?<!\\)\]\(|(?<!\{)\{0\}", "".join(messages))


def check_html(text):
    page = Rendered(text)
    assert not {"marquee", "img"} & set(page.tags)
    assert "onerror" not in dict(page.attributes)


def check_junit(text):
    assert "</script><img src=x onerror=f()> <!-- ]]> &lt;" in ElementTree.fromstring(text).find(".//failure").text


def strings(value):
    if isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from strings(item)
    else:
        yield str(value)


CHECKS = {
    "json": check_json,
    "markdown": check_markdown,
    "sarif": check_sarif,
    "html": check_html,
    "junit": check_junit,
}
LEFT_OUT = ("completion", "schema", "controller")  # two take only a choice, and one only logs


@pytest.mark.parametrize(
    ("name", "output"),
    [(name, each) for name, command in main.commands.items() if name not in LEFT_OUT for each in formats(command)],
)
def test_awkward_text_stays_text(jobs, name, output):
    (good, bad), flags = jobs[name], ["-o", output] if output else []
    if good:
        result = run(name, *good, *flags)
        assert result.exit_code in (0, 1), result.stderr
        assert_inert(result.stdout)
        assert_inert(result.stderr)
        CHECKS.get(output, assert_inert)(result.stdout)
    result = run(name, *bad, *flags)
    assert result.exit_code == 2
    assert_inert(result.stderr)
    if output == "junit":
        assert_inert(ElementTree.fromstring(result.stdout).find(".//error").text + "\n")


@pytest.mark.parametrize("args", [[SHORT], ["plan", f"--{SHORT}"], ["schema", SHORT], ["completion", "bash", SHORT]])
def test_so_does_an_argument_that_click_refuses(args):
    done = subprocess.run([*PROGRAM, *args], capture_output=True, text=True)
    assert done.returncode == 2
    assert_inert(done.stderr)
