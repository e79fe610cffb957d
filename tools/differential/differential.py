#!/usr/bin/env python3
"""Compares real kernels on a Hopper GPU, bit for bit, with what warpsmith makes of them.

Each is stripped and scheduled again, reordered in blocks, shuffled as far as its dependences allow, and weakened as
far as the checker accepts. A difference is bisected to the fewest steps that cause it, and kept in the output folder.
Needs nvcc, PyTorch, Triton and CuPy, and `warpsmith-mutate` beside the program that WARPSMITH names.
"""

import argparse
import os
import random
import re
import shutil
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import mixtures
from cases import Case, CudaLauncher, triton_cases
from gpu import Gpu
from variants import PROGRAM, Refused, Variant, Variants, call

HERE = Path(__file__).resolve().parent
MOST_TRIALS = 40


def say(line: str) -> None:
    """In one piece, since many threads report."""
    print(f"{line}\n", end="", flush=True)


def cuda_cases(folder: Path, title: str, source: Path, flags: list[str]) -> list[Case]:
    cubin = folder / f"{title}.cubin"
    call("nvcc", "-std=c++17", "-arch=sm_90a", "-cubin", f"-I{HERE}", *flags, source, "-o", cubin)
    names = re.findall(r"^\.kernel ([a-z]\w+)$", call(PROGRAM, "extract", cubin), re.MULTILINE)
    return [Case(name, CudaLauncher, (name, cubin)) for name in names]


def cuda_sources(folder: Path, seed: int, basic: bool) -> list[tuple[str, Path, list[str]]]:
    dice = random.Random(seed)
    sources = [("basic", HERE / "basic.cu", ["--split-compile=4"])] if basic else []
    for part in range(4):
        flags: list[str] = dice.choice([[], [], ["--use_fast_math"], ["-Xptxas=-O1"]])
        sources.append((f"library_{part}", HERE / "library.cu", [f"-DSEED={seed}", f"-DPART={part}", *flags]))
    (folder / "mixtures.cu").write_text(mixtures.source(seed, 24))
    return [*sources, ("mixtures", folder / "mixtures.cu", [])]


def bisect(variant: Variant, gpu: Gpu, deadline: float) -> list[int]:
    """Few steps that still give a difference: the last needed one is found, and then those before it."""
    trials = 0

    def differs(steps: list[int]) -> bool:
        nonlocal trials
        trials += 1
        try:
            return bool(gpu.difference(variant.build(steps)))
        except Refused:
            return False

    needed: list[int] = []
    high = len(variant.steps)
    while high > 0 and not (needed and differs(needed)):
        low = 0
        while high - low > 1:
            if trials > MOST_TRIALS or time.monotonic() > deadline:
                return [*range(high), *needed]
            middle = (low + high) // 2
            low, high = (low, middle) if differs([*range(middle), *needed]) else (middle, high)
        high -= 1
        needed.insert(0, high)
    return needed


class Test:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder = options, folder
        self.deadline = time.monotonic() + options.seconds
        self.own = threading.local()
        self.results: list[Counter[str]] = []

    def keep(self, case: Case, variants: Variants, variant: Variant, steps: list[int]) -> None:
        kept = self.options.output / f"{case.title}.{variant.title.replace(' ', '_')}"
        shutil.copy(variants.original, self.options.output / f"{case.title}.cubin")
        Path(f"{kept}.steps").write_text("".join(f"{variant.steps[step]}\n" for step in steps))
        Path(f"{kept}.sass").write_text(call(PROGRAM, "extract", variant.build(steps), "-k", variants.kernel))

    def try_variants(self, case: Case, gpu: Gpu, counts: Counter[str]) -> None:
        original = self.folder / f"case.{case.title}.cubin"
        variants = Variants(original, gpu.begin(case, original))
        counts["kernels"] += 1
        for make in variants.makers(self.options.seed, self.options.weakenings):
            if time.monotonic() > self.deadline:
                counts["variants not reached"] += 1
                continue
            variant = make()
            try:
                difference = gpu.difference(variant.build(list(range(len(variant.steps)))))
            except Refused as error:
                counts["refused"] += 1
                shutil.copy(original, self.options.output / f"{case.title}.cubin")
                say(f"{case.title}, {variant.title}: refused: {error}")
                continue
            counts["variants"] += 1
            counts["weakened control codes"] += len(variant.steps) if variant.title.startswith("weakened") else 0
            if difference:
                counts["differences"] += 1
                steps = bisect(variant, gpu, self.deadline)
                say(f"{case.title}, {variant.title}: {difference}; bisected to {len(steps)} steps")
                self.keep(case, variants, variant, steps)

    def run(self, case: Case) -> None:
        counts: Counter[str] = Counter()
        self.results.append(counts)
        if time.monotonic() > self.deadline:
            counts["kernels not reached"] += 1
            return
        if not hasattr(self.own, "gpu"):
            self.own.gpu = Gpu()
        try:
            self.try_variants(case, self.own.gpu, counts)
        except (RuntimeError, Refused, TimeoutError) as error:
            counts["hangs" if isinstance(error, TimeoutError) else "unusable"] += 1
            say(f"{case.title}: {error}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="gives other kernels and other variants")
    parser.add_argument("--weakenings", type=int, default=3, help="how many for each kernel, up to 12")
    parser.add_argument("--basic", action="store_true", help="add the kernels of basic.cu, which no seed changes")
    parser.add_argument("--only", default="", help="a regular expression for the kernels to take")
    parser.add_argument("--seconds", type=float, default=3600, help="start nothing after this long")
    parser.add_argument("--output", type=Path, default=Path("build/differential"))
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(os.cpu_count()) as pool:
        folder = Path(name)
        test = Test(options, folder)
        compiling = [pool.submit(cuda_cases, folder, *own) for own in cuda_sources(folder, options.seed, options.basic)]

        def start(cases: list[Case]) -> list[Future[None]]:
            return [pool.submit(test.run, case) for case in cases if re.search(options.only, case.title)]

        waits = start(triton_cases(options.seed))
        for compiled in reversed(compiling):
            waits += start(compiled.result())
        for wait in waits:
            wait.result()
    counts = sum(test.results, Counter[str]())
    print(f"seed {options.seed}:", ", ".join(f"{count} {what}" for what, count in counts.items()))
    return 1 if counts.keys() - {"kernels", "variants", "weakened control codes"} else 0


if __name__ == "__main__":
    sys.exit(main())
