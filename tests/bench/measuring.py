"""What the benchmarks share: running a process and seeing what it cost."""

import os
import resource
import subprocess
import tempfile
from dataclasses import dataclass

PROGRAM = os.environ.get("WARPSMITH", "build/warpsmith")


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
        with tempfile.TemporaryFile() as errors:
            child = subprocess.Popen([*cap, *map(str, command)], stdout=subprocess.DEVNULL, stderr=errors)
            resource.prlimit(child.pid, resource.RLIMIT_CPU, (60, 60))
            _, status, usage = os.wait4(child.pid, 0)
            errors.seek(0)
            message = errors.readline().decode(errors="replace").strip()
        seconds = usage.ru_utime + usage.ru_stime
        costs.append(Cost(os.waitstatus_to_exitcode(status), seconds, usage.ru_maxrss // 1024, message))
    return min(costs, key=lambda cost: cost.seconds)
