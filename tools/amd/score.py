#!/usr/bin/env python3
"""score.py FOLDER [ROUNDS] [-v]: checks the compiler output CHIP-*.s there, whole and with one line removed.

Each round removes one wait from every function, and another one s_nop. Whether a wait guards a register is decided here
from the text alone: the instruction after it names a register that was last named as the result of a load.
"""
import json
import os
import random
import re
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

PROGRAM = os.environ.get("WARPSMITH", "build/warpsmith")
WAIT = re.compile(r"\s+s_wait(cnt(_vscnt)?|_\w+cnt)\s")
NOP = re.compile(r"\s+s_nop\s")
FILLER = re.compile(r"\s+(s_wait|s_nop|s_delay_alu|s_clause)")
INSTRUCTION = re.compile(r"\s+[a-z]")
LOAD = re.compile(r"\s+(\w+_load|ds_read|ds_\w*(rtn|permute|swizzle)|image_(sample|get)|\w+_atomic.*(glc|sc0|RETURN))")
REGISTERS = re.compile(r"\b([vsa])(?:(\d+)|\[(\d+):(\d+)\])")


def check(text: str) -> list[dict[str, Any]]:
    result = subprocess.run([PROGRAM, "check", "-", "--json"], input=text, capture_output=True, text=True, check=False)
    findings: list[dict[str, Any]] = json.loads(result.stdout)
    return findings


def registers(text: str) -> set[tuple[str, int]]:
    return {(file, number) for file, one, first, last in REGISTERS.findall(text.split(";")[0])
            for number in range(int(one or first), int(one or last) + 1)}


def counts_on(wait: str, load: str) -> bool:
    scalar, lds = load.lstrip().startswith("s_"), load.lstrip().startswith("ds_")
    names = "lgkm|km" if scalar else "lgkm|ds" if lds else "vm|load|sample" + ("|lgkm|ds" if "flat_" in load else "")
    return re.search(rf"[ _]({names})cnt", wait) is not None


def guards_register(lines: list[str], span: range, at: int) -> bool:
    user = next((line for line in lines[at + 1:span.stop] if INSTRUCTION.match(line) and not FILLER.match(line)), "")
    wanted = registers(user)
    for line in reversed(lines[span.start:at]):
        if not INSTRUCTION.match(line):
            continue
        if LOAD.match(line) and wanted & registers(line.split(",")[0]) and counts_on(lines[at], line):
            return True
        wanted -= registers(line)
        if not wanted:
            break
    return False


def functions(lines: list[str]) -> dict[str, range]:
    starts = [(at, match[1]) for at, line in enumerate(lines) if (match := re.match(r"(\w+):\s+; @", line))]
    ends = [at for at, line in enumerate(lines) if line.startswith(".Lfunc_end")]
    return {name: range(at, end) for (at, name), end in zip(starts, ends)}


def score(path: Path, rounds: int, tally: Counter[str], verbose: bool) -> None:
    text = path.read_text()
    lines = text.split("\n")
    tally["kernels"] += text.count(".amdhsa_kernel ")
    tally["instructions"] += sum(1 for line in lines if re.match(r"\t[a-z]+_", line))
    for finding in check(text):
        tally[finding["severity"] + "s"] += 1
        if verbose:
            print(f"{path}:{finding['line']}: {finding['message']}")
    spans = functions(lines)
    chance = random.Random(path.name)
    for pattern, code in (WAIT, "missing-waitcnt"), (NOP, "missing-wait-states"):
        places = {name: [at for at in span if pattern.match(lines[at])] for name, span in spans.items()}
        chosen = {name: chance.sample(own, min(rounds, len(own))) for name, own in places.items()}
        for turn in range(rounds):
            removed = {name: own[turn] for name, own in chosen.items() if turn < len(own)}
            if not removed:
                break
            gone = set(removed.values())
            findings = check("\n".join("" if at in gone else line for at, line in enumerate(lines)))
            caught = {one["kernel"] for one in findings if one["code"] == code and one["severity"] == "error"}
            for name, at in removed.items():
                kind = "nops" if pattern is NOP else "guarding waits" if guards_register(lines, spans[name], at) else "other waits"
                tally[kind] += 1
                tally[kind + " caught"] += name in caught
                if verbose and name not in caught:
                    print(f"{path}:{at + 1}: missed, of {kind}: {' | '.join(line.strip() for line in lines[at - 1:at + 3])}")


def main() -> int:
    arguments = [word for word in sys.argv[1:] if word != "-v"]
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    for path in sorted(Path(arguments[0]).glob("gfx*.s")):
        score(path, int(arguments[1]) if arguments[1:] else 5, tallies[path.name.split("-")[0]], "-v" in sys.argv)
    tallies["all"] = sum(tallies.values(), Counter())
    for chip, own in tallies.items():
        rates = [f"{kind} {own[kind + ' caught']}/{own[kind]} ({100 * own[kind + ' caught'] / own[kind]:.1f}%)"
                 for kind in ("guarding waits", "other waits", "nops") if own[kind]]
        print(f"{chip}: {own['kernels']} kernels, {own['instructions']} instructions, {own['errors']} errors, "
              f"{own['warnings']} warnings; caught: {', '.join(rates)}")
    return int(tallies["all"]["errors"] > 0)


if __name__ == "__main__":
    sys.exit(main())
