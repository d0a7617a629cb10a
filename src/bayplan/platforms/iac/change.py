"""A plan or a preview as a change: each resource goes to the code that knows its type."""

import re
from collections import Counter
from functools import partial

from bayplan.kube.document import Document
from bayplan.kube.kinds import ObjectId
from bayplan.platforms.aws.labels import MANAGED_GROUP
from bayplan.platforms.eks import fargate_profiles, subnets
from bayplan.platforms.iac import KIND, aws, groups, manifests, templates
from bayplan.platforms.iac.addon_change import change_addon
from bayplan.platforms.iac.cluster import cluster_name, cluster_names, empty_subnet, profile
from bayplan.platforms.iac.group_change import GroupChange
from bayplan.platforms.iac.object_change import change_objects
from bayplan.platforms.iac.outcome import Outcome
from bayplan.platforms.iac.resources import Declared, Gap, Resource, Stack, unreadable
from bayplan.platforms.iac.values import opaque_at
from bayplan.simulation.run import Run

# Types that make or change nodes or pods, in ways that are not modelled. Any other type is passed over.
_UNMODELLED = re.compile(
    r"node_?(pool|group)|(container|kubernetes)[_/]cluster|autoscaling[_/]schedule|cloudformation[_/]stack"
    r"|^(awscc_eks|aws-native:eks|eks:index|spotinst.ocean|castai|argocd.*application|flux|kubectl_)"
    r"|^kubernetes_(node_taint|labels|annotations|env|.*(webhook|admission))|^kubernetes:.*Patch$",
    re.IGNORECASE,
)


def begin(run: Run, documents: list[Document]) -> list[Document]:
    """Returns the Kubernetes objects to apply. The nodes change once those are stored."""
    applied = {document.id: document for document in documents if document.kind != KIND}
    by_stack: dict[Stack, dict[str, Resource]] = {}
    for declared in (document.view(Declared) for document in documents if document.kind == KIND):
        by_stack.setdefault(declared.stack, {})[declared.resource.address] = declared.resource
    # A preview leaves out what does not change, but the cluster's state may have it.
    known = Stack([each.view(Declared).resource.settled() for each in run.cluster.objects.all(KIND)])
    for stack, changed in by_stack.items():
        outcome = Outcome(run.log, known.overlaid([*stack.resources, *changed.values()]))
        for resource in changed.values():
            outcome.open(resource)
        ours = _in_this_cluster(run, outcome, list(changed.values()))
        for resource in ours:
            _begin(run, outcome, resource, applied)
        run.later.append(partial(_change_groups, run, outcome, ours))
    return list(applied.values())


def _in_this_cluster(run: Run, outcome: Outcome, resources: list[Resource]) -> list[Resource]:
    """One plan may hold several EKS clusters. The names of the nodes' groups tell which this is."""
    names = cluster_names(outcome.stack.resources)
    if len(names) < 2:
        return resources
    running = {node.labels.get(MANAGED_GROUP) for node in run.cluster.nodes.all()}
    matches = Counter(dict.fromkeys(names, 0))
    for group in outcome.stack.of(aws.NODE_GROUP):
        matches[cluster_name(group)] += isinstance(name := group.before.get("node_group_name"), str) and name in running
    (likeliest, most), (_, next_most) = matches.most_common(2)
    if most > next_most:
        return [each for each in resources if cluster_name(each) in ("", likeliest)]
    for resource in resources:
        if cluster_name(resource) and resource.type in aws.COVERAGE:
            reason = "the plan holds several clusters, and the nodes do not show which this is"
            outcome.leave_out(Gap(resource, (), reason, "Plan one cluster at a time, with --target."))
    return [each for each in resources if not cluster_name(each)]


def _begin(run: Run, outcome: Outcome, resource: Resource, applied: dict[ObjectId, Document]) -> None:
    if manifests.makes_objects(resource):
        change_objects(run, outcome, resource, applied)
    elif resource.type == aws.ADDON:
        change_addon(run, outcome, resource)
    elif resource.type == aws.FARGATE_PROFILE:
        run.later.append(partial(_change_profile, run, outcome, resource))
    elif resource.type == aws.CLUSTER and resource.action in ("delete", "replace"):
        reason = "it destroys the cluster, with everything that runs in it"
        outcome.leave_out(Gap(resource, resource.forcing[:1], reason, "Undo the edit, unless that is meant."))
    elif resource.type in (aws.CLUSTER, aws.SUBNET) or _is_node_template(resource, outcome.stack):
        outcome.cover(resource)
    elif resource.type not in aws.COVERAGE and _UNMODELLED.search(resource.type):
        for name in dict.fromkeys(path[:1] for path in resource.changes if not str(path[0]).startswith("tags")):
            outcome.leave_out(Gap(resource, name, "it may change nodes or pods, and its type is not modelled"))
    # Beside subnets whose free addresses are not known, a new one would be taken for the home of every node.
    is_new_subnet = (resource.type, resource.action) == (aws.SUBNET, "create")
    if is_new_subnet and run.cluster.objects.has(subnets.KIND) and (subnet := empty_subnet(resource)):
        run.cluster.objects.put(subnet)
        outcome.simulated(resource)


def _is_node_template(resource: Resource, stack: Stack) -> bool:
    if resource.type != aws.TEMPLATE:
        return False
    users = (each for each in stack.of(*aws.GROUPS) if each.after and groups.is_node_group(each, stack))
    used = any(templates.launched(each, stack, before=False).resource is resource for each in users)
    return used or templates.is_for_kubernetes(resource)


def _change_groups(run: Run, outcome: Outcome, resources: list[Resource]) -> None:
    stack = outcome.stack
    # An Auto Scaling group that follows a template's latest version does not change in the plan when that does.
    followers = [each for each in stack.of(aws.AUTO_SCALING_GROUP) if each.action == "no-op"]
    changes = [
        GroupChange.of(run, outcome, each) for each in resources + followers if groups.is_node_group(each, stack)
    ]
    phases = [phase for change in changes if change for phase in change.phases()]
    for _, carry_out in sorted(phases, key=lambda phase: phase[0]):
        carry_out()


def _change_profile(run: Run, outcome: Outcome, resource: Resource) -> None:
    """A profile cannot be edited but for its tags. A new one leaves running pods alone."""
    outcome.cover(resource)
    if resource.action == "update":
        return
    objects = run.cluster.objects
    if hidden := next((p for p in resource.changes if p[0] == "selector" and opaque_at(resource.after, p)), None):
        outcome.leave_out(unreadable(resource, hidden))
        return
    outcome.simulated(resource, ())
    if resource.after and resource.creates_first:
        objects.put(profile(resource))
    if resource.before:
        old = profile(resource, before=True)
        if held := objects.get(old.kind, old.ref):
            objects.remove(held)
        run.objects_changed()
        fargate_profiles.delete_pods(run.cluster, [old.name])
        run.settle()
    if resource.after:
        objects.put(profile(resource))
    run.objects_changed()
