"""The command lines of the two autoscalers. The flags that plans read stay, and the rest is hidden."""

import re
from collections.abc import Callable

from bayplan.kube.meta import Json
from bayplan.kube.pod import Container, PodSpec
from bayplan.live.needs import PROPORTIONAL
from bayplan.live.redaction.hiding import Hider
from bayplan.platforms.autoscalers.settings import runs_autoscaler

CLUSTER_AUTOSCALER_FLAGS = re.compile(
    r"nodes|namespace|expander|(cores|memory)-total"
    r"|(scale-down|skip-nodes|max|min|ok-total|ignore|balance|expendable|blocking|enforce)-[a-z-]+"
)
PROPORTIONAL_FLAGS = re.compile("target|configmap|namespace|default-params|nodelabels")
_FLAG = re.compile(r"(--?([a-z][a-z-]*))(=.*)?", re.DOTALL)


def of_autoscaler(hider: Hider, container: Json) -> Json:
    """Its `command` and `args`; nothing for any other container."""
    image = container.get("image")
    if not isinstance(image, str) or "autoscaler" not in image:
        return {}
    if PROPORTIONAL in image:
        return _masked(hider, container, PROPORTIONAL_FLAGS, lambda item: [item])
    if runs_autoscaler(PodSpec((Container(image=image),))):
        return _masked(hider, container, CLUSTER_AUTOSCALER_FLAGS, str.split)  # a shell's whole line is one item
    return {}


def _masked(hider: Hider, container: Json, read: re.Pattern[str], words_of: Callable[[str], list[str]]) -> Json:
    """Each hidden word becomes the digest of its whole item. A long flag keeps its name, which alone may matter."""
    result: Json = {}
    value_follows = False
    for key in (key for key in ("command", "args") if isinstance(container.get(key), list)):
        result[key] = []
        for item in map(str, container[key]):
            words, shown = words_of(item), []
            for word in words:
                flag = _FLAG.fullmatch(word)
                wanted = flag is not None and read.fullmatch(flag[2]) is not None
                if wanted or word == "\\" or (value_follows and not re.match(r"-\D", word)):
                    shown.append(word)
                elif flag and word.startswith("--"):
                    shown.append(f"{flag[1]}={hider.text(item)}" if flag[3] else word)
                else:
                    shown.append("-" * word.startswith("-") + hider.text(item))
                value_follows = value_follows if word == "\\" else bool(flag and wanted and not flag[3])
            result[key].append(item if shown == words else " ".join(shown))
    return result
