"""What the benchmarks of the matrix products share. Without PyTorch and CuPy, importing it ends the program."""

import importlib
import statistics
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from measuring import PROGRAM

try:
    cupy, numpy, torch = (importlib.import_module(name) for name in ("cupy", "numpy", "torch"))
except ImportError as missing:
    print(f"skipped: {missing}")
    sys.exit()


def assemble(example: str, builds: Mapping[str, list[str]], folder: Path) -> list[Path]:
    """A cubin for each build, which is a name and its options."""
    for name, options in builds.items():
        command = [PROGRAM, "assemble", f"docs/examples/{example}.sass", "-o", f"{folder}/{name}.cubin"]
        subprocess.run(command + options, check=True, capture_output=True)
    return [folder / f"{name}.cubin" for name in builds]


def seconds(work: Callable[[], Any], repeats: int = 10) -> float:
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    work()
    start.record()
    for _ in range(repeats):
        work()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) / 1000 / repeats


def median_seconds(jobs: Mapping[str, Callable[[], Any]], rounds: int = 7) -> dict[str, float]:
    """The jobs take turns, forwards and backwards, because the clock falls as the GPU draws more power."""
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for number in range(rounds):
        for name in list(jobs)[:: -1 if number % 2 else 1]:
            times[name].append(seconds(jobs[name]))
    return {name: statistics.median(own) for name, own in times.items()}


def error(a: Any, b: Any, c: Any) -> float:
    """The largest difference from a float64 product, over its largest value. A NaN counts as infinite."""
    exact = a.double() @ b.double()
    return float((c - exact).abs().nan_to_num(nan=float("inf")).max() / exact.abs().max())
