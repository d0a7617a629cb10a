"""Every way to spoil one field of an object."""

from pathlib import Path

import yaml

# Valid objects of Kubernetes' own kinds, which between them set nearly every field that is in common use.
SAMPLES = list(yaml.safe_load_all(Path(__file__).with_name("samples.yaml").read_text()))

GONE = object()
_BY_TYPE = {
    str: ["", "Not valid!", "other", "a.b/c", "../up", "x" * 70, "1", "150%", 7, True],
    int: [0, -1, 1, 101, 70_000, 2**31, 1.5, "3", "10%"],
    bool: [False, True, "true"],
    dict: [{}, [], "text"],
    list: [[], {}, "text", [None], [{}]],
}


def mutants(value, at=()):
    """The path of a field, what is put there, and a copy of the whole with that change."""
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        others = [GONE, None, *_BY_TYPE.get(type(child), ())]
        if isinstance(child, list) and child:
            others += [[*child, child[0]], child[0]]
        if isinstance(child, dict) and child:
            others += [[child], child | {"Not valid!": next(iter(child.values()))}]
        for other in others:
            if other != child or type(other) is not type(child):
                yield (*at, key), other, _with(value, key, other)
        if isinstance(child, dict | list):
            for path, other, changed in mutants(child, (*at, key)):
                yield path, other, _with(value, key, changed)


def describe(path, other):
    return f"{'.'.join(map(str, path))} = {'(left out)' if other is GONE else repr(other)[:50]}"


def _with(container, key, value):
    copy = container.copy()
    if value is GONE:
        del copy[key]
    else:
        copy[key] = value
    return copy
