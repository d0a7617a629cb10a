"""Compiles the scheduler's kernel when the package is built. On a machine with no C compiler, pip brings Zig's."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from functools import cached_property
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

SOURCE = "src/bayplan/scheduler/kernel/choose.c"
LIBRARY = "bayplan/scheduler/kernel/choose.bin"
# Fused multiply-adds would round differently from NumPy.
FLAGS = ["-std=c11", "-O3", "-funroll-loops", "-shared", "-fPIC", "-fwrapv", "-ffp-contract=off", "-fno-math-errno"]
SYSTEM_COMPILER = shlex.split(os.environ.get("CC") or "cc")
# Zig would otherwise use whatever this CPU has, and the wheel could not move to another machine.
ZIG_COMPILER = [sys.executable, "-m", "ziglang", "cc", "-mcpu=baseline", "-s"]


class KernelHook(BuildHookInterface):
    def dependencies(self) -> list[str]:
        return [] if self._compile(SYSTEM_COMPILER) else ["ziglang>=0.14"]

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        library = self._compile(SYSTEM_COMPILER) or self._compile(ZIG_COMPILER)
        if library is None:
            self.app.display_warning("The scheduler's kernel did not compile, so large plans will be slower.")
        elif version == "editable":
            target = Path(self.root, "src", LIBRARY)
            target.unlink(missing_ok=True)  # a running bayplan may have it mapped
            shutil.copy(library, target)
        else:
            build_data["force_include"][str(library)] = LIBRARY
            build_data |= {"pure_python": False, "infer_tag": True}

    @cached_property
    def _folder(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory()

    def _compile(self, compiler: list[str]) -> Path | None:
        output = Path(self._folder.name, "choose.so")
        command = [*compiler, *FLAGS, "-o", str(output), str(Path(self.root, SOURCE))]
        try:
            subprocess.run(command, check=True, env=os.environ | {"ZIG_GLOBAL_CACHE_DIR": self._folder.name})
        except (OSError, subprocess.CalledProcessError):
            return None
        return output
