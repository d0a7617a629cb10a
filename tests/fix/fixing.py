"""Running `fix` on files, as a user would."""

from pathlib import Path

import yaml

import bayplan

EXAMPLES = Path(__file__).parents[2] / "examples"


def saved(name, *objects):
    Path(name).write_text(
        "---\n".join(o if isinstance(o, str) else yaml.safe_dump(o, sort_keys=False) for o in objects)
    )
    return name


def fixed(code, *, write=False, pick=(), **inputs):
    """The whole result, and the first fix for a finding with this code."""
    result = bayplan.fix(bayplan.Inputs(**inputs), runs=1, write=write, pick=pick)
    return result, next(each for each in result.fixes if each.finding.code == code)


def cured(code, *, pick=(), **inputs):
    """Write the cure, see that a plan has lost the finding and that a second run is idle. Returns the lines changed."""
    result, found = fixed(code, write=True, pick=pick, **inputs)
    assert found.cure is not None, found
    plan = bayplan.plan(bayplan.Inputs(**inputs))
    assert code not in {finding.code for finding in (plan.steps[-1] if plan.steps else plan.start).findings}
    again = bayplan.fix(bayplan.Inputs(**inputs), runs=1, write=True)
    assert (again.files, again.patches) == ([], [])
    lines = [line for file in result.files for line in file.diff.splitlines()[2:]]
    return found, [line[0] + line[1:].strip() for line in lines if line[0] in "+-"]


def names(options):
    return [option.name for option in options]
