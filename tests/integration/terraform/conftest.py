"""The real OpenTofu and AWS provider, with an EKS on loopback that describes one node group."""

import json
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.builders import deployment
from tests.iac.builders import saved, workers
from tests.manual import ROOT

PREFIX = ROOT / ".tools" / "opentofu"
PROVIDER = "registry.terraform.io/hashicorp/aws"
GROUP = {
    "clusterName": "shop",
    "nodegroupName": "general",
    "nodeRole": "arn:aws:iam::123456789012:role/nodes",
    "status": "ACTIVE",
    "version": "1.33",
    "amiType": "AL2023_x86_64_STANDARD",
    "capacityType": "ON_DEMAND",
    "diskSize": 20,
    "instanceTypes": ["m5.xlarge"],
    "subnets": ["subnet-a", "subnet-b"],
    "labels": {"pool": "general"},
    "scalingConfig": {"desiredSize": 2, "minSize": 1, "maxSize": 6},
}


class Eks(BaseHTTPRequestHandler):
    def do_GET(self):
        body = json.dumps({"nodegroup": GROUP}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="session")
def endpoint():
    with ThreadingHTTPServer(("127.0.0.1", 0), Eks) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="session")
def tofu():
    if not (PREFIX / "bin" / "tofu").exists():
        command = ["micromamba", "create", "--yes", "--quiet", "--prefix", PREFIX, "--channel", "conda-forge"]
        subprocess.run([*command, "opentofu", "terraform-provider-aws"], check=True)
    return PREFIX / "bin" / "tofu"


@pytest.fixture(scope="session")
def shell(tofu, endpoint, tmp_path_factory):
    """Runs a command beside main.tf. `terraform` is OpenTofu."""
    folder = tmp_path_factory.mktemp("terraform")
    shutil.copy(Path(__file__).with_name("main.tf"), folder)
    saved(folder, [*workers(), deployment(replicas=4, nodeSelector={"pool": "general"})], "cluster.json")
    (folder / "terraform").symlink_to(tofu)
    # An override needs no init, and spares each command a checksum of the provider, which is very large.
    provider = next(PREFIX.glob(f"plugins/{PROVIDER}/*/*"))
    (folder / "tofurc").write_text(f'provider_installation {{\n dev_overrides {{ "{PROVIDER}" = "{provider}" }}\n}}\n')
    # Nothing is inherited, so that no credential, profile or proxy of the machine's is in reach.
    env = {
        "PATH": f"{folder}:{Path(sys.executable).parent}:/usr/bin:/bin",
        "HOME": str(folder),
        "TF_CLI_CONFIG_FILE": str(folder / "tofurc"),
        "TF_VAR_endpoint": endpoint,
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_EC2_METADATA_DISABLED": "true",
    }

    def run(command):
        words = ["bash", "-o", "pipefail", "-c", command]
        return subprocess.run(words, cwd=folder, env=env, capture_output=True, text=True, timeout=240)

    return run
