#!/usr/bin/env python3
"""Measures on a Hopper GPU how long a unit, a yield flag or a branch holds a warp back, whatever the stalls say.

Each probe repeats a few independent instructions, all with a stall of 1, between two reads of the clock. It prints the
fewest cycles that one repeat took in any warp, alone on its multiprocessor or on a full grid. Needs CuPy.

usage: units.py WARPSMITH
"""

import subprocess
import sys
import tempfile
from pathlib import Path

REPEATS = (8, 24)
# {} is a result that nothing reads. P1 is false.
OPERATIONS = {
    "IADD3": "IADD3 {}, R8, R9, RZ",
    "LOP3": "LOP3.LUT {}, R8, R9, RZ, 0xc0, !PT",
    "MOV": "MOV {}, R8",
    "SHF": "SHF.L.U32 {}, R8, 0x1, RZ",
    "LEA": "LEA {}, R8, R9, 0x1",
    "PRMT": "PRMT {}, R8, 0x1032, R9",
    "SEL": "SEL {}, R8, R9, PT",
    "FSEL": "FSEL {}, R8, R9, PT",
    "FMNMX": "FMNMX {}, R8, R9, PT",
    "VIMNMX": "VIMNMX {}, R8, R9, PT",
    "IABS": "IABS {}, R8",
    "ISETP": "ISETP.LT.AND P2, PT, R8, R9, PT",
    "FSETP": "FSETP.LT.AND P2, PT, R8, R9, PT",
    "PLOP3": "PLOP3.LUT P2, PT, PT, PT, PT, 0x80, 0x0",
    "F2FP": "F2FP.F16.F32.PACK_AB {}, R8, R9",
    "I2FP": "I2FP.F32.S32 {}, R8",
    "VOTE": "VOTE.ANY {}, PT, PT",
    "CS2R": "CS2R {}, SRZ",
    "FFMA": "FFMA {}, R8, R9, RZ",
    "FADD": "FADD {}, R8, R9",
    "IMAD": "IMAD {}, R8, R9, RZ",
    "IMAD.MOV": "IMAD.MOV.U32 {}, RZ, RZ, R8",
    "VIADD": "VIADD {}, R8, 0x1",
    "IDP": "IDP.4A.U8.U8 {}, R8, R9, RZ",
    "IMAD.WIDE": "IMAD.WIDE.U32 {}, R8, R9, RZ",
    "IMAD.WIDE+": "IMAD.WIDE.U32 {}, R8, 0x3, R10",
    "IMAD.HI": "IMAD.HI.U32 {}, R8, R9, RZ",
    "HFMA2": "HFMA2 {}, R8, R9, RZ",
    "HADD2.F32": "HADD2.F32 {}, -RZ, R8.H0_H0",
    "HMNMX2": "HMNMX2 {}, R8, R9, PT",
    "HFMA2.MMA": "HFMA2.MMA {}, R8, R9, RZ",
    "DADD": "DADD {}, R8, RZ",
    "HMMA": "HMMA.16816.F32 {}, R8, R10, RZ",
    "UIADD3": "UIADD3 UR10, UR4, 0x1, URZ",
    "UMOV": "UMOV UR11, 0x1",
    "NOP": "NOP",
    "@P1 IADD3": "@P1 IADD3 {}, R8, R9, RZ",
    "@!PT IADD3": "@!PT IADD3 {}, R8, R9, RZ",
    "@P1 IMAD": "@P1 IMAD {}, R8, R9, RZ",
    "@P1 IMAD.WIDE": "@P1 IMAD.WIDE.U32 {}, R8, R9, RZ",
    "@P1 DADD": "@P1 DADD {}, R8, RZ",
    "NOP, yielding": "NOP",
    "BRA, taken": "BRA next{0}; \nnext{0}: //",
    "BRA, over a line": "BRA next{0};\n--:-:-:-:1 NOP;\nnext{0}: //",
    "BRA, not taken": "@P1 BRA next{0};\nnext{0}: //",
    "BRA.CONV, not taken": "BRA.CONV P1, ~URZ, next{0};\nnext{0}: //",
}
# What issues just before the first read of the clock, and what between the two.
SPACINGS: dict[str, tuple[list[str], list[str]]] = {
    "none": ([], ["IMAD.WIDE"]),
    "inside": ([], ["IMAD.WIDE", "IMAD.WIDE"]),
    "before": (["IMAD.WIDE"], ["IMAD.WIDE"]),
}
PARTNERS = [None, "IADD3", "IMAD", "FFMA", "HFMA2", "DADD"]


def kernel(name: str, operations: list[str], repeats: int) -> str:
    start = ["LDC.64 R2, out[0]", "ULDC.64 UR4, c[0x0][0x208]", "ISETP.NE.AND P1, PT, RZ, RZ, PT"]
    lines = [f".kernel {name}", ".param out 8", *(f"{line};" for line in start), "CS2R R8, SRZ;", "CS2R R10, SRZ;"]
    lines += ["--:-:-:Y:f NOP;", "--:-:-:Y:f CS2R R4, SR_CLOCKLO;"]
    for number, operation in enumerate(operations * repeats):
        control = "--:-:-:Y:1" if "yielding" in operation else "--:-:-:-:1"
        lines.append(f"{control} {OPERATIONS[operation].format(f'R{16 + 4 * number}')};")
    lines += ["--:-:-:Y:f CS2R R6, SR_CLOCKLO;", "IADD3 R4, R6, -R4, RZ;"]
    return "\n".join([*lines, "REDG.E.MIN.STRONG.GPU desc[UR4][R2.64], R4;", "EXIT;", ""])


def spaced_kernel(name: str, before: list[str], between: list[str]) -> str:
    """Reads the clock around `between` again and again, in more code than the instruction cache holds."""
    lines = [f".kernel {name}", ".param out 8", "LDC.64 R2, out[0];", "ULDC.64 UR4, c[0x0][0x208];"]
    lines += ["CS2R R8, SRZ;", "MOV R0, 0xffff;", "--:-:-:Y:f NOP;"]
    for number in range(1500):
        own = [OPERATIONS[operation].format(f"R{16 + 2 * at}") for at, operation in enumerate(before + between)]
        own[len(before) : len(before)] = ["CS2R.32 R4, SR_CLOCKLO"]
        lines += [f"--:-:-:-:1 {line};" for line in own] + ["--:-:-:Y:f CS2R.32 R5, SR_CLOCKLO;"]
        lines += ["IADD3 R4, R5, -R4, RZ;", "VIMNMX.U32 R0, R0, R4, PT;", *["--:-:-:-:1 NOP;"] * (number % 3)]
    return "\n".join([*lines, "REDG.E.MIN.STRONG.GPU desc[UR4][R2.64], R0;", "EXIT;", ""])


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    probes = {
        (operation, partner, repeats): [operation] + ([partner] if partner else [])
        for operation in OPERATIONS
        for partner in PARTNERS
        for repeats in REPEATS
    }
    names = {key: f"probe{number}" for number, key in enumerate(probes)}
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "units.sass")
        kernels = [kernel(names[key], probes[key], key[2]) for key in probes]
        kernels += [spaced_kernel(name, *parts) for name, parts in SPACINGS.items()]
        source.write_text(".arch sm_90\n" + "".join(kernels))
        subprocess.run([sys.argv[1], "assemble", source], check=True, stdout=subprocess.DEVNULL)
        import cupy

        module = cupy.RawModule(path=str(source.with_suffix(".cubin")))

        def cycles(name: str) -> int:
            least = cupy.full(1, 1 << 30, "uint32")
            for blocks, threads in (1, 32), (1, 32), (2048, 256):
                module.get_function(name)((blocks,), (threads,), (least,))
            return int(least[0])

        print("\t".join(["followed by", *(partner or "itself" for partner in PARTNERS)]))
        for operation in OPERATIONS:
            times = [[cycles(names[operation, partner, repeats]) for repeats in REPEATS] for partner in PARTNERS]
            print(operation, *(f"{(long - short) / (REPEATS[1] - REPEATS[0]):g}" for short, long in times), sep="\t")
        for name, (before, between) in SPACINGS.items():
            print(*before, "clock", *between, f"clock: at least {cycles(name)} cycles", sep=", ")


if __name__ == "__main__":
    main()
