"""Record the CLI's answers for the tests that run without it: `python -m conformance.kyverno`."""

import json
import subprocess

from conformance.harness.binaries import find_binaries
from conformance.kyverno.cli import RECORDED, answers, cases
from conformance.kyverno.validations import they_refuse


def main() -> None:
    program = find_binaries() / "kyverno"
    found = answers(program, cases()) | they_refuse(program)
    version = subprocess.run([program, "version"], capture_output=True, text=True, check=True).stdout.split()[1]
    lines = ",\n".join(f"  {json.dumps(title)}: {json.dumps(each)}" for title, each in found.items())
    RECORDED.write_text(f'{{"version": "{version}", "answers": {{\n{lines}\n}}}}\n')
    print(f"recorded {len(found)} answers of kyverno {version}")


if __name__ == "__main__":
    main()
