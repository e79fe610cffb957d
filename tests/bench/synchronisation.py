#!/usr/bin/env python3
"""Breaks the synchronisation of docs/examples/hgemm.sass, and shows what the checker and a Hopper GPU make of it.

Each change keeps every arrival and every wait on an mbarrier, in their order, so none can hang the GPU.
Needs PyTorch and CuPy.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from gemm import cupy, torch
from hgemm import launcher
from measuring import PROGRAM

FULL, DONE = "await('full'),", "'WARPGROUP.DEPBAR.LE gsb0, 0;',"
# Pairs of old and new text.
CHANGES: dict[str, list[tuple[str, str]]] = {
    "unchanged": [],
    "the MMAs come before the wait for their stage": [(FULL, ""), (DONE, DONE + FULL)],
    "a stage is handed back before its MMAs have ended": [(DONE, ""), ("           next_slice;", DONE + "next_slice;")],
    "no proxy fence": [("'MEMBAR.ALL.CTA;',", ""), ("'FENCE.VIEW.ASYNC.S;',", "")],
    "no wait for the last but one bulk store": [("'DEPBAR.LE SB0, 1;',", "")],
    "no wait for the bulk stores at the end": [("\nDEPBAR.LE SB0, 0;", "")],
}
SIZES = [(4096, 4096, 4096), (8192, 8192, 64)]
RUNS = 20


def build(changes: list[tuple[str, str]], cubin: Path) -> list[str]:
    """Returns the codes of the errors."""
    text = Path("docs/examples/hgemm.sass").read_text()
    for old, new in changes:
        if old not in text:
            sys.exit(f"the example no longer has {old}")
        text = text.replace(old, new, 1)
    source = cubin.with_suffix(".sass")
    source.write_text(text)
    checked = subprocess.run([PROGRAM, "check", source], check=False, capture_output=True, text=True)
    subprocess.run([PROGRAM, "assemble", "--force", source, "-o", cubin], check=True, capture_output=True)
    return sorted(set(re.findall(r": error: .*\[([\w-]+)\]$", checked.stdout + checked.stderr, re.MULTILINE)))


def main(folder: Path) -> None:
    print(torch.cuda.get_device_name())
    inputs = [[torch.randn(shape, device="cuda", dtype=torch.float16) for shape in ((m, k), (k, n), (m, n))] for m, n, k in SIZES]
    expected: list[Any] = []
    for number, (name, changes) in enumerate(CHANGES.items()):
        cubin = folder / f"{number}.cubin"
        codes = build(changes, cubin)
        kernel = cupy.RawModule(path=str(cubin)).get_function("hgemm")
        wrong = 0
        for size, (a, b, c) in enumerate(inputs):
            for _ in range(RUNS):
                c.zero_()
                launcher(kernel, a, b, c)()
                if size == len(expected):
                    expected.append(c.clone())
                wrong += not torch.equal(c, expected[size])
        print(f"{name}: {', '.join(codes) or 'no error'}; {wrong} of {RUNS * len(SIZES)} runs are wrong", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
