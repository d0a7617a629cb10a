"""Every `sh` block runs. tests/test_manual.py compares the transcripts."""

import importlib
import shlex
import subprocess

import pytest

from tests.manual import ROOT, blocks

PAGES = sorted({block.page for block in blocks("sh")})
API_TYPES = "src/bayplan/kube/validation/api_types.py"


def commands(page):
    return "".join(block.text for block in blocks("sh") if block.page == page).replace("\\\n", "").splitlines()


def run(command, desk):
    match shlex.split(command, comments=True):
        case ["docker", *_]:
            pass  # the manual says that the image is untested
        case ["terraform" | "pulumi", *_]:
            pass  # tests/integration/terraform runs the first, and the manual says that the second is untested
        case ["make", target]:  # all but the demo are these checks themselves, or the benchmarks
            flags = [] if target == "demo" else ["--dry-run"]
            subprocess.run(["make", target, *flags], cwd=ROOT, check=True)
        case ["python", "-m", module, *arguments]:  # these take up to an hour, so only their flags are checked
            main = importlib.import_module(module if "." in module else f"{module}.__main__").main
            main.make_context(module, arguments)
        case ["bayplan", "controller", *_] as words:
            with subprocess.Popen(words, stderr=subprocess.PIPE, text=True, **desk) as process:
                led = any('"leading"' in line for line in process.stderr)
                process.terminate()
            assert (led, process.returncode) == (True, 0)
        case words:
            done = subprocess.run(["bash", "-o", "pipefail", "-c", command], capture_output=True, text=True, **desk)
            found_a_problem = done.returncode == 1 and "bayplan" in words and not done.stderr
            assert done.returncode == 0 or found_a_problem, f"{command}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_of_a_page_run_in_turn(page, desk):
    (desk["cwd"] / API_TYPES).parent.mkdir(parents=True)
    for command in commands(page):
        run(command, desk)
    if page == "inputs.md":
        assert (desk["cwd"] / API_TYPES).read_text() == (ROOT / API_TYPES).read_text(), "the table is out of date"


def test_a_command_that_fails_is_noticed(desk):
    with pytest.raises(AssertionError, match="No such option"):
        run("bayplan plan --lve", desk)
