import pytest

from conformance.harness import control_plane


@pytest.fixture(scope="package")
def plane():
    with control_plane(controllers=(), scheduler=False, kubelet=False) as running:
        yield running
