"""One function for each subcommand. A keyword is the option of the same name, and no function changes a file."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from ._program import (
    Dimensions,
    Input,
    definitions,
    launch,
    listed,
    operand,
    options,
    run,
)
from ._results import Diagnostic, Error, Optimized, Report, Severity, load


def check(
    code: Input,
    *,
    kernel: str | None = None,
    arch: str | None = None,
    level: Severity = "hint",
    defines: Mapping[str, object] | None = None,
    gpu: str | None = None,
    grid: Dimensions | None = None,
    block: Dimensions | None = None,
    shared: int | None = None,
    arguments: Iterable[str] = (),
    compiler: str | os.PathLike[str] | None = None,
    compiler_options: Iterable[str] = (),
    trust: bool = False,
) -> list[Diagnostic]:
    """The diagnostics of a source, a binary, or a .cu or .ptx file. It raises only if it cannot read the input."""
    word, stdin = operand(code)
    outcome = run(
        "check",
        word,
        *listed(arguments),
        *options(json=True, kernel=kernel, arch=arch, level=level, define=definitions(defines), gpu=gpu),
        *launch(grid, block, shared),
        *options(compiler=compiler, compiler_option=listed(compiler_options), trust=trust),
        stdin=stdin,
    )
    found = outcome.diagnostics()
    for item in found:
        if item.code == "unreadable-input":
            raise Error(item.message, found)
    if outcome.status == 0 or not found:
        outcome.checked()
    return found


def extract(
    binary: Input,
    *,
    kernel: str | None = None,
    arch: str | None = None,
    image: int | None = None,
    names: bool = False,
    plain: bool = False,
    source: bool = False,
    compiler: str | os.PathLike[str] | None = None,
    compiler_options: Iterable[str] = (),
    trust: bool = False,
) -> str:
    """The kernels of a binary, or of a .cu or .ptx file, as SASS text. `source` quotes their source lines."""
    word, stdin = operand(binary)
    output = run(
        "extract",
        word,
        *options(kernel=kernel, arch=arch, image=image, names=names, plain=plain, source=source),
        *options(compiler=compiler, compiler_option=listed(compiler_options), trust=trust),
        stdin=stdin,
    ).checked()
    return output.decode(errors="surrogateescape")


def assemble(
    source: Input,
    *,
    arch: str | None = None,
    defines: Mapping[str, object] | None = None,
    force: bool = False,
) -> bytes:
    """A cubin from a source alone. `force` turns hazard errors into warnings."""
    word, stdin = operand(source)
    with TemporaryDirectory() as folder:
        output = Path(folder, "output")
        words = options(json=True, output=output, arch=arch, define=definitions(defines), force=force)
        run("assemble", word, *words, stdin=stdin).checked()
        return output.read_bytes()


def insert(
    source: Input,
    binary: Input,
    *,
    kernel: str | None = None,
    arch: str | None = None,
    defines: Mapping[str, object] | None = None,
    force: bool = False,
    allow: Iterable[str] = ("bank-conflict",),
) -> bytes:
    """A copy of the binary, with the source's kernels in place of its own.

    `allow` names the warnings to leave out. Compiled code has bank conflicts before any edit; `check` lists them.
    """
    word, stdin = operand(source)
    target, content = operand(binary)
    with TemporaryDirectory() as folder:
        output = Path(folder, "output")
        if word == target == "-":
            target = os.path.join(folder, "binary")
            Path(target).write_bytes(content)
        words = options(json=True, output=output, kernel=kernel, arch=arch, define=definitions(defines), force=force)
        words += options(allow=listed(allow))
        run("insert", word, target, *words, stdin=content if target == "-" else stdin).checked()
        return output.read_bytes()


def report(
    code: Input,
    *,
    kernel: str | None = None,
    arch: str | None = None,
    gpu: str | None = None,
    grid: Dimensions | None = None,
    block: Dimensions | None = None,
    shared: int | None = None,
    arguments: Iterable[str] = (),
    profile: str | os.PathLike[str] | None = None,
    ptx: str | os.PathLike[str] | None = None,
    defines: Mapping[str, object] | None = None,
    compiler: str | os.PathLike[str] | None = None,
    compiler_options: Iterable[str] = (),
    trust: bool = False,
) -> Report:
    """What limits each kernel, and what to change. `arguments` are such as "f32x1024" and "u32=1024"."""
    word, stdin = operand(code)
    output = run(
        "report",
        word,
        *listed(arguments),
        *options(json=True, embed=True, kernel=kernel, arch=arch, gpu=gpu, profile=profile, ptx=ptx),
        *launch(grid, block, shared),
        *options(define=definitions(defines), compiler=compiler, compiler_option=listed(compiler_options), trust=trust),
        stdin=stdin,
    ).checked()
    return load(Report, json.loads(output))


def optimize(
    binary: Input,
    *,
    kernel: str | None = None,
    arch: str | None = None,
    grid: Dimensions | None = None,
    block: Dimensions | None = None,
    shared: int | None = None,
    arguments: Iterable[str] = (),
    seconds: float | None = None,
    tolerance: float | None = None,
    timeout: float | None = None,
    seed: int | None = None,
    device: int | None = None,
) -> Optimized:
    """Rewrites kernels to run faster, with the same results: by the model, or with a launch by timing on the GPU."""
    word, stdin = operand(binary)
    with TemporaryDirectory() as folder:
        output = Path(folder, "output")
        summary = run(
            "optimize",
            word,
            *listed(arguments),
            *options(output=output, kernel=kernel, arch=arch),
            *launch(grid, block, shared),
            *options(seconds=seconds, tolerance=tolerance, timeout=timeout, seed=seed, device=device),
            stdin=stdin,
        ).checked()
        return Optimized(output.read_bytes(), summary.decode(errors="replace").rstrip())
