"""Running the simulation: the cluster settled, and then after each change."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from bayplan.cluster.state import Cluster
from bayplan.findings import waivers
from bayplan.kube import snapshot
from bayplan.kube.change import Change
from bayplan.kube.document import Document
from bayplan.planning.inputs import Listener, Question
from bayplan.platforms import HOOKS
from bayplan.scheduler.scheduler import Observer
from bayplan.simulation import gaps, loading, next_pods
from bayplan.simulation.hooks import Hooks
from bayplan.simulation.log import Log
from bayplan.simulation.steps import carry_out
from bayplan.simulation.what_if import WhatIf


class Stage(NamedTuple):
    cluster: Cluster
    log: Log
    before: Cluster  # for the first stage, the cluster as given
    change: Change | None


def load(documents: Sequence[Document], changes: Sequence[Change] = ()) -> Cluster:
    waivers.check_names(documents)
    cluster = loading.load(documents, HOOKS, changes)
    cluster.server = snapshot.server_of(documents)
    gaps.note_cluster(cluster)
    return cluster


def stages_of(question: Question, seed: int, listener: Listener) -> list[Stage]:
    return list(simulate(load(question.cluster, question.changes), question.changes, seed, listener))


def simulate(
    given: Cluster, changes: Sequence[Change], seed: int, listener: Listener, observer: Observer | None = None
) -> Iterator[Stage]:
    """The settled cluster, then a stage for each change. Each works on a fork, so earlier ones stay as they were."""
    before = given
    for change in (None, *changes):
        stage = advance(before, change, seed, listener, observer)
        yield stage
        before = stage.cluster


def advance(
    before: Cluster,
    change: Change | None,
    seed: int,
    listener: Listener,
    observer: Observer | None = None,
    hooks: Hooks = HOOKS,
) -> Stage:
    """One step from a settled cluster; or, with no change, settle one that was just loaded."""
    run = WhatIf(before, hooks, seed, observer=observer, progress=partial(listener.progress, "Placing pods"))
    cluster = run.cluster
    if change is None:
        run.start()
        run.settle()
        gaps.note_disagreements(cluster, before, run.log)
    else:
        waivers.check_names(change.apply)
        carry_out(run, change, before)
        next_pods.try_admission(run, before)
    gaps.note_step(cluster, HOOKS, run.log)
    return Stage(cluster, run.log, before, change)
