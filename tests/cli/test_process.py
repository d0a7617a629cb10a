"""Terminals, pipes and signals, on the real process where it takes one."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from bayplan.cli import main
from tests.cli.running import CHANGE, CLUSTER, PROGRAM, ROOT, run, terminal

# Arguments for each command that answers in text.
JOBS = {
    "plan": [*CLUSTER, *CHANGE, "-c", ROOT / "examples/bursting/web.yaml"],
    "why": ["deploy/api", "deploy/gateway", *CLUSTER, *CHANGE],
    "fix": [*CLUSTER, *CHANGE],
    "test": [ROOT / "examples/typha/outgrows-the-control-plane.yaml"],
    "capacity": ["deploy/api", *CLUSTER],
    "survive": CLUSTER,
    "savings": ["-c", ROOT / "examples/cost/cluster.yaml"],
    "max-pods": ["m5.large", "c7gn.16xlarge", "--pod-eni"],
    "explain": [],
}
ANSWERS = [name for name in JOBS if name in main.commands]
FAILING_PLAN = [*PROGRAM, "plan", *CLUSTER, *CHANGE]
COLOUR = re.compile("\x1b\\[[0-9;]*m")


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


def test_no_command_is_forgotten():
    assert set(main.commands) - set(JOBS) <= {"completion", "controller", "schema", "snapshot"}


@pytest.mark.parametrize("name", ANSWERS)
def test_forty_columns_lose_nothing(name):
    wide, narrow = (run(name, *JOBS[name], COLUMNS=columns).stdout for columns in ("120", "40"))
    prose = re.sub(r"(?m)^# error: .*", "", narrow.partition("\n--- ")[0])  # fix leaves its diff and headings whole
    assert [line for line in prose.splitlines() if len(line) > 40 and len(line.split()) > 2] == []
    assert set(wide.split()) <= set(narrow.split()) or name == "why"  # which compares fewer nodes


@pytest.mark.parametrize(("env", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)])
def test_a_narrow_terminal_with_and_without_colour(env, coloured):
    with terminal(FAILING_PLAN, columns=40, **env) as screen:
        shown = screen.read()
    shown = shown[shown.index("Cluster:") :]  # a slow machine shows a progress bar first
    assert ("\x1b" in shown) == coloured
    assert COLOUR.sub("", shown) == run("plan", *CLUSTER, *CHANGE, COLUMNS="40").stdout


def test_piped_text_does_not_depend_on_the_terminal_around_it():
    assert len({run("plan", *CLUSTER, *CHANGE, COLUMNS=columns).stdout for columns in (None, "80", "200")}) == 1


def test_help_cuts_no_summary_short():
    done = subprocess.run([*PROGRAM, "--help"], capture_output=True, text=True, env=os.environ | {"COLUMNS": "60"})
    summaries = done.stdout.partition("Commands:")[2]
    assert all(name in summaries for name in main.commands)
    assert "..." not in summaries


def test_help_fits_a_narrow_terminal():
    with terminal([*PROGRAM, "survive", "--help"], columns=40) as screen:
        shown = screen.read()
    assert "--drain" in shown
    assert max(map(len, shown.splitlines())) <= 40


@pytest.mark.parametrize(
    ("args", "status"),
    [(FAILING_PLAN[3:], 1), (["explain"], 0), (["completion", "bash"], 0), (["--help"], 0), (["--version"], 0)],
    ids=lambda value: value[0] if isinstance(value, list) else value,
)
def test_a_closed_pipe_leaves_the_exit_status_alone(closed_pipe, args, status):
    done = subprocess.run([*PROGRAM, *args], stdout=closed_pipe, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (status, b"")


@pytest.mark.parametrize(
    ("args", "status"),
    [
        ([*CLUSTER, "-c", ROOT / "examples/ci/waivers.yaml", "-o", "json"], 0),
        (["-c", "missing.yaml"], 2),
        (["--wrong"], 2),
    ],
    ids=["warning", "bad input", "usage"],
)
def test_so_does_a_closed_stderr(closed_pipe, args, status):
    done = subprocess.run([*PROGRAM, "plan", *args], stdout=subprocess.PIPE, stderr=closed_pipe)
    assert (done.returncode, bool(done.stdout)) == (status, status == 0)


def test_streams_that_were_never_open():
    assert subprocess.run(["sh", "-c", '"$@" >&- 2>&-', "sh", *PROGRAM, "max-pods", "m5.large"]).returncode == 0


def test_a_pipe_that_does_not_block_gets_everything():
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    command = ["max-pods", "--all", "-o", "json"]
    with subprocess.Popen([*PROGRAM, *command], stdout=writer), os.fdopen(reader) as pipe:
        os.close(writer)
        assert pipe.read() == run(*command).stdout


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="Linux has a device that is always full")
@pytest.mark.parametrize("command", [FAILING_PLAN, [*PROGRAM, "--help"]], ids=["plan", "help"])
def test_a_full_disk_is_an_error(command):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (2, "error: cannot write the result: No space left on device\n")


def test_ctrl_c_is_no_verdict_and_no_traceback(tmp_path):
    os.mkfifo(dump := tmp_path / "dump.json")
    with terminal([*PROGRAM, "plan", "-c", dump]) as screen:
        # The writer ends too, as in a pipeline: Python sees a signal from just before a read only when that returns.
        with dump.open("w"):  # which returns once bayplan has opened it
            screen.type("\x03")
            screen.read(until="^C")
        assert screen.read().strip() == "^C"
        assert screen.process.wait() == 130


def test_running_out_of_memory_is_no_verdict_and_no_traceback():
    script = "from bayplan.cli import process; process.main = lambda **_: bytearray(2**60); process.run()"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (2, "error: out of memory, so there is no result.\n")
