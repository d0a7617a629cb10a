import pytest

from tests.gitops.repos import OWN_SOURCE, config_map, deployment, flux, running, unknowns

WEB = deployment("web", namespace="shop")
FROM_SETTINGS = {"substituteFrom": [{"kind": "ConfigMap", "name": "settings"}]}


def web(replicas, **more):
    return {"apps/web.yaml": deployment("web", replicas, namespace="shop", **more)}


def test_variables_come_from_another_kustomization_and_inline_ones_win(repo):
    units = [flux("apps", "./apps", postBuild=FROM_SETTINGS), flux("settings", "./settings")]
    repo.commit({"prod/all.yaml": units, "settings/map.yaml": config_map("settings", other="x")} | web("${count:=1}"))
    repo.write({"settings/map.yaml": config_map("settings", count="4")})
    assert running(repo.step(WEB)) == {"shop/web": 4}
    units[0] = flux("apps", "./apps", postBuild=FROM_SETTINGS | {"substitute": {"count": "2"}})
    repo.write({"prod/all.yaml": units})
    assert running(repo.step(WEB)) == {"shop/web": 2}


def test_a_variable_that_is_not_in_git_matters_only_to_the_objects_that_use_it(repo):
    api = {"apps/api.yaml": deployment("api", "${count}", namespace="shop")}
    repo.commit({"prod/all.yaml": flux("apps", "./apps", postBuild=FROM_SETTINGS)} | web(1) | api)
    repo.write(web(2))
    step = repo.step(WEB)
    assert (running(step), unknowns(step)) == ({"shop/web": 2}, [])
    repo.write(web("${count}"))
    step = repo.step(WEB)
    assert running(step) == {"shop/web": 1}
    assert "deployment/shop/web uses ${count}" in unknowns(step)[0].message
    assert running(repo.step(WEB, config_map("settings", count="5"))) == {"shop/web": 5}


@pytest.mark.parametrize(
    ("spec", "mark", "stays"),
    [({}, "", False), ({"prune": False}, "", True), ({"suspend": True}, "", True), ({}, "disabled", True)],
)
@pytest.mark.parametrize("removed", ["apps/web.yaml", "prod/apps.yaml"])
def test_pruning(repo, spec, mark, stays, removed):
    files = {"prod/root.yaml": flux("root", "./prod"), "prod/apps.yaml": flux("apps", "./apps", **spec)}
    files["apps/map.yaml"] = config_map("other")
    repo.commit(files | web(1, annotations={"kustomize.toolkit.fluxcd.io/prune": mark}))
    repo.write({removed: None})
    assert bool(running(repo.step(WEB))) == stays


@pytest.mark.parametrize(("copied", "replicas"), [("@all/apps/**", 2), ("@all/apps/*.yaml", 1)])
def test_an_artifact_is_traced_to_its_files(repo, copied, replicas):
    artifact = {"name": "apps", "copy": [{"from": copied, "to": "@artifact/live/"}]}
    generator = {
        "apiVersion": "source.extensions.fluxcd.io/v1beta1",
        "kind": "ArtifactGenerator",
        "metadata": {"name": "all", "namespace": "flux-system"},
        "spec": {"sources": [OWN_SOURCE | {"alias": "all"}], "artifacts": [artifact]},
    }
    apps = flux("apps", "./live", sourceRef={"kind": "ExternalArtifact", "name": "apps"})
    repo.commit({"prod/all.yaml": [generator, apps]} | web(1))
    repo.write(web(2))
    step = repo.step(WEB)
    assert (running(step), len(unknowns(step))) == ({"shop/web": replicas}, 2 - replicas)


def test_resuming_applies_what_was_held_back(repo):
    repo.commit({"prod/all.yaml": flux("apps", "./apps", suspend=True)} | web(3))
    repo.write({"prod/all.yaml": flux("apps", "./apps")})
    assert running(repo.step(WEB)) == {"shop/web": 3}


@pytest.mark.parametrize(("wait", "replicas"), [(True, 1), (False, 2)])
def test_a_dependency_that_never_gets_ready_holds_the_rest_back(repo, wait, replicas):
    units = [flux("db", "./db", wait=wait), flux("apps", "./apps", dependsOn=[{"name": "db"}])]
    repo.commit({"prod/all.yaml": units, "db/map.yaml": config_map("db")} | web(1))
    repo.write({"db/db.yaml": deployment("db", cpu="9")} | web(2))
    step = repo.step(WEB)
    assert running(step) == {"shop/web": replicas}
    assert ["waits for deployment/default/db" in each.message for each in unknowns(step)] == ([True] if wait else [])
