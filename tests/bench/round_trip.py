#!/usr/bin/env python3
"""round_trip.py [INSTRUCTIONS [sm_NN...]]: a table, by architecture, of what survives extract, insert and assemble.

It takes a seeded sample of at least that many instructions (default: a million) for each architecture and
package from WARPSMITH_CORPUS/<library>/*.sm_NN.cubin. An architecture that the corpus lacks gets the test kernels.
"""

import os
import random
import re
import struct
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path

from measuring import PROGRAM

CHIPS = [50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 88, 89, 90, 100, 101, 103, 110, 120, 121]
# Larger ones come last, or a sample of whole cubins would be a few of those.
LARGE_CUBIN = 1_500_000
COLUMNS = ["cubins", "instructions", "identical", "forced", ".bits", ".inst", "pinned"]
COLUMNS += ["kernels", "assembled", "refused", "wrong"]
PARAM_CBANK, EXTERNS, REGCOUNT, NUM_BARRIERS = 0x0A, 0x0F, 0x2F, 0x4C


def records(data: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at < len(data):
        layout, kind, size = struct.unpack_from("<BBH", data, at)
        at += 4 + (size if layout == 4 else 0)
        yield kind, data[at - (size if layout == 4 else 2) : at]


def kernels(path: Path) -> dict[bytes, set[object]]:
    """For each kernel its code, attributes, constants and sizes, read without the help of warpsmith."""
    elf = path.read_bytes()
    table, count, names = struct.unpack_from("<Q12xHH", elf, 0x28)
    headers = [struct.unpack_from("<IIQQQQII", elf, table + 64 * index) for index in range(count)]

    def name(strings: int, at: int) -> bytes:
        return elf[headers[strings][4] + at : elf.index(0, headers[strings][4] + at)]

    def content(header: tuple[int, ...]) -> bytes:
        return b"" if header[1] == 8 else elf[header[4] : header[4] + header[5]]

    sections = {name(names, header[0]): (header, content(header)) for header in headers}
    header, data = sections[b".symtab"]
    symbols = [name(header[6], symbol[0]) for symbol in struct.iter_unpack("<I20x", data)]
    owners: dict[int, bytes] = {}
    copies: Counter[bytes] = Counter()
    for index, header in enumerate(headers):
        if (own := name(names, header[0])).startswith(b".text."):
            copies[own] += 1
            owners[index] = symbols[header[7] & 0xFFFFFF] = own[6:] + (b"$%d" % copies[own] if copies[own] > 1 else b"")
    facts: dict[bytes, set[object]] = {own: set() for own in owners.values()}
    for index, header in enumerate(headers):
        match = re.fullmatch(rb"\.(text|nv\.(?:info|shared|constant\d))\.(.*)", name(names, header[0]))
        if not match or match[2] not in facts:
            continue
        owner: bytes = owners.get(index if match[1] == b"text" else header[7]) or match[2]
        found, data = facts[owner], content(header)
        if match[1] == b"text":
            found |= {data, ("barriers", header[2] >> 20 & 31), ("registers", header[7] >> 24)}
        elif match[1] == b"nv.shared":
            found.add(("shared", header[5]))
        elif match[1] != b"nv.info":
            found.add((match[1], data))
        for kind, value in records(data) if match[1] == b"nv.info" else ():
            if kind == EXTERNS:
                value = b" ".join(symbols[index] for (index,) in struct.iter_unpack("<I", value))
            found.add(("barriers", value[0]) if kind == NUM_BARRIERS else (kind, value[4 * (kind == PARAM_CBANK) :]))
    for kind, value in records(sections[b".nv.info"][1]) if b".nv.info" in sections else ():
        found = facts.get(symbols[int.from_bytes(value[:4], "little")], set())
        if kind == REGCOUNT:
            # Once linked, this count covers the callees and supersedes the header's, as `cuobjdump -res-usage` shows.
            found -= {("registers", count) for count in range(256)}
        found.add(("registers", value[4]) if kind == REGCOUNT else (kind, value[4:]))
    return {own: found - {("barriers", 0), ("registers", 0)} for own, found in facts.items()}


def warpsmith(*arguments: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run([PROGRAM, *map(str, arguments)], capture_output=True, text=True, check=False)


def complain(cubin: Path, what: str, messages: str = "") -> None:
    errors = [line for line in messages.splitlines() if "error" in line]
    print(f"{cubin}: {what} {errors[0][-200:] if errors else ''}", file=sys.stderr)


def measure(cubin: Path, folder: Path, counts: Counter[str]) -> None:
    before = kernels(cubin)
    if not before:
        return
    source, output = folder / "kernels.sass", folder / "out.cubin"
    source.write_text(text := warpsmith("extract", cubin).stdout)
    counts.update({"cubins": 1, "kernels": len(before), "instructions": len(re.findall(r"(?m)^..:.:", text))})
    counts.update({".bits": text.count(" .bits "), ".inst": text.count(" .inst "), "pinned": text.count("\n.pinned ")})
    done = warpsmith("insert", source, cubin, "-o", output)
    if done.returncode == 0 and output.read_bytes() == cubin.read_bytes():
        counts["identical"] += 1
    else:
        complain(cubin, "insert", done.stderr)
    done = warpsmith("assemble", source, "-o", output)
    if done.returncode != 0 and "[incomplete-source]" not in done.stderr:
        complain(cubin, "assemble needs --force", done.stderr)
        done = warpsmith("assemble", source, "-o", output, "--force")
        counts["forced"] += done.returncode == 0
    after = kernels(output) if done.returncode == 0 else {}
    same = sum(after.get(name) == facts for name, facts in before.items())
    refused = len(before) if "[incomplete-source]" in done.stderr else 0
    counts.update({"assembled": same, "refused": refused, "wrong": len(before) - same - refused})
    if same + refused != len(before):
        complain(cubin, "assemble", done.stderr)


def packages(corpus: Path, chip: int) -> list[list[Path]]:
    """The chip's cubins in each package, in a seeded order."""
    found = defaultdict(list)
    for cubin in sorted(chain(corpus.glob(f"*/*.sm_{chip}.cubin"), corpus.glob(f"*/*.sm_{chip}a.cubin"))):
        found["npp" if cubin.parent.name.startswith("npp") else cubin.parent.name].append(cubin)
    for cubins in found.values():
        random.Random(chip).shuffle(cubins)
        cubins.sort(key=lambda cubin: max(cubin.stat().st_size, LARGE_CUBIN))
    return list(found.values())


def compiled(chip: int, folder: Path) -> list[Path]:
    """The test kernels, from the first nvcc on PATH that knows the chip."""
    for nvcc in filter(Path.exists, (Path(entry, "nvcc") for entry in os.get_exec_path())):
        names = ["moves", "data", "lines"]
        command = [str(nvcc), "-cubin", "-lineinfo", f"-arch=sm_{chip}", "-odir", str(folder)]
        command += [f"tests/fixtures/{name}.cu" for name in names]
        if subprocess.run(command, capture_output=True, check=False).returncode == 0:
            return [folder / f"{name}.cubin" for name in names]
    return []


def row(chip: int, wanted: int) -> str:
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        for cubins in packages(Path(os.environ["WARPSMITH_CORPUS"]), chip) or [compiled(chip, Path(folder))]:
            enough = counts["instructions"] + wanted
            for cubin in cubins:
                if counts["instructions"] < enough:
                    measure(cubin, Path(folder), counts)
    return f"| sm_{chip} | " + " | ".join(f"{counts[column]:,}" for column in COLUMNS) + " |"


def main() -> None:
    if "WARPSMITH_CORPUS" not in os.environ:
        print("skipped: WARPSMITH_CORPUS is not set")
        return
    wanted = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    chips = [int(name.removeprefix("sm_")) for name in sys.argv[2:]] or CHIPS
    print("| " + " | ".join(["architecture", *COLUMNS]) + " |\n" + "|---" * (1 + len(COLUMNS)) + "|")
    with ProcessPoolExecutor() as pool:
        for line in pool.map(partial(row, wanted=wanted), chips):
            print(line, flush=True)


if __name__ == "__main__":
    main()
