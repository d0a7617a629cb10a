from pathlib import Path

import pytest

import bayplan
from bayplan.inputs import find_scenarios

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.mark.parametrize("path", find_scenarios(EXAMPLES), ids=lambda path: str(path.relative_to(EXAMPLES)))
def test_example_meets_its_expectations(path):
    (result,) = bayplan.test([path], runs=3).scenarios
    assert result.checks > 0
    assert result.failures == []
