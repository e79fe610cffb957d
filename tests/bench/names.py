#!/usr/bin/env python3
"""names.py [KERNELS [SEED [sm_NN...]]]: a table, by architecture, of what `extract --names` and `insert` give.

It takes a seeded sample of that many kernels (default: 40) for each architecture from
WARPSMITH_CORPUS/<library>/*.sm_NN.cubin: one kernel of a cubin, with the libraries in turn. A kernel passes if `insert`
and `check` accept it, and warpsmith-naming finds the same dataflow and no lower occupancy.
"""

import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

from measuring import PROGRAM

# Reading a larger one takes longer than naming its kernel.
LARGE_CUBIN = 3_000_000
COLUMNS = ["kernels", "passed", "left as they are", "failed", "instructions", "names", "auto"]
COLUMNS += ["conflicts before", "conflicts after"]


class Failed(Exception):
    """A step reported an error."""


def call(*command: object) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise Failed(next((line for line in done.stderr.splitlines() if "error" in line), done.stderr[:300]))
    return done


def sample(cubins: list[Path], chance: random.Random) -> Iterator[tuple[Path, str]]:
    libraries = defaultdict(list)
    for cubin in cubins:
        libraries[cubin.parent].append(cubin)
    for library in islice(cycle(libraries.values()), 10_000):
        cubin = chance.choice(library)
        sections = sorted(set(re.findall(rb"\0\.text\.([\w$.]+)(?=\0)", cubin.read_bytes())))
        if sections:
            yield cubin, chance.choice(sections).decode()


def count_names(source: str, counts: Counter[str]) -> None:
    mapping = source.partition("<REGISTER_MAPPING>\n")[2].partition("</REGISTER_MAPPING>")[0]
    for line in mapping.splitlines():
        head, names = re.split("[:=]", line)
        vectors = re.findall(r"<(\d+)-(\d+)>", names)
        count = names.count(",") + 1 + sum(int(last) - int(first) for first, last in vectors)
        counts["names"] += count
        counts["auto"] += count if "auto" in head else 0


def try_kernel(cubin: Path, kernel: str, folder: Path, counts: Counter[str]) -> None:
    source, result = folder / "named.sass", folder / "named.cubin"
    notes = call(PROGRAM, "extract", cubin, "-k", kernel, "--names", "-o", source).stderr
    if "left without names" in notes:
        counts["left as they are"] += 1
        print(f"{cubin}: {notes.strip()}", file=sys.stderr)
        return
    call(PROGRAM, "insert", source, cubin, "-o", result)
    call(PROGRAM, "check", source)
    words = call(f"{PROGRAM}-naming", cubin, result, kernel).stdout.split()
    count_names(source.read_text(), counts)
    counts["instructions"] += source.read_text().count(";")
    counts["passed"] += 1
    counts["conflicts before"] += int(words[4])
    counts["conflicts after"] += int(words[5])


def main() -> int:
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 40
    seed = sys.argv[2] if len(sys.argv) > 2 else "1"
    chips = defaultdict(list)
    for cubin in sorted(Path(os.environ["WARPSMITH_CORPUS"]).glob("*/*.sm_*.cubin")):
        if cubin.stat().st_size < LARGE_CUBIN:
            chips[int(re.sub(r"\D", "", cubin.suffixes[-2]))].append(cubin)
    total: Counter[str] = Counter()
    print("| chip |", " | ".join(COLUMNS), "|\n|---" + "|---" * len(COLUMNS) + "|")
    for chip in sorted(chips):
        if sys.argv[3:] and f"sm_{chip}" not in sys.argv[3:]:
            continue
        counts: Counter[str] = Counter()
        for cubin, kernel in islice(sample(chips[chip], random.Random(f"{seed} {chip}")), count):
            counts["kernels"] += 1
            with tempfile.TemporaryDirectory() as folder:
                try:
                    try_kernel(cubin, kernel, Path(folder), counts)
                except Failed as error:
                    counts["failed"] += 1
                    print(f"{cubin} -k {kernel}: {error}", file=sys.stderr)
        total += counts
        print(f"| sm_{chip} |", " | ".join(str(counts[column]) for column in COLUMNS), "|", flush=True)
    print("| all |", " | ".join(str(total[column]) for column in COLUMNS), "|")
    return 1 if total["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
