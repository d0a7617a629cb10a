"""bayplan installed as users install it: into clean environments outside the checkout."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]


class Installed:
    """An environment, and a folder to work in that holds only the examples."""

    def __init__(self, prefix, folder):
        self.prefix, self.folder = prefix, folder
        shutil.copytree(ROOT / "examples", folder, dirs_exist_ok=True)
        path = os.pathsep.join([str(prefix / "bin"), os.defpath])
        self.env = {"PATH": path, "HOME": str(folder), "KUBECONFIG": os.devnull}

    def shell(self, script, **env):
        command = ["bash", "-e", "-o", "pipefail", "-c", script]
        return subprocess.run(command, cwd=self.folder, env=self.env | env, capture_output=True, text=True, timeout=60)

    def output(self, script, status=0, **env):
        done = self.shell(script, **env)
        assert done.returncode == status, done.stderr
        return done.stdout


def call(*command, **options):
    subprocess.run(command, check=True, timeout=600, **options)


def repository(folder):
    """A commit of the tree as it stands, less what is ignored. It leaves the checkout's own repository alone."""
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    call("git", "init", "--quiet", "--bare", folder, env=env)
    git = ["git", "--git-dir", folder, "--work-tree", ROOT, "-c", "user.name=test", "-c", "user.email=test@invalid"]
    call(*git, "add", ".", cwd=ROOT, env=env)
    call(*git, "commit", "--quiet", "--message", "The tree under test", cwd=ROOT, env=env)
    return f"git+{folder.as_uri()}"


def wheel(folder):
    call(*PIP, "wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    (built,) = folder.iterdir()
    return built


def install_plainly(folder):
    prefix = folder / "env"
    call(sys.executable, "-m", "venv", prefix)
    call(*PIP, "--python", prefix, "install", wheel(folder / "source"), cwd=folder)
    return prefix


def install_without_libraries(folder):
    """As on a machine with no C compiler."""
    prefix, env = folder / "env", os.environ | {"CC": str(folder / "absent")}
    call(sys.executable, "-m", "venv", "--without-pip", prefix)
    source = repository(folder / "source")
    call(*PIP, "--python", prefix, "install", "--no-compile", "--no-deps", source, cwd=folder, env=env)
    return prefix


def site_packages(prefix):
    (folder,) = prefix.glob("lib/python*/site-packages")
    return folder


@pytest.fixture(scope="session")
def prefixes(tmp_path_factory):
    """Installing the libraries takes most of the time, so the second environment borrows those of the first."""
    with ThreadPoolExecutor() as pool:
        first = pool.submit(install_plainly, tmp_path_factory.mktemp("wheel"))
        second = pool.submit(install_without_libraries, tmp_path_factory.mktemp("repository"))
    (site_packages(second.result()) / "libraries.pth").write_text(str(site_packages(first.result())))
    return {"wheel": first.result(), "repository": second.result()}


@pytest.fixture(params=["wheel", "repository"])
def installed(request, prefixes, tmp_path):
    return Installed(prefixes[request.param], tmp_path)


@pytest.fixture
def from_wheel(prefixes, tmp_path):
    return Installed(prefixes["wheel"], tmp_path)
