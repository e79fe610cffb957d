#!/usr/bin/env python3
"""Goes past each stated limit under a memory cap, and shows the refusal with what it cost."""

import os
import struct
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from measuring import PROGRAM, measure

CAP_MEGABYTES = 2048
HEADER = ".arch sm_90\n.kernel k\n"


def inputs(folder: Path) -> Iterator[tuple[str, list[object], str]]:
    """What is too much, the arguments that try it, and words of the refusal."""

    def source(text: str, name: str = "input.sass") -> Path:
        (folder / name).write_text(text)
        return folder / name

    def include(name: str) -> str:
        return f'<INCLUDE file="{name}"/>\n'

    os.truncate(source(HEADER), 2 << 30)
    yield "a source of 2 GiB", ["assemble", folder / "input.sass"], "limit of 1024 MiB"
    yield "an endless stream", ["check", "/dev/zero"], "limit of 1024 MiB"
    for level in range(40):
        source(include(f"deep{level + 1}"), f"deep{level}")
        source(include(f"wide{level + 1}") * 10 if level < 12 else "NOP;\n", f"wide{level}")
    yield "includes 40 deep", ["check", source(HEADER + include("deep0"))], "may nest 32 deep"
    yield "10^12 includes", ["check", source(HEADER + include("wide0"))], "10000 of them"
    source("NOP;\n" * 200_000, "large")
    yield "1 GB of included text", ["check", source(HEADER + include("large") * 1000)], "more than 64 MB"
    doubling = "".join(f"c{n} : 1x<c{n + 1} + c{n + 1}>\n" for n in range(60))
    mapping = f"<CONSTANT_MAPPING>\n{doubling}c60 : 1\n</CONSTANT_MAPPING>\n"
    yield "constants that double 60 times", ["check", source(f"{HEADER}{mapping}MOV R0, c0;\n")], "16 deep"
    names = "<REGISTER_MAPPING>\n0-9 ~ v<0-999999999>\n</REGISTER_MAPPING>\n"
    yield "10^9 register names", ["check", source(f"{HEADER}{names}NOP;\n")], "end at"
    yield "operands nested 10^6 deep", ["check", source(f"{HEADER}MOV R0, {'-~' * 500_000}R1;\n")], "repeated"
    yield "10^6 unclosed brackets", ["fmt", source(f"{HEADER}MOV R0, {'[-a ' * 1_000_000};\n")], "unclosed"
    for what, script, words in [
        ("Perl that makes itself", '$main::q = q{"<CODE>\\neval \\$main::q\\n</CODE>\\n"}; eval $main::q', "16 deep"),
        ("Perl that never ends", "1 while 1", "more than 5 s"),
        ("Perl that hoards memory", 'my @a; push @a, "x" x 1e7 while 1', "MB of memory"),
        ("Perl that makes 100 MB", '"NOP;\\n" x 2e7', "MB of text"),
    ]:
        yield what, ["check", source(f"{HEADER}<CODE>\n{script}\n</CODE>\n")], words
    fatbin = bytearray(Path("tests/fixtures/add.zstd.fatbin").read_bytes())
    struct.pack_into("<Q", fatbin, 16 + 56, 1 << 40)
    (folder / "huge.fatbin").write_bytes(fatbin)
    yield "a cubin that expands to 1 TiB", ["extract", folder / "huge.fatbin"], "limit"


def main() -> int:
    print("| Input | CPU seconds | MB | Message |\n" + "|---" * 4 + "|")
    unrefused = 0
    with tempfile.TemporaryDirectory() as folder:
        for what, arguments, words in inputs(Path(folder)):
            cost = measure(PROGRAM, *arguments, cap_megabytes=CAP_MEGABYTES)
            message = cost.message.replace(folder + "/", "").partition("error: ")[2]
            refused = cost.status == 1 and words in cost.message
            unrefused += not refused
            verdict = message if refused else f"NOT AS STATED, status {cost.status}: {cost.message}"
            print(f"| {what} | {cost.seconds:.2f} | {cost.megabytes} | {verdict} |", flush=True)
    return unrefused


if __name__ == "__main__":
    sys.exit(main())
