"""Plans and previews in the shape that the tools print."""

import base64
import json

from tests.builders import after, node
from tests.eks.builders import MANAGED, TYPE, dumped

UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
SECRET = "made-up-secret-never-print"
GROUP = "aws_eks_node_group.general"


def workers(count=2, group="general", labels=None, instance="m5.xlarge"):
    labels = {TYPE: instance, "pool": "general"} | ({MANAGED: group} if group else {}) | (labels or {})
    zones = ["eu-west-1a", "eu-west-1b"]
    return [dumped(node(f"{group or 'own'}{n}", pods=58, labels=labels, zone=zones[n % 2])) for n in range(count)]


def scaling(desired, least=1, most=6):
    return [{"desired_size": desired, "min_size": least, "max_size": most}]


def group(**attributes):
    return {
        "cluster_name": "shop",
        "node_group_name": "general",
        "instance_types": ["m5.xlarge"],
        "ami_type": "AL2023_x86_64_STANDARD",
        "version": "1.33",
        "labels": {"pool": "general"},
        "scaling_config": scaling(2),
        "launch_template": [],
    } | attributes


def user_data(pods, more=""):
    text = f"#!/bin/bash\n{more}\n/etc/eks/bootstrap.sh shop --kubelet-extra-args '--max-pods={pods}'\n"
    return base64.b64encode(text.encode()).decode()


def resource(address, before, now, actions=None, **change):
    actions = actions or ["create" if before is None else "delete" if now is None else "update"]
    type_, name = address.split(".")[-2:]
    change |= {"actions": actions, "before": before, "after": now}
    return {"address": address, "mode": "managed", "type": type_, "name": name, "change": change}


def edited(**attributes):
    return resource(GROUP, group(), group(**attributes))


def replaced(actions=("delete", "create"), **attributes):
    return resource(GROUP, group(), group(**attributes), list(actions), replace_paths=[["instance_types"]])


def new_template_version(old, new, **marks):
    """A template that changes, and the group that follows it."""
    template = {"id": "lt-1", "name": "general"}
    uses = [group(launch_template=[template | {"version": "1"}]), group(launch_template=[template])]
    before = template | {"latest_version": 1} | old
    marks["after_unknown"] = {"latest_version": True} | marks.get("after_unknown", {})
    return [
        resource("aws_launch_template.general", before, template | new, **marks),
        resource(GROUP, *uses, after_unknown={"launch_template": [{"version": True}]}),
    ]


def terraform(*resources, **more):
    return {"format_version": "1.2", "terraform_version": "1.11.5", "resource_changes": list(resources)} | more


def step(op, type_, name, old=None, new=None, outputs=None, **more):
    urn = f"urn:pulumi:prod::platform::{type_}::{name}"
    states = {"oldState": {"urn": urn, "type": type_, "inputs": old, "outputs": old | (outputs or {})}} if old else {}
    states |= {"newState": {"urn": urn, "type": type_, "inputs": new}} if new else {}
    return {"op": op, "urn": urn} | states | more


def preview(*steps):
    return {"steps": list(steps), "changeSummary": {}}


def saved(folder, output, name="plan.json"):
    (folder / name).write_text(json.dumps(output, indent=1))
    return folder / name


def applied(folder, cluster, *resources):
    return after(cluster, apply=[saved(folder, terraform(*resources))])


def effects(state):
    return {each.object.split("/", 2)[-1]: each.effect for each in state.changes}


def new_codes(state):
    return {each.code for each in state.findings if each.new and each.severity != "note"}
