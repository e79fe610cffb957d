"""Triton kernels to judge the model on. The manifest compiles each in a slow and a mended way."""

# mypy: disable-error-code="no-untyped-def, misc"

import triton
import triton.language as tl


@triton.jit
def column_softmax(y, x, cols, rows: tl.constexpr, wide: tl.constexpr):
    at = tl.arange(0, rows)[:, None] * cols + tl.program_id(0) * wide + tl.arange(0, wide)[None, :]
    values = tl.load(x + at)  # planted: uncoalesced-access
    powers = tl.exp(values - tl.max(values, 0)[None, :])
    tl.store(y + at, powers / tl.sum(powers, 0)[None, :])  # planted: uncoalesced-access


@triton.jit
def softplus(y, x, beta, n, size: tl.constexpr):
    at = tl.program_id(0) * size + tl.arange(0, size)
    values = tl.load(x + at, at < n).to(tl.float32)
    result = tl.log(1 + tl.exp(values * beta)).to(tl.float32)  # planted: double-precision
    tl.store(y + at, result.to(tl.float16), at < n)


@triton.jit
def checker_mask(y, width, height, cell, size: tl.constexpr):
    at = tl.program_id(0).to(tl.int64) * size + tl.arange(0, size)
    colour = (at % width // cell + at // width % height // cell) & 1  # planted: slow-division
    tl.store(y + at, colour.to(tl.float16))


@triton.jit
def linear(y, x, w, features, outputs):
    rows = tl.program_id(0) * 128 + tl.arange(0, 128)
    cols = tl.program_id(1) * 64 + tl.arange(0, 64)
    left = x + rows[:, None] * features + tl.arange(0, 32)[None, :]
    right = w + cols[None, :] * features + tl.arange(0, 32)[:, None]
    acc = tl.zeros((128, 64), tl.float32)
    for k in range(0, features, 32):
        acc = tl.dot(tl.load(left + k), tl.load(right + k), acc)  # planted: narrow-access
    tl.store(y + rows[:, None] * outputs + cols[None, :], tl.maximum(acc, 0).to(tl.bfloat16))


@triton.jit
def causal_attention(out, q, k, v, length):  # planted: register-spill
    first = tl.program_id(0) * 128
    tile = tl.program_id(1) * length * 128 + tl.arange(0, 128)[:, None] * 128 + tl.arange(0, 128)[None, :]
    queries = tl.load(q + tile + first * 128)
    total = tl.zeros((128,), tl.float32)
    acc = tl.zeros((128, 128), tl.float32)
    for start in range(0, first + 128, 128):
        scores = tl.dot(queries, tl.trans(tl.load(k + tile + start * 128)))  # planted: register-spill
        seen = first + tl.arange(0, 128)[:, None] >= start + tl.arange(0, 128)[None, :]
        weights = tl.where(seen, tl.exp2(scores * 0.127), 0)
        total += tl.sum(weights, 1)
        acc = tl.dot(weights.to(tl.float16), tl.load(v + tile + start * 128), acc)  # planted: register-spill
    tl.store(out + tile + first * 128, (acc / total[:, None]).to(tl.float16))
