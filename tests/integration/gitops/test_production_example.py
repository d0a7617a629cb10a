"""The transcript in examples/production is real output."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.manual import ROOT, blocks, shows, transcript

EXAMPLE = ROOT / "examples/production"


def test_the_pull_request_is_stopped_and_then_cured(tmp_path):
    desk = shutil.copytree(EXAMPLE, tmp_path / "shop")
    env = {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]), "HOME": str(tmp_path)}
    steps = [step for block in blocks("console", [EXAMPLE / "README.md"]) for step in transcript(block)]
    assert steps
    for command, shown in steps:
        done = subprocess.run(
            ["bash", "-c", command], cwd=desk, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        assert done.returncode == 0, f"$ {command}\n{done.stdout}"
        assert shows(shown, done.stdout), f"$ {command}\n{done.stdout}"
