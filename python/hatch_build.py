"""Puts the program into the wheel: the one that WARPSMITH_PROGRAM names, or else one that CMake builds now."""

from __future__ import annotations

import os
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def build_program(source: str, folder: Path) -> None:
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(os.cpu_count())
    try:
        subprocess.run(["cmake", "-S", source, "-B", folder, "-DWARPSMITH_TESTS=OFF"], check=True)
        subprocess.run(["cmake", "--build", folder, "--target", "warpsmith", "--parallel", jobs], check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise SystemExit(
            f"warpsmith cannot be built: {error}\n"
            "Install what docs/install.md lists, or set WARPSMITH_PROGRAM to a program that is already built."
        ) from None


class ProgramHook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        platform = os.environ.get("WARPSMITH_PLATFORM") or sysconfig.get_platform().replace("-", "_")
        self.scratch = tempfile.TemporaryDirectory()
        program = Path(self.scratch.name, "warpsmith.exe" if platform.startswith("win") else "warpsmith")
        if built := os.environ.get("WARPSMITH_PROGRAM"):
            if not os.path.isfile(built):
                raise SystemExit(f"WARPSMITH_PROGRAM must be the absolute path of a file, and {built} is not")
            shutil.copyfile(built, program)
            program.chmod(0o755)
        else:
            build_program(self.root, program.parent)
        build_data["force_include"][str(program)] = f"warpsmith/bin/{program.name}"
        build_data["tag"] = f"py3-none-{platform}"
        build_data["pure_python"] = False

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
