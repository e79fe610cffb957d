"""Kernels for the tests of warpsmith.triton."""

import triton
import triton.language as tl


@triton.jit
def add(x, y, out, n, BLOCK: tl.constexpr = 256, UNUSED: tl.constexpr = 0):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at, at < n) + tl.load(y + at, at < n), at < n)


@triton.jit
def column_sums(x, out, stride, BLOCK: tl.constexpr):
    column = tl.load(x + tl.program_id(0) + tl.arange(0, BLOCK) * stride)  # strided
    tl.store(out + tl.program_id(0), tl.sum(column, 0))


@triton.jit
def mixed(pair, absent, flags: tl.const, scale, on, big, one):
    at = tl.arange(0, 32) * one
    tl.store(pair[0] + at, scale + pair[1] + big, on & tl.load(flags + at))


@triton.jit
def double_tile(source, target):
    at = [tl.program_id(0) * 64, 0]
    tile = source.load(at)
    target.store(at, tile + tile)
