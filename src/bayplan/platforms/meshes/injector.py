"""Giving new pods a mesh's proxy. What live pods carry stands, but for what the change has altered since."""

import dataclasses

from msgspec.structs import replace

from bayplan.cluster.memory import Slot
from bayplan.cluster.pods import PodClass
from bayplan.cluster.state import Cluster
from bayplan.cluster.workloads import Refused, Workload
from bayplan.controllers.limit_range import with_range_defaults
from bayplan.controllers.pod_defaults import each_container, with_defaults
from bayplan.kube.meta import ObjectMeta
from bayplan.kube.pod import Container, PodSpec, PodTemplate, Resources
from bayplan.kube.quantity import format_quantity, parse_quantity
from bayplan.platforms.meshes.mesh import Mesh, Proxy, Sizes
from bayplan.simulation.run import Run


class Injector:
    def __init__(self, mesh: Mesh) -> None:
        self._mesh = mesh
        # For each workload whose live pods carry the proxy: the estimate for it, in the cluster as it was given.
        self._as_given: Slot[dict[str, Proxy]] = Slot()

    def is_present(self, cluster: Cluster) -> bool:
        return self._mesh.is_installed(cluster) or any(map(self._has_live_proxy, cluster.workloads.values()))

    def cluster_changed(self, run: Run) -> None:
        cluster = run.cluster
        if self._as_given not in cluster.platform_state:
            meshed = filter(self._has_live_proxy, cluster.workloads.values())
            cluster.platform_state[self._as_given] = {
                each.ref: self._mesh.proxy_for(cluster, each.namespace, each.spec.template) for each in meshed
            }

    def mutate(self, cluster: Cluster, cls: PodClass) -> PodClass | Refused:
        mesh = self._mesh
        template = PodTemplate(ObjectMeta(labels=cls.labels, annotations=cls.annotations), cls.spec)
        now = mesh.proxy_for(cluster, cls.namespace, template)
        try:
            spec = self._altered(cluster, cls, now) if self._proxy_in(cls.spec) else self._added(cluster, cls, now)
        except ValueError as error:
            return Refused(f"{mesh.title}'s proxy is in the way: {error}")
        if spec is cls.spec:
            return cls
        # The server runs its own plugins again after a webhook has changed a pod.
        spec = with_range_defaults(cluster, cls.namespace, with_defaults(spec))
        if added := self._proxy_in(spec):
            cluster.note(cls.owner, f"estimate: {mesh.title} gives new pods {mesh.proxy}, with {_requests(added)}")
        return dataclasses.replace(cls, spec=spec)

    def _added(self, cluster: Cluster, cls: PodClass, proxy: Proxy) -> PodSpec:
        """Raises ValueError if the server would refuse the result."""
        mesh = self._mesh
        if not (proxy.wanted and mesh.is_installed(cluster)):
            return cls.spec
        level = cluster.namespace_labels(cls.namespace).get("pod-security.kubernetes.io/enforce")
        if proxy.net_admin and level in ("baseline", "restricted"):
            raise ValueError(f"with no CNI plugin, {mesh.init[0]} needs NET_ADMIN, which Pod Security {level} forbids")
        return replace(cls.spec, containers=(*cls.spec.containers, _resized(Container(mesh.proxy), {}, proxy.sizes)))

    def _altered(self, cluster: Cluster, cls: PodClass, now: Proxy) -> PodSpec:
        spec, was = cls.spec, cluster.platform_state.get(self._as_given, {}).get(cls.owner, now)
        names = (self._mesh.proxy, *self._mesh.init)
        if was.wanted and not now.wanted:
            containers = tuple(each for each in spec.containers if each.name not in names)
            init_containers = tuple(each for each in spec.init_containers if each.name not in names)
            return replace(spec, containers=containers, init_containers=init_containers)
        if was.sizes == now.sizes:
            return spec
        return each_container(spec, lambda each: _resized(each, was.sizes, now.sizes) if each.name in names else each)

    def _proxy_in(self, spec: PodSpec) -> Container | None:
        return next((each for each in spec.containers + spec.init_containers if each.name == self._mesh.proxy), None)

    def _has_live_proxy(self, workload: Workload) -> bool:
        extras = workload.extras
        added = extras.containers + extras.init_containers if extras else ()
        return any(each.name == self._mesh.proxy for each in added)


def _resized(container: Container, was: Sizes, now: Sizes) -> Container:
    """With the sizes that differ between the two estimates. Raises ValueError."""
    sides = {"requests": dict(container.resources.requests), "limits": dict(container.resources.limits)}
    for side, name in sorted(was.keys() - now.keys()):
        sides[side].pop(name, None)
    for (side, name), written in sorted(now.items() - was.items()):
        sides[side][name] = parse_quantity(written)
    for name, request in sides["requests"].items():
        if request > sides["limits"].get(name, request):
            raise ValueError(f"its {name} request of {format_quantity(name, request)} is above its limit")
    return replace(container, resources=Resources(**sides))


def _requests(container: Container) -> str:
    amounts = [f"{format_quantity(name, milli)} {name}" for name, milli in sorted(container.resources.requests.items())]
    return f"requests of {' and '.join(amounts)}" if amounts else "no requests"
