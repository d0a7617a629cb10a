import os
import sys
from pathlib import Path

import pytest

from bayplan.cli import kubectl
from tests.cli.running import ROOT, SHOP, terminal


def test_tab_completes_in_bash():
    """Commands, flags, their values, files and finding codes."""
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    with terminal(["bash", "--norc", "--noprofile"], 200, SHOP, PATH=path, HISTFILE="", INPUTRC=os.devnull) as screen:
        screen.type(f"source '{ROOT}/src/bayplan/cli/completions/bayplan.bash'; bayplan() {{ echo \"got $*\"; }}\n")
        screen.type("bayplan pl\t--out\tmark\t-c clu\t\nbayplan explain drain-b\t\nexit\n")
        shown = screen.read()
    assert "got plan --output markdown -c cluster.yaml\n" in shown
    assert "got explain drain-blocked\n" in shown


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        (["sur"], ["survive", ":4"]),
        (["test", "-o", "j"], ["json", "junit", ":4"]),
        (["plan", "--output=s"], ["sarif", ":4"]),
        (["plan", "-f", ""], [":0"]),
    ],
)
def test_completion_as_kubectl_asks_for_it(monkeypatch, capsys, words, offered):
    monkeypatch.setattr(sys, "argv", ["kubectl_complete-bayplan", *words])
    kubectl.complete()
    assert [line.partition("\t")[0] for line in capsys.readouterr().out.splitlines()] == offered
