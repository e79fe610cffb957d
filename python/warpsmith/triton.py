"""Report on a Triton kernel, write its SASS to a file, and run the edited file in its place.

A kernel here is one specialisation: the `CompiledKernel` that a launch, `warmup` or `triton.compile` returns.
"""

from __future__ import annotations

import copy
import inspect
import os
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from triton.compiler import CompiledKernel

from . import _commands
from ._results import Error, Report, WarpsmithWarning
from ._triton_arguments import launch_arguments

__all__ = ["Launch", "edited", "extract", "record", "report"]

_STAMP = "// Triton specialisation"


@dataclass(frozen=True)
class Launch:
    """A kernel, with its grid of blocks and its arguments as `warpsmith.report` takes them. It holds no tensor."""

    kernel: CompiledKernel
    grid: tuple[int, ...] | None = None
    arguments: tuple[str, ...] = ()

    def report(self, *, gpu: str | None = None, profile: str | os.PathLike[str] | None = None) -> Report:
        """What limits this launch, with findings on the lines of the Python source."""
        metadata = self.kernel.metadata
        with TemporaryDirectory() as folder:
            ptx = Path(folder, "kernel.ptx")
            ptx.write_bytes(self.kernel.asm.get("ptx", "").encode())
            return _commands.report(
                _cubin(self.kernel),
                grid=self.grid,
                block=metadata.num_warps * metadata.target.warp_size,
                shared=metadata.shared,
                arguments=self.arguments,
                gpu=gpu,
                profile=profile,
                ptx=ptx,
            )


def report(
    kernel: CompiledKernel,
    grid: Sequence[int] | Callable[[dict[str, Any]], Sequence[int]] | None = None,
    /,
    *arguments: Any,
    gpu: str | None = None,
    profile: str | os.PathLike[str] | None = None,
    **named: Any,
) -> Report:
    """What limits the kernel. Give the grid and the arguments as for a launch, and the report has a time too."""
    _cubin(kernel)
    if grid is None:
        return Launch(kernel).report(gpu=gpu, profile=profile)
    function = kernel.src.fn
    names = function.arg_names
    parameters = function.signature.parameters.values()
    values = {each.name: each.default for each in parameters if each.default is not inspect.Parameter.empty}
    values |= {names[path[0]]: value for path, value in kernel.src.constants.items() if len(path) == 1}
    values |= function.signature.bind_partial(*arguments, **{n: named[n] for n in named if n in names}).arguments
    if missing := [name for name in names if name not in values]:
        raise TypeError(f"{kernel.name} also takes {', '.join(missing)}")
    launch = _launch(kernel, grid(values) if callable(grid) else grid, [values[name] for name in names])
    return launch.report(gpu=gpu, profile=profile)


def extract(
    kernel: CompiledKernel, path: str | os.PathLike[str] | None = None, *, names: bool = False, overwrite: bool = False
) -> str:
    """The kernel's SASS, with its Python lines quoted and a first line that names the specialisation.

    It is written to `path` if one is given. A file there that holds anything else is replaced only with `overwrite`.
    """
    source = _commands.extract(_cubin(kernel), names=names, source=True)
    text = f"{_STAMP} {kernel.hash}\n{source}"
    if path is not None:
        content = text.encode(errors="surrogateescape")
        if not overwrite and os.path.exists(path) and Path(path).read_bytes() != content:
            raise FileExistsError(f"{os.fspath(path)} may hold an edit; remove it, or pass overwrite=True")
        Path(path).write_bytes(content)
    return text


@contextmanager
def edited(source: str | os.PathLike[str], *, force: bool = False) -> Iterator[None]:
    """Within the block, the specialisation that `source` was extracted from runs `source` instead.

    `source` is a path or text, as for `warpsmith.insert`, which checks it at the first launch. Triton's caches are
    not touched.
    """
    is_text = isinstance(source, str) and "\n" in source
    name = "the source" if is_text else os.fspath(source)
    text = str(source) if is_text else Path(source).read_text(encoding="utf-8-sig", errors="replace")
    stamp = re.search(rf"^{_STAMP} (\w+)", text, re.MULTILINE)
    if stamp is None:
        raise Error(f"{name} has no line '{_STAMP} ...'; start from what warpsmith.triton.extract gives")
    wanted = stamp[1]
    whole = source if is_text else os.path.abspath(source)
    # Triton has one kernel object for each device. Only these copies ever hold the edit.
    copies: dict[CompiledKernel, CompiledKernel] = {}

    def substitute(kernel: CompiledKernel, *_: object) -> CompiledKernel:
        if kernel.hash != wanted or hasattr(kernel, "edited"):
            return kernel
        if kernel not in copies:
            copies[kernel] = _with_cubin(kernel, _commands.insert(whole, _cubin(kernel), force=force))
        return copies[kernel]

    with _before_launches(substitute):
        yield
    if not copies:
        message = (
            f"{name} did not run: no launch had the specialisation that it was extracted from. The kernel's text or "
            "line number, its argument types, alignments, constants or options, the GPU or Triton may have changed."
        )
        warnings.warn(message, WarpsmithWarning, stacklevel=3)


@contextmanager
def record() -> Iterator[list[Launch]]:
    """Collects each different launch within the block, for code that launches its kernels out of sight."""
    launches: list[Launch] = []

    def note(kernel: CompiledKernel, grid: Sequence[int], values: Sequence[Any]) -> CompiledKernel:
        if 0 not in grid and (launch := _launch(kernel, grid, values)) not in launches:
            launches.append(launch)
        return kernel

    with _before_launches(note):
        yield launches


def _cubin(kernel: CompiledKernel) -> bytes:
    if not isinstance(kernel, CompiledKernel):
        raise TypeError(f"this takes what a launch, warmup or triton.compile returns, not {type(kernel).__name__}")
    if "cubin" not in kernel.asm:
        raise Error(f"{kernel.name} was compiled for {kernel.metadata.target.backend}, not for an NVIDIA GPU")
    return bytes(kernel.asm["cubin"])


def _launch(kernel: CompiledKernel, grid: Sequence[int], values: Sequence[Any]) -> Launch:
    x, y, z = (*grid, 1, 1)[:3]
    # A program of Triton is a cluster of blocks.
    x *= kernel.metadata.num_ctas
    return Launch(kernel, (x, y, z), tuple(launch_arguments(kernel, values, x * y * z)))


def _with_cubin(kernel: CompiledKernel, cubin: bytes) -> CompiledKernel:
    result = copy.copy(kernel)
    result.asm = copy.copy(kernel.asm)
    result.asm.pop("sass", None)
    result.asm["cubin"] = result.kernel = cubin
    result.module = result.function = result._run = None  # so that Triton loads it afresh
    result.edited = True
    return result


@contextmanager
def _before_launches(choose: Callable[..., CompiledKernel]) -> Iterator[None]:
    """Lets `choose` see each launch, with its grid and arguments, and name the kernel that runs.

    Triton's own hooks cannot do this. Those of the compiler write their result into the cache and miss a kernel that
    is already loaded, and those of a launch do not get its arguments.
    """
    original: Any = getattr(CompiledKernel, "run", None)
    if not isinstance(original, property):
        raise Error("this version of Triton launches kernels in another way; warpsmith is tested with 3.6")
    active = True

    def launcher(kernel: CompiledKernel) -> Callable[..., Any]:
        original.__get__(kernel)  # loads it, as callers expect

        def launch(x: int, y: int, z: int, stream: int, _function: int, *rest: Any) -> Any:
            # Two kinds of metadata and two hooks come before the arguments. A caller may keep this past the block.
            chosen = choose(kernel, (x, y, z), rest[4:]) if active else kernel
            return original.__get__(chosen)(x, y, z, stream, chosen.function, *rest)

        return launch

    CompiledKernel.run = property(launcher)
    try:
        yield
    finally:
        active = False
        CompiledKernel.run = original
