#!/usr/bin/env python3
"""Runs the mutants of a plan on a Hopper GPU, and prints how many of six runs gave another output than the cubin.

A plan has the columns kernel, offset, change and bits: a new control code, or a whole word. Each kernel takes
(input, output, rounds, seed) and runs as one block of 128 threads.

usage: run_mutants.py CUBIN PLAN > RESULTS
"""

import ctypes
import random
import struct
import sys
from collections import defaultdict
from pathlib import Path

BUFFER_BYTES = 1 << 16
RUNS = 6
ROUNDS = 6
CONTROL_SHIFT = 105
CONTROL_MASK = (1 << 17) - 1


def code_offsets(cubin: bytes) -> dict[str, int]:
    (table,) = struct.unpack_from("<Q", cubin, 0x28)
    size, count, names = struct.unpack_from("<3H", cubin, 0x3A)
    sections = [struct.unpack_from("<I20xQ", cubin, table + size * index) for index in range(count)]
    offsets = {}
    for name, offset in sections:
        start = sections[names][1] + name
        offsets[cubin[start : cubin.index(0, start)].decode()] = offset
    return offsets


def patch(cubin: bytearray, at: int, bits: int) -> None:
    if bits <= CONTROL_MASK:
        old = int.from_bytes(cubin[at : at + 16], "little")
        bits = old & ~(CONTROL_MASK << CONTROL_SHIFT) | bits << CONTROL_SHIFT
    cubin[at : at + 16] = bits.to_bytes(16, "little")


def make_input(run: int) -> bytes:
    """Odd runs are ordinary numbers as halves, floats and doubles, so that no NaN hides a difference."""
    dice = random.Random(run)
    words = (dice.getrandbits(32) for _ in range(BUFFER_BYTES // 4))
    return b"".join(struct.pack("<I", word & 0x007F03FF | 0x3F803C00 if run % 2 else word) for word in words)


class Device:
    def __init__(self) -> None:
        self.driver = ctypes.CDLL("libcuda.so.1")
        context = ctypes.c_void_p()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
        self.call("cuCtxSetCurrent", context)
        self.size = ctypes.c_size_t(RUNS * BUFFER_BYTES)
        self.input, self.output = ctypes.c_uint64(), ctypes.c_uint64()
        self.call("cuMemAlloc_v2", ctypes.byref(self.input), self.size)
        self.call("cuMemAlloc_v2", ctypes.byref(self.output), self.size)
        self.call("cuMemcpyHtoD_v2", self.input, b"".join(map(make_input, range(RUNS))), self.size)
        self.results = ctypes.create_string_buffer(self.size.value)

    def call(self, name: str, *arguments: object) -> None:
        if status := getattr(self.driver, name)(*arguments):
            raise RuntimeError(f"{name} failed with {status}")

    def outputs(self, module: ctypes.c_void_p, kernel: str) -> list[bytes]:
        function = ctypes.c_void_p()
        self.call("cuModuleGetFunction", ctypes.byref(function), module, kernel.encode())
        self.call("cuMemsetD8_v2", self.output, 0, self.size)
        for run in range(RUNS):
            values = [
                ctypes.c_uint64(self.input.value + run * BUFFER_BYTES),
                ctypes.c_uint64(self.output.value + run * BUFFER_BYTES),
                ctypes.c_uint32(ROUNDS),
                ctypes.c_uint32(0x3F9A3C71 + 0x10203 * run),
            ]
            pointers = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
            self.call("cuLaunchKernel", function, 1, 1, 1, 128, 1, 1, 0, None, pointers, None)
        self.call("cuMemcpyDtoH_v2", self.results, self.output, self.size)
        view = memoryview(self.results)
        return [bytes(view[run * BUFFER_BYTES : (run + 1) * BUFFER_BYTES]) for run in range(RUNS)]

    def run(self, cubin: bytes, kernels: list[str]) -> dict[str, list[int]]:
        """The hash of each run's output."""
        module = ctypes.c_void_p()
        self.call("cuModuleLoadData", ctypes.byref(module), cubin)
        hashes = {}
        for kernel in kernels:
            try:
                hashes[kernel] = list(map(hash, self.outputs(module, kernel)))
            except RuntimeError as error:
                sys.exit(f"{kernel}: {error}")
        self.call("cuModuleUnload", module)
        return hashes


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    cubin = Path(sys.argv[1]).read_bytes()
    offsets = code_offsets(cubin)
    plan: dict[str, list[list[str]]] = defaultdict(list)
    for line in Path(sys.argv[2]).read_text().splitlines():
        plan[line.split("\t")[0]].append(line.split("\t"))
    device = Device()
    expected = device.run(cubin, list(plan))
    for kernel, hashes in device.run(cubin, list(plan)).items():
        if hashes != expected[kernel]:
            print(f"{kernel} differs from run to run, and is left out", file=sys.stderr)
            del plan[kernel]
    print("kernel\toffset\tchange\tbits\twrong_runs")
    # Loading is slow, so each load holds one mutant of every kernel.
    for turn in range(max(map(len, plan.values()))):
        rows = [mutants[turn] for mutants in plan.values() if turn < len(mutants)]
        mutated = bytearray(cubin)
        for kernel, offset, _, bits in rows:
            patch(mutated, offsets[f".text.{kernel}"] + int(offset, 16), int(bits, 16))
        found = device.run(bytes(mutated), [row[0] for row in rows])
        for row in rows:
            wrong = sum(a != b for a, b in zip(found[row[0]], expected[row[0]], strict=True))
            print(*row, wrong, sep="\t", flush=True)


if __name__ == "__main__":
    main()
