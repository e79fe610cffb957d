#!/usr/bin/env python3
"""Records what a Hopper GPU computes for each instruction of instructions.py on each row of inputs.py."""

import argparse
import os
import re
import struct
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from inputs import ROWS, rows
from instructions import instructions

PROGRAM = os.environ.get("WARPSMITH", "build/warpsmith")
BATCH = 40  # instructions in one kernel, since starting the driver takes longer than running them
HEADER = """\
# What an sm_90 GPU computed, recorded by tools/semantics/record.py. Numbers are hex.
# `in` gives a row's R8 to R13, and P2 and P3 as bits 0 and 1. Rows 0 to 31 are one warp, and 32 to 63 another.
# `=` gives an instruction. Its results follow, which were 0 before: a word for each row, or bit n for row n.
# A uniform instruction has UR8 to UR13, UP2 and UP3 instead, and a warp for each row.
# VOTEU, REDUX and R2UR read lanes, and each row holds its warp's result.
"""
PROLOGUE = """
.arch sm_90
.kernel record
.param rows 8
.param results 8
S2R R0, {row};
ULDC.64 UR20, c[0x0][0x208];
LDC.64 R16, rows[0];
LDC.64 R2, results[0];
IMAD.WIDE.U32 R16, R0, 0x20, R16;
IMAD.WIDE.U32 R2, R0, 0x10, R2;
LDG.E.128 R8, desc[UR20][R16.64];
LDG.E.128 R12, desc[UR20][R16.64+0x10];
"""
# The recording does not rest on the latencies that warpsmith knows for rare forms.
SETTLE = "--:-:-:Y:f NOP"


def is_uniform(text: str) -> bool:
    return text.startswith("U")


def results_of(text: str) -> list[str]:
    """The names of the results, in the order R4, R5, P0, P1, with "" for those that are not written."""
    prefix = "U" if re.search(r"\bU[RP]", text) else ""
    opcode = text.split()[0]
    wide = re.search(r"WIDE|IADD3\.64|^CS2R$|^F2I.*[SU]64|^I2F\.F64", opcode)
    whole_file = re.match(r"U?R2U?P", opcode)
    written = ["R4" in text, wide, "P0" in text or whole_file, "P1" in text or whole_file]
    return [prefix + name if writes else "" for name, writes in zip(("R4", "R5", "P0", "P1"), written, strict=True)]


def kernel(batch: list[str]) -> str:
    uniform = is_uniform(batch[0])
    lines = [f"R2UR UR{n}, R{n}" for n in range(8, 15)] if uniform else []
    for bit in (0, 1):
        lines.append(
            f"ULOP3.LUT UP{2 + bit}, URZ, UR14, {1 << bit}, URZ, 0xc0, !UPT"
            if uniform
            else f"LOP3.LUT P{2 + bit}, RZ, R14, {1 << bit}, RZ, 0xc0, !PT"
        )
    for index, text in enumerate(batch):
        u = "U" if re.search(r"\bU[RP]", text) else ""
        lines += [f"{u}MOV {u}R{n}, {u}RZ" for n in (4, 5)]
        lines += [f"{u}ISETP.NE.AND {u}P{n}, {u}PT, {u}RZ, {u}RZ, {u}PT" for n in (0, 1)]
        lines += [SETTLE, text, SETTLE]
        lines += [f"{u}SEL {u}R{6 + n}, {u}RZ, 0x1, !{u}P{n}" for n in (0, 1)]
        lines += [f"MOV R{n}, UR{n}" for n in range(4, 8) if u]
        lines.append(f"STG.E.128 desc[UR20][R2.64+{index * ROWS * 16:#x}], R4")
    return PROLOGUE.format(row="SR_CTAID.X" if uniform else "SR_TID.X") + "".join(
        f"{line};\n" for line in [*lines, "EXIT"]
    )


def warpsmith(command: str, batch: list[str], folder: str, *options: str) -> str:
    """Returns the first error, or nothing. `run` refuses whatever `check` does."""
    Path(folder, "record.sass").write_text(kernel(batch))
    arguments = [PROGRAM, command, f"{folder}/record.sass", *options]
    result = subprocess.run(arguments, capture_output=True, text=True, timeout=60, check=False)
    output = (result.stderr + result.stdout).strip()
    return "" if result.returncode == 0 else re.sub(r"(?s).*?error:? *([^\n]*).*", r"\1", output) or "it fails"


def format_results(text: str, words: tuple[int, ...]) -> str:
    lines = [f"= {text}"]
    for position, name in enumerate(results_of(text)):
        column = words[position::4]
        if not name:
            if any(column):
                raise RuntimeError(f"{text} writes more than its text shows")
        elif "R" in name:
            lines.append(" ".join([name, *(f"{word:x}" for word in column)]))
        else:
            lines.append(f"{name} {sum(bit << row for row, bit in enumerate(column)):016x}")
    return "\n".join(lines) + "\n"


def record(batch: list[str], on_gpu: bool) -> str:
    with tempfile.TemporaryDirectory() as folder:
        error = warpsmith("check", batch, folder)
        if not error and on_gpu:
            Path(folder, "rows").write_bytes(b"".join(struct.pack("<8I", *row, 0) for row in rows()))
            shape = ["--grid", str(ROWS)] if is_uniform(batch[0]) else ["--block", str(ROWS)]
            buffers = [f"u32x=@{folder}/rows", f"u32x{len(batch) * ROWS * 4}"]
            error = warpsmith(
                "run", batch, folder, *shape, "--repeat", "1", "--save", f"results={folder}/out", *buffers
            )
            if not error:
                results = struct.iter_unpack(f"<{ROWS * 4}I", Path(folder, "out").read_bytes())
                return "".join(map(format_results, batch, results))
    if not error:
        return ""
    if len(batch) == 1:
        print(f"{batch[0]}: {error}", file=sys.stderr, flush=True)
        return f"# not recorded: {batch[0]}\n"
    return record(batch[: len(batch) // 2], on_gpu) + record(batch[len(batch) // 2 :], on_gpu)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, nargs="?", help="without it, only checks the kernels and needs no GPU")
    output = parser.parse_args().output
    batches = []
    for uniform in (False, True):
        texts = [text for text in instructions() if is_uniform(text) == uniform]
        batches += [texts[start : start + BATCH] for start in range(0, len(texts), BATCH)]
    with ThreadPoolExecutor(4) as pool:
        results = "".join(pool.map(lambda batch: record(batch, bool(output)), batches))
    if output:
        table = "".join(" ".join(["in", *(f"{word:x}" for word in row)]) + "\n" for row in rows())
        output.write_text(HEADER + table + results)


if __name__ == "__main__":
    main()
