"""What the real kyverno CLI made of cases.yaml. After changing that: python -m conformance.kyverno"""

import json

import pytest

from conformance.kyverno.cli import RECORDED, cases, ours

ANSWERS = json.loads(RECORDED.read_text())["answers"]


@pytest.mark.parametrize("case", cases(), ids=lambda case: case.title)
def test_agrees_with_kyverno(case):
    assert ours(case) == ANSWERS[case.title]
