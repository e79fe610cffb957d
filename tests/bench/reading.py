#!/usr/bin/env python3
"""CPU time and memory of reading sources and listings, each at two sizes, to show that both grow linearly."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

PROGRAM = os.environ.get("WARPSMITH", "build/warpsmith")
LISTING = Path("tests/syntax/data/divide.sm_90.cuobjdump.sass")
FIXTURE = "tests/fixtures/moves.sm_90.cubin"


def measure(name: str, text: str, arguments: list[str], folder: Path) -> None:
    path = folder / "input.sass"
    path.write_text(text)
    quiet = subprocess.DEVNULL
    child = subprocess.Popen([PROGRAM, *arguments, str(path)], stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit(f"{name} failed")
    seconds = usage.ru_utime + usage.ru_stime
    lines, instructions = text.count("\n"), text.count(";")
    print(
        f"{name:18} {lines:9,} lines {seconds:6.2f} s CPU {instructions / seconds:9,.0f} instructions/s "
        f"{usage.ru_maxrss // 1024:5} MB"
    )


def repeated(text: str, marker: str, lines: int) -> str:
    """The header once, and the kernel under new names until the text has that many lines."""
    start = text.index(marker)
    kernel = text[start:]
    copies = range(lines // kernel.count("\n"))
    return text[:start] + "".join(kernel.replace(marker, f"{marker}{copy}", 1) for copy in copies)


def one_kernel(lines: int) -> str:
    body = (f"--:-:-:-:4  IADD3 R{i % 200}, RZ, {i:#x}, RZ;\n" for i in range(lines))
    return ".arch sm_90\n.kernel long\n" + "".join(body) + "--:-:-:-:5  EXIT;\n"


def main() -> None:
    source = subprocess.check_output([PROGRAM, "extract", FIXTURE, "-k", "divide"], text=True)
    listing = LISTING.read_text()
    check = ["check", "--level", "error"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        assemble = ["assemble", "-o", str(folder / "output.cubin")]
        for lines in (10_000, 100_000):
            measure("assemble, many", repeated(source, ".kernel divide", lines), assemble, folder)
        for lines in (10_000, 100_000):
            measure("assemble, one", one_kernel(lines), assemble, folder)
        for lines in (100_000, 1_000_000):
            measure("check a listing", repeated(listing, "Function : divide", lines), check, folder)


if __name__ == "__main__":
    main()
