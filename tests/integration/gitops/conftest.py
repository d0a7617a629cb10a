import os

import pytest

from conformance.harness.binaries import find_binaries
from tests.gitops.conftest import repo as repo


@pytest.fixture(autouse=True)
def real_tools(monkeypatch):
    monkeypatch.setenv("PATH", f"{find_binaries()}{os.pathsep}{os.environ['PATH']}")
