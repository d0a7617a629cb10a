"""Every rule in tests/kyverno, through the CLI with no cluster."""

import pytest

from conformance.harness.binaries import find_binaries
from conformance.kyverno.cli import answers, cases, ours
from conformance.kyverno.validations import VALIDATIONS, they_refuse, we_refuse

CASES = cases()


@pytest.fixture(scope="module")
def theirs():
    return answers(find_binaries() / "kyverno", CASES)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.title)
def test_agrees_with_kyverno(case, theirs):
    assert ours(case) == theirs[case.title]


def test_refuses_what_kyverno_refuses():
    assert {title: we_refuse(title) for title in VALIDATIONS} == they_refuse(find_binaries() / "kyverno")
