import pytest

from tests.gitops.repos import URL, application, application_set, deployment, effects, running, unknowns

WEB, API = deployment("web", namespace="shop"), deployment("api", namespace="shop")
FILES = {
    "prod/root.yaml": application("root", "prod"),
    "prod/web.yaml": application("web", "apps/web"),
    "apps/web/web.yaml": deployment("web"),
}
MORE_WEB = {"apps/web/web.yaml": deployment("web", 3)}


def test_a_file_of_an_application_changes(repo):
    repo.commit(FILES)
    repo.write(MORE_WEB)
    step = repo.step(WEB)
    assert running(step) == {"shop/web": 3}
    assert effects(step) == {"application/argocd/web": "simulated", "deployment/shop/web": "simulated"}


def test_files_that_nothing_syncs_change_nothing(repo):
    repo.commit(FILES)
    repo.write({"staging/web.yaml": deployment("web", 9), "apps/web/old/web.yaml": deployment("web", 9)})
    assert effects(repo.step(WEB)) == {}
    assert repo.warnings[0].endswith("prod syncs reads apps/web/old/web.yaml and staging/web.yaml")


@pytest.mark.parametrize(
    ("prune", "options", "left"),
    [(True, "", {"shop/web"}), (False, "", {"shop/web", "shop/api"}), (True, "Prune=false", {"shop/web", "shop/api"})],
)
def test_pruning(repo, prune, options, left):
    api = deployment("api", annotations={"argocd.argoproj.io/sync-options": options})
    repo.commit(FILES | {"prod/web.yaml": application("web", "apps/web", prune=prune), "apps/web/api.yaml": api})
    repo.write({"apps/web/api.yaml": None})
    assert running(repo.step(WEB, API)).keys() == left
    assert bool(repo.warnings) == ("shop/api" in left)


def test_an_application_is_not_emptied(repo):
    repo.commit(FILES)
    repo.write({"apps/web/web.yaml": "# nothing\n"})
    assert running(repo.step(WEB)) == {"shop/web": 1}


@pytest.mark.parametrize(
    ("overrides", "left"),
    [
        ({}, {}),
        ({"prod/web.yaml": application("web", "apps/web", finalizers=())}, {"shop/web": 1}),
        ({"prod/root.yaml": application("root", "prod", prune=False)}, {"shop/web": 1}),
    ],
)
def test_removing_an_application(repo, overrides, left):
    repo.commit(FILES | overrides)
    repo.write({"prod/web.yaml": None, "apps/web/web.yaml": None})
    step = repo.step(WEB)
    assert (running(step), unknowns(step)) == (left, [])


def test_an_application_that_is_not_pruned_goes_on_syncing(repo):
    repo.commit(FILES | {"prod/root.yaml": application("root", "prod", prune=False)})
    repo.write({"prod/web.yaml": None} | MORE_WEB)
    assert running(repo.step(WEB)) == {"shop/web": 3}


def test_an_object_that_moves_between_applications_stays(repo):
    repo.commit(FILES | {"apps/web/api.yaml": deployment("api")})
    moved = {"prod/api.yaml": application("api", "apps/api"), "apps/api/api.yaml": deployment("api")}
    repo.write({"apps/web/api.yaml": None} | moved)
    step = repo.step(WEB, API)
    assert running(step) == {"shop/web": 1, "shop/api": 1}
    assert "deployment/shop/api" not in effects(step)


def test_applications_of_applications(repo):
    nested = {"prod/web.yaml": application("team", "team"), "team/web.yaml": application("web", "apps/web")}
    repo.commit(FILES | nested)
    repo.write(MORE_WEB)
    assert running(repo.step(WEB)) == {"shop/web": 3}


def test_a_subfolder_that_an_application_syncs_is_not_also_the_folders_own(repo):
    repo.commit({"prod/web.yaml": application("web", "prod/web"), "prod/web/web.yaml": deployment("web")})
    repo.write({"prod/web/web.yaml": deployment("web", 3)})
    assert running(repo.step(WEB)) == {"shop/web": 3}


def test_a_parent_that_cannot_be_rendered_answers_for_files_that_nothing_else_reads(repo):
    parent = application("team", "team", source={"plugin": {}})
    repo.commit(FILES | {"prod/web.yaml": parent, "team/web.yaml": application("web", "apps/web")})
    repo.write({"README.md": "new"})
    assert unknowns(repo.step(WEB)) == []
    repo.write(MORE_WEB)
    assert [each.object for each in unknowns(repo.step(WEB))] == ["application/argocd/team"]


def test_a_pinned_application_follows_its_tag(repo):
    repo.commit(FILES | {"prod/web.yaml": application("web", "apps/web", source={"targetRevision": "v1"})})
    repo.git("tag", "v1")
    repo.commit({"apps/web/web.yaml": deployment("web", 2)})
    repo.git("tag", "v2")
    repo.write(MORE_WEB)
    assert running(repo.step(WEB)) == {"shop/web": 1}
    repo.write({"prod/web.yaml": application("web", "apps/web", source={"targetRevision": "v2"})})
    assert running(repo.step(WEB)) == {"shop/web": 2}


def test_another_destination_is_this_cluster_only_if_its_workloads_say_so(repo):
    elsewhere = application("web", "apps/web", destination={"name": "edge", "namespace": "shop"})
    repo.commit(FILES | {"prod/web.yaml": elsewhere})
    repo.write(MORE_WEB)
    assert effects(repo.step(WEB)) == {"application/argocd/web": "none"}
    assert repo.warnings == ["Application web is not planned, as it deploys to another cluster: edge"]
    mark = {"argocd.argoproj.io/tracking-id": "web:apps/Deployment:shop/web"}
    assert running(repo.step(deployment("web", namespace="shop", annotations=mark))) == {"shop/web": 3}


@pytest.mark.parametrize(
    ("more", "says"),
    [
        ({"source": {"plugin": {"name": "sops"}}}, "its plugin is never run"),
        ({"sourceHydrator": {"drySource": {}}}, "spec.sourceHydrator is not followed"),
        (
            {"source": {"repoURL": "https://me:hunter2@git.example.com/b.git"}},
            "https://git.example.com/b.git is another",
        ),
    ],
)
def test_what_is_not_followed_is_unknown_only_when_it_changes(repo, more, says):
    repo.commit(FILES | {"prod/web.yaml": application("web", "apps/web", **more)})
    assert unknowns(repo.step(WEB)) == []
    repo.write(MORE_WEB)
    [finding] = unknowns(repo.step(WEB))
    assert says in finding.message
    assert finding.source.file == "apps/web/web.yaml"


@pytest.mark.parametrize(
    ("growing", "after"), [("1", {"shop/web": 3, "shop/api": 1}), ("-1", {"shop/web": 1, "shop/api": 3})]
)
def test_a_wave_waits_for_the_one_before(repo, growing, after):
    def both(web, api):
        wave = {"argocd.argoproj.io/sync-wave": growing}
        return [deployment("web", web, "1", "shop", wave), deployment("api", api, "1", "shop")]

    repo.commit(FILES | {"apps/web/web.yaml": both(1, 3)})
    repo.write({"apps/web/web.yaml": both(3, 1)})
    assert running(repo.step(*both(1, 3))) == after


def test_ignored_replicas_are_left_alone(repo):
    rules = [{"group": "apps", "kind": "Deployment", "jsonPointers": ["/spec/replicas"]}]
    policy = {"syncOptions": ["RespectIgnoreDifferences=true"]}
    repo.commit(FILES | {"prod/web.yaml": application("web", "apps/web", ignoreDifferences=rules, syncPolicy=policy)})
    repo.write({"apps/web/web.yaml": deployment("web", cpu="200m")})
    assert running(repo.step(deployment("web", 5, namespace="shop"))) == {"shop/web": 5}


DIRECTORIES = {"git": {"repoURL": URL, "directories": [{"path": "apps/old", "exclude": True}, {"path": "apps/*"}]}}


@pytest.mark.parametrize(
    "generated",
    [
        application_set(DIRECTORIES, "{{path.basename}}", "{{path}}"),
        application_set(DIRECTORIES, "{{ index .path.segments 1 }}", "{{.path.path}}", goTemplate=True),
        application_set({"git": {"repoURL": URL, "files": [{"path": "apps/*/app.txt"}]}}, "{{app.name}}", "{{path}}"),
        application_set(
            {"matrix": {"generators": [{"list": {"elements": [{"env": "prod"}]}}, DIRECTORIES]}},
            "{{env}}-{{path[1]}}",
            "{{path}}",
        ),
    ],
)
def test_generators_add_and_remove_applications(repo, generated):
    repo.commit(FILES | {"prod/web.yaml": generated, "apps/web/app.txt": "app: {name: web}"})
    repo.write({"apps/web/web.yaml": None, "apps/web/app.txt": None, "apps/old/old.yaml": deployment("old")})
    repo.write({"apps/api/api.yaml": deployment("api", 2), "apps/api/app.txt": "app: {name: api}"})
    step = repo.step(WEB)
    assert (running(step), unknowns(step)) == ({"shop/api": 2}, [])


@pytest.mark.parametrize(
    "generated",
    [
        application_set({"clusters": {}}, "{{name}}", "apps/{{name}}"),
        application_set(DIRECTORIES, "{{ .path.basename | upper }}", "apps/{{.path.basename}}", goTemplate=True),
    ],
)
def test_a_generator_that_is_not_followed_answers_for_the_files_it_may_use(repo, generated):
    repo.commit(FILES | {"prod/web.yaml": generated})
    repo.write({"docs/notes.yaml": "a: b"})
    assert unknowns(repo.step(WEB)) == []
    repo.write(MORE_WEB)
    assert [each.object for each in unknowns(repo.step(WEB))] == ["applicationset/argocd/all"]
