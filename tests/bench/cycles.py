#!/usr/bin/env python3
"""Measures short instruction patterns on a Hopper GPU, beside the cycles that the cost model predicts.

Each pattern is repeated between two reads of the clock, in one warp. With --source, prints the kernel instead.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

LENGTH = 128
EXAMPLES = Path(__file__).resolve().parents[2] / "docs" / "examples"

# Instructions are separated by ";". "{d}" is a destination that rotates through R32 to R63, "{q}" one that is a
# multiple of 4. An instruction without a control code gets a stall of 1. R20 holds a shared address, R0 a global one.
PATTERNS = {
    "FFMA": [
        "FFMA {d}, R64, R65, RZ",
        "FFMA {d}, R64, R64, R65",
        "FFMA {d}, R64, R66, RZ",
        "FFMA {d}, R64, R65, R66",
        "FFMA {d}, R64, R66, R68",
        "FFMA {d}, R64.reuse, R66, R68",
        "FFMA {d}, R64, R66.reuse, R68",
        "FFMA {d}, R64, R66, R68.reuse",
        "FFMA {d}, R64, R65.reuse, R66",
        "FFMA {d}, R64.reuse, R65, R66",
        "FFMA {d}, R64, R64, R64",
        "FFMA {d}, R64, R65, R64",
    ],
    "other kinds": [
        "FADD {d}, R64, R65",
        "FADD {d}, R64, R66",
        "FADD {d}, R64, R66.reuse",
        "FMUL {d}, R64, R66",
        *(
            f"{opcode} {{d}}, {sources}{rest}"
            for opcode, rest in [("IADD3", ""), ("LOP3.LUT", ", 0x96, !PT"), ("IMAD", ""), ("PRMT", ""), ("HFMA2", "")]
            for sources in ["R64, R65, R66", "R64, R66, R68", "R64.reuse, R66, R68"]
        ),
        "FMNMX {d}, R64, R66, PT",
        "ISETP.GE.AND P1, PT, R64, R66, PT",
        "IMAD.WIDE {q}, R64, R65, R68",
        "IMAD.WIDE {q}, R64, R66, R68",
        "DADD {q}, R64, R66",
        "DFMA {q}, R64, R66, R68",
        "DFMA {q}, R64.reuse, R66, R68",
        "HFMA2.MMA {d}, R64, R65, R66",
        "HFMA2.MMA {d}, R64, R66, R68",
        "HMMA.16816.F32 {q}, R64, R68, R72",
        "HMMA.1688.F32 {q}, R64, R68, R72",
    ],
    "neighbours": [
        "FFMA {d}, R64, R65, R66; FFMA {d}, R65, R66, R67",
        "FADD {d}, R64, R66; FADD {d}, R65, R67",
        "FFMA {d}, R64, R66, R68; FFMA {d}, R65, R67, R69",
        "FADD {d}, R64, R66; FADD {d}, R65, 1",
        "FADD {d}, R64, R66; FADD {d}, R68, 1",
        "FADD {d}, R64, R66; NOP",
        "FFMA {d}, R64, R66, R68; NOP",
        "FFMA {d}, R64, R66, R68; NOP; NOP",
        "FFMA {d}, R64, R66, R68; FADD {d}, R65, 1; FADD {d}, R65, 1; FADD {d}, R65, 1",
        "FFMA {d}, R64, R65, R66; FADD {d}, R64, R65; FADD {d}, R64, R65; FADD {d}, R64, R65",
        "--:-:-:-:2 FFMA {d}, R64, R65, R66",
        "--:-:-:-:2 FFMA {d}, R64, R66, R68",
        "--:-:-:-:4 FFMA {d}, R64, R66, R68",
        "IADD3 {d}, R64, R65, RZ; FADD {d}, R64, R65",
        "IADD3 {d}, R64, R66, RZ; FADD {d}, R64, R65",
        "IMAD {d}, R64, R65, RZ; FADD {d}, R64, R65",
        "IMAD {d}, R64, R65, RZ; IADD3 {d}, R64, R65, RZ",
        "HFMA2 {d}, R64, R65, RZ; FADD {d}, R64, R65",
        "IMAD.WIDE {q}, R64, R65, RZ; FADD R29, R64, R65",
        "--:-:-:Y:1 FADD {d}, R64, R65",
        "--:-:-:Y:2 FADD {d}, R64, R65",
        "--:-:-:Y:0 FADD {d}, R64, R65",
    ],
    "reuse cache": [
        "FMUL {d}, R64.reuse, R66; FMUL {d}, R65.reuse, R67; FMUL {d}, R64.reuse, R66; FMUL {d}, R64.reuse, R66",
        "FFMA {d}, R64.reuse, R66, R67; FFMA {d}, R65.reuse, R66, R67",
        "FFMA {d}, R64.reuse, R66, R67; FFMA {d}, R68.reuse, R66, R67",
        "FFMA {d}, R64.reuse, R66, R67; FMUL {d}, R65, R66",
        "FFMA {d}, R64.reuse, R66, R67; FMUL {d}, R68, R67",
        "FFMA {d}, R64.reuse, R66, R68; MOV {d}, R70",
        "FFMA {d}, R64.reuse, R66.reuse, R68.reuse; NOP",
        "FFMA {d}, R64.reuse, R66.reuse, R68.reuse; IADD3 {d}, R64.reuse, R66.reuse, R68.reuse",
        "FFMA {d}, R64.reuse, R66.reuse, R68.reuse; IADD3 {d}, R70, RZ, RZ",
        "--:-:-:-:2 FFMA {d}, R64.reuse, R66, R68",
        "FFMA {d}, R64.reuse, R66, R68; FFMA {d}, R66, R64, R68",
        "FFMA {d}, R64.reuse, R66, R68; FFMA {d}, R64, R66, R68; FFMA {d}, R64, R66, R68",
        "FFMA {d}, R64.reuse, R64, R66",
        "FADD {d}, R64, R66.reuse; FFMA {d}, R64, R65, R66.reuse",
        "FFMA {d}, R64.reuse, R66.reuse, R68.reuse; " * 7 + "--:-:6:-:1 LDS R28, [R20]",
    ],
    "barriers": [
        "01:-:1:-:2 S2R R24, SR_TID.X",
        "01:-:1:-:2 S2R R24, SR_CTAID.X",
        "01:-:1:-:2 S2UR UR8, SR_CTAID.X",
        "01:-:1:-:2 MUFU.SQRT R24, R24",
        "01:-:1:-:2 MUFU.RCP R24, R24",
        "01:-:1:-:2 F2I R24, R24",
        "01:-:1:-:2 POPC R24, R24",
        "01:-:1:-:2 SHFL.BFLY PT, R24, R24, 0x1, 0x1f",
        "01:-:1:-:2 LDS R24, [R20]",
        "01:-:1:-:2 LDS.64 R24, [R20]",
        "01:-:1:-:2 LDS.128 R24, [R20]",
        "01:-:1:-:2 LDC R24, c[0x0][0x210]",
        "01:-:1:-:2 LDG.E.STRONG.GPU R24, desc[UR4][R0.64+0x1000]",
        "01:1:-:-:2 STS [R20], R64",
        "01:1:-:-:2 STG.E desc[UR4][R0.64+0x1800], R64",
        "--:-:-:-:5 BAR.SYNC.DEFER_BLOCKING 0x0",
    ],
    "mixes": [
        "IMAD.HI {q}, R64, R66, R68",
        "SHF.L.W.U32 {d}, R64, R66, R68",
        "FMUL {d}, R64, R66; LOP3.LUT {d}, R65, R67, R69, 0x96, !PT",
        "DFMA {q}, R64.reuse, R66, R68; FADD R29, R64, R65",
        "IMAD {d}, R64, R65, R66; FFMA {d}, R65, R66, R67; IADD3 {d}, R64, R65, RZ",
        "FFMA {d}, R64.reuse, R66, R67; " * 3 + "--:-:-:Y:1 FFMA {d}, R64, R66, R67",
        "--:-:1:-:1 LDS.128 R24, [R20]; " + "FFMA {d}, R64.reuse, R66, R67; " * 14 + "01:-:-:-:1 FADD {d}, R24, 1",
        "--:-:1:-:1 MUFU.EX2 R24, R64; --:-:1:-:2 MUFU.EX2 R25, R64; 01:-:-:-:1 FADD {d}, R24, R25",
    ],
    "queues": [
        "--:-:6:-:1 MUFU.RCP {d}, R64",
        "--:-:6:-:1 LDS {d}, [R20]",
        "--:-:6:-:1 LDS.128 {q}, [R20]",
        "STS [R20], R64",
        "--:-:6:-:1 SHFL.BFLY PT, {d}, R64, 0x1, 0x1f",
        "FADD {d}, R64, R65; " * 15 + "--:-:6:-:1 LDS.128 R28, [R20]",
        "FADD {d}, R64, R65; " * 7 + "--:-:6:-:1 MUFU.RCP R28, R64",
    ],
}
# How many FADD a counted loop holds, beside its own three instructions.
LOOP_BODIES = [0, 16, 64]
TRIPS = 64


def repeated(pattern: str) -> list[str]:
    steps = pattern.split("; ")
    lines = []
    for index in range(LENGTH // len(steps) * len(steps)):
        step = steps[index % len(steps)].format(d=f"R{32 + index % 32}", q=f"R{32 + index % 8 * 4}")
        lines.append(f"{step};" if step[2] == ":" else f"--:-:-:-:1 {step};")
    return lines


def counted_loop(length: int) -> list[str]:
    return [
        f"--:-:-:-:5 MOV R8, {TRIPS};",
        f"inner{length}:",
        "--:-:-:-:5 IADD3 R8, R8, -0x1, RZ;",
        "--:-:-:Y:d ISETP.NE.AND P1, PT, R8, RZ, PT;",
        *(f"--:-:-:-:1 FADD R{32 + index % 32}, R64, R65;" for index in range(length)),
        f"--:-:-:-:5 @P1 BRA inner{length};",
    ]


def source(bodies: list[list[str]]) -> str:
    lines = [".arch sm_90", ".reuse_flags written", ".kernel patterns", ".param cycles 8", ".shared 16"]
    lines += ["--:-:1:-:2 LDC.64 R0, cycles;", "01:-:-:-:2 ULDC.64 UR4, c[0x0][0x208];", "--:-:-:-:2 MOV R20, 0x400;"]
    lines += [f"--:-:-:-:2 MOV R{number}, RZ;" for number in [24, *range(64, 76)]]
    for number, body in enumerate(bodies):
        # The first passes load the instruction cache.
        lines += ["3f:-:-:-:5 MOV R2, 0x3;", f"pattern{number}:", "--:-:-:Y:f IADD3 R2, R2, -0x1, RZ;"]
        lines += ["--:-:-:-:2 CS2R R4, SR_CLOCKLO;", *body, "21:-:-:Y:f CS2R R6, SR_CLOCKLO;"]
        lines += ["--:-:-:Y:f ISETP.NE.AND P0, PT, R2, RZ, PT;", f"--:-:-:-:5 @P0 BRA pattern{number};"]
        lines += ["--:-:-:Y:f IADD3 R3, R6, -R4, RZ;", f"--:2:-:-:2 STG.E desc[UR4][R0.64+{4 * number:#x}], R3;"]
    return "\n".join([*lines, "3f:-:-:-:5 EXIT;", ""])


def warpsmith(*arguments: str) -> str:
    done = subprocess.run([os.environ["WARPSMITH"], *arguments], capture_output=True, text=True, check=False)
    if done.returncode == 0:
        return done.stdout
    if re.search("no NVIDIA driver|no GPU|but the GPU", done.stderr):
        print("skipped: needs an sm_90 GPU")
        sys.exit(0)
    sys.exit(done.stderr)


def measure(path: Path, count: int) -> list[int]:
    output = warpsmith("run", str(path), "u32x2048", "--print", str(count), "--repeat", "0")
    return [int(word) for word in output.splitlines()[1].split(":")[1].split()[:count]]


def predict(path: Path) -> tuple[list[int], list[int]]:
    """The cycles between clock reads, and of one iteration of each loop."""
    report = warpsmith("report", "--text", str(path))
    return (
        [int(cycles) for cycles in re.findall(r"clock from .* about (\d+)", report)],
        [int(cycles) for cycles in re.findall(r"loop at .* about (\d+)", report)],
    )


def show(name: str, measured: int, predicted: int) -> bool:
    error = (predicted - measured) / max(measured, 1)
    print(f"{measured:8} {predicted:9} {error:+6.0%}  {name}")
    return abs(error) <= 0.1


def main() -> None:
    patterns = [(group, pattern) for group, members in PATTERNS.items() for pattern in members]
    text = source([repeated(pattern) for _, pattern in patterns] + [counted_loop(length) for length in LOOP_BODIES])
    if "--source" in sys.argv:
        print(text)
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "patterns.sass"
        path.write_text(text)
        measured = measure(path, len(patterns) + len(LOOP_BODIES))
        clocked, loops = predict(path)
    rows = [(f"{group}: {pattern}", predicted) for (group, pattern), predicted in zip(patterns, clocked, strict=True)]
    inner_loops = loops[len(patterns) + 1 :: 2]
    rows += [(f"loop of {length} FADD", TRIPS * cycles) for length, cycles in zip(LOOP_BODIES, inner_loops, strict=True)]
    for name in ["clock.sass", "bank_conflicts.sass"]:
        clocked, _ = predict(EXAMPLES / name)
        measured += measure(EXAMPLES / name, len(clocked))
        rows += [(f"{name}: cycles[{index}]", cycles) for index, cycles in enumerate(clocked)]
    print("measured predicted  error")
    close = sum(show(name, cycles, predicted) for (name, predicted), cycles in zip(rows, measured, strict=True))
    print(f"{close} of {len(rows)} within 10%")


if __name__ == "__main__":
    main()
