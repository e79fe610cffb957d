#!/usr/bin/env python3
"""growth.py [NAME]: CPU time and memory on inputs of many shapes, to show that both grow linearly."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from measuring import PROGRAM, Cost, measure, print_heading, print_row

LISTING = Path("tests/syntax/data/divide.sm_90.cuobjdump.sass")
FIXTURE = "tests/fixtures/moves.sm_90.cubin"
SIZES = (3_000, 30_000), (10_000, 100_000)


def repeated(text: str, marker: str, lines: int) -> str:
    """The header once, and the kernel under new names until the text has that many lines."""
    start = text.index(marker)
    kernel = text[start:]
    copies = range(lines // kernel.count("\n"))
    return text[:start] + "".join(kernel.replace(marker, f"{marker}{copy}", 1) for copy in copies)


def kernel(lines: int, piece: Callable[[int], str], before: str = "", after: str = "", chip: int | str = 90) -> str:
    body = "".join(map(piece, range(lines // piece(0).count("\n"))))
    return f".arch sm_{chip}\n.kernel long\n.shared 64\n{before}{body}{after}--:-:-:-:5 EXIT;\n"


def add(i: int) -> str:
    return f"--:-:-:-:4 IADD3 R{i % 200}, RZ, {i:#x}, RZ;\n"


def load_and_use(i: int) -> str:
    return f"LDS R{i % 100}, [RZ];\nFADD R{100 + i % 100}, R{i % 100}, R{i % 100};\n"


def loop(i: int) -> str:
    return f"loop{i}:\n{load_and_use(i)}ISETP.LT.AND P0, PT, R0, RZ, PT;\n@P0 BRA loop{i};\n"


def named(i: int) -> str:
    return f"FADD v{i % 150}, v{(i + 1) % 150}, v{(i + 7) % 150};\n"


def skipped_load(i: int) -> str:
    return f"@P0 BRA skip{i};\nLDG.E R{4 + i % 200}, desc[UR4][R2.64];\nskip{i}:\n"


def skipped_use(i: int) -> str:
    return f"@P0 BRA skip{i};\nLDS R{4 + i % 100}, [R2];\nFADD R3, R3, R{4 + i % 100};\nskip{i}:\n"


def guarded_store(i: int) -> str:
    return f"ISETP.LT.AND P{i % 6}, PT, R0, {i:#x}, PT;\n@P{i % 6} STS [R2+{4 * i:#x}], R{4 + i % 8};\n"


def fresh_names(lines: int, piece: Callable[[int], str], before: str = "", after: str = "", numbers: str = "auto :") -> str:
    """A kernel may have 16,384 names, so each gets eight lines."""
    filler = "FADD R3, R3, R2;\n" * (8 - piece(0).count("\n"))
    names = "".join(f"{numbers} t{i}\n" for i in range(lines // 8))
    return kernel(lines, lambda i: piece(i) + filler, f"<REGISTER_MAPPING>\n{names}</REGISTER_MAPPING>\n{before}", after)


def fresh_load(i: int) -> str:
    return f"LDS t{i}, [R2+{4 * i:#x}];\nFADD R3, R3, t{i};\n"


def skipped_name(i: int) -> str:
    return f"@P0 BRA skip{i};\n{fresh_load(i)}skip{i}:\n"


def small_block(i: int) -> str:
    return f"<SCHEDULE_BLOCK>\n{fresh_load(i)}</SCHEDULE_BLOCK>\n"


def guarded_write(i: int) -> str:
    return f"@P{i % 6} FADD R{4 + i % 8}, R2, R3;\n@P{i % 6} STS [R2], R{4 + i % 8};\n"


def call(i: int) -> str:
    return f"LDS R{8 + i % 100}, [R2];\nMOV R4, back{i};\nCALL.REL.NOINC helper;\nback{i}:\n"


def call_chain(lines: int) -> str:
    last = f"routine{lines // 4}:\nRET;\n"
    routine = "routine{}:\nFADD R7, R6, R7;\nCAL routine{};\nRET;\n"
    return kernel(lines, lambda i: routine.format(i, i + 1), "CAL routine0;\nEXIT;\n", last, 50)


def nest(lines: int) -> str:
    ends = "".join(f"LDS R{60 + i % 50}, [R0];\n@P0 BRA loop{i};\n" for i in reversed(range(lines // 4)))
    return kernel(lines // 2, lambda i: f"loop{i}:\nFADD R{4 + i % 50}, R0, R0;\n", after=ends)


def all_live(lines: int) -> str:
    stores = "".join(f"STS [R2], t{i};\n" for i in range(lines // 8))
    return fresh_names(lines, lambda i: f"MOV t{i}, {i};\n", after=stores)


def names_of_many_kernels(lines: int) -> str:
    names = "".join(f"auto ~ v{i}\n" for i in range(lines // 20))
    kernels = "".join(f".kernel k{i}\nMOV v{i}, 1;\n" + f"FADD v{i}, v{i}, v{i};\n" * 16 + "EXIT;\n" for i in range(lines // 20))
    return f".arch sm_90\n<REGISTER_MAPPING>\n{names}</REGISTER_MAPPING>\n{kernels}"


def uniform_copy(i: int) -> str:
    return f"UMOV t{i}, {i};\nMOV R4, t{i};\n"


def loads_then_waits(lines: int) -> str:
    waits = "".join(f"01:-:-:-:1 FADD R{100 + i % 100}, R{i % 100}, RZ;\n" for i in range(lines // 2))
    load = "--:-:1:-:1 LDS R{}, [RZ];\n"
    return kernel(lines // 2, lambda i: load.format(i % 100), "<SCHEDULE_BLOCK>\n", f"{waits}</SCHEDULE_BLOCK>\n", 50)


def skipped_copy_use(i: int) -> str:
    place = f"[R0+{i % 64 * 4}]"
    return f"LDGSTS.E {place}, desc[UR4][R2.64];\n@P0 BRA skip{i};\nLDS R5, {place};\nskip{i}:\n"


def hazardous_kernels(lines: int) -> str:
    mapping = "<REGISTER_MAPPING>\nauto ~ v\n</REGISTER_MAPPING>\n"
    code = "--:-:-:-:1 MOV v, 1;\n--:-:-:-:1 STS [RZ], v;\nEXIT;\n"
    return repeated(f".arch sm_90\n.kernel k\n{mapping}{code}", ".kernel k", lines)


def mma_and_store(_: int) -> str:
    return "WARPGROUP.ARRIVE;\nHGMMA.64x64x16.F32 R24, gdesc[UR4], R24, gsb0;\nWARPGROUP.DEPBAR.LE gsb0, 0;\nSTS [RZ], R24;\n"


def unawaited_copies(lines: int) -> str:
    start = "UMOV UR4, 0x200;\nUMOV UR5, 0x3f0;\nUMOV UR10, 8;\nSYNCS.EXCH.64 URZ, [UR5], UR8;\n"
    copy = "SYNCS.ARRIVE.TRANS64 RZ, [UR5], R2;\nUBLKCP.S.G [UR4], [UR6], UR10;\nLDS R3, [UR4];\nSTS [UR4], R3;\n"
    return kernel(lines, lambda _: copy, start, chip="90a")


def named_parameters(lines: int) -> str:
    parameters = "".join(f".param p{i}x 4\n" for i in range(lines // 16))
    return kernel(lines, lambda i: f"LDC R4, p{i}x;\n" + "STS [RZ], R4;\n" * 15, parameters)


def amd(lines: int, piece: Callable[[int], str]) -> str:
    body = "".join(map(piece, range(lines // piece(0).count("\n"))))
    return f'.amdgcn_target "amdgcn-amd-amdhsa--gfx90a"\n.text\nlong:\n{body}s_endpgm\n'


def amd_load(i: int) -> str:
    return f"global_load_dword v{4 + i % 100}, v[0:1], off\nv_add_f32 v3, v3, v{4 + i % 100}\n"


def amd_skipped_load(i: int) -> str:
    return f"s_cbranch_scc0 .L{i}\nglobal_load_dword v{4 + i % 100}, v[0:1], off\n.L{i}:\n"


def shapes() -> dict[str, tuple[str, Callable[[int], str]]]:
    """For each, a subcommand and its input of about that many lines."""
    source = subprocess.check_output([PROGRAM, "extract", FIXTURE, "-k", "divide"], text=True)
    block = {"before": "<SCHEDULE_BLOCK>\n", "after": "</SCHEDULE_BLOCK>\n"}
    names = "<REGISTER_MAPPING>\n0-199 ~ v<0-149>\n</REGISTER_MAPPING>\n"
    perl = '<CODE>\njoin "", map {{ "--:-:-:-:4 MOV R0, $_;\\n" }} 1 .. {}\n</CODE>\n'
    helper = "EXIT;\nhelper:\nFADD R6, R6, R8;\nRET.REL.NODEC R4 kernel_start;\n"
    return {
        "many kernels": ("assemble", lambda n: repeated(source, ".kernel divide", n)),
        "one kernel": ("assemble", lambda n: kernel(n, add)),
        "a listing": ("check", lambda n: repeated(LISTING.read_text(), "Function : divide", n)),
        "no control codes": ("assemble", lambda n: kernel(n, load_and_use)),
        "loops with no control codes": ("assemble", lambda n: kernel(n, loop)),
        "one schedule block": ("assemble", lambda n: kernel(n, load_and_use, block["before"], block["after"], 50)),
        "named registers": ("assemble", lambda n: kernel(n, named, names)),
        "a branch around each load": ("assemble", lambda n: kernel(n, skipped_load)),
        "a branch around each load of a loop": ("assemble", lambda n: kernel(n, skipped_load, "top:\n", "@P1 BRA top;\n")),
        "a branch around each load and its use": ("assemble", lambda n: kernel(n, skipped_use)),
        "guarded stores": ("assemble", lambda n: kernel(n, guarded_store)),
        "guarded stores under one predicate": ("assemble", lambda n: kernel(n, lambda i: f"@P0 STS [R2], R{i % 8};\n")),
        "guarded stores in a block": ("assemble", lambda n: kernel(n, guarded_store, block["before"], block["after"])),
        "guarded writes in a block": ("assemble", lambda n: kernel(n, guarded_write, block["before"], block["after"])),
        "a name for each load": ("assemble", lambda n: fresh_names(n, fresh_load)),
        "a name for each load in a block": ("assemble", lambda n: fresh_names(n, fresh_load, *block.values())),
        "a name for each skipped load": ("assemble", lambda n: fresh_names(n, skipped_name)),
        "a name for each of many blocks": ("assemble", lambda n: fresh_names(n, small_block)),
        "calls of one routine": ("assemble", lambda n: kernel(n, call, "kernel_start:\n", helper)),
        "calls and a name": ("assemble", lambda n: kernel(n, call, f"{names}kernel_start:\nMOV v0, 1;\n", helper)),
        "routines that call the next": ("assemble", call_chain),
        "many names for one register": ("assemble", lambda n: fresh_names(n, fresh_load, numbers="7 =")),
        "one mapping for many kernels": ("assemble", names_of_many_kernels),
        "more live names than registers": ("check", all_live),
        "uniform names after a branch": ("check", lambda n: fresh_names(n, uniform_copy, skipped_load(0), "", "UR auto :")),
        "many waits in a block": ("assemble", loads_then_waits),
        "a name for each parameter": ("assemble", named_parameters),
        "a store after each MMA": ("check", lambda n: kernel(n, mma_and_store, chip="90a")),
        "a wait missing for each bulk copy": ("check", unawaited_copies),
        "made by Perl": ("assemble", lambda n: kernel(0, add, perl.format(n))),
        "a hazard on each line": ("fix", lambda n: kernel(n, lambda _: "--:-:-:-:1 FADD R0, R0, R0;\n")),
        "a hazard in each of many kernels": ("fix", hazardous_kernels),
        "a wait missing for each copy": ("fix", lambda n: kernel(n, skipped_copy_use)),
        "a wait missing for each copy of a loop": ("fix", lambda n: kernel(n, skipped_copy_use, "top:\n", "@P1 BRA top;\n")),
        "a typo on each line": ("check", lambda n: kernel(n, lambda i: f"FDAD R0, R{i % 200}, nowhere{i};\n")),
        "undefined labels": ("check", lambda n: kernel(n, lambda i: f"here{i}:\n@P0 BRA there{i};\n")),
        "one long line": ("check", lambda n: kernel(0, add, "MOV R0" + ", -[R1" * n + ";\n")),
        "AMD, a wait missing for each load": ("fix", lambda n: amd(n, amd_load)),
        "AMD, a branch around each load": ("check", lambda n: amd(n, amd_skipped_load)),
        "formatting": ("fmt", lambda n: kernel(n, add)),
        "a report": ("report", lambda n: kernel(n, add)),
        "a nest of loops": ("report", nest),
    }


def cost_of(command: str, text: str, folder: Path) -> Cost:
    source = folder / ("input.s" if text.startswith(".amdgcn") else "input.sass")
    source.write_text(text)
    output = [] if command == "check" else ["-o", folder / "output"]
    cost = measure(PROGRAM, command, source, *output, runs=3)
    if cost.status not in (0, 1) or (cost.status == 1 and command == "assemble"):
        sys.exit(cost.message or "it ran for too long")
    return cost


def main() -> None:
    print_heading("Input", "Command", "Lines", "CPU seconds", "Times as much", "MB", "Times as much")
    with tempfile.TemporaryDirectory() as folder:
        for name, (command, make) in shapes().items():
            for sizes in SIZES if len(sys.argv) == 1 or sys.argv[1] in name else ():
                small, large = (cost_of(command, make(lines), Path(folder)) for lines in sizes)
                time, memory = large.seconds / small.seconds, large.megabytes / small.megabytes
                figures = f"{large.seconds:.2f}", f"{time:.1f}", large.megabytes, f"{memory:.1f}"
                print_row(name, f"`{command}`", f"{sizes[1]:,}", *figures)


if __name__ == "__main__":
    main()
