"""Runs the program, and turns Python's values into its arguments."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Union

from ._results import Diagnostic, Error, WarpsmithWarning, load

Input = Union[bytes, bytearray, memoryview, str, "os.PathLike[str]"]
Dimensions = Union[int, Sequence[int]]

BUNDLED = Path(__file__).with_name("bin") / ("warpsmith.exe" if sys.platform == "win32" else "warpsmith")


def program() -> Path:
    """The program that the functions run: the one that WARPSMITH_PROGRAM names, or else the package's own."""
    return Path(os.environ.get("WARPSMITH_PROGRAM") or BUNDLED)


def operand(value: Input) -> tuple[str, bytes]:
    """The word that stands for an input on the command line, and what goes to standard input."""
    if isinstance(value, (bytes, bytearray, memoryview)):
        return "-", bytes(value)
    if isinstance(value, str) and "\n" in value:
        return "-", value.encode(errors="surrogateescape")
    path = os.fspath(value)
    return os.path.join(".", path) if path.startswith("-") else path, b""


def options(**values: object) -> list[str]:
    """`--name=value` for each value, or for each item of a list. True is a flag; None and False are left out."""
    words = []
    for name, value in values.items():
        for item in value if isinstance(value, list) else [value]:
            if item is not None and item is not False and item != "":
                words.append("--" + name.replace("_", "-") + ("" if item is True else f"={item}"))
    return words


def listed(words: Iterable[str]) -> list[str]:
    return [words] if isinstance(words, str) else list(words)


def definitions(defines: Mapping[str, object] | None) -> list[str]:
    # Perl and C would both misread the words True and False.
    return [f"{name}={int(value) if isinstance(value, bool) else value}" for name, value in (defines or {}).items()]


def launch(grid: Dimensions | None, block: Dimensions | None, shared: int | None) -> list[str]:
    sizes = [",".join(map(str, size)) if isinstance(size, Iterable) else size for size in (grid, block)]
    return options(grid=sizes[0], block=sizes[1], shared=shared)


@dataclass(frozen=True)
class Outcome:
    status: int
    output: bytes
    messages: str

    def diagnostics(self) -> list[Diagnostic]:
        """Those that `--json` printed."""
        whole = self.status in (0, 1) and self.output.startswith(b"[")
        return [load(Diagnostic, item) for item in json.loads(self.output)] if whole else []

    def checked(self) -> bytes:
        """The output. Messages become an Error after a failure, and otherwise a warning at the user's call."""
        if self.status != 0:
            raise Error(self.messages or f"{program()} ended with status {self.status}", self.diagnostics())
        if self.messages:
            warnings.warn(self.messages, WarpsmithWarning, stacklevel=3)
        return self.output


def run(*words: str, stdin: bytes) -> Outcome:
    try:
        done = subprocess.run([program(), *words], input=stdin, capture_output=True, check=False)
    except OSError as error:
        raise Error(f"cannot run {program()}: {error.strerror}") from error
    return Outcome(done.returncode, done.stdout, done.stderr.decode(errors="replace").rstrip())
