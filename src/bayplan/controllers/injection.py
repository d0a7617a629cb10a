"""What live pods carry beyond their template, such as a mesh sidecar. Their replacements will get it too."""

from msgspec.structs import replace

from bayplan.cluster.pods import PodClass
from bayplan.cluster.workloads import Extras
from bayplan.controllers.pod_defaults import each_container, fill_resources, with_defaults
from bayplan.kube.pod import CONTROLLER_LABELS, Container, PodSpec, PodTemplate, Resources
from bayplan.kube.quantity import format_units
from bayplan.kube.resources import pod_requests

_NOTHING = Extras()
_OFF = ("false", "disabled")


def find_extras(live: PodClass, template: PodTemplate) -> Extras | None:
    spec, written = live.spec, with_defaults(template.spec)
    own = {container.name: container.resources for container in written.containers + written.init_containers}
    added = {c.name: _beyond(c.resources, own[c.name]) for c in spec.containers + spec.init_containers if c.name in own}
    labels = live.labels.items()
    extras = Extras(
        containers=tuple(c for c in spec.containers if c.name not in own),
        init_containers=tuple(c for c in spec.init_containers if c.name not in own),
        resources={name: resources for name, resources in added.items() if resources.requests or resources.limits},
        labels={k: v for k, v in labels if k not in template.metadata.labels and k not in CONTROLLER_LABELS},
        node_selector={k: v for k, v in spec.node_selector.items() if k not in written.node_selector},
        tolerations=tuple(
            t for t in spec.tolerations if t not in written.tolerations and not t.key.startswith("node.kubernetes.io/")
        ),
    )
    return None if extras == _NOTHING else extras


def with_extras(spec: PodSpec, extras: Extras, template: PodTemplate) -> PodSpec:
    """Whatever the template now states itself wins."""
    names = {container.name for container in spec.containers + spec.init_containers}
    settings = (template.metadata.labels | template.metadata.annotations).items()
    opted_out = any(key.endswith("/inject") and value in _OFF for key, value in settings)

    def new(containers: tuple[Container, ...]) -> tuple[Container, ...]:
        return () if opted_out else tuple(c for c in containers if c.name not in names)

    spec = each_container(
        spec, lambda c: fill_resources(c, extras.resources[c.name]) if c.name in extras.resources else c
    )
    return replace(
        spec,
        containers=spec.containers + new(extras.containers),
        init_containers=spec.init_containers + new(extras.init_containers),
        node_selector=extras.node_selector | spec.node_selector,
        tolerations=tuple(dict.fromkeys(spec.tolerations + extras.tolerations)),
    )


def describe(plain: PodSpec, extended: PodSpec) -> str:
    """What the extras changed, for a reader; empty if nothing that bears on placement."""
    own = {container.name for container in plain.containers + plain.init_containers}
    parts = [c.name for c in extended.containers + extended.init_containers if c.name not in own]
    parts += [f"nodeSelector {key}" for key in extended.node_selector if key not in plain.node_selector]
    parts += [f"toleration {t.key or 'of any key'}" for t in extended.tolerations if t not in plain.tolerations]
    before = pod_requests(plain)
    more = {name: amount - before.get(name, 0) for name, amount in pod_requests(extended).items()}
    return ", ".join(parts + [f"+{format_units(name, n)} {name}" for name, n in more.items() if n > 0])


def _beyond(live: Resources, written: Resources) -> Resources:
    return Resources(
        {name: amount for name, amount in live.requests.items() if name not in written.requests},
        {name: amount for name, amount in live.limits.items() if name not in written.limits},
    )
