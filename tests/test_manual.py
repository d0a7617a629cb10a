"""What the manual shows is what happens. tests/integration/manual runs what needs a cluster or other tools."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import bayplan
from bayplan.cli import main
from tests.manual import FENCE, PAGES, ROOT, blocks, shows, transcript


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """A copy of the examples, since some commands write to them."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("KUBECONFIG", os.devnull)


@pytest.mark.parametrize("block", blocks("console"), ids=str)
def test_a_transcript_is_real_output(block, checkout):
    assert transcript(block)
    for command, shown in transcript(block):
        done = subprocess.run(["bash", "-c", command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        assert shows(shown, done.stdout), f"$ {command}\n{done.stdout}"


@pytest.mark.parametrize("block", blocks("python"), ids=str)
def test_a_python_example_runs(block, checkout, capsys):
    exec(block.text, {})
    assert capsys.readouterr().out


def test_left_out_lines_match_only_where_they_are_marked():
    assert shows("a\n...\nd\n", "a\nb\nc\nd\n")
    assert not shows("a\nd\n", "a\nb\nd\n")
    assert not shows("a\n...\nc\n", "a\nc\nd\n")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", FENCE.sub("", page.read_text()))
    targets = [(page.parent / path if path else page, anchor) for path, anchor in links]
    assert [(path, anchor) for path, anchor in targets if not path.exists() or anchor not in {"", *_own(path)}] == []


def _own(path):
    return anchors(path) if path.suffix == ".md" else ()


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_findings_reference_is_current():
    generated = CliRunner().invoke(main, ["explain", "-o", "markdown"]).stdout
    assert (ROOT / "docs" / "findings.md").read_text() == generated, "run make docs"


def test_the_api_page_names_all_that_is_public():
    page = (ROOT / "docs" / "api.md").read_text()
    assert [name for name in bayplan.__all__ if not re.search(rf"`{name}\b", page)] == []
    assert all(getattr(bayplan, name) for name in bayplan.__all__)
