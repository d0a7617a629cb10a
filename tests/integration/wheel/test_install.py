import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from conformance.harness.binaries import find_binaries

SOURCE = Path(__file__).parents[3] / "src" / "bayplan"
PLAN = "plan -c shop/cluster.yaml -f shop/change.yaml"


def files(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"}


def test_every_file_is_shipped_and_the_checkout_is_not_used(installed):
    home = Path(installed.output("python -c 'import bayplan; print(bayplan.__file__)'").strip()).parent
    assert home.is_relative_to(installed.prefix)
    assert files(home) == files(SOURCE)


def test_the_kernel_is_compiled_and_chooses_as_the_plugins_do(installed):
    script = "from bayplan.scheduler.kernel import library; assert library.AVAILABLE; library.AVAILABLE = False"
    slowly = f"python -c '{script}; from bayplan.cli.process import run; run()' {PLAN} -o json"
    assert installed.output(slowly, status=1) == installed.output(f"bayplan {PLAN} -o json", status=1) != ""


def test_a_fresh_install_is_under_180_mb(from_wheel):
    assert int(from_wheel.output(f"du -sm {from_wheel.prefix}").split()[0]) < 180


def test_the_main_job_with_its_data_and_templates(installed):
    assert "1 new error" in installed.output(f"bayplan {PLAN}", status=1)
    assert installed.output("bayplan max-pods m5.large") == "29\n"
    page = installed.output(f"bayplan {PLAN} -o html", status=1)
    assert all(part in page for part in ("<style", "<script", "deployment/default/gateway"))


@pytest.mark.parametrize(
    ("script", "text"),
    [
        ("bayplan why -c shop/cluster.yaml -f shop/change.yaml", "Predicted event"),
        ("bayplan fix -c shop/cluster.yaml -f shop/change.yaml || test $? = 1", "gateway"),
        ("bayplan test .", " 0 failed"),
        ("bayplan capacity deploy/api -c shop/cluster.yaml", "Limited by"),
        ("bayplan survive -c shop/cluster.yaml --fail-on never", "Of 5 nodes"),
        ("bayplan schema scenario", '"title": "Scenario"'),
    ],
)
def test_the_other_jobs(from_wheel, script, text):
    assert text in from_wheel.output(script)


def test_every_module_finds_its_libraries(from_wheel):
    """Those that only a live cluster or the controller needs are imported late, so no job above would miss them."""
    parts = (path.with_suffix("").parts for path in files(SOURCE) if path.suffix == ".py" and path.stem != "__main__")
    modules = sorted(".".join(("bayplan", *each)).removesuffix(".__init__") for each in parts)
    from_wheel.output(f"python -c 'import {', '.join(modules)}'")


def test_the_script_minds_its_streams(from_wheel):
    done = from_wheel.shell(f"bayplan {PLAN} > /dev/full")
    assert (done.returncode, done.stderr) == (2, "error: cannot write the result: No space left on device\n")


def test_completion_is_installed_where_shells_look(installed):
    share = installed.prefix / "share"
    assert (share / "zsh/site-functions/_bayplan").exists()
    assert (share / "fish/vendor_completions.d/bayplan.fish").exists()
    script = f"source {share}/bash-completion/completions/bayplan; COMP_WORDS=(bayplan sur) COMP_CWORD=1"
    assert installed.output(f'{script}; _bayplan_completion bayplan; echo "${{COMPREPLY[@]}}"') == "survive\n"


@pytest.fixture
def kubeconfig(tmp_path):
    """kubectl may call its cluster on its own account. This one refuses every request at once."""
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as server:
        threading.Thread(target=server.serve_forever).start()
        config = {
            "current-context": "c",
            "contexts": [{"name": "c", "context": {"cluster": "c"}}],
            "clusters": [{"name": "c", "cluster": {"server": f"http://127.0.0.1:{server.server_port}"}}],
        }
        (tmp_path / "kubeconfig").write_text(json.dumps(config))
        yield str(tmp_path / "kubeconfig")
        server.shutdown()


def test_kubectl_runs_and_completes_the_plugin(installed, kubeconfig):
    installed.env |= {"KUBECONFIG": kubeconfig, "PATH": f"{installed.env['PATH']}{os.pathsep}{find_binaries()}"}
    assert "1 new error" in installed.output(f"kubectl bayplan {PLAN}", status=1)
    assert installed.output("kubectl bayplan --help").startswith("Usage: kubectl bayplan ")
    assert installed.output("kubectl __complete bayplan plan -o m").split() == ["markdown", ":4"]


def test_the_controller_starts_and_reaches_its_server(from_wheel, kubeconfig):
    command = ["bayplan", "controller", f"--kubeconfig={kubeconfig}", "--listen=127.0.0.1:0"]
    with subprocess.Popen(
        ["timeout", "60", *command], env=from_wheel.env, stderr=subprocess.PIPE, text=True
    ) as process:
        answered = any("501" in json.loads(line).get("error", "") for line in process.stderr)
        process.terminate()
    assert (answered, process.returncode) == (True, 0)
