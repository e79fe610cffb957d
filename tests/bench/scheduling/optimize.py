"""Measures `warpsmith optimize` on a Hopper GPU. Needs nvcc, CuPy, PyTorch and Triton.

Each rewritten kernel is compared with the original in result and time, beside a second copy of the original.
"""

import argparse
import functools
import os
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cupy
import torch
from compare import THREADS, WORDS, launch, random_words
from timing import relative_times

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parents[2] / "tools/differential"))
from cases import TritonLauncher
from variants import PROGRAM, call

Launch = Callable[[], object]
Loader = Callable[[Path], tuple[Launch, Any]]  # gives the launch and the array that it writes


def conflicts(cubin: Path, kernel: str) -> int:
    totals = re.search(r"cycles, (\d+) register bank conflict", call(PROGRAM, "report", "--text", cubin, "-k", kernel))
    assert totals
    return int(totals[1])


def compare(load: Loader, original: Path, rewritten: Path) -> tuple[float, float]:
    """The speed of the rewritten kernel and of the control."""
    control = original.with_name(f"control.{rewritten.name}")
    control.write_bytes(original.read_bytes())
    launches, outputs = [], []
    for cubin in original, rewritten, control:
        start, out = load(cubin)
        out.zero_()
        start()
        launches.append(start)
        outputs.append(out.view(torch.uint8).clone())
    if not outputs[0].any() or not torch.equal(outputs[0], outputs[1]):
        raise SystemExit(f"{rewritten.name} gives another result")
    times = relative_times(launches)
    return 1 / times[1], 1 / times[2]


def cuda_loader(kernel: str, count: int, blocks: int) -> Loader:
    data, out = random_words(), torch.empty(WORDS, dtype=torch.int32, device="cuda")

    def load(cubin: Path) -> tuple[Launch, Any]:
        function = cupy.RawModule(path=str(cubin)).get_function(kernel)
        return functools.partial(launch, function, blocks, data, cupy.uint64(out.data_ptr()), cupy.int32(count)), out

    return load


def triton_loader(launcher: TritonLauncher) -> Loader:
    def load(cubin: Path) -> tuple[Launch, Any]:
        launcher.load(cubin)
        return functools.partial(launcher.start, launcher.loaded), launcher.out

    return load


def triton_kernels(folder: Path) -> list[tuple[str, str, Path, Loader]]:
    os.environ["TRITON_F32_DEFAULT"] = "ieee"  # FFMA, in place of the tensor cores
    tiles = [(32, 64, 16, 4), (64, 64, 16, 4), (64, 128, 16, 4), (128, 128, 16, 8)]
    shapes: list[tuple[str, dict[str, Any]]] = [
        *[("matmul", {"BM": m, "BN": n, "BK": k, "GELU": m == n, "num_warps": w, "num_stages": 2}) for m, n, k, w in tiles],
        ("attention", {"D": 32, "BM": 64, "BN": 32, "CAUSAL": False, "num_warps": 4, "num_stages": 1}),
        *[("by_rows", {"KIND": kind, "BLOCK": 4096, "num_warps": 4}) for kind in ("softmax", "layer_norm", "recurrence")],
    ]
    kernels = []
    for function, options in shapes:
        title = "_".join(map(str, [function, *options.values()]))
        launcher = TritonLauncher(function, "float32", options)
        (folder / f"{title}.cubin").write_bytes(launcher.original)
        kernels.append((title, function, folder / f"{title}.cubin", triton_loader(launcher)))
    return kernels


def by_model(kernels: list[tuple[str, str, Path, Loader]]) -> None:
    rows = []
    for title, kernel, original, load in kernels:
        rewritten = original.with_name(f"{title}.model.cubin")
        call(PROGRAM, "optimize", original, "-k", kernel, "-o", rewritten)
        rows.append((conflicts(original, kernel), conflicts(rewritten, kernel), *compare(load, original, rewritten)))
        print("{}: {} conflicts are now {}; speed {:.3f}, control {:.3f}".format(title, *rows[-1]), flush=True)
    before, after, speeds, _ = zip(*rows)
    print(f"without a launch: {sum(before)} conflicts are now {sum(after)};", end=" ")
    print(f"speed {statistics.geometric_mean(speeds):.3f}, from {min(speeds):.3f} to {max(speeds):.3f}")


def by_timing(kernels: list[tuple[str, str, Path, Loader]], options: argparse.Namespace) -> None:
    speeds = []
    arguments = ["--grid", options.blocks[0], "--block", THREADS, f"u32x{WORDS}=random", f"u32x{WORDS}", f"i32={options.count}"]
    for title, kernel, original, load in kernels:
        rewritten, start = original.with_name(f"{title}.timed.cubin"), time.monotonic()
        budget = ["--seconds", options.seconds, *(["--verbose"] if options.verbose else [])]
        text = call(PROGRAM, "optimize", original, "-k", kernel, "-o", rewritten, *budget, *arguments)
        seconds = time.monotonic() - start
        speed, control = compare(load, original, rewritten)
        speeds.append(speed)
        print(f"{title}: speed {speed:.3f}, control {control:.3f}, in {seconds:.0f} s\n{text}", flush=True)
    print(f"with a launch: speed {statistics.geometric_mean(speeds):.3f}, from {min(speeds):.3f} to {max(speeds):.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=["model", "triton", "launch"], help="the first two optimise without a launch")
    parser.add_argument("--source", type=Path, default=HERE / "arithmetic.cu", help="or its cubin")
    parser.add_argument("--count", type=int, default=4096, help="the kernels' last parameter")
    parser.add_argument("--blocks", type=int, nargs="+", default=[132 * 16], help="the grids to time; a search takes one")
    parser.add_argument("--only", default="", help="a regular expression for the kernels to take")
    parser.add_argument("--seconds", type=float, default=30, help="the budget for each search")
    parser.add_argument("--verbose", action="store_true", help="list each candidate")
    options = parser.parse_args()
    print(torch.cuda.get_device_name())
    with tempfile.TemporaryDirectory() as name:
        if options.mode == "triton":
            return by_model(triton_kernels(Path(name)))
        cubin = Path(name) / "ptxas.cubin"
        if options.source.suffix == ".cubin":
            cubin.write_bytes(options.source.read_bytes())
        else:
            call("nvcc", "-std=c++17", "-arch=sm_90a", "-cubin", options.source, "-o", cubin)
        names = sorted(re.findall(r"^\.kernel (\w+)$", call(PROGRAM, "extract", cubin), re.MULTILINE))
        grids = options.blocks if options.mode == "model" else options.blocks[:1]
        kernels = [
            (f"{own}_on_{blocks}", own, cubin, cuda_loader(own, options.count, blocks))
            for own in names
            if re.search(options.only, own)
            for blocks in grids
        ]
        return by_model(kernels) if options.mode == "model" else by_timing(kernels, options)


if __name__ == "__main__":
    main()
