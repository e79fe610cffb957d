#!/usr/bin/env python3
"""Compiles Triton kernels that use TMA into a folder, for `warpsmith-mutate waits`. Needs no GPU.

Triton's language has no type annotations but `constexpr`.
"""

# mypy: allow-untyped-defs, allow-incomplete-defs, allow-untyped-calls, allow-untyped-decorators
import argparse
import random
from pathlib import Path
from typing import Any

import triton
import triton.language as tl


@triton.jit
def product(a, b, c, size, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, ROLES: tl.constexpr):
    row, column = tl.program_id(0) * BM, tl.program_id(1) * BN
    total = tl.zeros((BM, BN), tl.float32)
    for k in tl.range(size // BK, warp_specialize=ROLES):
        total = tl.dot(a.load([row, k * BK]), b.load([column, k * BK]).T, total)
    c.store([row, column], total.to(tl.float16))


@triton.jit
def persistent(a, b, c, size, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, ROLES: tl.constexpr):
    across = size // BN
    for tile in tl.range(tl.program_id(0), size // BM * across, tl.num_programs(0), flatten=True, warp_specialize=ROLES):
        row, column = tile // across * BM, tile % across * BN
        total = tl.zeros((BM, BN), tl.float32)
        for k in range(size // BK):
            total = tl.dot(a.load([row, k * BK]), b.load([column, k * BK]).T, total)
        c.store([row, column], total.to(tl.float16))


@triton.jit
def attention(q, k, v, out, size, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, ROLES: tl.constexpr):
    row = tl.program_id(0) * BM
    queries = q.load([row, 0])
    highest = tl.full((BM,), -float("inf"), tl.float32)
    weight = tl.zeros((BM,), tl.float32)
    total = tl.zeros((BM, BK), tl.float32)
    for start in tl.range(0, size, BN, warp_specialize=ROLES):
        scores = tl.dot(queries, k.load([start, 0]).T)
        higher = tl.maximum(highest, tl.max(scores, 1))
        shares = tl.exp2(scores - higher[:, None])
        fade = tl.exp2(highest - higher)
        weight = weight * fade + tl.sum(shares, 1)
        total = tl.dot(shares.to(tl.float16), v.load([start, 0]), total * fade[:, None])
        highest = higher
    out.store([row, 0], (total / weight[:, None]).to(tl.float16))


@triton.jit
def rows(a, b, c, size, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, ROLES: tl.constexpr):
    for row in tl.range(tl.program_id(0) * BM, size, tl.num_programs(0) * BM, num_stages=3 if ROLES else 1):
        both = a.load([row, 0]).to(tl.float32) * b.load([row, 0]).to(tl.float32)
        c.store([row, 0], (both - tl.max(both, 1)[:, None]).to(tl.float16))


# The shape of each descriptor.
KERNELS = [(product, "MK NK MN"), (persistent, "MK NK MN"), (attention, "MK NK NK MK"), (rows, "MK MK MK")]


def compile_one(function: Any, shapes: str, chip: int, roles: bool, dice: random.Random) -> tuple[str, bytes]:
    sizes = {"M": dice.choice([64, 128]) if chip == 120 else 128, "N": dice.choice([64, 128]), "K": 64}
    options = {"num_warps": dice.choice([4, 8]), "num_stages": dice.choice([1, 2, 3, 4])}
    constants: dict[str, int] = {**{f"B{axis}": size for axis, size in sizes.items()}, "ROLES": roles}
    types = [*(f"tensordesc<fp16[{sizes[axes[0]]},{sizes[axes[1]]}]>" for axes in shapes.split()), "i32"]
    signature = dict(zip(function.arg_names, [*types, *["constexpr"] * len(constants)]))
    source = triton.compiler.ASTSource(function, signature, constants)
    compiled = triton.compile(source, target=triton.backends.compiler.GPUTarget("cuda", chip, 32), options=options)
    return "_".join(map(str, [function.__name__, *constants.values(), *options.values()])), compiled.asm["cubin"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=1, help="varies the tiles, the warps and the stages")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    dice = random.Random(options.seed)
    for function, shapes in KERNELS:
        for chip in 90, 100, 120:
            # Triton 3.6 gives warps different roles only from sm_100.
            for roles in False, chip > 90 or function is rows:
                title, cubin = compile_one(function, shapes, chip, roles, dice)
                (options.folder / f"{title}.sm_{chip}.cubin").write_bytes(cubin)


if __name__ == "__main__":
    main()
