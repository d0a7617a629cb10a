"""What Helm, Argo CD and Flux do that kubectl does not."""

import pytest

from tests.builders import after, codes, deployment, job, nodes, obj, plan, state_of

ARGO, HELM, FLUX = "argocd.argoproj.io", "helm.sh", "kustomize.toolkit.fluxcd.io/force"
MARKS = {
    "none": ({}, False),
    "an Argo CD hook": ({f"{ARGO}/hook": "PreSync"}, True),
    "of the Sync phase": (
        {f"{ARGO}/hook": "Sync", f"{ARGO}/hook-delete-policy": "HookFailed,BeforeHookCreation"},
        True,
    ),
    "whose policy keeps it": ({f"{ARGO}/hook": "PostSync", f"{ARGO}/hook-delete-policy": "HookFailed"}, False),
    "a Helm hook": ({f"{HELM}/hook": "post-install,post-upgrade"}, True),
    "Force and Replace": ({f"{ARGO}/sync-options": "Replace=true, Force=true"}, True),
    "Replace alone": ({f"{ARGO}/sync-options": "Replace=true"}, False),
    "Flux's force": ({FLUX: "Enabled"}, True),
    "switched off": ({FLUX: "disabled"}, False),
}


def changed_job(metadata, cpu):
    live = job(metadata=metadata | {"uid": "1"}) | {"status": {"conditions": [{"type": "Complete", "status": "True"}]}}
    return after([*nodes(1), live], apply=[job(metadata=metadata, cpu=cpu)])


@pytest.mark.parametrize(("annotations", "recreated"), MARKS.values(), ids=MARKS)
def test_a_changed_job_is_recreated_and_must_fit(annotations, recreated):
    metadata = {"annotations": annotations}

    assert codes(changed_job(metadata, "1")) == (set() if recreated else {"change-refused"})
    assert codes(changed_job(metadata, "9")) == {"unschedulable" if recreated else "change-refused"}


def test_fluxs_force_may_be_a_label():
    assert state_of(changed_job({"labels": {FLUX: "enabled"}}, "1"), "batch").running == 1


@pytest.mark.parametrize("phase", ["SyncFail", "PostDelete", "Skip"])
def test_hooks_of_other_phases_do_not_run(phase):
    assert not codes(changed_job({"annotations": {f"{ARGO}/hook": phase}}, "9"))


def test_force_and_replace_stop_every_pod_of_a_changed_deployment():
    def web(image):
        return deployment(replicas=2, image=image, metadata={"annotations": MARKS["Force and Replace"][0]})

    assert codes(after([*nodes(1), web("app:1")], apply=[web("app:2")])) == {"downtime"}
    assert not codes(after([*nodes(1), web("app:1")], apply=[web("app:1")]))


HIDDEN = "ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]"
SECRET = obj("v1", "Secret", "api", data={"key": HIDDEN}, type=HIDDEN, sops={"mac": HIDDEN, "version": "3.10.2"})


@pytest.mark.parametrize(("fields", "changes"), [({}, 1), ({"apiVersion": HIDDEN, "kind": HIDDEN}, 0)])
def test_a_sops_secret_is_no_fault(fields, changes):
    (step,) = plan(nodes(1), apply=[SECRET | fields]).steps

    assert (len(step.changes), step.findings) == (changes, [])


def test_hooks_with_generated_names_are_told_apart():
    hooks = [
        job("", metadata={"generateName": name, "annotations": {f"{ARGO}/hook": "PreSync"}}, cpu="9")
        for name in ("a-", "b-")
    ]

    assert [each.object for each in after(nodes(1), apply=hooks).findings] == ["job/default/a-new", "job/default/b-new"]
