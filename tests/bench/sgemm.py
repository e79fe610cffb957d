#!/usr/bin/env python3
"""Checks docs/examples/sgemm.sass against a float64 product, and times it beside cuBLAS.

Needs a Hopper GPU, PyTorch and CuPy. With no arguments it assembles the example with $WARPSMITH, as written, without
reuse flags and without bank-aware allocation. Otherwise the arguments are cubins of it.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from gemm import assemble, cupy, error, median_seconds, numpy, seconds, torch

SIZES = [(128, 128, 8), (256, 384, 56), (1024, 512, 2048), (4096, 4096, 4096)]
BUILDS: dict[str, list[str]] = {"sgemm": [], "no-reuse": ["--noreuse"], "no-banks": ["--no-bank-allocation"]}


def launch(kernel: Any, a: Any, b: Any, c: Any, threads: int = 128) -> None:
    (m, k), n = a.shape, b.shape[1]
    pointers = [numpy.uint64(matrix.data_ptr()) for matrix in (a, b, c)]
    kernel((n // 128, m // 128), (threads,), (*pointers, numpy.int32(n), numpy.int32(k), numpy.float32(1)))


def matrices(m: int, n: int, k: int) -> list[Any]:
    return [torch.rand(shape, device="cuda") * 2 - 1 for shape in ((m, k), (k, n), (m, n))]


def slice_cycles(kernel: Any) -> float:
    """The cycles that one warp alone takes for one pass of the loop, which is 8 steps of k."""
    spin = 4_000_000
    hertz = spin / seconds(partial(torch.cuda._sleep, spin))
    short, long = (seconds(partial(launch, kernel, *matrices(128, 128, k), threads=32)) for k in (4096, 12288))
    return (long - short) * hertz / (8192 / 8)


def main(paths: list[Path]) -> None:
    torch.manual_seed(1)
    torch.backends.cuda.matmul.allow_tf32 = False
    print(torch.cuda.get_device_name())
    kernels = {path.stem: cupy.RawModule(path=str(path)).get_function("sgemm") for path in paths}
    worst = 0.0
    for size in SIZES:
        a, b, c = matrices(*size)
        errors = [f"cuBLAS {error(a, b, a @ b):.1e}"]
        for name, kernel in kernels.items():
            launch(kernel, a, b, c.fill_(1e30))
            errors.append(f"{name} {error(a, b, c):.1e}")
            worst = max(worst, error(a, b, c))
        print(size, "largest error over largest value:", ", ".join(errors), flush=True)
    jobs = {"cuBLAS": partial(torch.matmul, a, b, out=c)} | {name: partial(launch, kernel, a, b, c) for name, kernel in kernels.items()}
    times = median_seconds(jobs)
    for name, time in times.items():
        cycles = f", {slice_cycles(kernels[name]):.0f} cycles for one warp" if name in kernels else ""
        print(f"{name}: {2 * 4096**3 / time / 1e12:.1f} TFLOP/s, {times['cuBLAS'] / time:.3f} of cuBLAS{cycles}")
    if not worst < 1e-5:
        sys.exit("a result is wrong")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main([Path(path) for path in sys.argv[1:]] or assemble("sgemm", BUILDS, Path(scratch)))
