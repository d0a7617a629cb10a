"""A real control plane on loopback, with stand-ins for the parts that need machines."""

from conformance.harness.api import Api, ApiError, Json
from conformance.harness.binaries import VERSION
from conformance.harness.control_plane import ControlPlane, control_plane
from conformance.harness.kubelet import Kubelet
from conformance.harness.waiting import HarnessError, wait_for

__all__ = ["VERSION", "Api", "ApiError", "ControlPlane", "HarnessError", "Json", "Kubelet", "control_plane", "wait_for"]
