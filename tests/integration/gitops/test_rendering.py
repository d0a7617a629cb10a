"""Charts and kustomizations, with the real helm and kustomize."""

import shutil
import subprocess
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
import yaml

from bayplan import InputError
from bayplan.gitops import tools
from tests.gitops.repos import OWN_SOURCE, URL, Repo, application, config_map, deployment, flux, running, unknowns

TEMPLATE = yaml.safe_dump(deployment("NAME", "COUNT")).replace("NAME", "{{ .Release.Name }}-{{ .Chart.Name }}")
TEMPLATE = TEMPLATE.replace("COUNT", "{{ .Values.replicas }}")
WEB = deployment("web", namespace="shop")


def chart(folder="charts/app", version="1.0.0", replicas=1, **more):
    return {
        f"{folder}/Chart.yaml": {"apiVersion": "v2", "name": folder.rpartition("/")[2], "version": version, **more},
        f"{folder}/values.yaml": {"replicas": replicas},
        f"{folder}/templates/app.yaml": TEMPLATE,
    }


def with_helm(**settings):
    return {"prod/web.yaml": application("web", "charts/app", source={"helm": settings})}


def release(chart="./charts/app", source=OWN_SOURCE, name="web", chart_spec=None, **spec):
    return {
        "apiVersion": "helm.toolkit.fluxcd.io/v2",
        "kind": "HelmRelease",
        "metadata": {"name": name, "namespace": "shop"},
        "spec": {"chart": {"spec": {"chart": chart, "sourceRef": source, **(chart_spec or {})}}, **spec},
    }


@pytest.fixture
def server(repo):
    """Serves two versions of the chart `remote`, and the Git repository `other`. It lists what was asked of it."""
    folder = repo.root.parent / "served"
    for version, replicas in (("1.0.0", 1), ("2.0.0", 3)):
        repo.write(chart("../remote", version, replicas))
        subprocess.run(["helm", "package", "../remote", "--destination", folder], check=True)
    subprocess.run(["helm", "repo", "index", folder], check=True)

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            served.asked.append(self.path)

        def do_GET(self):
            if ".git/" not in self.path:
                return super().do_GET()
            return self.upload_pack("advertisement", b"001e# service=git-upload-pack\n0000", "--advertise-refs")

        def do_POST(self):
            self.upload_pack("result", b"")

        def upload_pack(self, sort, head, *flags):
            request = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            command = ["git", "upload-pack", "--stateless-rpc", *flags, folder / "other"]
            self.send_response(200)
            self.send_header("Content-Type", f"application/x-git-upload-pack-{sort}")
            self.end_headers()
            self.wfile.write(head + subprocess.run(command, input=request, capture_output=True).stdout)

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as served:
        served.asked, served.url, served.folder = [], f"http://127.0.0.1:{served.server_port}", folder
        threading.Thread(target=served.serve_forever, args=(0.01,)).start()
        yield served
        served.shutdown()


@pytest.fixture
def runs(monkeypatch):
    """The programs other than git that were run."""
    found, run = [], tools.Tools.run

    def counted(self, program, *arguments):
        found.extend({program} - {"git"})
        return run(self, program, *arguments)

    monkeypatch.setattr(tools.Tools, "run", counted)
    return found


def test_the_order_of_argo_cds_values(repo):
    repo.commit(chart() | {"values.yaml": {"replicas": 2}})
    settings = {"releaseName": "own"}
    for replicas, more in (
        (2, {"valueFiles": ["../../values.yaml"]}),
        (3, {"values": "replicas: 3"}),
        (4, {"valuesObject": {"replicas": 4}}),
        (5, {"parameters": [{"name": "replicas", "value": "5"}]}),
    ):
        settings |= more
        repo.write(with_helm(**settings))
        assert running(repo.step()) == {"shop/own-app": replicas}


def test_a_chart_sees_the_clusters_version_and_its_local_dependency(repo):
    files = chart(dependencies=[{"name": "part", "version": "1.0.0", "repository": "file://../part"}])
    repo.commit(files | chart("charts/part") | with_helm())
    template = TEMPLATE.replace(".Values.replicas", ".Capabilities.KubeVersion.Minor")
    repo.write({"charts/part/templates/app.yaml": template})
    assert running(repo.step()) == {"shop/web-part": 31}


@pytest.mark.parametrize(("tool", "is_run"), [("argo", True), ("flux", False)])
def test_an_install_hook_runs_at_an_upgrade_only_under_argo_cd(repo, tool, is_run):
    pod = deployment("x", cpu="9")["spec"]["template"]["spec"] | {"restartPolicy": "Never"}
    metadata = {"name": "set-up", "annotations": {"helm.sh/hook": "pre-install"}}
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": {"template": {"spec": pod}}}
    owner = with_helm() if tool == "argo" else {"prod/web.yaml": release()}
    repo.commit(chart() | owner | {"charts/app/templates/job.yaml": job})
    repo.write(chart(version="2.0.0", replicas=2))
    assert any(each.object == "job/shop/set-up" for each in repo.step().findings) == is_run


def test_argo_cds_kustomize_options(repo):
    repo.commit({"app/web.yaml": deployment("web"), "app/kustomization.yaml": {"resources": ["web.yaml"]}})
    options = {"namePrefix": "a-", "replicas": [{"name": "web", "count": "2"}], "images": ["example.com/app:2"]}
    repo.write({"prod/web.yaml": application("web", "app", source={"kustomize": options})})
    assert running(repo.step()) == {"shop/a-web": 2}


def test_fluxs_target_namespace_and_patches_without_a_kustomization(repo):
    repo.commit({"apps/a/web.yaml": deployment("web")})
    patch = {"target": {"kind": "Deployment"}, "patch": "- {op: replace, path: /spec/replicas, value: 2}"}
    repo.write({"prod/apps.yaml": flux("apps", "./apps", targetNamespace="edge", patches=[patch])})
    assert running(repo.step()) == {"edge/web": 2}


def test_kubectl_stands_in_for_kustomize(repo, tmp_path, monkeypatch):
    repo.commit({"base/web.yaml": WEB, "base/kustomization.yaml": {"resources": ["web.yaml"]}})
    scale = {"apiVersion": "builtin", "kind": "ReplicaCountTransformer", "metadata": {"name": "scale"}}
    scale |= {"replica": {"name": "web", "count": 2}, "fieldSpecs": [{"path": "spec/replicas"}]}
    repo.write(
        {"prod/kustomization.yaml": {"resources": ["../base"], "transformers": ["x.yaml"]}, "prod/x.yaml": scale}
    )
    for program in ("git", "kubectl"):
        (tmp_path / program).symlink_to(shutil.which(program))
    monkeypatch.setenv("PATH", str(tmp_path))
    assert running(repo.step()) == {"shop/web": 2}


def test_flux_takes_up_a_chart_edit_only_with_a_new_version(repo):
    repo.commit(chart() | {"prod/apps.yaml": flux("apps", "./apps"), "apps/web.yaml": release()})
    repo.write(chart(replicas=2))
    assert running(repo.step()) == {}
    assert repo.warnings == ["HelmRelease web ignores the edits to charts/app until the chart has a new version"]
    repo.write(chart(version="1.0.1", replicas=2))
    assert running(repo.step()) == {"shop/web-app": 2}


def test_a_release_follows_values_in_another_kustomization_and_is_uninstalled(repo):
    sources = [{"kind": "ConfigMap", "name": "size", "valuesKey": "n", "targetPath": "replicas"}]
    files = {
        "prod/apps.yaml": [flux("apps", "./apps"), flux("settings", "./settings")],
        "apps/web.yaml": release(valuesFrom=sources, values={"replicas": 9}, targetNamespace="edge"),
        "settings/size.yaml": config_map("size", "shop", n="1"),
    }
    live = deployment("edge-web-app", namespace="edge")
    repo.commit(chart() | files)
    repo.write({"settings/size.yaml": config_map("size", "shop", n="2")})
    assert running(repo.step(live)) == {"edge/edge-web-app": 2}
    repo.write({"apps/web.yaml": "# gone"})
    assert running(repo.step(live)) == {}


@pytest.mark.parametrize("tool", ["argo", "flux"])
def test_only_the_changed_application_is_rendered(repo, runs, tool):
    files = chart()
    for name in ("one", "two", "three"):
        files[f"apps/{name}/kustomization.yaml"] = {"resources": ["app.yaml"]}
        files[f"apps/{name}/app.yaml"] = deployment(name) if tool == "argo" else release(name=name)
        files[f"prod/{name}.yaml"] = (application if tool == "argo" else flux)(name, f"apps/{name}")
    repo.commit(files)
    changed = deployment("two", 2) if tool == "argo" else release(name="two", values={"replicas": 2})
    repo.write({"apps/two/app.yaml": changed})
    assert list(running(repo.step()).values()) == [2]
    assert sorted(runs) == (["kustomize"] * 2 if tool == "argo" else ["helm"] * 2 + ["kustomize"] * 2)


@pytest.mark.parametrize("tool", ["argo", "flux", "dependency"])
def test_a_remote_chart_is_fetched_only_when_asked(repo, server, tool):
    def at(version):
        if tool == "dependency":
            return chart(dependencies=[{"name": "remote", "version": version, "repository": server.url}]) | with_helm()
        if tool == "argo":
            source = {"repoURL": server.url, "chart": "remote", "targetRevision": version}
            return {"prod/web.yaml": application("web", source=source)}
        source = {"apiVersion": "source.toolkit.fluxcd.io/v1", "kind": "HelmRepository", "spec": {"url": server.url}}
        source["metadata"] = {"name": "charts", "namespace": "shop"}
        ref = {"kind": "HelmRepository", "name": "charts"}
        return {"prod/web.yaml": [source, release("remote", ref, chart_spec={"version": version})]}

    repo.commit(at("1.0.0"))
    assert unknowns(repo.step()) == []
    repo.write(at("2.0.0"))
    assert "the chart remote 2.0.0 is remote" in unknowns(repo.step())[0].message
    assert server.asked == []
    step = repo.step(fetch=True)
    assert (running(step), unknowns(step)) == ({"shop/web-remote": 3}, [])


def test_values_in_git_for_a_remote_chart(repo, server):
    remote = {"repoURL": server.url, "chart": "remote", "helm": {"valueFiles": ["$own/values/web.yaml"]}}
    app = application("web", sources=[remote, {"repoURL": URL, "ref": "own"}])
    repo.commit({"prod/web.yaml": app, "values/web.yaml": {"replicas": 1}})
    repo.write({"values/web.yaml": {"replicas": 4}})
    assert [each.source.file for each in unknowns(repo.step())] == ["values/web.yaml"]
    assert running(repo.step(fetch=True)) == {"shop/web-remote": 4}


def test_an_unchanged_remote_dependency_is_quiet(repo, server):
    repo.commit(chart(dependencies=[{"name": "remote", "version": "1.0.0", "repository": server.url}]) | with_helm())
    repo.write(with_helm(valuesObject={"replicas": 2}))
    step = repo.step()
    assert (running(step), unknowns(step)) == ({"shop/web-app": 2}, [])
    repo.write(with_helm(valuesObject={"remote": {"replicas": 2}}))
    assert (len(unknowns(repo.step())), server.asked) == (1, [])


def test_a_remote_base_is_quiet_until_it_or_what_patches_it_changes(repo, server):
    (server.folder / "api.yaml").write_text(yaml.safe_dump(deployment("api")))
    kustomization = {"resources": ["web.yaml", f"{server.url}/api.yaml"]}
    repo.commit({"prod/kustomization.yaml": kustomization, "prod/web.yaml": deployment("web")})
    repo.write({"prod/web.yaml": deployment("web", 2)})
    step = repo.step()
    assert (running(step), unknowns(step)) == ({"default/web": 2}, [])
    repo.write({"prod/kustomization.yaml": kustomization | {"replicas": [{"name": "api", "count": 3}]}})
    assert (len(unknowns(repo.step())), server.asked) == (1, [])
    assert running(repo.step(fetch=True)) == {"default/web": 2, "default/api": 3}


@pytest.mark.parametrize("tool", ["argo", "kustomize"])
def test_another_git_repository_is_fetched_only_when_asked(repo, server, tool):
    other, url = Repo(server.folder / "other"), f"{server.url}/acme/other.git"
    other.commit({"deploy/web.yaml": WEB, "deploy/kustomization.yaml": {"resources": ["web.yaml"]}})
    repo.git("remote", "add", "origin", URL)
    repo.commit({})
    if tool == "argo":
        repo.write({"prod/web.yaml": application("web", "deploy", source={"repoURL": url, "targetRevision": "main"})})
    else:
        repo.write({"prod/kustomization.yaml": {"resources": [f"{url}//deploy?ref=main"]}})
    assert (len(unknowns(repo.step())), server.asked) == (1, [])
    assert running(repo.step(fetch=True)) == {"shop/web": 1}


def test_charts_in_a_kustomization_answer_for_their_values(repo):
    charts = [{"name": "app", "valuesFile": "../values/app.yaml"}]
    repo.commit({"prod/kustomization.yaml": {"resources": [], "helmCharts": charts}, "values/app.yaml": {"a": 1}})
    assert unknowns(repo.step()) == []
    repo.write({"values/app.yaml": {"a": 2}})
    assert "helmCharts in a kustomization is not followed" in unknowns(repo.step())[0].message


def test_no_other_field_makes_a_tool_fetch(repo, server):
    url = f"{server.url}/x.yaml"
    inline = {"apiVersion": "builtin", "kind": "PatchTransformer", "metadata": {"name": "x"}, "path": url}
    repo.commit({"prod/web.yaml": WEB})
    for more in ({"Bases": [url]}, {"patches": [{"path": url}]}, {"transformers": [yaml.safe_dump(inline)]}):
        repo.write({"prod/kustomization.yaml": {"resources": ["web.yaml"], **more}})
        assert len(unknowns(repo.step())) == 1
    repo.write(chart() | with_helm() | {"prod/kustomization.yaml": None})
    repo.write({"charts/app/values.schema.json": f'{{"$ref": "{url}"}}'})
    assert (running(repo.step()), server.asked) == ({"shop/web-app": 1}, [])


def test_plugins_and_post_renderers_are_not_run(repo):
    function = {"config.kubernetes.io/function": "exec: {path: ./run.sh}"}
    plugin = {"apiVersion": "example.com/v1", "kind": "Mine", "metadata": {"name": "x", "annotations": function}}
    repo.commit(chart() | {"prod/web.yaml": release(postRenderers=[{"kustomize": {}}]), "prod/a/x.txt": plugin})
    repo.write({"prod/a/kustomization.yaml": {"generators": ["x.txt"]}} | chart(version="2.0.0"))
    said = " ".join(each.message for each in unknowns(repo.step()))
    assert "the kustomize plugin Mine is never run" in said
    assert "spec.postRenderers is not followed" in said


@pytest.mark.parametrize(
    "files",
    [
        with_helm(valueFiles=["../../../outside/values.yaml"]),
        with_helm() | chart(dependencies=[{"name": "outside", "repository": "file://../../../outside"}]),
        {"prod/kustomization.yaml": {"resources": ["../../outside"]}},
        {"prod/kustomization.yaml": {"configMapGenerator": [{"name": "x", "Files": ["a=../../outside/values.yaml"]}]}},
    ],
)
def test_nothing_outside_the_repository_is_read(repo, files):
    repo.commit(chart() | chart("../outside"))
    repo.write(files)
    with pytest.raises(InputError, match="outside the repository"):
        repo.step()


def test_a_name_is_never_an_option(repo):
    repo.commit(chart())
    repo.write(with_helm(releaseName="--output-dir=made"))
    with pytest.raises(InputError, match="is no name of a Helm release"):
        repo.step()


@pytest.mark.parametrize(
    ("files", "says"),
    [
        (
            with_helm(valuesObject={"password": "hunter2"})
            | {"charts/app/templates/x.yaml": '{{ fail (printf "%s is too short" .Values.password) }}'},
            r"Application web: helm failed: .*templates/x.yaml:1.*\*\*\* is too short",
        ),
        (
            {
                "prod/kustomization.yaml": {"resources": ["x.yaml"]},
                "prod/x.yaml": {"apiVersion": "v1", "kind": "Secret", "stringData": {"password": "hunter2"}},
            },
            "kustomize failed: .*missing metadata.name",
        ),
        (
            {"prod/kustomization.yaml": {"secretGenerator": [{"name": "x", "literals": ["hunter2"]}]}},
            "kustomize failed: .*literal",
        ),
    ],
)
def test_a_tools_error_is_shown_without_secrets(repo, files, says):
    repo.commit(chart())
    repo.write(files)
    with pytest.raises(InputError, match=says) as raised:
        repo.step()
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("limit", "value", "template", "says"),
    [
        (
            "SECONDS_EACH",
            1,
            "{{ range until 99999 }}{{ range until 99999 }}{{ end }}{{ end }}",
            "did not finish in time",
        ),
        ("MAX_OUTPUT", 1 << 20, 'a: {{ repeat 2000000 "x" }}', "helm wrote 1 MiB"),
    ],
)
def test_time_and_output_are_bounded(repo, monkeypatch, limit, value, template, says):
    repo.commit(chart())
    repo.write(with_helm() | {"charts/app/templates/x.yaml": template})
    monkeypatch.setattr(tools, limit, value)
    with pytest.raises(InputError, match=says):
        repo.step()


def test_bases_that_lead_in_a_circle(repo):
    repo.commit({"base/kustomization.yaml": {"resources": ["../prod"]}})
    repo.write({"prod/kustomization.yaml": {"resources": ["../base"]}})
    with pytest.raises(InputError, match="circle"):
        repo.step()
