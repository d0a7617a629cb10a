"""What the real kyverno CLI made of the two YAML files here. After changing one: python -m conformance.kyverno"""

import json

import pytest

from conformance.kyverno.cli import RECORDED, cases, ours
from conformance.kyverno.validations import VALIDATIONS, we_refuse

ANSWERS = json.loads(RECORDED.read_text())["answers"]


@pytest.mark.parametrize("case", cases(), ids=lambda case: case.title)
def test_agrees_with_kyverno(case):
    assert ours(case) == ANSWERS[case.title]


@pytest.mark.parametrize("title", VALIDATIONS)
def test_refuses_what_kyverno_refuses(title):
    assert we_refuse(title) == ANSWERS[title]
