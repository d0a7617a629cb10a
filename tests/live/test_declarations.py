"""What follows from the platforms' declarations, and what has to agree with them."""

import json
import re
import subprocess

import pytest
import yaml

import bayplan
from bayplan import platforms
from bayplan.live import catalogue
from bayplan.platforms.declaration import Declaration, Kept, custom_kinds
from scripts import what_is_read
from tests.builders import obj
from tests.live import stand_in

ROOT = what_is_read.ROOT
SECRET = "hunter2"


def granted(rules):
    return {(g, r, v) for rule in rules for g in rule["apiGroups"] for r in rule["resources"] for v in rule["verbs"]}


def dumped(folder, served):
    """The kinds that the dump script asks for, from a kubectl whose cluster has these."""
    kubectl = 'kubectl() { if [ "$1" = api-resources ]; then cat served; else echo "$5"; fi; }'
    (folder / "served").write_text("\n".join(served))
    subprocess.run(["bash", "-c", f"{kubectl}\n{what_is_read.dump_command()}"], cwd=folder, check=True)
    return (folder / "dump.json").read_text().splitlines()[0].split(",")


def test_the_role_and_the_dump_script_are_current():
    assert what_is_read.ROLE.read_text() == what_is_read.role(), "run make docs"
    assert what_is_read.DUMP.read_text() == what_is_read.dump_script(), "run make docs"


def test_the_role_grants_what_is_read_and_no_more():
    rules = yaml.safe_load(what_is_read.role())["rules"]
    listed = {(each.group, each.plural, "list") for each in catalogue.listed()}
    assert granted(rules) == listed | {("", "configmaps", "get")}
    assert all(rule.get("resourceNames") for rule in rules if "configmaps" in rule["resources"])


def test_the_dump_command_asks_for_what_is_read_if_the_cluster_has_it(tmp_path):
    every = [f"{each.plural}.{each.group}".removesuffix(".") for each in catalogue.listed()]
    assert dumped(tmp_path, [*every, "secrets", "pods.metrics.k8s.io"]) == every
    assert dumped(tmp_path, ["pods", "nodepools.karpenter.sh"]) == ["pods", "nodepools.karpenter.sh"]


def test_each_kind_is_declared_once():
    kinds = [each.kind for each in catalogue.listed()]
    assert len(kinds) == len(set(kinds))


def test_the_chart_lets_the_controller_list_only_what_is_declared():
    text = (ROOT / "deploy/bayplan/templates/rbac.yaml").read_text()
    rules = [yaml.safe_load(line) for line in re.findall(r"(?m)^- (\{apiGroups.*\blist\b.*)", text)]
    listed = {(group, plural) for group, plural, _ in granted(rules)}
    assert ("karpenter.sh", "nodepools") in listed
    assert listed <= {(each.group, each.plural) for each in (*catalogue.listed(), catalogue.CONFIG_MAPS)}
    names = {f"kube-system/{name}" for r in rules if r["resources"] == ["configmaps"] for name in r["resourceNames"]}
    assert names <= {ref for each in catalogue.declarations() for ref in each.usual_config_maps}


@pytest.fixture
def operator(monkeypatch):
    (kind,) = custom_kinds("example.com", "Database")
    declaration = Declaration(
        "Databases", kinds=[kind], kept=Kept(strings={"size"}, pod_specs={"template"}), annotations=["example.com/*"]
    )
    monkeypatch.setattr(platforms, "DECLARATIONS", (*platforms.DECLARATIONS, declaration))
    monkeypatch.setitem(stand_in._BY_NAME, (kind.group, kind.name), kind)


def test_one_declaration_brings_an_operator_into_the_role_and_the_dump(operator, tmp_path):
    assert ("example.com", "databases", "list") in granted(yaml.safe_load(what_is_read.role())["rules"])
    assert dumped(tmp_path, ["databases.example.com", "backups.example.com"]) == ["databases.example.com"]


def test_one_declaration_brings_an_operator_into_snapshots(operator, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    container = {"name": "db", "image": "postgres:17", "env": [{"name": "PASSWORD", "value": SECRET}]}
    spec = {"size": "large", "password": SECRET, "template": {"spec": {"containers": [container]}}}
    database = obj("example.com/v1", "Database", "main", spec=spec)
    database["metadata"]["annotations"] = {"example.com/primary": "a", "token": SECRET}
    with stand_in.stand_in(tmp_path) as api:
        api.add(database, obj("karpenter.sh/v1", "NodePool", "pool", spec={"size": SECRET}))
        bayplan.snapshot(tmp_path / "saved.json", kubeconfig=api.kubeconfig)
    text = (tmp_path / "saved.json").read_text()
    (saved,) = (each for each in json.loads(text)["items"] if each["kind"] == "Database")
    assert SECRET not in text  # what is kept of one platform's kinds is not kept of another's
    assert saved["metadata"]["annotations"]["example.com/primary"] == "a"
    assert saved["spec"]["size"] == "large"
    assert saved["spec"]["template"]["spec"]["containers"][0]["image"] == "postgres:17"
