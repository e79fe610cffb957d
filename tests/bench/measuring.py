"""What the benchmarks share: running a process and seeing what it cost."""

import os
import resource
import subprocess
import tempfile
import time
from collections.abc import Iterable
from dataclasses import dataclass

PROGRAM = os.path.abspath(os.environ.get("WARPSMITH", "build/warpsmith"))


@dataclass
class Cost:
    status: int
    seconds: float  # of CPU time
    megabytes: int
    message: str  # the first line of standard error


def measure(*command: object, runs: int = 1, cap_megabytes: int = 0) -> Cost:
    """The quickest of some runs. The cap is on the address space."""
    cap = ["prlimit", f"--as={cap_megabytes << 20}"] if cap_megabytes else []
    costs = []
    for _ in range(runs):
        with tempfile.TemporaryFile() as errors, tempfile.NamedTemporaryFile("r") as peak:
            # A child of ours would count our memory as its own.
            words = ["time", "-f", "%M", "-o", peak.name, *cap, *map(str, command)]
            child = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=errors)
            resource.prlimit(child.pid, resource.RLIMIT_CPU, (60, 60))
            _, status, usage = os.wait4(child.pid, 0)
            errors.seek(0)
            message = errors.readline().decode(errors="replace").strip()
            megabytes = round(int(peak.read().split()[-1]) / 1024)
        costs.append(Cost(os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime, megabytes, message))
    return min(costs, key=lambda cost: cost.seconds)


def clock(*command: object, runs: int = 1) -> float:
    """The seconds from a process's start to its end, in the quickest of some runs. It may exit with 1."""
    words, times = list(map(str, command)), []
    for _ in range(runs):
        start = time.perf_counter()
        result = subprocess.run(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=False)
        times.append(time.perf_counter() - start)
        if result.returncode not in (0, 1):
            result.check_returncode()
    return min(times)


def output_of(*command: object) -> str:
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True).stdout


def percentile(samples: Iterable[float], share: float) -> float:
    ordered = sorted(samples)
    return ordered[round(share * (len(ordered) - 1))]


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_heading(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")
