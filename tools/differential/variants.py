"""Other control codes and orders for a compiled kernel. Each variant is a list of steps, so it can be bisected."""

import os
import re
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

PROGRAM = os.environ.get("WARPSMITH", str(Path(__file__).resolve().parents[2] / "build/warpsmith"))
CONTROL = re.compile(r"^ *[-0-9a-f]{2}:.:.:.:.")


class Refused(Exception):
    """warpsmith does not pass the code, so it must not run."""


def call(*command: object) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise Refused(next((line for line in done.stderr.splitlines() if "error" in line), done.stderr[:300]))
    return done.stdout


@dataclass
class Variant:
    title: str
    steps: list[str]
    build: Callable[[list[int]], Path]  # a cubin with those steps taken


class Variants:
    def __init__(self, original: Path, kernel: str) -> None:
        self.original, self.kernel = original, kernel
        self.lines = call(PROGRAM, "extract", original, "-k", kernel).splitlines()
        self.code = [number for number, line in enumerate(self.lines) if CONTROL.match(line)]
        self.built = 0

    def insert(self, lines: list[str]) -> Path:
        # CuPy remembers a module by its path.
        self.built += 1
        source, cubin = self.original.with_suffix(".sass"), self.original.with_suffix(f".{self.built}.cubin")
        source.write_text("\n".join(lines) + "\n")
        call(PROGRAM, "insert", source, self.original, "-o", cubin)
        return cubin

    def opened(self, chosen: list[int]) -> list[str]:
        """Without reuse flags, and without the control codes of the chosen instructions."""
        lines = [line.replace(".reuse", "") if not line.startswith(".reuse_flags") else "" for line in self.lines]
        for index in chosen:
            lines[self.code[index]] = CONTROL.sub("", lines[self.code[index]])
        return lines

    def stripped(self) -> Variant:
        return Variant("stripped", [self.lines[at] for at in self.code], lambda steps: self.insert(self.opened(steps)))

    def named(self) -> Variant:
        """Its one step is `extract --names`, which leaves registers and control codes to warpsmith."""

        def build(steps: list[int]) -> Path:
            lines = call(PROGRAM, "extract", self.original, "-k", self.kernel, "--names").splitlines()
            if "<REGISTER_MAPPING>" not in lines:
                raise Refused(next((line for line in lines if "has no names" in line), "the kernel has no names"))
            return self.insert(lines if steps else self.lines)

        return Variant("named", ["all names"], build)

    def optimized(self) -> Variant:
        """Its one step is `optimize` without a launch."""

        def build(steps: list[int]) -> Path:
            cubin = self.insert(self.lines)
            if steps:
                call(PROGRAM, "optimize", self.original, "-k", self.kernel, "-o", cubin)
            return cubin

        return Variant("optimized", ["all changes"], build)

    def in_blocks(self, title: str, keep_controls: bool) -> Variant:
        runs: list[list[int]] = []
        for at in self.code:
            if runs and runs[-1][-1] == at - 1:
                runs[-1].append(at)
            else:
                runs.append([at])

        def build(steps: list[int]) -> Path:
            lines = self.opened([] if keep_controls else list(range(len(self.code))))
            for step in steps:
                lines[runs[step][0]] = "<SCHEDULE_BLOCK>\n" + lines[runs[step][0]]
                lines[runs[step][-1]] += "\n</SCHEDULE_BLOCK>"
            return self.insert(lines)

        return Variant(title, [f"the block from line {run[0] + 1}" for run in runs], build)

    def shuffled(self, seed: int) -> Variant:
        """Each step is a new order for some neighbouring instructions."""
        orders = call(f"{PROGRAM}-mutate", "shuffle", self.original, self.kernel, seed).splitlines()

        def build(steps: list[int]) -> Path:
            before = self.opened(list(range(len(self.code))))
            lines = list(before)
            for step in steps:
                order = [self.code[int(index)] for index in orders[step].split()]
                for place, at in zip(sorted(order), order, strict=True):
                    lines[place] = before[at]
            return self.insert(lines)

        return Variant(f"shuffled {seed}", orders, build)

    def weakened(self, seed: int) -> Variant:
        """Each step is an instruction's index and its new control code."""
        changes = call(f"{PROGRAM}-mutate", "weaken", self.original, self.kernel, seed).splitlines()

        def build(steps: list[int]) -> Path:
            lines = list(self.lines)
            for step in steps:
                index, control = changes[step].split()[:2]
                lines[self.code[int(index)]] = CONTROL.sub(control, lines[self.code[int(index)]])
            return self.insert(lines)

        return Variant(f"weakened {seed}", changes, build)

    def makers(self, seed: int, weakenings: int) -> list[Callable[[], Variant]]:
        def weakening(number: int) -> Callable[[], Variant]:
            return lambda: self.weakened(seed * 12 + number)

        return [
            self.stripped,
            self.named,
            self.optimized,
            lambda: self.in_blocks("blocks", False),
            lambda: self.in_blocks("blocks with control codes", True),
            lambda: self.shuffled(seed),
            *map(weakening, range(weakenings)),
        ]
