"""Runs what build.sh made on a Hopper GPU. Needs CuPy.

Kernels whose control codes warpsmith worked out are compared with ptxas's, in result and time. Random schedule
blocks are compared with their serial forms.
"""

import argparse
import contextlib
import functools
import multiprocessing
import re
import statistics
import sys
from pathlib import Path
from typing import Any

import cupy
import numpy
from timing import relative_times

WORDS = 1 << 24
THREADS = 256
# A full GPU, where throughput counts, and one block to a multiprocessor, where latency does.
GRIDS = {"full": (132 * 16, WORDS), "sparse": (132, WORDS // 4)}
REPEATS = 8


def kernel_names(source: Path) -> list[str]:
    return re.findall(r"^\.kernel (\w+)", source.read_text(), re.MULTILINE)


def launch(kernel: Any, blocks: int, *arguments: Any) -> None:
    kernel((blocks,), (THREADS,), arguments)


def compare_blocks(folder: Path, data: Any) -> int:
    modules = [cupy.RawModule(path=str(folder / f"{form}.cubin")) for form in ("serial", "scheduled")]
    names = kernel_names(folder / "serial.sass")
    outs = [cupy.empty_like(data), cupy.empty_like(data)]
    wrong = set()
    for name in names:
        for blocks in 1, WORDS // 64 // THREADS:
            for module, out in zip(modules, outs):
                out.fill(0)
                launch(module.get_function(name), blocks, data, out)
            if not outs[0].any() or not cupy.array_equal(*outs):
                wrong.add(name)
    print(f"{len(names) - len(wrong)} of {len(names)} blocks equal their serial form", *sorted(wrong))
    return len(wrong)


def random_words() -> Any:
    return cupy.asarray(numpy.random.default_rng(1).integers(0, 1 << 32, WORDS, dtype="uint32"))


def measure(folder: Path, cubin: str, names: list[str]) -> dict[str, dict[str, float] | None]:
    """Each kernel's time over ptxas's, or None for a wrong one. Stops at a fault, which ruins the process."""
    modules = [cupy.RawModule(path=str(folder / name)) for name in ("ptxas.cubin", cubin)]
    data = random_words()
    outs = [cupy.empty_like(data), cupy.empty_like(data)]
    results: dict[str, dict[str, float] | None] = {}
    with contextlib.suppress(cupy.cuda.runtime.CUDARuntimeError, cupy.cuda.driver.CUDADriverError):
        for name in names:
            results[name] = None
            ratios = {}
            same = True
            for title, (blocks, words) in GRIDS.items():
                kernels = [functools.partial(launch, module.get_function(name), blocks, data) for module in modules]
                for _ in range(REPEATS):
                    for kernel, out in zip(kernels, outs):
                        out.fill(0)
                        kernel(out, cupy.int32(words))
                    same &= bool(outs[0].any()) and bool(cupy.array_equal(*outs))
                launches = [functools.partial(kernel, outs[0], cupy.int32(words)) for kernel in kernels]
                ratios[title] = relative_times(launches)[1]
            results[name] = ratios if same else None
    return results


def compare_stripped(folder: Path, cubin: str, verbose: bool) -> int:
    names = kernel_names(folder / "ptxas.sass")
    results: dict[str, dict[str, float] | None] = {}
    while len(results) < len(names):
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            results |= pool.apply(measure, (folder, cubin, names[len(results) :]))
    right = {name: ratios for name, ratios in results.items() if ratios}
    print(f"{cubin}: {len(right)} of {len(names)} kernels are bit-identical", *sorted(results.keys() - right))
    for title in GRIDS:
        changes = {name: ratios[title] - 1 for name, ratios in right.items()}
        shown = [f"{name} {change:+.1%}" for name, change in changes.items() if verbose or change > 0.02]
        mean = statistics.geometric_mean(1 + change for change in changes.values()) - 1
        print(f"  {title} grid: time {mean:+.2%} against ptxas (geometric mean),", end=" ")
        print(f"from {min(changes.values()):+.1%} to {max(changes.values()):+.1%}:", ", ".join(shown))
    return len(names) - len(right)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--verbose", action="store_true", help="list every kernel, not only those 2%% slower")
    options = parser.parse_args()
    print(cupy.cuda.runtime.getDeviceProperties(0)["name"].decode())
    wrong = 0
    for cubin in sorted(options.folder.glob("stripped*.cubin")):
        wrong += compare_stripped(options.folder, cubin.name, options.verbose)
    wrong += compare_blocks(options.folder, random_words())
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
