#!/usr/bin/env python3
"""Checks docs/examples/hgemm.sass against a float64 product, and times it beside cuBLAS.

Needs a Hopper GPU, PyTorch and CuPy. With no arguments it assembles the example with $WARPSMITH. Otherwise the
arguments are cubins of it.
"""

import ctypes
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from gemm import assemble, cupy, error, median_seconds, numpy, torch

CHECKED = [(1, 8, 8), (256, 256, 64), (1000, 264, 72), (2304, 4360, 200), (4500, 2568, 328)]
TIMED = [(4096, 4096, 4096), (8192, 8192, 8192)]
# Rounding to FP16 alone gives up to 2**-11.
MOST_ERROR = 6e-4


def tensor_map(matrix: Any, box_rows: int) -> Any:
    """For boxes 64 wide, with the swizzle of 128 bytes."""
    float16, swizzle_128 = 6, 3
    rows, columns = matrix.shape
    space = numpy.zeros(256, numpy.uint8)
    aligned = space[-space.ctypes.data % 128 :][:128]
    status = ctypes.CDLL("libcuda.so.1").cuTensorMapEncodeTiled(
        ctypes.c_void_p(aligned.ctypes.data), float16, 2, ctypes.c_void_p(matrix.data_ptr()),
        (ctypes.c_uint64 * 2)(columns, rows), (ctypes.c_uint64 * 1)(2 * columns),
        (ctypes.c_uint32 * 2)(64, box_rows), (ctypes.c_uint32 * 2)(1, 1), 0, swizzle_128, 0, 0,
    )  # fmt: skip
    if status != 0:
        sys.exit(f"cuTensorMapEncodeTiled gave error {status}")
    # CuPy passes an array of one element by value.
    return aligned.view(numpy.dtype([("bytes", numpy.uint8, 128)]))


def launcher(kernel: Any, a: Any, b: Any, c: Any) -> Callable[[], Any]:
    (m, k), n = a.shape, b.shape[1]
    grid = (2 * min(8, -(-m // 256)), min(8, -(-n // 256)))
    arguments = (tensor_map(a, 128), tensor_map(b, 64), tensor_map(c, 16), *map(numpy.int32, (m, n, k)))
    return partial(kernel, grid, (384,), arguments)


def main(paths: list[Path]) -> None:
    torch.manual_seed(1)
    torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
    print(torch.cuda.get_device_name())
    kernels = {path.stem: cupy.RawModule(path=str(path)).get_function("hgemm") for path in paths}
    worst = 0.0
    for size in CHECKED + TIMED:
        m, n, k = size
        a, b, c = (torch.randn(shape, device="cuda", dtype=torch.float16) for shape in ((m, k), (k, n), (m, n)))
        jobs = {"cuBLAS": partial(torch.matmul, a, b, out=c)} | {name: launcher(kernel, a, b, c) for name, kernel in kernels.items()}
        errors = {}
        for name, job in jobs.items():
            c.fill_(float("nan"))
            job()
            errors[name] = error(a, b, c)
        worst = max(worst, *(errors[name] for name in kernels))
        print(size, "largest error over largest value:", ", ".join(f"{name} {own:.1e}" for name, own in errors.items()), flush=True)
        if size in TIMED:
            times = median_seconds(jobs, rounds=31)
            for name, time in times.items():
                print(f"  {name}: {2 * m * n * k / time / 1e12:.0f} TFLOP/s, {times['cuBLAS'] / time:.3f} of cuBLAS")
    if worst > MOST_ERROR:
        sys.exit("a result is wrong")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main([Path(path) for path in sys.argv[1:]] or assemble("hgemm", {"hgemm": []}, Path(scratch)))
