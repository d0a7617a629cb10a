"""One replica of the controller: the chart's arguments and service account, with ports on 127.0.0.1."""

import http.client
import json
import os
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from bayplan.live.client import Client
from bayplan.live.kubeconfig import find_target
from bayplan.live.transport import Transport
from conformance.harness import ControlPlane, HarnessError, Json, wait_for
from tests.integration.controller.chart import Release


class Replica:
    """A context manager, which kills it on the way out."""

    def __init__(self, plane: ControlPlane, release: Release, *flags: str) -> None:
        self.release = release
        local = ["--listen=127.0.0.1:0", "--webhook-listen=127.0.0.1:0", "--shutdown-delay=0"]
        command = [sys.executable, "-m", "bayplan", *release.arguments, f"--kubeconfig={release.kubeconfig}"]
        descriptor, name = tempfile.mkstemp(".log", dir=plane.folder)
        self.log_file = Path(name)
        self.process = subprocess.Popen([*command, *local, *flags], stderr=descriptor, env={"HOME": str(plane.folder)})
        os.close(descriptor)

    def __enter__(self) -> "Replica":
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def ready(self) -> "Replica":
        wait_for("the controller to be ready", lambda: self.get("/readyz")[0] == 200)
        return self

    def log(self, message: str = "") -> list[Json]:
        """Every line must be JSON."""
        text = self.log_file.read_text()
        try:
            lines = [json.loads(line) for line in text.split("\n")[:-1]]
        except ValueError:
            raise HarnessError(f"the controller wrote something that is not JSON:\n{text[-3000:]}") from None
        return [line for line in lines if line["message"].startswith(message)]

    def port(self, name: str = "port") -> int:
        def started() -> list[Json]:
            if self.process.poll() is not None:
                raise HarnessError(f"the controller exited:\n{self.log_file.read_text()[-3000:]}")
            return self.log("started")

        return wait_for("the controller to start", started)[0][name]

    def get(self, path: str) -> tuple[int, str]:
        with closing(http.client.HTTPConnection("127.0.0.1", self.port(), timeout=60)) as connection:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def metric(self, name: str, **labels: str) -> float:
        """The sum of the samples that have these labels."""
        samples = (
            each for family in text_string_to_metric_families(self.get("/metrics")[1]) for each in family.samples
        )
        return sum(each.value for each in samples if each.name == name and labels.items() <= each.labels.items())


def connect(kubeconfig: str | None = None) -> Client:
    return Client(Transport(find_target(kubeconfig)))
