#!/usr/bin/env python3
"""Compares `warpsmith report` with what Nsight Compute recorded for the twins. Needs no GPU."""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from cases import FIXTURES, SUITES

EXCESS_TOLERANCE = 0.1
EXECUTED_TOLERANCE = 0.05
# The goal of each figure, as a share of its cases.
GOALS = {
    "planted cause first, at its line": 0.9,
    "planted cause first, at its line, in slow.cu": 0.9,
    "planted cause absent from the twin": 0.9,
    "excess of clean accesses within 10%": 0.97,
    "excess of wasteful accesses within 10%": 0.9,
    "excess unknown where data decides the address": 1,
    "executed within 5%": 1,
    "time predicted": 1,
}
FIRST, FIRST_IN_SLOW, ABSENT, CLEAN, WASTEFUL, UNKNOWN, EXECUTED, TIMED = GOALS


@dataclass
class Score:
    hits: dict[str, list[bool]] = field(default_factory=lambda: defaultdict(list))
    time_errors: list[float] = field(default_factory=list)
    durations: list[tuple[float, str]] = field(default_factory=list)
    misses: list[str] = field(default_factory=list)  # of the latest kernel

    def count(self, figure: str, hit: bool, miss: str) -> None:
        self.hits[figure].append(hit)
        if not hit:
            self.misses.append(miss)


def within(predicted: float | None, measured: float, tolerance: float) -> bool:
    return predicted is not None and abs(predicted - measured) <= tolerance * measured


def shown(value: float | None, digits: int) -> str:
    return "unknown" if value is None else f"{value:.{digits}f}"


def report_command(program: str, suite: str, kernel: Any) -> list[str]:
    command = [program, "report", os.path.relpath(FIXTURES / suite / kernel["cubin"]), "-k", kernel["name"], "--json"]
    for option in ("grid", "block"):
        command += [f"--{option}", ",".join(map(str, kernel[option]))]
    return [*command, "--gpu", kernel["gpu"], "--shared", str(kernel["shared"]), *kernel["arguments"]]


def child_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def predict(command: list[str], kernel: Any, score: Score) -> Any:
    """A report that fails predicts nothing."""
    busy_before, start = child_seconds(), time.perf_counter()
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    busy, wall = child_seconds() - busy_before, time.perf_counter() - start
    # On a busy machine the processor's time is the fairer one, and with several threads the clock's.
    score.durations.append((min(wall, busy), kernel["id"]))
    if result.returncode:
        print(f"{kernel['id']}: {result.stderr.strip()}", file=sys.stderr)
        return None
    return next(one for one in json.loads(result.stdout)["kernels"] if one["name"] == kernel["name"])


def judge_findings(kernel: Any, twin: Any, predicted: Any, score: Score) -> None:
    findings = predicted["findings"] if predicted else []
    in_slow = kernel["source"] == "slow.cu"
    if kernel["planted"] and (kernel["confirmed"] or in_slow):
        first = {"code": findings[0]["code"], "line": findings[0]["line"]} if findings else None
        planted = " or ".join(f"{cause['code']}:{cause['line']}" for cause in kernel["planted"])
        score.count(FIRST_IN_SLOW if in_slow else FIRST, first in kernel["planted"], f"{planted} is not first")
    elif twin and twin["confirmed"]:
        code = twin["planted"][0]["code"]
        absent = bool(predicted) and all(finding["code"] != code for finding in findings)
        score.count(ABSENT, absent, f"{code} is not absent")


def judge_accesses(kernel: Any, predicted: Any, score: Score) -> None:
    excesses = {(one["offset"], one["space"]): one["excess"] for one in predicted["accesses"]} if predicted else {}
    for offset, space, actual, ideal, indirect, line, opcode in kernel["accesses"]:
        excess = excesses.get((offset, space))
        miss = f"{opcode} at {offset:#x}, line {line}: {space} excess {shown(excess, 2)}"
        if indirect:
            score.count(UNKNOWN, excess is None, f"{miss} is a guess")
        elif ideal:
            figure = WASTEFUL if actual > ideal * (1 + EXCESS_TOLERANCE) else CLEAN
            hit = within(excess, actual / ideal, EXCESS_TOLERANCE)
            score.count(figure, hit, f"{miss}, measured {actual}/{ideal} = {actual / ideal:.2f}")


def judge_totals(kernel: Any, predicted: Any, score: Score) -> None:
    executed, microseconds = (predicted[key] if predicted else None for key in ("executed", "microseconds"))
    if not kernel["steered_by_data"]:
        hit = within(executed, kernel["executed"], EXECUTED_TOLERANCE)
        score.count(EXECUTED, hit, f"executed {shown(executed, 0)}, measured {kernel['executed']}")
    score.count(TIMED, microseconds is not None, "no time")
    # No prediction counts as an error of 100%.
    score.time_errors.append(abs((microseconds or 0) / kernel["microseconds"] - 1))


def summary(kernel: Any, predicted: Any) -> str:
    text = f"{kernel['id']:34} {kernel['microseconds']:8.1f} µs"
    if not predicted:
        return text
    microseconds, executed = predicted["microseconds"], predicted["executed"]
    text += f", predicted {shown(microseconds, 1):>7} ({(microseconds or 0) / kernel['microseconds'] - 1:+5.0%})"
    text += f", executed {(executed or 0) / kernel['executed'] - 1:+4.0%}"
    text += f", gain {kernel['gain']}" if kernel["gain"] else ""
    return text + "".join(
        f", {one['code']}:{one['line']} {shown(one['speedup'], 2)}x" for one in predicted["findings"][:3]
    )


def print_figures(suite: str, score: Score) -> None:
    print(f"{suite}: {len(score.durations)} launches")
    for figure, goal in GOALS.items():
        if hits := score.hits[figure]:
            print(f"  {figure:48}{sum(hits):5} of {len(hits):<5}{sum(hits) / len(hits):7.1%}  (goal {goal:.0%})")
    median, mean = statistics.median(score.time_errors), statistics.mean(score.time_errors)
    print(f"  error of the time: median {median:.1%} (goal 25%), mean {mean:.1%} (goal 10%)")
    seconds, slowest = max(score.durations)
    print(f"  slowest report: {seconds * 1000:.0f} ms, for {slowest} (goal 100 ms)")


def score_suite(suite: str, options: argparse.Namespace) -> None:
    kernels = {one["id"]: one for one in json.loads((FIXTURES / suite / "recorded.json").read_text())["kernels"]}
    score = Score()
    for name, kernel in kernels.items():
        if options.k not in name:
            continue
        command = report_command(options.program, suite, kernel)
        predicted = predict(command, kernel, score)
        score.misses.clear()
        judge_findings(kernel, kernels.get(kernel["twin"]), predicted, score)
        judge_accesses(kernel, predicted, score)
        judge_totals(kernel, predicted, score)
        if options.verbose:
            print(summary(kernel, predicted), *([" ".join(command)] if options.k else []), *score.misses, sep="\n    ")
    if score.durations:
        print_figures(suite, score)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", nargs="?", choices=SUITES, default="fit")
    parser.add_argument("--verbose", action="store_true", help="print each kernel and each miss")
    parser.add_argument("-k", default="", metavar="NAME", help="only the kernels with this in their names")
    parser.add_argument("--program", default=os.environ.get("WARPSMITH", "build/warpsmith"), metavar="PATH")
    options = parser.parse_args()
    score_suite(options.suite, options)


if __name__ == "__main__":
    main()
