"""Write the reader's role and the dump script from what the platforms declare."""

import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path

from bayplan.live import catalogue
from bayplan.platforms.declaration import ApiKind

ROOT = Path(__file__).parent.parent
ROLE, DUMP = ROOT / "deploy/reader.yaml", ROOT / "deploy/dump.sh"
HEADER = """\
# All that bayplan needs to plan against a live cluster or to take a snapshot. It can change nothing and read no Secret.
#
#   kubectl apply -f deploy/reader.yaml
#   kubectl create clusterrolebinding bayplan-reader --clusterrole bayplan-reader --group platform-team
#
# Rules for add-ons that you do not run do no harm, and can go. Add the name of any ConfigMap that a plan calls unread,
# such as one that a Kyverno rule looks up. `make docs` writes this file.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bayplan-reader
rules:"""
DUMP_HEADER = """\
#!/bin/sh
# Writes dump.json with every kind that bayplan reads, using only kubectl. Unlike a snapshot, it shows env values.
#
# Add any ConfigMap that a Kyverno rule looks up, or that an add-on keeps under another name or namespace.
# `make docs` writes this file.
set -e"""


def role() -> str:
    lines = [HEADER]
    for declaration in catalogue.declarations():
        rules = []
        for group, plurals in _by_group(declaration.kinds).items():
            rules += [f'  - apiGroups: ["{group}"]', *_flow_list("resources", plurals), "    verbs: [list]"]
        if names := [ref.partition("/")[2] for ref in declaration.usual_config_maps]:
            rules += ['  - apiGroups: [""]', "    resources: [configmaps]"]
            rules += [*_flow_list("resourceNames", names), "    verbs: [get]"]
        if rules:
            lines += [f"  # {declaration.title}", *rules, ""]
    return "\n".join(lines)


def dump_command() -> str:
    """kubectl refuses a list with one kind that the cluster lacks, so the list is first cut down to those it has."""
    start = 'kubectl get -A -o json "$(kubectl api-resources -o name | grep -xE'
    commands = [_continued([start, *_patterns(), '| paste -sd, -)" > dump.json'])]
    by_namespace: dict[str, list[str]] = {}
    for declaration in catalogue.declarations():
        for ref in declaration.usual_config_maps:
            namespace, _, name = ref.partition("/")
            by_namespace.setdefault(namespace, []).append(name)
    for namespace, names in by_namespace.items():
        words = [f"kubectl get configmaps -n {namespace} --ignore-not-found -o json", *names, ">> dump.json"]
        commands.append(_continued(words))
    return "\n".join(commands)


def dump_script() -> str:
    return f"{DUMP_HEADER}\n{dump_command()}\n"


def _patterns() -> Iterator[str]:
    for group, plurals in _by_group(catalogue.listed()).items():
        suffix = f".{group}" if group else ""
        for line in textwrap.wrap(" ".join(plurals), 105 - len(suffix)):
            choice = f"({line.replace(' ', '|')})" if " " in line else line
            yield f"-e '{choice}{suffix}'"


def _by_group(kinds: Iterable[ApiKind]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for kind in kinds:
        groups.setdefault(kind.group, []).append(kind.plural)
    return {group: sorted(plurals) for group, plurals in groups.items()}


def _flow_list(key: str, items: list[str]) -> list[str]:
    text = f"{key}: [{', '.join(items)}]"
    return textwrap.wrap(text, 120, initial_indent=" " * 4, subsequent_indent=" " * 6, break_on_hyphens=False)


def _continued(pieces: Iterable[str]) -> str:
    """A command on as few lines as hold it, with no piece broken."""
    lines: list[str] = []
    for piece in pieces:
        if lines and len(lines[-1]) + len(piece) < 116:
            lines[-1] += f" {piece}"
        else:
            lines.append(piece)
    return " \\\n  ".join(lines)


if __name__ == "__main__":
    ROLE.write_text(role())
    DUMP.write_text(dump_script())
