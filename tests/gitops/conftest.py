import pytest

from tests.gitops.repos import Repo


@pytest.fixture
def repo(tmp_path, monkeypatch):
    made = Repo(tmp_path / "platform")
    monkeypatch.chdir(made.root)
    return made
