"""Runs a folder's plan under Nsight Compute, and leaves the reports there."""

import json
import subprocess
import sys
from pathlib import Path

TIMINGS = 3
SECONDS = 200
TIMES = {"gpu__time_duration.sum": "nanoseconds", "sm__cycles_elapsed.max": "sm_cycles"}
COUNTERS = {
    "smsp__inst_executed.sum": "executed",
    "sm__maximum_warps_per_active_cycle_pct": "occupancy",
    "launch__registers_per_thread": "registers",
    "dram__bytes_read.sum": "dram_read_bytes",
    "dram__bytes_write.sum": "dram_written_bytes",
    "lts__t_sectors.sum": "l2_sectors",
    "lts__t_sectors_srcunit_tex_op_read.sum": "l2_sectors_read_by_l1",
    "lts__t_sectors_srcunit_tex_op_write.sum": "l2_sectors_written_by_l1",
    "l1tex__data_pipe_lsu_wavefronts.sum": "l1_wavefronts",
    "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum": "shared_wavefronts",
}


def launcher(plan: Path, times: int) -> list[str]:
    return [sys.executable, str(Path(__file__).with_name("launcher.py")), str(plan), str(times)]


def drop_failures(folder: Path) -> Path:
    """A fault ruins its process, so the entries that run are found first. Returns their plan."""
    left = json.loads((folder / "plan.json").read_text())
    good: list[object] = []
    plan = folder / "runnable.json"
    while left:
        plan.write_text(json.dumps(left))
        result = subprocess.run(launcher(plan, 1), capture_output=True, text=True, timeout=SECONDS, check=False)
        done = len(result.stdout.splitlines())
        if done < len(left):
            print(f"{left[done]['id']} fails: {result.stderr.splitlines()[-1:]}", flush=True)
            if done == 0 and not good:
                raise RuntimeError(result.stderr)
        good, left = good + left[:done], left[done + 1 :]
    plan.write_text(json.dumps(good))
    return plan


def profile(folder: Path) -> None:
    plan = drop_failures(folder)
    gpu = subprocess.check_output(["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"], text=True)
    (folder / "gpu.txt").write_text(gpu)
    for report, metrics, sections, times in (
        ("times", TIMES, "", TIMINGS),
        ("counters", COUNTERS, "--section SourceCounters", 1),
    ):
        ncu = ["ncu", "--clock-control", "none", "-f", "-o", str(folder / report), "--metrics", ",".join(metrics)]
        with (folder / f"{report}.log").open("w") as log:
            subprocess.run([*ncu, *sections.split(), *launcher(plan, times)], stdout=log, timeout=SECONDS, check=True)
