#!/usr/bin/env python3
"""Instructions that `warpsmith check` gets through in a second of CPU time, for one kernel of growing length."""

import os
import resource
import subprocess
import tempfile
from pathlib import Path

RUNS = 5
# Ten instructions, with a branch, a barrier, a reuse hit and a bank conflict.
STRETCH = """\
--:-:1:-:2  LDS R4, [R0];
--:-:-:-:1  FMUL R5, R2.reuse, R3;
--:-:-:-:1  FMUL R6, R2, R0;
--:-:-:Y:d  ISETP.NE.AND P0, PT, R0, RZ, PT;
--:-:-:-:5  @P0 BRA skip{0};
--:-:-:-:4  FFMA R5, R5, R6, R3;
--:-:-:-:1  FMUL R6, R6, R3;
skip{0}:
01:-:-:-:4  FADD R3, R4, R5;
--:-:-:-:1  FMUL R2, R6, R3;
--:-:-:-:4  FMUL R3, R3, R0;
"""
START = """\
.arch sm_90
.reuse_flags written
.kernel long
.shared 4
--:-:-:-:2  MOV R0, 0x400;
--:-:-:-:5  CS2R R2, SRZ;
--:-:-:-:8  NOP;
"""


def cpu_seconds(*arguments: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([os.environ["WARPSMITH"], *arguments], capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        source, cubin = Path(folder) / "long.sass", Path(folder) / "long.cubin"
        for length in [10_000, 30_000, 100_000]:
            source.write_text(START + "".join(map(STRETCH.format, range(length // 10))) + "--:-:-:-:5  EXIT;\n")
            cpu_seconds("assemble", str(source), "-o", str(cubin))
            seconds = min(cpu_seconds("check", str(cubin)) for _ in range(RUNS))
            print(f"{length:7} instructions  {1000 * seconds:6.1f} ms  {length / seconds:9,.0f} a second")


if __name__ == "__main__":
    main()
