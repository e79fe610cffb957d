"""Compiles a suite's kernels, and says for each case what its source and its cubin tell. Needs no GPU."""

import importlib
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from cases import FIXTURES, Case, Triton

HERE = Path(__file__).resolve().parent
# Triton writes its source's folder into the debug information, so sources are compiled in a neutral one.
NEUTRAL = Path("/tmp/twins")


def output(*command: object) -> str:
    return subprocess.run(list(map(str, command)), cwd=NEUTRAL, check=True, stdout=subprocess.PIPE, text=True).stdout


def assemble(ptx: str, cubin: Path) -> None:
    without_folders = re.sub(r'(?m)^(\s*\.file\s+\d+\s+")[^"]*/', r"\1", ptx)
    (NEUTRAL / "kernel.ptx").write_text(re.sub(r"(?m)//.*$", "", without_folders))
    output("ptxas", "-lineinfo", "-arch", "sm_90a", "kernel.ptx", "-o", cubin)


def source_lines(cubin: Path, source: str) -> dict[str, dict[int, int]]:
    """For each kernel and offset, the innermost line of `source`."""
    kernels: dict[str, dict[int, int]] = {}
    lines: dict[int, int] = {}
    line, settled = 0, False
    for text in output("nvdisasm", "-c", "--print-line-info-inline", cubin).splitlines():
        if match := re.match(r"\s*\.section\s+\.text\.(\w+)", text):
            lines = kernels.setdefault(match[1], {})
        elif not settled and (match := re.search(rf'"(?:[^"]*/)?{source}", line (\d+)', text)):
            line, settled = int(match[1]), True
        elif match := re.match(r"\s*/\*([0-9a-f]{4,})\*/", text):
            lines[int(match[1], 16)], settled = line, False
    return kernels


def marks(source: str, kernel: str) -> list[tuple[int, str]]:
    """The trailing comments within a kernel, with their lines."""
    name = kernel.split("<")[0]
    found, inside = [], False
    for number, text in enumerate((NEUTRAL / source).read_text().splitlines(), 1):
        if inside and re.match(r"[}@]", text):
            break
        inside = inside or bool(re.match(rf"(KERNEL|__global__|def)\b.* {name}\(", text))
        if inside and (match := re.search(r"\S  (?://|#) (.*)", text)):
            found.append((number, match[1]))
    return found


def describe(case: Case, source: str, cubin: Path, symbol: str, lines: dict[int, int], words: list[str]) -> Any:
    comments = marks(source, case.kernel)
    marked = [(text.split("planted: ")[1], line) for line, text in comments if "planted: " in text]
    planted = (case.planted or marked) if case.slow else []
    if case.slow and not planted:
        raise ValueError(f"{case.id} has no planted cause")
    indirect = {line for line, text in comments if text.startswith("indirect")}
    grid, block = ([*map(int, word.split(",")), 1, 1][:3] for word in words[:2])
    return {
        "id": case.id,
        "name": symbol,
        "cubin": cubin.name,
        "source": source,
        "grid": grid,
        "block": block,
        "shared": case.shared,
        "arguments": words[2:],
        "planted": [{"code": code, "line": line} for code, line in planted],
        "twin": case.twin or None,
        "steered_by_data": case.steered_by_data,
        "indirect": [offset for offset, line in lines.items() if line in indirect],
        "lines": lines,
    }


def compile_cuda(source: str, folder: Path) -> dict[str, tuple[str, Path, str, dict[int, int]]]:
    """By the name that a manifest uses: the source, the cubin, the symbol and the lines."""
    cubin = folder / Path(source).with_suffix(".cubin")
    output("nvcc", "-ptx", "-lineinfo", "-std=c++20", "-arch", "sm_90a", source, "-o", "kernel.ptx")
    assemble((NEUTRAL / "kernel.ptx").read_text(), cubin)
    kernels = {}
    for symbol, lines in source_lines(cubin, source).items():
        name = re.sub(r"^void |\(Operation\)", "", output("c++filt", symbol).strip()).split("(")[0]
        kernels[name] = source, cubin, symbol, lines
    return kernels


def compile_triton(case: Case, options: Triton, module: str, folder: Path) -> Any:
    triton = importlib.import_module("triton")
    function = getattr(importlib.import_module(module), case.kernel)
    types = iter(options.types.split())
    signature, attributes = {}, {}
    for position, name in enumerate(function.arg_names):
        signature[name], _, multiple = ("constexpr" if name in options.constants else next(types)).partition(":")
        if multiple:
            attributes[(position,)] = [["tt.divisibility", int(multiple)]]
    compiled = triton.compile(
        triton.compiler.ASTSource(function, signature, options.constants, attributes),
        target=triton.backends.compiler.GPUTarget("cuda", 90, 32),
        options={"num_warps": options.warps, "num_stages": options.stages},
    )
    cubin = folder / f"{case.kernel}.{case.label}.cubin"
    assemble(compiled.asm["ptx"], cubin)
    case.shared = compiled.metadata.shared
    grid, *arguments = case.words()
    # Triton adds two pointers to scratch memory, which these kernels do not use.
    words = [grid, str(32 * options.warps), *arguments, "u64=0", "u64=0"]
    lines = source_lines(cubin, f"{module}.py")[case.kernel]
    return describe(case, f"{module}.py", cubin, case.kernel, lines, words)


def compile_suite(suite: str, folder: Path) -> list[Any]:
    """Writes the cubins into `folder`, and returns an entry for each case."""
    NEUTRAL.mkdir(exist_ok=True)
    sys.path.append(str(NEUTRAL))
    sources = [*(HERE / suite).glob("*.cu"), *(FIXTURES / suite).glob("*.cu")]
    for path in [HERE / "ptx.cuh", *sources, *(HERE / suite).glob("*_triton.py")]:
        shutil.copy(path, NEUTRAL)
    importlib.invalidate_caches()
    kernels = {name: kernel for path in sources for name, kernel in compile_cuda(path.name, folder).items()}
    return [
        compile_triton(case, case.triton, f"{suite}_triton", folder)
        if case.triton
        else describe(case, *kernels[case.kernel], case.words())
        for case in importlib.import_module(f"{suite}.manifest").CASES
    ]
