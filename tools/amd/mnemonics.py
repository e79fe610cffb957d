#!/usr/bin/env python3
"""Prints core/amd/data/mnemonics.txt: asks llvm-mc-22 which of the names in its library each chip knows."""
import re
import subprocess
from pathlib import Path

LIBRARY = Path("/usr/lib/llvm-22/lib/libLLVM.so.22.1")
# The `instructions` column of chips.txt, and the chips whose mnemonics it stands for.
SETS = {
    "a": ["gfx900", "gfx904"], "b": ["gfx906"], "c": ["gfx908"], "d": ["gfx90a"], "e": ["gfx942"], "f": ["gfx950"],
    "g": ["gfx1010", "gfx1012", "gfx1013"], "h": ["gfx1030"], "i": ["gfx1100"], "j": ["gfx1150"], "k": ["gfx1200"],
}
SECOND_HALVES = {"v_dual_add_nc_u32", "v_dual_and_b32", "v_dual_lshlrev_b32"}
PREFIXES = "s|v|ds|lds|flat|global|scratch|t?buffer|image"


def known(chip: str, names: list[str]) -> set[str]:
    command = ["llvm-mc-22", "-triple=amdgcn-amd-amdhsa", f"-mcpu={chip}"]
    errors = subprocess.run(command, input="\n".join(names) + "\n", capture_output=True, text=True, check=False).stderr
    refused = re.findall(r"^<stdin>:(\d+):\d+: error: (?:invalid instruction|instruction not supported)", errors,
                         re.MULTILINE)
    return set(names) - {names[int(line) - 1] for line in refused}


def candidates() -> list[str]:
    # The assembler's table holds each name after its length, and the printer's has a blank after it.
    data = LIBRARY.read_bytes()
    names = {"exp", "export"}
    for match in re.finditer(rf"(?=((?:{PREFIXES})_[a-z0-9_]+))".encode(), data):
        name, length = match.group(1), data[match.start() - 1]
        if 3 < length <= len(name):
            names.add(name[:length].decode())
    return sorted(names)


def main() -> None:
    names = candidates()
    sets = {letter: set().union(*(known(chip, names) for chip in chips)) for letter, chips in SETS.items()}
    # The assembler knows these only after `::`.
    for letter in "ijk":
        sets[letter] |= SECOND_HALVES
    print("# Made by tools/amd/mnemonics.py from LLVM 22: each mnemonic, and the instruction sets that have it.")
    for name in sorted({*names, *SECOND_HALVES}):
        if letters := "".join(letter for letter, own in sets.items() if name in own):
            print(name, letters)


main()
