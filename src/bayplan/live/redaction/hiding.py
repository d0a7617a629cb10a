"""Turning values into digests, and which of a pod's are spared."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import translate
from functools import lru_cache
from typing import Any

from bayplan.kube.digests import digest
from bayplan.kube.merge import LAST_APPLIED
from bayplan.kube.meta import Json
from bayplan.kube.trees import mappings
from bayplan.platforms.programs import Program

_FREE_TEXT = frozenset(
    {"command", "args", "gmsaCredentialSpec", "repository", "description", "clientConfig", "matchConditions"}
    | {"volumeAttributes", "options", "parameters", "mountOptions"}
)
# No free text is in these, and their keys are the user's: a label may well be called `command`.
_PLAIN = frozenset(
    {"labels", "matchLabels", "nodeSelector", "selector", "affinity", "tolerations", "resources", "volumeMounts"}
    | {"ports", "topologySpreadConstraints", "allocatable", "capacity", "images", "hard"}
)
_FLAG = re.compile(r"(--?([a-z][a-z-]*))(=.*)?", re.DOTALL)


class Hider:
    def __init__(self, salt: str, annotation_keys: Iterable[str], programs: Sequence[Program]) -> None:
        keys = re.compile("|".join(map(translate, annotation_keys)))
        # The last applied manifest is hidden whatever wildcard a policy uses.
        self.shows = lru_cache(maxsize=4096)(lambda key: key != LAST_APPLIED and keys.match(key) is not None)
        # An empty string stays, since it counts as absent.
        self.text = lru_cache(maxsize=65536)(lambda text: text and digest(salt, text))
        self._program_in = lru_cache(maxsize=4096)(
            lambda name, image: next((each for each in programs if each.runs_in(name, image)), None)
        )

    def all(self, value: Any) -> Any:
        """Every string in it. Keys, numbers and booleans stay."""
        if isinstance(value, dict):
            return {key: self.all(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.all(item) for item in value]
        return self.text(value) if isinstance(value, str) else value

    def annotations(self, written: Json) -> Json:
        return {key: value if self.shows(_bare(key)) else self.all(value) for key, value in written.items()}

    def pod_spec(self, value: Any, field: str = "") -> Any:
        """A pod spec, anything that holds one, or a patch to one. `field` is the name that it stands under."""
        if isinstance(value, list):
            return [self.pod_spec(item, field) for item in value]
        if not isinstance(value, dict):
            return value
        if field == "annotations":
            return self.annotations(value)
        result = {}
        for key, item in value.items():
            name = _bare(key)
            if name in _FREE_TEXT or _is_free_text_here(field, name, item):
                result[key] = self.all(item)
            else:
                result[key] = item if name in _PLAIN or isinstance(item, str) else self.pod_spec(item, name)
        if field == "containers":
            result |= self._settings(value, result)
        return result

    def _settings(self, container: Json, hidden: Json) -> Json:
        """The fields of a container that a platform reads, with only what it does not read hidden."""
        program = self._program_in(str(container.get("name")), str(container.get("image")))
        if program is None:
            return {}
        settings = self._command_line(container, program) if program.flags else {}
        if program.variables and isinstance(container.get("env"), list):
            pairs = zip(mappings(container["env"]), mappings(hidden["env"]), strict=True)
            settings["env"] = [plain if plain.get("name") in program.variables else other for plain, other in pairs]
        return settings

    def _command_line(self, container: Json, program: Program) -> Json:
        """Each hidden word becomes the digest of its whole item. A long flag keeps its name, which alone may matter."""
        result: Json = {}
        value_follows = False
        for key in ("command", "args"):
            if not isinstance(container.get(key), list):
                continue
            result[key] = []
            for item in map(str, container[key]):
                words = item.split() if program.in_shell else [item]
                shown = []
                for word in words:
                    flag = _FLAG.fullmatch(word)
                    wanted = flag is not None and re.fullmatch(program.flags, flag[2]) is not None
                    if wanted or word == "\\" or (value_follows and not re.match(r"-\D", word)):
                        shown.append(word)
                    elif flag and word.startswith("--"):
                        shown.append(f"{flag[1]}={self.text(item)}" if flag[3] else word)
                    else:
                        shown.append(f"-{self.text(item)}" if word.startswith("-") else self.text(item))
                    if word != "\\":
                        value_follows = bool(flag and wanted and not flag[3])
                result[key].append(item if shown == words else " ".join(shown))
        return result


def _is_free_text_here(field: str, name: str, value: Any) -> bool:
    if name == "value":
        return field in ("env", "httpHeaders")
    return name == "path" and field == "httpGet" and value != "/"  # the default must stay recognisable


def _bare(key: str) -> str:
    """Without the anchor that a policy's patch may put around it, as in `+(env)`."""
    return key[key.find("(") + 1 : -1] if key.endswith(")") else key
