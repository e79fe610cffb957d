#!/usr/bin/env python3
"""CPU time of extract against nvdisasm, of insert against CuAssembler, and of start-up; and memory on a library."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from measuring import PROGRAM, measure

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
    for chip in (50, 80, 90, 120):
        for cubin in cubins(corpus, chip, 2_000_000)[:1]:
            ours = cost(PROGRAM, "extract", cubin, runs=5)
            compare("extract", cubin, ours, "nvdisasm", cost("nvdisasm", "-c", cubin, runs=2))
    if "CUASSEMBLER" not in os.environ:
        print("skipped: CUASSEMBLER is not set")
        return
    peer = [os.environ.get("CUASSEMBLER_PYTHON", sys.executable), "-c", CUASSEMBLE, os.environ["CUASSEMBLER"]]
    with tempfile.TemporaryDirectory() as folder:
        compare_insert(cubins(corpus, 70, 200_000)[:3] + cubins(corpus, 80, 200_000)[:3], peer, Path(folder))


if __name__ == "__main__":
    main()
