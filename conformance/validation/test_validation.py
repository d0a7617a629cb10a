import pytest

from conformance.harness import control_plane
from conformance.validation.compare import compare
from tests.kube.mutations import SAMPLES

# The server passes over these, and they would make a plan wrong or mean nothing.
STRICTER = ("a label belongs under matchLabels", "status.conditions[0]: needs type", "LimitRange: metadata.name")


@pytest.fixture(scope="module")
def verdicts():
    with control_plane(controllers=(), scheduler=False, kubelet=False) as plane:
        return compare(plane, every=5)


def test_both_take_the_samples(verdicts):
    assert [each for each in verdicts[: len(SAMPLES)] if each.theirs or each.ours] == []


def test_what_the_server_takes_is_not_refused(verdicts):
    refused = [each for each in verdicts if each.ours and not each.theirs]
    assert [each for each in refused if not any(cause in each.ours for cause in STRICTER)] == []


def test_nearly_all_that_the_server_refuses_is_refused(verdicts):
    invalid = [each for each in verdicts if each.theirs]
    caught = sum(bool(each.ours) for each in invalid)
    assert caught >= 0.95 * len(invalid)
