"""Runs what build.sh made on a Hopper GPU. Needs CuPy.

Kernels whose control codes warpsmith worked out are compared with ptxas's, in result and time. Random schedule
blocks are compared with their serial forms.
"""

import argparse
import re
import statistics
import sys
from pathlib import Path
from typing import Any

import cupy  # type: ignore[import-not-found]

WORDS = 1 << 24
THREADS = 256
# A full GPU, where throughput counts, and one block to a multiprocessor, where latency does.
GRIDS = {"full": (132 * 16, WORDS), "sparse": (132, WORDS // 4)}
REPEATS = 9


def kernel_names(source: Path) -> list[str]:
    return re.findall(r"^\.kernel (\w+)", source.read_text(), re.MULTILINE)


def launch(kernel: Any, blocks: int, data: Any, out: Any, *more: Any) -> float:
    """Milliseconds. The fill before keeps the GPU busy while the launch is queued."""
    start, end = cupy.cuda.Event(), cupy.cuda.Event()
    out.fill(0)
    start.record()
    kernel((blocks,), (THREADS,), (data, out, *more))
    end.record()
    end.synchronize()
    return float(cupy.cuda.get_elapsed_time(start, end))


def compare_blocks(folder: Path, data: Any) -> int:
    modules = [cupy.RawModule(path=str(folder / f"{form}.cubin")) for form in ("serial", "scheduled")]
    names = kernel_names(folder / "serial.sass")
    outs = [cupy.empty_like(data), cupy.empty_like(data)]
    wrong = set()
    for name in names:
        for blocks in 1, WORDS // 64 // THREADS:
            for module, out in zip(modules, outs):
                launch(module.get_function(name), blocks, data, out)
            if not outs[0].any() or not cupy.array_equal(*outs):
                wrong.add(name)
    print(f"{len(names) - len(wrong)} of {len(names)} blocks equal their serial form", *sorted(wrong))
    return len(wrong)


def compare_stripped(folder: Path, cubin: str, data: Any, verbose: bool) -> int:
    modules = [cupy.RawModule(path=str(folder / name)) for name in ("ptxas.cubin", cubin)]
    names = kernel_names(folder / "ptxas.sass")
    outs = [cupy.empty_like(data), cupy.empty_like(data)]
    wrong = set()
    for title, (blocks, words) in GRIDS.items():
        ratios = {}
        for name in names:
            times: list[list[float]] = [[], []]
            for _ in range(REPEATS):
                for module, out, own in zip(modules, outs, times):
                    own.append(launch(module.get_function(name), blocks, data, out, cupy.int32(words)))
                if not outs[0].any() or not cupy.array_equal(*outs):
                    wrong.add(name)
            theirs, ours = map(statistics.median, times)
            ratios[name] = ours / theirs
            if verbose:
                print(f"  {cubin} {title} {name} {theirs * 1000:.1f} us {ratios[name]:.3f}")
        slow = [f"{name} {ratio - 1:+.1%}" for name, ratio in ratios.items() if ratio > 1.05]
        mean = statistics.geometric_mean(ratios.values())
        print(f"{cubin}, {title} grid: time {mean - 1:+.2%} of ptxas's (geometric mean),",
              f"{min(ratios.values()) - 1:+.1%} to {max(ratios.values()) - 1:+.1%}; over 5%: {slow}")  # fmt: skip
    print(f"{cubin}: {len(names) - len(wrong)} of {len(names)} kernels are bit-identical", *sorted(wrong))
    return len(wrong)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--verbose", action="store_true", help="give each kernel's time")
    options = parser.parse_args()
    print(cupy.cuda.runtime.getDeviceProperties(0)["name"].decode())
    data = cupy.random.RandomState(1).randint(0, 1 << 32, WORDS, dtype="int64").astype("uint32")
    wrong = compare_blocks(options.folder, data)
    for cubin in sorted(options.folder.glob("stripped*.cubin")):
        wrong += compare_stripped(options.folder, cubin.name, data, options.verbose)
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
