"""Plain folders, bad input, and what a pull request must not be able to do."""

import shutil

import pytest
from click.testing import CliRunner

from bayplan import InputError, Inputs, plan
from bayplan.cli import main
from bayplan.gitops.secrets import Secrets
from tests.gitops.repos import NODE, application, deployment, flux, running, unknowns

WEB = deployment("web")


def test_a_plain_folder_takes_new_files_and_leaves_ignored_ones(repo):
    repo.commit({"prod/web.yaml": WEB, ".gitignore": "local.yaml"})
    repo.write({"prod/web.yaml": None, "prod/a/api.yaml": deployment("api"), "prod/local.yaml": deployment("mine")})
    assert running(repo.step(WEB)) == {"default/api": 1}


def test_what_a_sparse_checkout_leaves_out_is_not_pruned(repo):
    repo.commit({"prod/app.yaml": application("web", "apps"), "apps/all.yaml": [WEB], "apps/a.yaml": deployment("a")})
    repo.git("sparse-checkout", "set", "prod")
    assert repo.step().changes == []


def test_a_file_saved_on_windows_gives_the_same_plan(repo):
    repo.commit({"prod/web.yaml": deployment("web", 1)})
    path = repo.root / "prod/web.yaml"
    path.write_text(path.read_text().replace("replicas: 1", "replicas: 2"), encoding="utf-16", newline="\r\n")
    assert running(repo.step(WEB)) == {"default/web": 2}


def test_fix_writes_into_a_plain_file(repo):
    repo.commit({"prod/app.yaml": application("web", "apps"), "apps/web.yaml": WEB, "node.yaml": NODE})
    repo.write({"apps/web.yaml": deployment("web", 2, cpu="3")})
    words = ["-c", "node.yaml", "--repo", "prod", "--base", "main"]
    assert CliRunner().invoke(main, ["plan", *words]).exit_code == 1
    CliRunner().invoke(main, ["fix", *words, "--write", "--pick=fewer-replicas"])
    assert CliRunner().invoke(main, ["plan", *words]).exit_code == 0
    assert "namespace" not in (repo.root / "apps/web.yaml").read_text()


@pytest.mark.parametrize("question", [["why"], ["survive"], ["capacity", "deploy/web"], ["savings"]])
def test_the_other_questions_see_the_change(repo, question):
    repo.commit({"prod/web.yaml": WEB, "node.yaml": NODE})
    repo.write({"prod/web.yaml": deployment("web", 2, cpu="3")})
    words = [*question, "-c", "node.yaml", "-o", "json"]
    synced = CliRunner().invoke(main, [*words, "--repo", "prod", "--base", "main"])
    assert synced.stdout.startswith("{")
    assert synced.stdout == CliRunner().invoke(main, [*words, "-f", "prod/web.yaml"]).stdout.replace(
        "web.y", "prod/web.y"
    )


def test_git_writes_nothing_and_runs_nothing(repo):
    repo.commit({"prod/web.yaml": WEB, ".gitattributes": "*.yaml filter=x diff=x\n"})
    for setting in ("filter.x.clean", "filter.x.smudge", "diff.x.textconv", "core.fsmonitor"):
        repo.git("config", setting, "touch ran; cat")
    repo.write({"prod/web.yaml": deployment("web", 2)})
    before = {path: path.stat().st_mtime_ns for path in repo.root.rglob("*")}
    assert running(repo.step(WEB)) == {"default/web": 2}
    assert {path: path.stat().st_mtime_ns for path in repo.root.rglob("*")} == before


@pytest.mark.parametrize("base", ["--output=made", "", "nowhere"])
def test_a_base_that_is_no_commit(repo, base):
    repo.commit({"prod/web.yaml": WEB})
    with pytest.raises(InputError, match="names no commit"):
        repo.step(base=base)
    assert not list(repo.root.glob("made*"))


@pytest.mark.parametrize("given", [{"repo": "prod"}, {"base": "main"}, {"fetch": True}])
def test_the_flags_go_together(given):
    with pytest.raises(InputError, match="go together"):
        plan(Inputs(cluster=[NODE], **given))


def test_a_folder_without_objects_does_not_pass(repo):
    repo.commit({"prod/README.md": "soon"})
    with pytest.raises(InputError, match="holds no Kubernetes objects"):
        repo.step()


def test_a_broken_file_is_an_error_with_its_line_and_its_repair_is_planned(repo):
    repo.commit({"prod/web.yaml": WEB})
    repo.write({"prod/web.yaml": "apiVersion: v1\nkind: Pod\nmetadata: [\n"})
    with pytest.raises(InputError, match=r"^prod/web.yaml:\d"):
        repo.step()
    repo.commit({})
    repo.write({"prod/api.yaml": deployment("api")})
    assert "renders neither before nor after" in unknowns(repo.step())[0].message
    repo.write({"prod/web.yaml": WEB, "prod/api.yaml": None})
    assert running(repo.step()) == {"default/web": 1}


@pytest.mark.parametrize(("link", "target"), [("prod/x.yaml", "../../outside/x.yaml"), ("prod/x", "{outside}")])
def test_a_link_out_of_the_repository_is_refused(repo, link, target):
    repo.commit({"prod/web.yaml": WEB})
    repo.write({"../outside/x.yaml": deployment("outside")})
    (repo.root / link).symlink_to(target.format(outside=repo.root.parent / "outside"))
    with pytest.raises(InputError, match="outside the repository"):
        repo.step()


def test_links_within_the_repository_are_followed_but_not_for_ever(repo):
    repo.write({"common/web.yaml": WEB, "prod/.keep": ""})
    (repo.root / "prod/common").symlink_to("../common")
    repo.commit({})
    repo.write({"common/web.yaml": deployment("web", 2)})
    assert running(repo.step(WEB)) == {"default/web": 2}
    (repo.root / "common/again").symlink_to(".")
    with pytest.raises(InputError, match="circle"):
        repo.step()


@pytest.mark.parametrize("owner", [application("x", "../outside"), flux("x", "./../outside")])
def test_a_path_out_of_the_repository_is_refused(repo, owner):
    repo.commit({"prod/web.yaml": WEB})
    repo.write({"../outside/x.yaml": deployment("outside"), "prod/x.yaml": owner})
    with pytest.raises(InputError, match=r"prod/x.yaml:\d+: spec.*path: .*outside the repository"):
        repo.step()


@pytest.mark.parametrize(
    ("files", "says"),
    [
        ({"prod/Chart.yaml": "name: web"}, "install Helm"),
        ({"prod/kustomization.yaml": "resources: [web.yaml]"}, "install kustomize 5 or later, or kubectl"),
    ],
)
def test_a_missing_tool_is_named(repo, tmp_path, monkeypatch, files, says):
    repo.commit({"prod/web.yaml": WEB})
    repo.write(files)
    (tmp_path / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match=says):
        repo.step()


def test_an_error_loses_values_and_printed_objects():
    secrets = Secrets()
    secrets.add({"db": ["hunter2", "TOKEN=s3cr3t-value"]})
    said = 'warning: old\nError: hunter2, aHVudGVyMg== or s3cr3t-value in {"data": "other"}\n\nUse --debug'
    assert secrets.summary(said) == "***, *** or *** in ..."
