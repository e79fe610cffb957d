#!/usr/bin/env python3
"""growth.py [NAME]: CPU time and memory on inputs of many shapes, at two sizes, to show that both grow linearly."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from measuring import PROGRAM, measure

LISTING = Path("tests/syntax/data/divide.sm_90.cuobjdump.sass")
FIXTURE = "tests/fixtures/moves.sm_90.cubin"
SIZES = (10_000, 100_000)


def repeated(text: str, marker: str, lines: int) -> str:
    """The header once, and the kernel under new names until the text has that many lines."""
    start = text.index(marker)
    kernel = text[start:]
    copies = range(lines // kernel.count("\n"))
    return text[:start] + "".join(kernel.replace(marker, f"{marker}{copy}", 1) for copy in copies)


def kernel(lines: int, piece: Callable[[int], str], before: str = "", after: str = "", chip: int = 90) -> str:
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


def shapes() -> dict[str, tuple[str, Callable[[int], str]]]:
    """For each, a subcommand and its input of about that many lines."""
    source = subprocess.check_output([PROGRAM, "extract", FIXTURE, "-k", "divide"], text=True)
    block = {"before": "<SCHEDULE_BLOCK>\n", "after": "</SCHEDULE_BLOCK>\n"}
    names = "<REGISTER_MAPPING>\n0-199 ~ v<0-149>\n</REGISTER_MAPPING>\n"
    perl = '<CODE>\njoin "", map {{ "--:-:-:-:4 MOV R0, $_;\\n" }} 1 .. {}\n</CODE>\n'
    return {
        "many kernels": ("assemble", lambda n: repeated(source, ".kernel divide", n)),
        "one kernel": ("assemble", lambda n: kernel(n, add)),
        "a listing": ("check", lambda n: repeated(LISTING.read_text(), "Function : divide", n)),
        "no control codes": ("assemble", lambda n: kernel(n, load_and_use)),
        "loops with no control codes": ("assemble", lambda n: kernel(n, loop)),
        "one schedule block": ("assemble", lambda n: kernel(n, load_and_use, block["before"], block["after"], 50)),
        "named registers": ("assemble", lambda n: kernel(n, named, names)),
        "made by Perl": ("assemble", lambda n: kernel(0, add, perl.format(n))),
        "a hazard on each line": ("fix", lambda n: kernel(n, lambda _: "--:-:-:-:1 FADD R0, R0, R0;\n")),
        "a typo on each line": ("check", lambda n: kernel(n, lambda i: f"FDAD R0, R{i % 200}, nowhere{i};\n")),
        "undefined labels": ("check", lambda n: kernel(n, lambda i: f"here{i}:\n@P0 BRA there{i};\n")),
        "one long line": ("check", lambda n: kernel(0, add, "MOV R0" + ", -[R1" * n + ";\n")),
        "formatting": ("fmt", lambda n: kernel(n, add)),
        "a report": ("report", lambda n: kernel(n, add)),
    }


def main() -> None:
    print("| Input | Command | CPU seconds | Times as much | MB | Times as much |\n" + "|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input.sass")
        for name, (command, make) in shapes().items():
            if len(sys.argv) > 1 and sys.argv[1] not in name:
                continue
            runs = []
            for lines in SIZES:
                path.write_text(make(lines))
                output = [] if command == "check" else ["-o", Path(folder, "output")]
                runs.append(measure(PROGRAM, command, path, *output))
            small, large = runs
            if large.status not in (0, 1):
                sys.exit(f"{name}: {large.message}")
            time, memory = large.seconds / small.seconds, large.megabytes / small.megabytes
            print(f"| {name} | `{command}` | {large.seconds:.2f} | {time:.1f} | {large.megabytes} | {memory:.1f} |")


if __name__ == "__main__":
    main()
