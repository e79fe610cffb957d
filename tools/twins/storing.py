"""Turns Nsight Compute's reports into a suite's recorded.json."""

import csv
import itertools
import json
import re
import shutil
import statistics
import subprocess
from pathlib import Path
from typing import Any

from profiling import COUNTERS, TIMES, TIMINGS

# A twin that is faster by less shows that the planted cause is none.
LEAST_GAIN = 1.1
SPACES = {
    "shared": ("L1 Wavefronts Shared", "L1 Wavefronts Shared Ideal"),
    "global": ("L2 Theoretical Sectors Global", "L2 Theoretical Sectors Global Ideal"),
}


def table(report: Path, *options: str) -> list[list[str]]:
    command = ["ncu", "-i", str(report), "--csv", "--print-units", "base", *options]
    return [row for row in csv.reader(subprocess.check_output(command, text=True).splitlines()) if row]


def number(text: str) -> float:
    value = float(text.replace(",", ""))
    return int(value) if value.is_integer() else value


def totals(report: Path, metrics: dict[str, str]) -> list[dict[str, float]]:
    header, _units, *rows = table(report, "--page", "raw")
    return [{name: number(row[header.index(metric)]) for metric, name in metrics.items()} for row in rows]


def listings(report: Path) -> list[list[dict[str, str]]]:
    """For each launch, its instructions."""
    launches: list[list[dict[str, str]]] = []
    header: list[str] = []
    for row in table(report, "--page", "source", "--print-source", "sass"):
        if row[0] == "Address":
            header = row
            launches.append([])
        elif row[0].startswith("0x"):
            launches[-1].append(dict(zip(header, row, strict=True)))
    # ncu 2025.3 prints most listings twice if the report has several.
    return [listing for listing, _repeats in itertools.groupby(launches)]


def instruction_figures(entry: Any, listing: list[dict[str, str]]) -> dict[str, Any]:
    counts: list[list[float]] = []
    accesses = []
    for row in listing:
        offset = int(row["Address"], 16) - int(listing[0]["Address"], 16)
        executed = number(row["Instructions Executed"])
        if not counts or counts[-1][1] != executed:
            counts.append([offset, executed])
        for space, columns in SPACES.items():
            actual, ideal = (number(row.get(column, "0")) for column in columns)
            if actual or ideal:
                opcode = re.sub(r"^@\S+\s+", "", row["Source"].strip()).split()[0]
                line, indirect = entry["lines"][str(offset)], offset in entry["indirect"]
                accesses.append([offset, space, actual, ideal, indirect, line, opcode])
    return {"executed_from": counts, "accesses": accesses}


def store(folder: Path, fixtures: Path) -> None:
    device = (folder / "gpu.txt").read_text().strip()
    times = totals(folder / "times.ncu-rep", TIMES)
    timings = [times[start : start + TIMINGS] for start in range(0, len(times), TIMINGS)]
    report = folder / "counters.ncu-rep"
    plan = json.loads((folder / "runnable.json").read_text())
    kernels: dict[str, Any] = {}
    launches = zip(plan, timings, totals(report, COUNTERS), listings(report), strict=True)
    for entry, timing, counters, listing in launches:
        listed = sum(number(row["Instructions Executed"]) for row in listing)
        if abs(listed / counters["executed"] - 1) > 0.01 and not entry["steered_by_data"]:
            print(f"{entry['id']}: its listing executes {listed}, and the counter says {counters['executed']}")
        kernels[entry["id"]] = {
            **{key: value for key, value in entry.items() if key not in ("lines", "indirect")},
            "gpu": device.split()[1].lower(),
            "gain": None,
            "confirmed": False,
            "microseconds": statistics.median(run["nanoseconds"] for run in timing) / 1000,
            "sm_cycles": statistics.median(run["sm_cycles"] for run in timing),
            **counters,
            "occupancy": counters["occupancy"] / 100,
            **instruction_figures(entry, listing),
        }
    for kernel in kernels.values():
        if kernel["planted"] and kernel["twin"]:
            kernel["gain"] = round(kernel["microseconds"] / kernels[kernel["twin"]]["microseconds"], 2)
            kernel["confirmed"] = kernel["gain"] >= LEAST_GAIN
    for old in fixtures.glob("*.cubin"):
        old.unlink()
    for cubin in {kernel["cubin"] for kernel in kernels.values()}:
        shutil.copyfile(folder / cubin, fixtures / cubin)
    lines = ",\n".join(json.dumps(kernel, separators=(",", ":")) for kernel in kernels.values())
    (fixtures / "recorded.json").write_text(f'{{"device":{json.dumps(device)},"kernels":[\n{lines}\n]}}\n')
