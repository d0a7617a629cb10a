"""Every rule of tests/kyverno/cases.yaml, through the CLI with no cluster."""

import pytest

from conformance.harness.binaries import find_binaries
from conformance.kyverno.cli import answers, cases, ours

CASES = cases()


@pytest.fixture(scope="module")
def theirs():
    return answers(find_binaries() / "kyverno", CASES)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.title)
def test_agrees_with_kyverno(case, theirs):
    assert ours(case) == theirs[case.title]
