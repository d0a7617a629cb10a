from collections.abc import Iterator

from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Workload
from bayplan.findings.context import Context, locate
from bayplan.findings.rule import Problem, Rule
from bayplan.kube.document import Document
from bayplan.kube.meta import Labels
from bayplan.kube.selectors import equal_to
from bayplan.kube.well_known import NAMESPACE_NODE_SELECTOR
from bayplan.results.words import count

EXPLANATION = """\
The workload's namespace has the annotation `scheduler.alpha.kubernetes.io/node-selector`. Where the API server runs \
the PodNodeSelector plugin, it adds that selector to every new pod, and refuses a pod whose own nodeSelector \
contradicts it. A DaemonSet still makes a pod for every node, and the others stay Pending.

The plugin is off by default and the server does not tell, so the plan leaves the selector out. Put the same \
nodeSelector in the template, and the plan is right either way.
"""


def check(context: Context) -> Iterator[Problem]:
    if context.before is None:
        return
    for namespace in context.cluster.objects.all("Namespace"):
        wanted = _selector(namespace)
        if not wanted:
            continue
        changed = wanted != _selector(context.before.objects.get("Namespace", namespace.ref))
        for workload, state in context.workloads():
            if workload.namespace != namespace.name or not (changed or context.log.created[workload.ref]):
                continue
            if effect := _effect(context.cluster, workload, wanted):
                yield Problem(
                    "warning",
                    workload.ref,
                    f"if PodNodeSelector is on, namespace {namespace.name} keeps the new pods of {workload.name} "
                    f"to {equal_to(wanted)}, {effect}",
                    pods=state.desired,
                    help="Put the same nodeSelector in the template, or plan with --ask-server.",
                    source=locate(namespace, ("metadata", "annotations", NAMESPACE_NODE_SELECTOR)),
                )


def _selector(namespace: Document | None) -> Labels:
    text = namespace.obj.metadata.annotations.get(NAMESPACE_NODE_SELECTOR, "") if namespace else ""
    pairs = (each.partition("=") for each in text.split(",") if "=" in each)
    return {key.strip(): value.strip() for key, _, value in pairs}


def _effect(cluster: Cluster, workload: Workload, wanted: Labels) -> str | None:
    if any(pod.cls.from_server for pod in cluster.pods.of(workload.ref)):
        return None
    own = workload.spec.template.spec.node_selector
    if any(own.get(key, value) != value for key, value in wanted.items()):
        return "and refuses them, as their own nodeSelector contradicts that"
    selected = cluster.nodes.matching(equal_to(wanted))
    elsewhere = sum(pod.running and pod.row >= 0 and not selected[pod.row] for pod in cluster.pods.of(workload.ref))
    return f"but this plan has {count(elsewhere, 'pod')} on other nodes" if elsewhere else None


RULE = Rule("namespace-node-selector", "A namespace may confine its pods to other nodes.", EXPLANATION, check)
