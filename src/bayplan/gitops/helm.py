"""`helm template`, on a copy of the chart. Helm is never left to find a file or a dependency by itself."""

import json
import posixpath
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from bayplan.gitops.manifest import Manifest, Part
from bayplan.gitops.recipe import FETCH, Gap, NotFollowed, Recipe, Workshop, shown_url
from bayplan.gitops.tools import ToolFailed, Tools
from bayplan.gitops.tree import Tree, join
from bayplan.kube.document import InputError
from bayplan.kube.meta import Json, value_at

_MAX_DEPTH = 10
_NAME = re.compile(r"\w[\w.-]*")


class RemoteChart(NamedTuple):
    repository: str
    name: str
    version: str

    def gap(self, tools: Tools) -> Gap | None:
        """Why it cannot be had, if so."""
        where = shown_url(self.repository)
        if not (re.match(r"(https?|oci)://\w", self.repository) and re.fullmatch(r"\w[\w./-]*", self.name)):
            return Gap(f"the chart {self.name} is in {where or 'no repository'}, from which nothing is fetched")
        title = f"{self.name} {self.version}".strip()
        return None if tools.fetch else Gap(f"the chart {title} is remote, in {where}", FETCH)

    def pull(self, tools: Tools) -> bytes:
        folder = tools.folder()
        if self.repository.startswith("oci://"):
            chart = ["--", f"{self.repository.rstrip('/')}/{self.name}"]
        else:
            chart = [f"--repo={self.repository}", "--", self.name]
        tools.secrets.add(re.findall(r"//([^/]*)@", self.repository))
        tools.run("helm", ["pull", f"--version={self.version}", *chart], folder)
        for archive in folder.iterdir():
            return archive.read_bytes()
        raise InputError(f"helm fetched nothing for the chart {self.name}")


@dataclass
class Release:
    name: str
    namespace: str
    values: list[Json] = field(default_factory=list)  # from the weakest
    parameters: list[str] = field(default_factory=list)  # whole flags, such as --set=a=b
    flags: list[str] = field(default_factory=lambda: ["--include-crds"])
    has_defaults: bool = True  # whether the chart's own values.yaml counts


def is_chart(tree: Tree, folder: str) -> bool:
    return tree.has(posixpath.join(folder, "Chart.yaml"))


def read_values(recipe: Recipe, tree: Tree, path: str) -> Json:
    return recipe.shop.mapping(path, recipe.read(tree, path)).mapping


def add_local(recipe: Recipe, tree: Tree, folder: str, release: Release) -> None:
    chart = _Chart(recipe, release)
    chart.stage(tree, tree.resolve(folder), "chart")
    recipe.steps.append(lambda: chart.template("./chart"))


def files_of(shop: Workshop, tree: Tree, folder: str) -> object:
    """A chart's and its local dependencies', to compare."""
    recipe = Recipe(shop)
    with suppress(InputError, NotFollowed):
        add_local(recipe, tree, folder, Release("", ""))
    return recipe.files


def add_remote(recipe: Recipe, remote: RemoteChart, release: Release) -> None:
    recipe.settings.append(remote)
    if gap := remote.gap(recipe.shop.tools):
        raise NotFollowed(gap)
    chart = _Chart(recipe, release)
    chart.remote["chart.tgz"] = remote
    recipe.steps.append(lambda: chart.template("./chart.tgz"))


class _Chart:
    def __init__(self, recipe: Recipe, release: Release) -> None:
        self._recipe, self._release, self._shop = recipe, release, recipe.shop
        self._staged: dict[str, bytes] = {}
        self._left_out: list[Gap] = []
        self.remote: dict[str, RemoteChart] = {}
        recipe.settings.append(release)

    def stage(self, tree: Tree, folder: str, target: str) -> None:
        if target.count("/charts/") > _MAX_DEPTH:
            raise InputError(f"dependencies are nested more than {_MAX_DEPTH} deep; do they lead in a circle?")
        files = {path.removeprefix(folder).lstrip("/"): self._recipe.read(tree, path) for path in tree.walk(folder)}
        if "Chart.yaml" not in files:
            raise InputError(f"{folder} has no Chart.yaml")

        def parsed(name: str) -> Part:
            return self._shop.mapping(posixpath.join(folder, name), files.get(name, b""))

        listing = "requirements" if "requirements.yaml" in files else "Chart"
        locked = {each["name"].text: each["version"].text for each in parsed(f"{listing}.lock")["dependencies"].items}
        listed = parsed(f"{listing}.yaml")
        kept = []
        for dependency in listed["dependencies"].items:
            name, url = dependency["name"].text, dependency["repository"].text
            if not _NAME.fullmatch(name):
                raise dependency["name"].error("is no name of a chart")
            remote = RemoteChart(url, name, locked.get(name) or dependency["version"].text)
            if not url or any(re.match(rf"charts/{re.escape(name)}(/|-v?\d.*\.tgz$)", path) for path in files):
                pass
            elif url.startswith("file://"):
                self.stage(tree, tree.resolve(join(folder, url.removeprefix("file://"))), f"{target}/charts/{name}")
            elif gap := remote.gap(self._shop.tools):
                state = self._decides(dependency, remote, parsed("values.yaml").mapping) if target == "chart" else None
                self._left_out.append(gap)
                self._recipe.gaps.append(gap._replace(state=state))
                continue
            else:
                self.remote[f"{target}/charts/{name}-{len(self.remote)}.tgz"] = remote
            kept.append(dependency.value)
        if len(kept) < len(listed["dependencies"].items):
            files[f"{listing}.yaml"] = json.dumps(listed.mapping | {"dependencies": kept}).encode()
        self._staged |= {f"{target}/{name}": content for name, content in files.items()}

    def _decides(self, dependency: Part, remote: RemoteChart, defaults: Json) -> object:
        """All that a dependency's objects follow from."""
        release = self._release
        paths = [dependency["alias"].text or remote.name, "global", "tags", *dependency["condition"].text.split(",")]
        fields = [tuple(path.strip().split(".")) for path in paths if path]
        values = [value_at(layer, path) for layer in (defaults, *release.values) for path in fields]
        parameters = [each for each in release.parameters if any(path[0] in each for path in fields)]
        return dependency.value, remote, release.name, release.namespace, values, parameters

    def template(self, chart: str) -> list[Manifest]:
        release, tools = self._release, self._shop.tools
        if not _NAME.fullmatch(release.name):
            raise InputError(f"{release.name!r} is no name of a Helm release")
        files = self._staged | {path: remote.pull(tools) for path, remote in self.remote.items()}
        if not release.has_defaults:
            files.pop("chart/values.yaml", None)
        # A schema may refer to any file or URL.
        arguments = ["template", "--skip-schema-validation", f"--namespace={release.namespace or 'default'}"]
        if version := self._shop.cluster.version:
            arguments.append(f"--kube-version={version}")
        for index, values in enumerate(release.values):
            files[f"values-{index}.json"] = json.dumps(values, ensure_ascii=False).encode()
            arguments.append(f"--values=values-{index}.json")
        arguments += [*release.flags, *release.parameters, "--", release.name, chart]
        tools.secrets.add([release.values, [each.split("=", 2)[-1] for each in release.parameters]])
        if defaults := files.get("chart/values.yaml"):
            tools.secrets.add(re.findall(r"""(?m): +["']?([^\s"']{8,})""", defaults.decode(errors="replace")))
        try:
            return [each.in_namespace(release.namespace) for each in self._shop.render("helm", arguments, files)]
        except ToolFailed:
            if self._left_out:  # most likely, it uses templates of a dependency that was left out
                raise NotFollowed(self._left_out[0]) from None
            raise
