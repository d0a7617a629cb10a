"""Flux's Kustomization and HelmRelease."""

import base64
import hashlib
import posixpath
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

from bayplan.gitops import artifacts, folders, helm, kustomize
from bayplan.gitops.cluster_facts import ENCRYPTED
from bayplan.gitops.manifest import Manifest, Part
from bayplan.gitops.recipe import Gap, NotFollowed, Recipe
from bayplan.gitops.substitution import Unresolved, substituted
from bayplan.gitops.tree import Tree
from bayplan.gitops.unit import Context, Objects, Unit, enter, folder_of, with_hooks_for
from bayplan.kube.kinds import ObjectId, object_id

KUSTOMIZATION = "Kustomization.kustomize.toolkit.fluxcd.io"
HELM_RELEASE = "HelmRelease.helm.toolkit.fluxcd.io"
SOURCES = "source.toolkit.fluxcd.io"
_MARK = "kustomize.toolkit.fluxcd.io"
_COMMON = "interval timeout suspend dependsOn targetNamespace serviceAccountName kubeConfig commonMetadata"


def revision_of(source: Manifest) -> str:
    ref = source["spec.ref"]
    return next((ref[key].text for key in ("commit", "name", "semver", "tag", "branch") if ref[key]), "")


class _FluxUnit(Unit):
    def __init__(self, context: Context, owner: Manifest, parent: Unit | None) -> None:
        super().__init__(context, owner, parent)
        self.paused = bool(self.spec["suspend"])
        if config := self.spec["kubeConfig"]:
            self.destination = f"the kubeconfig {config['secretRef.name'].text or config['configMapRef.name'].text}"

    @property
    def is_awaited(self) -> bool:
        """Whether it counts as ready only once its pods are."""
        raise NotImplementedError

    def waits(self, changed: Objects, changed_in: Callable[[Unit], Objects]) -> dict[ObjectId, frozenset[ObjectId]]:
        first: set[ObjectId] = set()
        above: Unit | None = self
        while above:  # a release is made only once its Kustomization is applied
            if isinstance(above, _FluxUnit):
                first.update(key for each in above.dependencies() if each.is_awaited for key in changed_in(each))
            above = above.parent
        return dict.fromkeys(changed, frozenset(first - changed.keys()))

    def dependencies(self) -> list["_FluxUnit"]:
        found, queue = [], [self]
        while queue:
            unit = queue.pop()
            for each in unit.spec["dependsOn"].items:
                other = self.context.units.get(unit.refers_to(each, unit.owner.id.kind))
                if isinstance(other, _FluxUnit) and other not in found:
                    found.append(other)
                    queue.append(other)
        return found

    def refers_to(self, ref: Part, kind: str = "") -> ObjectId:
        namespace = ref["namespace"].text or self.owner.id.namespace
        return object_id(kind or f"{ref['kind'].text}.{SOURCES}", namespace, ref["name"].text)

    def _git_tree(self, recipe: Recipe, ref: Part, source: Manifest | None, path: Part) -> Tree:
        """A GitRepository that is not in Git itself is the one that Flux was set up with."""
        recipe.settings.append(source and source["spec"].value)
        if ref["kind"].text != "GitRepository":
            # A pipeline may publish it from any folder of this repository.
            tree, ending = self.context.tree, f"/{folder_of(path) or self.shop.repository.folder}"
            for folder in tree.folders:
                if f"/{folder}".endswith(ending):
                    recipe.watch(tree, folder)
            raise NotFollowed(Gap(f"a source of kind {ref['kind'].text} is not followed"))
        if source is None:
            return self.tree_of(recipe, "", "", path)
        if source["spec.include"]:
            recipe.gaps.append(Gap(f"the include of GitRepository {source.id.name} is not followed"))
        return self.tree_of(recipe, source["spec.url"].text, revision_of(source), path)

    def _find(self, wanted: ObjectId, *, final: bool = True) -> Manifest | None:
        holder = self.context.holder(wanted)
        if holder is None:
            return self.shop.cluster.settings.get(wanted)
        self.consulted.append(holder)
        return (holder.objects if final else holder.built).get(wanted)

    def _data(self, manifest: Manifest) -> dict[str, str | None]:
        """Of a ConfigMap or a Secret. An encrypted value is None."""
        data = {key: Part(value).text for key, value in manifest["data"].mapping.items()}
        if manifest.id.kind == "Secret":
            try:
                data = {key: text if text.startswith(ENCRYPTED) else _decoded(text) for key, text in data.items()}
            except ValueError:
                raise manifest["data"].error(f"Secret {manifest.id.name} has a value that is not base64") from None
            data |= {key: Part(value).text for key, value in manifest["stringData"].mapping.items()}
            self.shop.tools.secrets.add(data)
        return {key: None if text.startswith(ENCRYPTED) else text for key, text in data.items()}

    def _with_common_metadata(self, manifest: Manifest) -> Manifest:
        for place in ("labels", "annotations"):
            for key, value in self.spec["commonMetadata"][place].mapping.items():
                manifest = manifest.with_field(("metadata", place, key), value)
        return manifest


def _decoded(text: str) -> str:
    return base64.b64decode(text).decode(errors="replace")


class Kustomization(_FluxUnit):
    def __init__(self, context: Context, owner: Manifest, parent: Unit | None) -> None:
        super().__init__(context, owner, parent)
        self.prunes = bool(self.spec["prune"])
        policy = self.spec["deletionPolicy"].text or "MirrorPrune"
        self.cascades = not self.paused and (self.prunes if policy == "MirrorPrune" else policy != "Orphan")
        self._source = self.refers_to(self.spec["sourceRef"])

    @property
    def is_ready(self) -> bool:
        return self._source.name == "flux-system" or self.context.seen(self._source) is not None

    @property
    def may_read_anything(self) -> bool:
        return "${" in self.spec["path"].text or self.spec["sourceRef.kind"].text == "ExternalArtifact"

    @property
    def is_awaited(self) -> bool:
        return bool(self.spec["wait"] or self.spec["healthChecks"])

    @property
    def state(self) -> object:
        text = f"{self.recipe.text}{self.spec.value}"
        return super().state, {name: value for name, value in self._variables[1].items() if name in text}

    def prepare(self, recipe: Recipe) -> None:
        spec = self.spec
        written = "patches images components namePrefix nameSuffix"
        recipe.only(
            spec,
            f"{_COMMON} {written} path sourceRef prune deletionPolicy postBuild force decryption retryInterval "
            "wait healthChecks healthCheckExprs",
        )
        recipe.only(spec["postBuild"], "substitute substituteFrom")
        if spec["sourceRef.kind"].text == "ExternalArtifact":
            tree = self._artifact_tree(recipe)
            folder = enter(recipe, tree, replace(spec["path"], value=f"{artifacts.FOLDER}/{spec['path'].text}"))
        else:
            tree = self._git_tree(recipe, spec["sourceRef"], self.context.seen(self._source), spec["path"])
            folder = enter(recipe, tree, spec["path"])
        edits = {key: spec[key].value for key in written.split() if spec[key]}
        if spec["targetNamespace"]:
            edits["namespace"] = spec["targetNamespace"].text
        if kustomize.kustomization_in(tree, folder):
            kustomize.add_build(recipe, tree, folder, edits)
            return
        paths = [path for path in folders.contents(tree, folder) if _is_resource(recipe, tree, path)]
        if edits:
            kustomize.add_build(recipe, tree, folder, edits, paths)
            return
        for path in paths:  # these keep their lines, and need no kustomize
            if tree.is_folder(path):
                kustomize.add_build(recipe, tree, path, {})
            else:
                folders.add_file(recipe, tree, path)

    def _artifact_tree(self, recipe: Recipe) -> Tree:
        for generator in self.context.all_seen(artifacts.KIND):
            refs = generator["spec.sources"].items
            for artifact in generator["spec.artifacts"].items:
                if (generator.id.namespace, artifact["name"].text) == self._source[1:] and len(refs) == 1:
                    source = self.context.seen(self.refers_to(refs[0]))
                    return artifacts.with_artifact(self._git_tree(recipe, refs[0], source, Part("")), artifact["copy"])
        raise NotFollowed(Gap(f"its source, the ExternalArtifact {self._source.name}, is not followed"))

    @cached_property
    def _variables(self) -> tuple[bool, dict[str, str | None], dict[str, str]]:
        """Whether all are known, their values, and the ciphertexts that stand for those that are not."""
        complete, variables, hidden = True, dict[str, str | None](), dict[str, str]()
        for ref in self.spec["postBuild.substituteFrom"].items:
            found = self._find(self.refers_to(ref, ref["kind"].text), final=False)
            if found:
                variables |= {key: text and text.replace("\n", "") for key, text in self._data(found).items()}
                hidden |= found["data"].mapping | found["stringData"].mapping
            elif not ref["optional"]:
                complete = False
        inline = {key: Part(value).text for key, value in self.spec["postBuild.substitute"].mapping.items()}
        return complete, variables | inline, {key: text for key, text in hidden.items() if variables.get(key) is None}

    def finish(self, objects: list[Manifest]) -> list[Manifest]:
        complete, variables, hidden = self._variables
        found = []
        for manifest in objects:
            if manifest.mark(f"{_MARK}/reconcile") == "disabled" or manifest.mark(f"{_MARK}/ssa") == "Ignore":
                continue
            try:
                if variables or not complete:
                    manifest = substituted(self.shop, manifest, variables, complete=complete)
            except Unresolved as unresolved:
                name = unresolved.args[0]
                reason = f"{manifest.id.ref} uses ${{{name}}}, whose value cannot be worked out from the repository"
                used = {key: (value, hidden.get(key)) for key, value in variables.items() if key in str(manifest.data)}
                self.recipe.gaps.append(Gap(reason, state=(manifest.data, used)))
                if manifest.id.kind not in (KUSTOMIZATION, HELM_RELEASE):  # those still lead to other files
                    continue
            if self.spec["force"]:
                manifest = manifest.annotated(f"{_MARK}/force", "enabled")
            found.append(self._with_common_metadata(manifest))
        return found

    def spares(self, manifest: Manifest, *, deleted: bool) -> bool:
        now = self.built.get(manifest.id)
        is_left_alone = now is not None and not deleted  # it is in Git still, but marked so that Flux skips it
        return is_left_alone or manifest.mark(f"{_MARK}/prune") == "disabled"


def _is_resource(recipe: Recipe, tree: Tree, path: str) -> bool:
    if tree.is_folder(path):
        return kustomize.kustomization_in(tree, path) is not None
    return not path.endswith(".json") and b"kind" in recipe.read(tree, path)


def _shortened(name: str) -> str:
    """Helm takes 53 characters."""
    return name if len(name) <= 53 else f"{name[:40]}-{hashlib.sha256(name.encode()).hexdigest()[:12]}"


class HelmRelease(_FluxUnit):
    def __init__(self, context: Context, owner: Manifest, parent: Unit | None) -> None:
        super().__init__(context, owner, parent)
        self.cascades = not self.paused
        self._namespace = self.spec["targetNamespace"].text or owner.id.namespace

    @property
    def is_ready(self) -> bool:
        """Its values and its source may be in any Kustomization."""
        return False

    @property
    def is_awaited(self) -> bool:
        return not self.spec["upgrade.disableWait"]

    @property
    def makes_namespace(self) -> str:
        return self._namespace if self.spec["install.createNamespace"] else ""

    def prepare(self, recipe: Recipe) -> None:
        spec = self.spec
        recipe.only(
            spec,
            f"{_COMMON} chart chartRef releaseName storageNamespace values valuesFrom install upgrade rollback "
            "uninstall test maxHistory driftDetection persistentClient",
        )
        if spec["upgrade.preserveValues"]:
            recipe.gaps.append(Gap("the values of the last release are not known"))
        name = "-".join(filter(None, (spec["targetNamespace"].text, self.owner.id.name)))
        release = helm.Release(_shortened(spec["releaseName"].text or name), self._namespace)
        recipe.settings.append(release)
        missing = self._add_values(recipe, release)
        self._add_chart(recipe, release)
        if missing:
            raise NotFollowed(missing)

    def _add_values(self, recipe: Recipe, release: helm.Release) -> Gap | None:
        """Returns a gap if some cannot be read."""
        missing = None
        for ref in self.spec["valuesFrom"].items:
            wanted = self.refers_to(ref, ref["kind"].text)
            found = self._find(wanted)
            text = self._data(found).get(ref["valuesKey"].text or "values.yaml") if found else None
            if text is None and (found or not ref["optional"]):
                recipe.settings.append(found and found.data)
                missing = Gap(f"its values in {wanted.ref} cannot be read from the repository")
            elif text is not None and ref["targetPath"]:
                release.parameters.append(f"--set={ref['targetPath'].text}={text}")
            elif text is not None:
                release.values.append(self.shop.mapping(wanted.ref, text.encode()).mapping)
        release.values.append(self.spec["values"].mapping)
        return missing

    def _add_chart(self, recipe: Recipe, release: helm.Release) -> None:
        chart = self.spec["chart.spec"]
        recipe.only(
            chart, "chart version sourceRef interval reconcileStrategy valuesFiles ignoreMissingValuesFiles verify"
        )
        ref = self.spec["chartRef"] or chart["sourceRef"]
        source = self._find(self.refers_to(ref))
        if ref["kind"].text == "GitRepository":
            tree = self._git_tree(recipe, ref, source, chart["chart"])
            tree = self._as_flux_has_it(tree, chart)
            folder = enter(recipe, tree, chart["chart"])
            files = [folder_of(each) for each in chart["valuesFiles"].items]
            files = [path for path in files if tree.has(path) or not chart["ignoreMissingValuesFiles"]]
            release.values[:0] = [helm.read_values(recipe, tree, path) for path in files]
            release.has_defaults = not files
            helm.add_local(recipe, tree, folder, release)
            return
        recipe.settings.append(source and [source["spec"][key].value for key in ("url", "ref", "chart", "version")])
        if source is None or chart["valuesFiles"] or ref["kind"].text not in ("HelmRepository", "OCIRepository"):
            raise NotFollowed(Gap(f"its chart from {ref['kind'].text} {ref['name'].text} is not followed"))
        url = source["spec.url"].text
        if ref["kind"].text == "HelmRepository":
            remote = helm.RemoteChart(url, chart["chart"].text, chart["version"].text or "*")
        else:
            recipe.only(source["spec.ref"], "tag semver")
            remote = helm.RemoteChart(*posixpath.split(url), revision_of(source))
        helm.add_remote(recipe, remote, release)

    def _as_flux_has_it(self, tree: Tree, chart: Part) -> Tree:
        """By default Flux packs a chart again only when its version changes."""
        before = self.context.before
        old = before.units.get(self.owner.id) if before else None
        if (
            before is None
            or old is None
            or tree is not self.context.tree
            or chart["reconcileStrategy"].text == "Revision"
        ):
            return tree
        path = posixpath.join(folder_of(chart["chart"]), "Chart.yaml")
        trees = (before.tree, tree)
        if old.spec["chart.spec"].value != chart.value or not all(each.has(path) for each in trees):
            return tree
        versions = {self.shop.mapping(path, each.load(each.resolve(path)))["version"].text for each in trees}
        if len(versions) > 1:
            return tree
        folder = posixpath.dirname(path)
        if helm.files_of(self.shop, before.tree, folder) != helm.files_of(self.shop, tree, folder):
            name = self.owner.id.name
            self.shop.warn(f"HelmRelease {name} ignores the edits to {folder} until the chart has a new version")
        return before.tree

    def finish(self, objects: list[Manifest]) -> list[Manifest]:
        return [self._with_common_metadata(each) for each in objects]

    def spares(self, manifest: Manifest, *, deleted: bool) -> bool:
        return manifest.mark("helm.sh/resource-policy") == "keep" or manifest.id.kind == "CustomResourceDefinition"

    def as_update(self, manifest: Manifest, *, is_new: bool) -> Manifest:
        verb = "install" if is_new else "upgrade"
        return with_hooks_for(manifest, () if self.spec[verb]["disableHooks"] else (verb,))
