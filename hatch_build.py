"""Compiles the scheduler's kernel when the package is built. On a machine with no C compiler, pip brings Zig's."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

KERNEL = Path("src/bayplan/scheduler/kernel")
LIBRARY = KERNEL / "choose.bin"
# Fused multiply-adds would round differently from NumPy, and a baseline CPU lets the wheel move between machines.
FLAGS = ["-std=c11", "-O3", "-funroll-loops", "-shared", "-fPIC", "-fwrapv", "-ffp-contract=off", "-fno-math-errno"]
SYSTEM_COMPILER = [os.environ.get("CC", "cc")]
ZIG_COMPILER = [sys.executable, "-m", "ziglang", "cc", "-mcpu=baseline", "-s"]


class KernelHook(BuildHookInterface):
    def dependencies(self) -> list[str]:
        return [] if self._compile(SYSTEM_COMPILER) else ["ziglang>=0.14"]

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        library = self._compile(SYSTEM_COMPILER) or self._compile(ZIG_COMPILER)
        if library is None:
            self.app.display_warning("The scheduler's kernel did not compile, so large plans will be slower.")
            return
        # A running bayplan may have the old file mapped, so it is replaced and not overwritten.
        target = Path(self.root, LIBRARY)
        target.unlink(missing_ok=True)
        target.write_bytes(library)
        build_data["artifacts"].append(LIBRARY.as_posix())
        build_data["pure_python"] = False
        build_data["infer_tag"] = True

    def _compile(self, compiler: list[str]) -> bytes | None:
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder, "choose.so")
            command = [*compiler, *FLAGS, "-o", str(output), str(Path(self.root, KERNEL, "choose.c"))]
            try:
                subprocess.run(command, check=True, env=os.environ | {"ZIG_GLOBAL_CACHE_DIR": folder})
            except (OSError, subprocess.CalledProcessError):
                return None
            return output.read_bytes()
