import pytest

import bayplan
from tests.builders import after, codes, deployment, finding, job, node_group, nodes, obj

CODE = "next-job-cannot-run"
QUOTA = obj("v1", "ResourceQuota", "team", spec={"hard": {"limits.memory": "1Gi"}})
RANGE = obj("v1", "LimitRange", "defaults", spec={"limits": [{"type": "Container", "default": {"memory": "200Mi"}}]})


def cron_job(cpu="1", **spec):
    spec = {"schedule": "0 3 * * *", "jobTemplate": {"spec": job(cpu=cpu)["spec"] | {"parallelism": 9}}} | spec
    return obj("batch/v1", "CronJob", "nightly", spec=spec)


NEXT_JOBS = {
    "some of its pods fit": (nodes(1), cron_job(), None),
    "it is too large": (nodes(1), cron_job("5"), "would fit on no node"),
    "it is suspended": (nodes(1), cron_job("5", suspend=True), None),
    "a quota refuses it": ([*nodes(1), QUOTA], cron_job(), "quota team makes every container set limits.memory"),
    "a LimitRange fills it in": ([*nodes(1), QUOTA, RANGE], cron_job(), None),
    "a running Job will finish": ([*nodes(1), job(cpu="4")], cron_job(), None),
    "another workload takes its room": ([*nodes(1), cron_job()], deployment(cpu="4"), "would fit on no node"),
}


@pytest.mark.parametrize(("cluster", "manifest", "words"), NEXT_JOBS.values(), ids=NEXT_JOBS)
def test_the_next_job(cluster, manifest, words):
    state = after(cluster, apply=[manifest])

    assert codes(state) == ({CODE} if words else set())
    if words:
        found = finding(state, CODE)
        assert (words in found.message, found.new, found.object) == (True, True, "cronjob/default/nightly")


def test_an_autoscaler_would_add_its_node():
    assert CODE not in codes(
        after([node_group("pool", 1, maxCount=2), deployment(cpu="4"), cron_job()], autoscale=True)
    )


def test_why_and_capacity_ask_about_the_next_job():
    def inputs(cpu):
        return bayplan.Inputs(cluster=[*nodes(1), cron_job(cpu)])

    assert "Insufficient cpu" in bayplan.why(inputs("5"), ["cj/nightly"]).pods[0].message
    assert bayplan.capacity(inputs("250m"), "cj/nightly").more == 16 - 9


def test_one_for_another_scheduler_is_not_simulated():
    manifest = cron_job(jobTemplate={"spec": job(schedulerName="other")["spec"]})

    assert codes(after(nodes(1), apply=[manifest])) == {"change-not-simulated"}
