"""Launches the kernels of a plan as `warpsmith run` would, but in one process, since ncu is slow to attach.

usage: launcher.py PLAN TIMES
It prints "launched ID" after each entry, and stops at the first that fails.
"""

import ctypes
import functools
import json
import sys
from pathlib import Path
from typing import Any

import numpy

MAX_DYNAMIC_SHARED_SIZE_BYTES = 8
# Random buffers repeat with this period, which no kernel's stride divides.
PERIOD = 1_000_003

driver = ctypes.CDLL("libcuda.so.1")


def call(name: str, *arguments: object) -> None:
    if status := getattr(driver, name)(*arguments):
        raise RuntimeError(f"{name} gave CUDA error {status}")


def handle(name: str, *arguments: object) -> ctypes.c_void_p:
    result = ctypes.c_void_p()
    call(name, ctypes.byref(result), *arguments)
    return result


@functools.cache
def module(cubin: Path) -> ctypes.c_void_p:
    return handle("cuModuleLoad", bytes(cubin))


def elements(kind: str, text: str, seed: int) -> Any:
    if kind == "bf16":
        return (elements("f32", text, seed).view("u4") >> 16).astype("u2")
    dtype = numpy.dtype(f"{kind[0]}{int(kind[1:]) // 8}")
    if text != "random":
        return numpy.array([float(text) if kind[0] == "f" else int(text)], dtype)
    dice = numpy.random.default_rng(seed)
    if kind[0] == "f":
        return dice.uniform(-1, 1, PERIOD).astype(dtype)
    return numpy.frombuffer(dice.bytes(PERIOD * dtype.itemsize), dtype)


def allocate(kind: str, count: int, fill: str, seed: int) -> ctypes.c_void_p:
    pattern = elements(kind, fill or "0", seed)
    size = ctypes.c_size_t(count * pattern.itemsize)
    address = handle("cuMemAlloc_v2", size)
    if fill:
        data = numpy.tile(pattern, count // len(pattern) + 1)
        call("cuMemcpyHtoD_v2", address, ctypes.c_void_p(data.ctypes.data), size)
    else:
        call("cuMemsetD8_v2", address, 0, size)
    return address


def launch(entry: Any, folder: Path, times: int) -> None:
    function = handle("cuModuleGetFunction", module(folder / entry["cubin"]), entry["name"].encode())
    if entry["shared"]:
        call("cuFuncSetAttribute", function, MAX_DYNAMIC_SHARED_SIZE_BYTES, entry["shared"])
    buffers, values = [], []
    for seed, argument in enumerate(entry["arguments"]):
        shape, _, text = argument.partition("=")
        kind, _, count = shape.partition("x")
        if count:
            buffers.append(allocate(kind, int(count), text, seed))
        values.append(elements("u64", str(buffers[-1].value), 0) if count else elements(kind, text, 0))
    parameters = (ctypes.c_void_p * len(values))(*(value.ctypes.data for value in values)) if values else None
    for _ in range(times):
        call("cuLaunchKernel", function, *entry["grid"], *entry["block"], entry["shared"], None, parameters, None)
        call("cuCtxSynchronize")
    for buffer in buffers:
        call("cuMemFree_v2", buffer)


def main(plan: Path, times: int) -> None:
    call("cuInit", 0)
    call("cuCtxSetCurrent", handle("cuDevicePrimaryCtxRetain", 0))
    for entry in json.loads(plan.read_text()):
        launch(entry, plan.parent, times)
        print("launched", entry["id"], flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
