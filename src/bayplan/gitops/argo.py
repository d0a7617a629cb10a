"""Argo CD's Application."""

import posixpath
import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Any

from bayplan.gitops import folders, helm, kustomize
from bayplan.gitops.manifest import Manifest, Part
from bayplan.gitops.recipe import Gap, NotFollowed, Recipe
from bayplan.gitops.tree import Tree, join
from bayplan.gitops.unit import Context, Objects, Unit, enter, with_hooks_for
from bayplan.kube.kinds import ObjectId
from bayplan.kube.meta import Json, value_at

KIND = "Application.argoproj.io"
FINALIZER = "resources-finalizer.argocd.argoproj.io"
_OPTIONS = "argocd.argoproj.io/sync-options"
_IN_CLUSTER = re.compile(r"in-cluster|https://kubernetes\.default(\.svc(\.cluster\.local)?)?(:443)?/?")
_AS_WRITTEN = "namePrefix nameSuffix namespace commonLabels commonAnnotations replicas patches components"


def sources_of(spec: Part) -> list[Part]:
    return spec["sources"].items or [spec["source"]]


class Application(Unit):
    """One without automated sync is planned as if someone synced it, without pruning."""

    def __init__(self, context: Context, owner: Manifest, parent: Unit | None) -> None:
        super().__init__(context, owner, parent)
        self._automated = self.spec["syncPolicy.automated"]
        self._options = self.spec["syncPolicy.syncOptions"].texts
        self._namespace = self.spec["destination.namespace"].text
        self.prunes = bool(self._automated["prune"]) and self._automated["enabled"].value is not False
        self.cascades = any(each.startswith(FINALIZER) for each in owner["metadata.finalizers"].texts)
        self.paused = owner.mark("argocd.argoproj.io/skip-reconcile") == "true"
        target = self.spec["destination.server"].text or self.spec["destination.name"].text
        if target and not _IN_CLUSTER.fullmatch(target):
            self.destination = target

    def prepare(self, recipe: Recipe) -> None:
        recipe.only(
            self.spec, "project source sources destination syncPolicy ignoreDifferences info revisionHistoryLimit"
        )
        recipe.only(self.spec["syncPolicy"], "automated syncOptions retry managedNamespaceMetadata")
        if marks := self.spec["syncPolicy.managedNamespaceMetadata"]:
            recipe.gaps.append(Gap("managedNamespaceMetadata is not followed", state=marks.value))
        for rule in self._ignored():
            recipe.only(rule, "group kind name namespace jsonPointers")
        sources = sources_of(self.spec)
        for source in sources:
            try:
                self._add_source(recipe, source)
            except NotFollowed as stop:
                if len(sources) == 1:
                    raise
                # The other sources can still be rendered.
                values = [self._value_file(recipe, source, None, "", each) for each in source["helm.valueFiles"].items]
                is_opaque = bool(source["chart"]) and not source["plugin"]
                state = (source.value, values, self._namespace) if is_opaque else None
                recipe.gaps.append(stop.gap._replace(state=state))

    def _add_source(self, recipe: Recipe, source: Part) -> None:
        recipe.only(source, "repoURL targetRevision path chart ref name helm kustomize directory plugin")
        url, revision = source["repoURL"].text, source["targetRevision"].text
        if source["chart"]:
            remote = helm.RemoteChart(url if "://" in url else f"oci://{url}", source["chart"].text, revision)
            helm.add_remote(recipe, remote, self._release(recipe, source, None, ""))
            return
        if source["ref"] and not source["path"]:
            return
        try:
            tree = self.tree_of(recipe, url, revision, source["path"])
        except NotFollowed:
            self._release(recipe, source, None, "")  # its values may be in this repository
            raise
        folder = enter(recipe, tree, source["path"])
        overrides = [path for path in tree.children(folder) if posixpath.basename(path).startswith(".argocd-source")]
        for path in overrides:
            recipe.read(tree, path)
            recipe.gaps.append(Gap(f"{path} is not followed"))
        is_plain = source["directory"].value is not None
        if kustomize.kustomization_in(tree, folder) and not (is_plain or source["helm"]):
            kustomize.add_build(recipe, tree, folder, _kustomize_edits(recipe, source["kustomize"]))
        elif helm.is_chart(tree, folder) and not is_plain:
            helm.add_local(recipe, tree, folder, self._release(recipe, source, tree, folder))
        elif source["plugin"].value is None:
            _add_directory(recipe, tree, folder, source["directory"])
        if source["plugin"].value is not None:
            recipe.watch(tree, folder)
            recipe.steps.clear()
            raise NotFollowed(Gap("its plugin is never run"))

    def _release(self, recipe: Recipe, source: Part, tree: Tree | None, folder: str) -> helm.Release:
        settings = source["helm"]
        recipe.only(
            settings,
            "releaseName namespace valueFiles ignoreMissingValueFiles values valuesObject parameters version "
            "skipCrds skipTests skipSchemaValidation passCredentials kubeVersion apiVersions",
        )
        release = helm.Release(
            settings["releaseName"].text or self.owner.id.name, settings["namespace"].text or self._namespace
        )
        for item in settings["valueFiles"].items:
            values = self._value_file(recipe, source, tree, folder, item)
            if values is None:
                recipe.gaps.append(Gap("a values file outside this repository is not read"))
            release.values.append(values or {})
        inline = settings["valuesObject"] or self.shop.mapping("helm.values", settings["values"].text.encode())
        release.values.append(inline.mapping)
        for each in settings["parameters"].items:
            value = each["value"].text
            if "$ARGOCD_" in value or "${ARGOCD_" in value:
                recipe.gaps.append(Gap("Argo CD's build variables are not filled in"))
            if not (value.startswith("{") and value.endswith("}")):
                value = re.sub(r"(?<!\\),", r"\\,", value)
            release.parameters.append(f"--set{'-string' if each['forceString'] else ''}={each['name'].text}={value}")
        if settings["skipCrds"]:
            release.flags.clear()
        if settings["kubeVersion"]:
            release.flags.append(f"--kube-version={settings['kubeVersion'].text}")
        release.flags += [f"--api-versions={each}" for each in settings["apiVersions"].texts]
        return release

    def _value_file(self, recipe: Recipe, source: Part, tree: Tree | None, folder: str, item: Part) -> Json | None:
        """None if it is out of reach. `tree` is the chart's, if that is in Git."""
        written = item.text
        if written.startswith("$"):
            ref, _, written = written[1:].partition("/")
            other = next((each for each in sources_of(self.spec) if each["ref"].text == ref), None)
            if other is None:
                raise item.error(f"no source has ref: {ref}")
            try:
                path = Part(posixpath.dirname(written), item.source, item.path)
                tree, folder = self.tree_of(recipe, other["repoURL"].text, other["targetRevision"].text, path), ""
            except NotFollowed:
                return None
        if tree is None or "://" in written:
            return None
        file = join("", written.lstrip("/")) if written.startswith("/") else join(folder, written)
        if source["helm.ignoreMissingValueFiles"] and not tree.has(file):
            return {}
        return helm.read_values(recipe, tree, file)

    def finish(self, objects: list[Manifest]) -> list[Manifest]:
        found = [each.in_namespace(self._namespace) for each in objects]
        if {"Force=true", "Replace=true"} <= set(self._options):
            found = [each.annotated(_OPTIONS, f"{each.mark(_OPTIONS)},Force=true,Replace=true") for each in found]
        return [each for each in found if each.mark("argocd.argoproj.io/hook") != "Skip"]

    @property
    def makes_namespace(self) -> str:
        return self._namespace if "CreateNamespace=true" in self._options else ""

    def spares(self, manifest: Manifest, *, deleted: bool) -> bool:
        options = ",".join([manifest.mark(_OPTIONS), *self._options])
        if deleted:
            return "Delete=false" in options or manifest.mark("helm.sh/resource-policy") == "keep"
        return (
            "Prune=false" in options
            or "Prune=confirm" in options
            or not (self.objects or self._automated["allowEmpty"])
        )

    def waits(self, changed: Objects, changed_in: Callable[[Unit], Objects]) -> dict[ObjectId, frozenset[ObjectId]]:
        waves = {key: _wave(manifest) for key, manifest in changed.items() if key in self.objects}
        earlier = {wave: frozenset(key for key in waves if waves[key] < wave) for wave in set(waves.values())}
        found = {key: earlier[wave] for key, wave in waves.items()}
        for key in changed.keys() - waves.keys():
            is_last = "PruneLast=true" in ",".join([changed[key].mark(_OPTIONS), *self._options])
            found[key] = frozenset(each for each in waves if is_last or waves[each] < _wave(changed[key]))
        return found

    def as_update(self, manifest: Manifest, *, is_new: bool) -> Manifest:
        """Argo CD cannot tell an install from an upgrade, so it runs the hooks of both."""
        key, data = manifest.id, manifest.data
        rules = [] if is_new else self._ignored()
        for rule in rules:
            names = (rule["kind"].text, rule["namespace"].text, rule["name"].text)
            if all(name in ("", "*", own) for name, own in zip(names, (data["kind"], *key[1:]), strict=True)):
                for pointer in rule["jsonPointers"].texts:
                    data = _without(data, [step.replace("~1", "/") for step in pointer.split("/")[1:]])
        return with_hooks_for(Manifest(data, manifest.source), ("install", "upgrade"))

    def _ignored(self) -> list[Part]:
        """Without this option, the rules only hide differences, and a sync sends everything."""
        return self.spec["ignoreDifferences"].items if "RespectIgnoreDifferences=true" in self._options else []


def _wave(manifest: Manifest) -> int:
    text = manifest.mark("argocd.argoproj.io/sync-wave")
    return int(text) if re.fullmatch(r"[+-]?[0-9]{1,9}", text) else 0


def _without(value: Any, steps: list[str]) -> Any:
    if not steps:
        return value
    step = int(steps[0]) if isinstance(value, list) and re.fullmatch(r"[0-9]{1,9}", steps[0]) else steps[0]
    if value_at(value, (step,)) is None:
        return value
    copy = value.copy()
    if steps[1:]:
        copy[step] = _without(value[step], steps[1:])
    else:
        del copy[step]
    return copy


def _kustomize_edits(recipe: Recipe, settings: Part) -> Json:
    recipe.only(settings, f"{_AS_WRITTEN} images version forceCommonLabels forceCommonAnnotations")
    edits = {key: settings[key].value for key in _AS_WRITTEN.split() if settings[key]}
    if settings["replicas"]:  # Argo CD takes a count in quotes too
        counts = {each["name"].text: each["count"].text for each in settings["replicas"].items}
        edits["replicas"] = [{"name": name, "count": int(n) if n.isdecimal() else n} for name, n in counts.items()]
    if settings["images"]:
        edits["images"] = [_image(text) for text in settings["images"].texts]
    return edits


def _image(text: str) -> Json:
    """[OLD=]NAME[:TAG][@DIGEST]"""
    old, _, new = text.rpartition("=")
    new, _, digest = new.partition("@")
    name, tag = new.rsplit(":", 1) if ":" in posixpath.basename(new) else (new, "")
    image = {"name": old or name, "newName": name, "newTag": tag, "digest": digest}
    return {key: value for key, value in image.items() if value}


def _add_directory(recipe: Recipe, tree: Tree, folder: str, settings: Part) -> None:
    recipe.only(settings, "recurse include exclude jsonnet")
    paths = tree.walk(folder) if settings["recurse"] else tree.children(folder)
    for path in paths:
        name = path.removeprefix(folder).lstrip("/")
        if _matches(name, settings["exclude"].text) or not _matches(name, settings["include"].text or "*"):
            continue
        if path.endswith(".jsonnet"):
            recipe.watch(tree, folder)
            recipe.gaps.append(Gap("Jsonnet is not run"))
        is_manifest = path.endswith(folders.SUFFIXES) and not tree.is_folder(path)
        if is_manifest and b"+argocd:skip-file-rendering" not in recipe.read(tree, path):
            folders.add_file(recipe, tree, path)


def _matches(name: str, pattern: str) -> bool:
    """A glob, with at most one {a,b}."""
    if choice := re.fullmatch(r"([^{]*)\{([^}]*)\}(.*)", pattern):
        return any(fnmatchcase(name, choice[1] + each.strip() + choice[3]) for each in choice[2].split(","))
    return fnmatchcase(name, pattern)
