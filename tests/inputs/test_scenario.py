import pytest

from bayplan.inputs import Expect, WorkloadExpect, find_scenarios, read_scenario
from bayplan.kube.change import Change
from bayplan.kube.document import InputError

NODE = "{apiVersion: v1, kind: Node, metadata: {name: a}}"
HEAD = f"apiVersion: bayplan/v1\nkind: Scenario\ncluster: [{NODE}]\nsteps:\n"

ACTIONS = {
    "scale: {deploy/web: 15}": Change(scale={"deployment/default/web": 15}),
    "scale: [{deploy/a: 1}, {sts/db/b: 0}]": Change(scale={"deployment/default/a": 1, "statefulset/db/b": 0}),
    "restart: ds/kube-system/cni": Change(restart=["daemonset/kube-system/cni"]),
    "delete: [pdb/web, node/a]": Change(delete=["poddisruptionbudget/default/web", "node/a"]),
    "drain: a": Change(drain=["a"]),
    "cordon: [a, pool=web]": Change(cordon=["a", "pool=web"]),
    "uncordon: a": Change(uncordon=["a"]),
    "fail: zone in (a,b)": Change(fail=["zone in (a,b)"]),
    "replace: pool=web": Change(replace=["pool=web"]),
    "resize: {workers: 5}": Change(resize={"workers": 5}),
    "taint: {a: 'gpu=yes:NoSchedule'}": Change(taint=[("a", "gpu=yes:NoSchedule")]),
    "taint: {a: ['gpu:NoExecute-', spot-]}": Change(taint=[("a", "gpu:NoExecute-"), ("a", "spot-")]),
    "expect: {findings: a}": Change(),
}


@pytest.mark.parametrize("action", ACTIONS)
def test_actions(action, write):
    (step,) = read_scenario(write(f"{HEAD}- {action}")).steps
    assert (step.change, step.line) == (ACTIONS[action], 5)


def test_expectations(write):
    text = """\
- drain: a
  expect:
    workloads:
      deploy/web: {running: [2, 3], withoutIP: 0, rollout: complete, placed: {pool=web: 2}}
    drained: {a: true}
    machines: {control-plane: {replace: 1, blocked: true}}
    findings: [drain-blocked]
    noFindings: unschedulable
"""
    web = WorkloadExpect({"running": (2, 3), "withoutIP": 0, "rollout": "complete"}, {"pool=web": 2})
    assert read_scenario(write(HEAD + text)).steps[0].expect == Expect(
        workloads={"deployment/default/web": web},
        drained={"a": True},
        machines={"control-plane": {"replace": 1, "blocked": True}},
        findings=("drain-blocked",),
        no_findings=("unschedulable",),
    )


def test_objects_are_inline_or_in_files_beside_the_scenario(write):
    write(NODE.replace("name: a", "name: b"), "cases/more/b.yaml")
    scenario = read_scenario(write(f"{HEAD}- apply:\n  - more\n  - {NODE}", "cases/grow.yaml"))
    places = [(found.name, found.source.name, found.source.line()) for found in scenario.steps[0].change.apply]
    assert places == [("b", "b.yaml", 1), ("a", "grow.yaml", 7)]
    assert (scenario.name, scenario.steps[0].change.source_field) == ("grow", ("steps", 0, "apply"))


FAULTS = {
    "drian: a": "did you mean drain?",
    "{drain: a, cordon: b}": "one action",
    "{}": "needs an action",
    "drain:": "is empty",
    "drain: 'a=(b'": "not a label selector",
    "restart: web": "not a reference",
    "scale: {deploy/web: -1}": "whole number",
    "scale: {deploy/web: 2000000}": "above the limit",
    "scale: deploy/web=3": "expected a mapping",
    "taint: {a: gpu}": "not a taint",
    "apply: gone.yaml": "No such file",
    "apply: {apiVersion: v1, kind: Pod, metadata: {name: a}}": "at least one container",
    "expect: {workload: {}}": "did you mean workloads?",
    "expect: {workloads: {deploy/web: {runing: 1}}}": "did you mean running?",
    "expect: {workloads: {deploy/web: {}}}": "expects nothing",
    "expect: {workloads: {deploy/web: {running: [3, 2]}}}": "[min, max]",
    "expect: {workloads: {deploy/web: {running: true}}}": "whole number",
    "expect: {workloads: {deploy/web: {rollout: completed}}}": "did you mean complete?",
    "expect: {workloads: {deploy/web: {running: 1}, deployment/web: {running: 2}}}": "listed twice",
    "expect: {drained: {a: 1}}": "true or false",
    "expect: {machines: {cp: {replaced: 1}}}": "did you mean replace?",
    "{drain: a, drain: b}": "written twice",
    "expect: {findings: [a], findings: [b]}": "written twice",
}


@pytest.mark.parametrize("step", FAULTS)
def test_faults_in_a_step(step, write):
    with pytest.raises(InputError) as error:
        read_scenario(write(f"{HEAD}- {step}"))
    assert FAULTS[step] in error.value.cause
    assert error.value.line == 5


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (NODE, "not a scenario"),
        ("", "not a scenario"),
        (HEAD.replace("steps", "step"), "did you mean steps"),
        (f"{HEAD}---\n{NODE}", "one document"),
        ("apiVersion: bayplan/v1\nkind: Scenario", "needs a cluster"),
    ],
)
def test_faults_in_the_file(text, cause, write):
    with pytest.raises(InputError, match=cause):
        read_scenario(write(text))


def test_scenarios_are_found_among_manifests_even_when_broken(write, tmp_path):
    write(NODE, "node.yaml")
    write("apiVersion: bayplan/v1\nkind: NodeGroup", "group.yaml")
    write("steps: [build]", "pipeline.yaml")
    expected = [
        write(HEAD, "a/one.yaml"),
        write(f"{HEAD}\t- [", "b.yml"),
        write(HEAD.replace("Scenario", "Senario"), "c.yaml"),
    ]
    assert find_scenarios(tmp_path) == expected
    assert find_scenarios(expected[0]) == expected[:1]
