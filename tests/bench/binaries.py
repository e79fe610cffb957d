#!/usr/bin/env python3
"""extract and check against nvdisasm by the clock; insert against CuAssembler, start-up and a library by CPU time."""

import os
import random
import shutil
import sys
import tempfile
from pathlib import Path

from measuring import PROGRAM, clock, measure, output_of, print_heading, print_row
from real_kernels import SEED

CUASSEMBLE = """
import sys
sys.path.insert(0, sys.argv[1])
from CuAsm import CuAsmParser, CubinFile
if sys.argv[2].endswith(".cubin"):
    CubinFile(sys.argv[2]).saveAsCuAsm(sys.argv[3])
else:
    parser = CuAsmParser()
    parser.parse(sys.argv[2])
    parser.saveAsCubin(sys.argv[3])
"""


def cost(*command: object, runs: int = 1) -> float:
    """CPU seconds, or 0 if it fails."""
    best = measure(*command, runs=runs)
    return best.seconds if best.status == 0 else 0


def cubins(corpus: Path, chip: int, size: int) -> list[Path]:
    """Those of cuBLAS for the chip, the nearest to that size first."""
    return sorted(corpus.glob(f"cublas/*.sm_{chip}.cubin"), key=lambda path: (abs(path.stat().st_size - size), path))


def compare(what: str, cubin: Path, ours: float, peer: str, theirs: float) -> None:
    ratio = f"{theirs / ours:.0f} times" if ours else "failed"
    print(f"{what} {cubin.name}: {ours * 1000:.1f} ms, {peer} {theirs * 1000:.0f} ms: {ratio}", flush=True)


def clock_all(cubin: Path, their_runs: int) -> list[float]:
    """The seconds of nvdisasm, `extract` and `check`."""
    theirs = clock("nvdisasm", "-c", cubin, runs=their_runs)
    return [theirs, *(clock(PROGRAM, command, cubin, runs=9) for command in ("extract", "check"))]


def has_mbarriers(cubin: Path) -> bool:
    return cubin.name.endswith((".sm_90a.cubin", ".sm_100.cubin")) and "SYNCS" in output_of(PROGRAM, "extract", cubin)


def compare_on_sample(paths: list[Path], count: int, kind: str) -> None:
    times = {cubin: clock_all(cubin, 1) for cubin in random.Random(SEED).sample(paths, count)}
    print_heading(f"Of {count} cubins {kind}", "All together, times as fast", "Median", "Goal", "Below it", "Least", "In")
    for column, command, goal in (1, "extract", 60), (2, "check", 30):
        ratios = sorted((own[0] / own[column], cubin.name) for cubin, own in times.items())
        below = sum(ratio < goal for ratio, _ in ratios)
        whole = sum(own[0] for own in times.values()) / sum(own[column] for own in times.values())
        print_row(f"`{command}`", f"{whole:.0f}", f"{ratios[count // 2][0]:.0f}", goal, below, f"{ratios[0][0]:.0f}", ratios[0][1])
    print()


def compare_with_nvdisasm(corpus: Path) -> None:
    """On cubins of any library, which WARPSMITH_SEED chooses."""
    chance = random.Random(SEED)
    print_heading("Cubin", "KB", "nvdisasm, ms", "`extract`, ms", "Times as fast", "`check`, ms", "Times as fast")
    chosen = []
    for size in 25_000, 250_000, 2_000_000:
        for chip in 50, 70, 80, 90, 120:
            paths = sorted(corpus.glob(f"*/*.sm_{chip}.cubin"))
            chosen.append(chance.choice([path for path in paths if 0.85 * size < path.stat().st_size < 1.04 * size]))
    for cubin in chosen:
        theirs, *ours = clock_all(cubin, 3)
        figures = [cell for own in ours for cell in (f"{own * 1000:.1f}", f"{theirs / own:.0f}")]
        print_row(cubin.name, cubin.stat().st_size // 1000, f"{theirs * 1000:.0f}", *figures)
    print()


def compare_insert(candidates: list[Path], peer: list[str], folder: Path) -> None:
    """On the first cubin that CuAssembler reassembles."""
    for cubin in candidates:
        cost(*peer, cubin, folder / "in.cuasm")
        if theirs := cost(*peer, folder / "in.cuasm", folder / "out.cubin"):
            cost(PROGRAM, "extract", cubin, "-o", folder / "in.sass")
            ours = cost(PROGRAM, "insert", folder / "in.sass", cubin, "-o", folder / "out.cubin", runs=5)
            return compare("insert", cubin, ours, "CuAssembler", theirs)
    print("skipped: CuAssembler reassembles none of the cubins tried")


def main() -> None:
    for command in ("list", "extract"):
        seconds = cost(PROGRAM, command, "tests/fixtures/add.sm_90.cubin", runs=9)
        print(f"start-up, as {command} of a small cubin: {seconds * 1000:.1f} ms")
    if library := os.environ.get("WARPSMITH_LIBRARY"):
        whole, size = measure(PROGRAM, "extract", library, "--arch", "sm_90"), Path(library).stat().st_size >> 20
        print(f"extract {Path(library).name}, {size} MB: {whole.seconds:.1f} s, {whole.megabytes} MB")
    if "WARPSMITH_CORPUS" not in os.environ or not shutil.which("nvdisasm"):
        print("skipped: the comparisons need WARPSMITH_CORPUS and nvdisasm")
        return
    corpus = Path(os.environ["WARPSMITH_CORPUS"])
    compare_with_nvdisasm(corpus)
    paths = sorted(corpus.glob("*/*.cubin"))
    compare_on_sample([path for path in paths if 8_000 < path.stat().st_size < 4_000_000], 150, "up to 4 MB")
    # The check of synchronisation takes as long as all the rest.
    compare_on_sample(list(filter(has_mbarriers, paths)), 20, "with mbarriers")
    if "CUASSEMBLER" not in os.environ:
        print("skipped: CUASSEMBLER is not set")
        return
    peer = [os.environ.get("CUASSEMBLER_PYTHON", sys.executable), "-c", CUASSEMBLE, os.environ["CUASSEMBLER"]]
    with tempfile.TemporaryDirectory() as folder:
        compare_insert(cubins(corpus, 70, 200_000)[:3] + cubins(corpus, 80, 200_000)[:3], peer, Path(folder))


if __name__ == "__main__":
    main()
