#!/usr/bin/env python3
"""Writes sm_90 kernels that each hold one dependent pair, and a plan that tries every distance between the two.

Assemble SOURCE with --force, run the plan with tools/mutate/run_mutants.py, and hand the results to
`warpsmith-timing confirm`. The pairs carry only data: no address or branch depends on them.

usage: pairs.py SOURCE PLAN
"""

import sys
from collections.abc import Iterator
from pathlib import Path

# Inputs are R8 to R23, UR8 to UR11 and P2. Writers write from R24, UR12, P0 or UP0; readers write the next ones.
# A writer comes with the register to read; a reader has {r} for that, or {even} for the start of its vector.
GENERAL_WRITERS = [
    ("LOP3.LUT R24, R8, R9, R10, 0x96, !PT", 24),
    ("VIMNMX.U32 R24, R8, R9, PT", 24),
    ("I2FP.F32.U32 R24, R8", 24),
    ("F2FP.F16.F32.PACK_AB R24, R8, R9", 24),
    ("FFMA R24, R8, R9, R10", 24),
    ("IMAD R24, R8, 0x1, R10", 24),
    ("VIADD R24, R8, 0x1234", 24),
    ("IDP.4A.U8.U8 R24, R8, R9, R10", 24),
    ("IMAD.WIDE.U32 R24, R8, 0x1, R10", 24),
    ("IMAD.WIDE.U32 R24, R8, 0x1, R10", 25),
    ("IMAD.HI.U32 R24, R8, R9, R10", 24),
    ("HFMA2 R24, R8, R9, R10", 24),
    ("HADD2.F32 R24, -RZ, R8.H0_H0", 24),
    ("HMNMX2 R24, R8, R9, PT", 24),
    ("HSET2.BF.GT.AND R24, R8, R9, PT", 24),
    ("HFMA2.MMA R24, R8, R9, R10", 24),
    ("DFMA R24, R8, R10, R12", 25),
    ("CS2R R24, SRZ", 25),
    ("VOTE.ANY R24, PT, P2", 24),
    ("P2R R24, PR, R8, 0x4", 24),
    ("HMMA.1688.F32 R24, R8, R10, R12", 27),
    ("HMMA.16816.F32 R24, R8, R12, R16", 27),
    ("IMMA.8816.S8.S8 R24, R8.ROW, R10.COL, R12", 25),
    ("IMMA.16816.S8.S8 R24, R8.ROW, R10.COL, R12", 27),
    ("IMMA.16832.S8.S8 R24, R8.ROW, R12.COL, R16", 27),
    ("DMMA.8x8x4 R24, R8, R10, R12", 27),
]
GENERAL_READERS = [
    "LOP3.LUT R28, R16, R{r}, R17, 0x96, !PT",
    "FFMA R28, R{r}, R16, R17",
    "IMAD R28, R16, R17, R{r}",
    "IMAD.WIDE.U32 R28, R{r}, R16, R18",
    "IMAD.WIDE.U32 R28, R16, R17, R{even}",
    "HFMA2 R28, R{r}, R16, R17",
    "HMNMX2 R28, R{r}, R16, PT",
    "HADD2.F32 R28, -RZ, R{r}.H0_H0",
    "HFMA2.MMA R28, R{r}, R16, R17",
    "DFMA R28, R{even}, R16, R18",
    "HMMA.1688.F32 R28, R{even}, R16, R20",
    "HMMA.1688.F32 R28, R16, R18, R24",
    "HMMA.16816.F32 R28, R24, R16, R20",
    "HMMA.16816.F32 R28, R16, R20, R24",
    "IMMA.8816.S8.S8 R28, R{r}.ROW, R16.COL, R20",
    "IMMA.8816.S8.S8 R28, R16.ROW, R17.COL, R{even}",
    "IMMA.16816.S8.S8 R28, R{even}.ROW, R16.COL, R20",
    "IMMA.16816.S8.S8 R28, R16.ROW, R18.COL, R24",
    "IMMA.16832.S8.S8 R28, R24.ROW, R16.COL, R20",
    "IMMA.16832.S8.S8 R28, R16.ROW, R20.COL, R24",
    "*DMMA.8x8x4 R28, R{even}, R16, R20",
    "*DMMA.8x8x4 R28, R16, R18, R24",
    "P2R R28, PR, R{r}, 0x4",
    "*BREV R28, R{r}",
    "*SHFL.BFLY PT, R28, R{r}, 0x1, 0x1f",
    "STG.E desc[UR4][R2.64+0x2000], R{r}",
    "R2UR UR14, R{r}",
]
PREDICATE_WRITERS = [
    "ISETP.GT.U32.AND P0, PT, R8, R9, PT",
    "FSETP.GT.AND P0, PT, R8, R9, PT",
    "IMAD.WIDE.U32 R24, P0, R8, R9, R6",
    "HSETP2.GT.AND P0, PT, R8, R9, PT",
    "DSETP.GT.AND P0, PT, R8, R10, PT",
    "VOTE.ANY P0, P2",
    "R2P PR, R8, 0x1",
]
PREDICATE_READERS = [
    "SEL R28, R16, R17, P0",
    "IMAD.X R28, R16, 0x1, R17, P0",
    "@P0 MOV R28, R16",
    "@P0 FADD R28, R16, R17",
    "VOTE.ANY R28, PT, P0",
    "P2R R28, PR, R16, 0x1",
    "HSETP2.GT.XOR P1, PT, R16, R17, P0",
    "DSETP.GT.XOR P1, PT, R16, R18, P0",
]
UNIFORM_WRITERS = [
    "UIADD3 UR12, UR8, 0x1234, URZ",
    "UIMAD UR12, UR8, UR9, UR10",
    "UMOV UR12, 0x3f912345",
    "ULDC UR12, c[0x0][0x220]",
    "VOTEU.ANY UR12, UPT, P2",
    "R2UR UR12, R8",
]
UNIFORM_READERS = [
    "IADD3 R28, R16, UR12, RZ",
    "IMAD R28, R16, UR12, R17",
    "IMAD.WIDE.U32 R28, R16, UR12, R18",
    "HADD2 R28, R16, UR12",
    "HMNMX2 R28, R16, UR12, PT",
    "DADD R28, R16, UR12",
    "*POPC R28, UR12",
    "UIADD3 UR14, UR12, 0x1, URZ",
    "UMOV UR14, UR12",
]
UNIFORM_PREDICATE_WRITERS = ["UISETP.NE.AND UP0, UPT, UR8, URZ, UPT", "VOTEU.ANY UP0, P2"]
UNIFORM_PREDICATE_READERS = [
    "USEL UR14, UR8, UR9, UP0",
    "PLOP3.LUT P1, PT, PT, PT, UP0, 0x80, 0x0",
    "@UP0 UIADD3 UR14, UR8, 0x1, URZ",
]
OVERWRITERS = ["MOV R{r}, R20", "FADD R{r}, R20, R21", "IMAD.WIDE.U32 R{even}, R20, R21, R22", "*BREV R{r}, R20"]

PROLOGUE = [
    "*S2R R0, SR_TID.X",
    "ULDC.64 UR4, c[0x0][0x208]",
    "*LDC.64 R4, c[0x0][0x210]",
    "*LDC.64 R2, c[0x0][0x218]",
    "ULDC UR6, c[0x0][0x220]",
    "ULDC UR8, c[0x0][0x224]",
    *(f"UIADD3 UR{n}, UR{n - 1}, 0x13579, URZ" for n in (9, 10, 11)),
    "IMAD.WIDE.U32 R4, R0, 0x80, R4",
    "IMAD.WIDE.U32 R2, R0, 0x40, R2",
    *(f"*LDG.E.128 R{8 + 4 * n}, desc[UR4][R4.64+{16 * n:#x}]" for n in range(4)),
    "ISETP.GT.U32.AND P2, PT, R20, R21, PT",
    "IMAD R6, R22, R23, R21",
    "LOP3.LUT R7, R6, 0xc0000000, RZ, 0xfc, !PT",
]
# The pair runs in a loop, so that the round that counts comes from the instruction cache.
RESET = [
    *(f"MOV R{24 + n}, R{23 - n}" for n in range(8)),
    *(f"UMOV UR{n}, 0x3fa{n}3c5" for n in (12, 13, 14)),
    "PLOP3.LUT P0, P1, P2, PT, PT, 0x8, 0x80",
    "UISETP.EQ.AND UP0, UPT, UR8, URZ, UPT",
    "NOP",
]
EPILOGUE = [
    "NOP",
    "NOP",
    "UIADD3 UR6, UR6, -0x1, URZ",
    "ISETP.NE.AND P3, PT, RZ, UR6, PT",
    "@P3 BRA again",
    "STG.E.128 desc[UR4][R2.64], R24",
    "STG.E.128 desc[UR4][R2.64+0x10], R28",
    "P2R R8, PR, RZ, 0x3",
    "MOV R9, UR12",
    "MOV R10, UR14",
    "STG.E.128 desc[UR4][R2.64+0x20], R8",
    "EXIT",
]


def pairs() -> Iterator[tuple[str, str]]:
    for writer, number in GENERAL_WRITERS:
        for second in GENERAL_READERS + OVERWRITERS:
            yield writer, second.format(r=number, even=number & ~1)
    for reader in GENERAL_READERS:
        if not reader.startswith(("*", "STG")):
            for writer in OVERWRITERS:
                yield reader.format(r=24, even=24), writer.format(r=24, even=24)
    for writers, readers in [
        (PREDICATE_WRITERS, PREDICATE_READERS),
        (UNIFORM_WRITERS, UNIFORM_READERS),
        (UNIFORM_PREDICATE_WRITERS, UNIFORM_PREDICATE_READERS),
    ]:
        yield from ((first, second) for first in writers for second in readers + writers if first != second)
        yield from ((first, second) for first in readers for second in writers if not first.startswith("*"))


def line(statement: str) -> str:
    """With the longest stall, after everything before it. A star asks for a write barrier."""
    barriers = "-:1" if statement.startswith("*") else "1:-" if statement.startswith("STG") else "-:-"
    return f"01:{barriers}:Y:f {statement.lstrip('*')};\n"


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    source = [".arch sm_90\n.reuse_flags written\n"]
    plan = []
    for number, (first, second) in enumerate(pairs()):
        source.append(f".kernel pair_{number}\n.param input 8\n.param output 8\n.param rounds 4\n.param seed 4\n")
        # A NOP adds 15 cycles after the slow ones, which go wrong at any shorter distance anyway.
        slow = "MMA." in first and second.replace("*", "").split()[0] not in ("MOV", "FADD") and " R24," in first
        source += [*map(line, PROLOGUE), "again:\n", *map(line, [*RESET, first, *["NOP"] * slow, second, *EPILOGUE])]
        offset = 16 * (len(PROLOGUE) + len(RESET))
        for stall in range(1, 15):
            control = 0xFE0 | (0x10 if stall < 12 else 0) | stall
            plan.append(f"pair_{number}\t{offset:#06x}\tstall 15->{stall}\t{control:#07x}\n")
    Path(sys.argv[1]).write_text("".join(source))
    Path(sys.argv[2]).write_text("".join(plan))


if __name__ == "__main__":
    main()
