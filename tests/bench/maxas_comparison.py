#!/usr/bin/env python3
"""Assembles maxas's and neon's kernels with maxas and with warpsmith, and compares code and time.

The checkouts are named by MAXAS and NEON in the environment, or by options. nvdisasm and ptxas of CUDA 12
must be on PATH. Times are compared whenever maxas runs, which it does unless --work holds its results.
"""

import argparse
import csv
import os
import re
import shutil
import struct
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

# Room for the parameters and the shared memory of any of the kernels.
STUB = (
    ".version 4.2\n.target sm_50\n.address_size 64\n"
    ".visible .entry stub(" + ", ".join(f".param .u32 p{i}" for i in range(128)) + ") {\n"
    ".shared .align 16 .b8 room[49152]; .reg .b32 r; .reg .b64 a;\n"
    "ld.param.u32 r, [p0]; st.volatile.shared.u32 [room], r; ret; }\n"
)
# maxas counts bank conflicts on every instruction but these.
NO_BANK_COUNT = re.compile(r"(LD|ST|ATOM|RED|SHFL|BAR|DEPBAR|TLD|MUFU|[FI]2[FI]|S2R|FLO|POPC|RRO|VOTE)")
REGISTER = re.compile(r"\bR(\d+)\b")


@dataclass
class Run:
    source: Path
    defines: list[str]

    @property
    def name(self) -> str:
        return "-".join([self.source.stem, *self.defines])

    def arguments(self, stub: Path, output: Path) -> list[str]:
        defines = [word for define in self.defines for word in ("-D" + define).split("=", 1)]
        return ["-i", "-w", "-k", "stub", *defines, str(self.source), str(stub), str(output)]

    def has_perl(self) -> bool:
        return re.search(r"<CODE|\[[-+]\s|<INCLUDE", self.source.read_text()) is not None


@dataclass
class Instruction:
    text: str
    word: int
    control: int


def timed(command: list[str], output: Path, replace: bool) -> tuple[subprocess.CompletedProcess[str], float]:
    """The result, and the seconds by the clock."""
    output.unlink(missing_ok=True)
    if replace:
        output.write_bytes(b"old")
    start = time.perf_counter()
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    return result, time.perf_counter() - start


def code_of(cubin: Path) -> bytes:
    data = cubin.read_bytes()
    (table,) = struct.unpack_from("<Q", data, 0x28)
    (count,) = struct.unpack_from("<H", data, 0x3C)
    sections = [struct.unpack_from("<IIQQQQ", data, table + 64 * index) for index in range(count)]
    return next(data[offset : offset + size] for _, _, flags, _, offset, size in sections if flags & 4)


def disassemble(cubins: list[Path], work: Path) -> list[list[Instruction]]:
    """Each cubin's instructions, without the closing self-branch and padding. nvdisasm runs once."""
    codes = [code_of(cubin) for cubin in cubins]
    (work / "code.bin").write_bytes(b"".join(codes))
    command = ["nvdisasm", "-b", "SM50", "-novliw", "-ndf", str(work / "code.bin")]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    texts = {int(at, 16): " ".join(text.split()) for at, text in re.findall(r"/\*(\w+)\*/([^;\n]*);", listing)}
    kernels, base = [], 0
    for code in codes:
        words = struct.unpack(f"<{len(code) // 8}Q", code)
        kernel = [
            Instruction(texts[base + 8 * i], word, words[i & ~3] >> 21 * (i % 4 - 1) & 0x1FFFFF)
            for i, word in enumerate(words)
            if i % 4
        ]
        while kernel[-1].text == "NOP":
            kernel.pop()
        kernels.append(kernel[:-1])
        base += len(code)
    return kernels


def shapes(kernel: list[Instruction]) -> Counter[str]:
    """The instructions apart from order, register numbers, reuse flags and code addresses."""
    texts = (REGISTER.sub("R", each.text.replace(".reuse", "")) for each in kernel)
    return Counter(re.sub(r"\b(BRA|SSY|CAL|PBK|PCNT)\b(.*) -?0x\w+$", r"\1\2", text) for text in texts)


def stalls(kernel: list[Instruction]) -> int:
    return sum(each.control & 15 for each in kernel)


def bank_conflicts(kernel: list[Instruction]) -> int:
    """Counted as maxas counts them, whichever assembler made the code."""
    cached: list[set[int]] = [set(), set(), set()]
    conflicts = 0
    for each in kernel:
        opcode, _, operands = re.sub(r"^@\S+ ", "", each.text).partition(" ")
        if NO_BANK_COUNT.match(opcode):
            continue
        sources = operands.split(", ")[2 if re.match(r"(LOP|LEA)\S* P", f"{opcode} {operands}") else 1 :]
        slots = [0, 1, 2]
        banks: dict[int, int] = {}
        for number in map(int, REGISTER.findall(" ".join(sources))):
            while len(slots) > 1 and each.word >> (8, 20, 39)[slots[0]] & 255 != number:
                slots.pop(0)
            slot = slots.pop(0) if slots else 2
            if len(sources) == 3 and "c[" in sources[2]:
                slot = min(slot, 1)
            if number not in cached[slot]:
                conflicts += banks.get(number % 4, number) != number
                banks[number % 4] = number
            # maxas and NVIDIA flag the second source of FADD with different bits.
            flags = 6 if opcode.startswith("FADD") and slot == 1 else 1 << slot
            (cached[slot].add if each.control >> 17 & flags else cached[slot].discard)(number)
    return conflicts


def run_maxas(run: Run, options: argparse.Namespace) -> float:
    """The time, or 0 if an earlier result serves."""
    output = options.work / "maxas" / f"{run.name}.cubin"
    if output.exists() and not options.time:
        return 0
    arguments = run.arguments(options.work / "stub.cubin", output)
    command = ["perl", f"-I{options.maxas / 'lib'}", str(options.maxas / "bin/maxas.pl"), *arguments]
    result, seconds = timed(command, output, options.replace)
    result.check_returncode()
    return seconds


def run_warpsmith(run: Run, options: argparse.Namespace) -> tuple[str, float]:
    """Whether it was accepted, forced or refused, and the time. Messages go to a file beside the cubin."""
    output = options.output / f"{run.name}.cubin"
    command = [str(options.warpsmith), *run.arguments(options.work / "stub.cubin", output)]
    result, seconds = timed(command, output, options.replace)
    output.with_suffix(".txt").write_text(result.stderr)
    if result.returncode == 0:
        return "accepted", seconds
    result, seconds = timed([*command, "--force"], output, options.replace)
    return ("forced" if result.returncode == 0 else "refused"), seconds


def compare_code(runs: list[Run], options: argparse.Namespace) -> int:
    folders = [options.work / "maxas", options.output]
    kernels = disassemble([folder / f"{run.name}.cubin" for folder in folders for run in runs], options.output)
    theirs, ours = kernels[: len(runs)], kernels[len(runs) :]
    different = 0
    for run, their, our in zip(runs, theirs, ours):
        if options.verbose:
            print(f"{run.name}: stalls {stalls(their)} -> {stalls(our)}, "
                  f"conflicts {bank_conflicts(their)} -> {bank_conflicts(our)}")  # fmt: skip
        if shapes(their) != shapes(our):
            different += 1
            print(f"{run.name}: only maxas {dict(shapes(their) - shapes(our))}, "
                  f"only warpsmith {dict(shapes(our) - shapes(their))}")  # fmt: skip
    print(f"same instructions: {len(runs) - different} of {len(runs)}")
    for title, count in ("stall cycles", stalls), ("bank conflicts", bank_conflicts):
        before, after = sum(map(count, theirs)), sum(map(count, ours))
        print(f"{title}: maxas {before}, warpsmith {after} ({after / max(before, 1) - 1:+.1%})")
    return different


def compare_time(times: list[tuple[Run, float, float]]) -> None:
    for title, perl in ("with Perl", True), ("without Perl", False):
        pairs = [(their, our) for run, their, our in times if run.has_perl() == perl]
        if pairs:
            theirs, ours = (sum(column) / len(pairs) * 1000 for column in zip(*pairs))
            least, name = min((their / our, run.name) for run, their, our in times if run.has_perl() == perl)
            below = sum(their < 5 * our for their, our in pairs)
            print(f"time {title} ({len(pairs)} files): maxas {theirs:.0f} ms, warpsmith {ours:.1f} ms, "
                  f"{theirs / ours:.1f} times faster, at least {least:.1f} ({name}), {below} below 5")  # fmt: skip


def parse_options(scratch: Path) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--maxas", type=Path, default=os.environ.get("MAXAS"))
    parser.add_argument("--neon", type=Path, default=os.environ.get("NEON"))
    parser.add_argument("--warpsmith", type=Path, default=os.environ.get("WARPSMITH", "build/warpsmith"))
    parser.add_argument("--runs", type=Path, default=Path(__file__).with_name("maxas_runs.tsv"))
    parser.add_argument("--work", type=Path, default=scratch, help="folder that keeps maxas's results")
    parser.add_argument("--output", type=Path, help="folder for warpsmith's results (default: WORK/warpsmith)")
    parser.add_argument("--only", default="", help="a regular expression that picks configurations by name")
    parser.add_argument("--time", action="store_true", help="run maxas even if WORK has its results")
    parser.add_argument("--replace", action="store_true", help="replace a file, for which warpsmith waits for the disk")
    parser.add_argument("--verbose", action="store_true", help="give the figures of each configuration")
    options = parser.parse_args()
    options.time = options.time or not (options.work / "maxas").exists()
    options.output = options.output or options.work / "warpsmith"
    return options


def main(options: argparse.Namespace) -> int:
    if not (options.maxas and options.neon and shutil.which("nvdisasm") and shutil.which("ptxas")):
        print("skipped: needs MAXAS, NEON, nvdisasm and ptxas")
        return 0
    for folder in options.work / "maxas", options.output:
        folder.mkdir(parents=True, exist_ok=True)
    if not (options.work / "stub.cubin").exists():
        (options.work / "stub.ptx").write_text(STUB)
        subprocess.run(["ptxas", "-arch", "sm_50", "stub.ptx", "-o", "stub.cubin"], cwd=options.work, check=True)
    with options.runs.open() as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row.get("maxas") != "error"]
    runs = []
    for row in rows:
        checkout, path = row["file"].split("/", 1)
        runs.append(Run(getattr(options, checkout) / path, (row["defines"] or "").split()))

    runs = [run for run in runs if re.search(options.only, run.name)]
    # A slow spell of the machine outlasts several runs of ours, so those of one configuration lie far apart.
    rounds = [[(run_maxas(run, options), *run_warpsmith(run, options)) for run in runs] for _ in range(5 if options.time else 1)]
    outcomes: Counter[str] = Counter()
    times = []
    for run, results in zip(runs, zip(*rounds)):
        their_times, (outcome, *_), our_times = zip(*results)
        outcomes[outcome] += 1
        if outcome != "accepted":
            print(f"{run.name}: {outcome}")
        if outcome != "refused":
            times.append((run, min(their_times), min(our_times)))
    print(", ".join(f"{count} {outcome}" for outcome, count in outcomes.items()))
    different = compare_code([run for run, _, _ in times], options) if times else 0
    if options.time:
        compare_time(times)
    return 1 if different or outcomes["refused"] else 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(main(parse_options(Path(folder))))
