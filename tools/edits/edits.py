#!/usr/bin/env python3
"""edits.py WARPSMITH: runs edited and assembled cubins on a Hopper GPU. Needs CuPy and nvcc.

With --dry-run it makes every binary and runs none.
"""

import ctypes
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "tests/fixtures"
PROGRAM = str(Path(sys.argv[1]).resolve())
DRY = "--dry-run" in sys.argv
SEEDS = 5
MOVES = ["divide", "calls", "jump_table", "print", "shuffle", "mbarrier", "wgmma", "regions"]
NOP = "--:-:-:-:1 NOP;\n"
failures = 0


def run(*command: object) -> str:
    done = subprocess.run([str(part) for part in command], capture_output=True, text=True, timeout=60, check=False)
    if done.returncode != 0:
        sys.exit(f"{command} failed:\n{done.stdout}{done.stderr}")
    return done.stdout + done.stderr


def report(what: str, passed: bool) -> None:
    global failures
    failures += not (passed or DRY)
    print("made  " if DRY else "ok    " if passed else "FAILED", what, flush=True)


def build(text: str, target: Path | None) -> Path:
    """Inserts the text into a copy of the target, or assembles it."""
    output = Path(tempfile.mkdtemp(dir=".")) / "built"
    Path("in.sass").write_text(text)
    run(PROGRAM, *(("insert", "in.sass", target) if target else ("assemble", "in.sass")), "-o", output)
    return output.resolve()


def with_nops(text: str, seed: int) -> str:
    chance = random.Random(seed)
    return re.sub(r"(?m)^(?=..:.:.:.:. )", lambda _: NOP * chance.choice([0, 0, 1, 3]), text)


def multiplying(text: str) -> str:
    return re.sub(r"(?m)^(.*)FADD", NOP + r"\1FMUL", text)


def launch(cubin: Path, kernel: str, *arrays: Any, count: int | None = None) -> tuple[bytes, bytes]:
    """The last array after a launch of 256 threads, and what they printed."""
    if DRY:
        return b"", b""
    import cupy

    shutil.copy(cubin, name := f"{cubin.parent.name}-{cubin.stem}.cubin")
    buffers = [cupy.asarray(array, dtype="float32") for array in arrays]
    with tempfile.TemporaryFile() as printed:
        saved = os.dup(1)
        os.dup2(printed.fileno(), 1)
        try:
            module = cupy.RawModule(path=name)
            scalars = [] if count is None else [cupy.int32(count)]
            module.get_function(kernel)((2,), (128,), (*buffers, *scalars), shared_mem=512)
            cupy.cuda.runtime.deviceSynchronize()
            ctypes.CDLL(None).fflush(None)
        finally:
            os.dup2(saved, 1)
            os.close(saved)
        printed.seek(0)
        return buffers[-1].get().tobytes(), printed.read()


def floats(values: list[float]) -> bytes:
    return bytes((ctypes.c_float * len(values))(*values))


def check_arithmetic() -> None:
    a, b, zeros = [float(i) for i in range(256)], [i + 0.5 for i in range(256)], [0.0] * 256
    cubin = build((ROOT / "docs/examples/vector_add.sass").read_text(), None)
    sums = [x + y for x, y in zip(a, b)][:250] + [0.0] * 6
    report("vector_add.sass adds", launch(cubin, "vector_add", a, b, zeros, count=250)[0] == floats(sums))
    target = FIXTURES / "add.sm_90.cubin"
    cubin = build(multiplying(run(PROGRAM, "extract", target)), target)
    products = [x * y for x, y in zip(a, b)]
    report("FADD to FMUL, and a NOP, multiplies", launch(cubin, "add", a, b, zeros, count=256)[0] == floats(products))


def check_moves(target: Path, kernels: list[str]) -> None:
    # The tiny and the huge values take the slow path of the division.
    data = [[0.3, 1e-40, 7.0, 3e38, -2.5][i % 5] if i > 127 else i / 7 + 0.1 for i in range(256)]
    text = run(PROGRAM, "extract", target)
    cubins = [build(with_nops(text, seed), target) for seed in range(SEEDS)]
    cubins += [build(text, None), build(with_nops(text, SEEDS), None)]
    for kernel in kernels:
        expected = launch(target, kernel, data, [0.0] * 256)
        meaningful = any(expected[0]) and (kernel != "print" or b"thread 5" in expected[1])
        same = [launch(cubin, kernel, data, [0.0] * 256) == expected for cubin in cubins]
        report(f"{target.name} {kernel}: {SEEDS} inserts and 2 assembled", meaningful and all(same))


def check_launch_routes() -> None:
    def multiplies(program: Path) -> bool:
        return DRY or run(program).startswith("12 ")

    nvcc = ["nvcc", "-arch=sm_90", "--keep", ROOT / "tools/edits/launch.cu", "-o", "launch"]
    run(*nvcc)
    program = Path("launch").resolve()
    report("the unedited program adds", DRY or run(program).startswith("7 "))
    text = multiplying(run(PROGRAM, "extract", program))
    report("a patched program multiplies", multiplies(build(text, program)))
    grown = text.replace(NOP, NOP * 200)
    report("so does one whose cubin had to be compressed", multiplies(build(grown, program)))
    Path("in.sass").write_text(grown)
    run(PROGRAM, "insert", "in.sass", "launch.sm_90.cubin")
    steps = run(*nvcc, "--dryrun").replace("#$ ", "").splitlines()
    first = next(at for at, step in enumerate(steps) if step.startswith("fatbinary"))
    settings = [f"export {step}" for step in steps if step.startswith("PATH=")]
    run("sh", "-ec", "\n".join(settings + [step for step in steps[first:] if not step.startswith("rm ")]))
    report("a relinked program multiplies", multiplies(program))


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    check_arithmetic()
    check_launch_routes()
    check_moves(FIXTURES / "data.sm_90.cubin", ["variables", "stack", "pointers"])
    check_moves(FIXTURES / "moves.sm_90.cubin", MOVES)
    check_moves(FIXTURES / "moves.cuda13.sm_90.cubin", MOVES)
sys.exit(1 if failures else 0)
