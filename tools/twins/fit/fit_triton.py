"""Triton kernels to fit the model on. The manifest compiles each in a slow and a mended way."""

# mypy: disable-error-code="no-untyped-def, misc"

import triton
import triton.language as tl


@triton.jit
def scale_lines(y, x, n, down: tl.constexpr, size: tl.constexpr):
    along = tl.program_id(1) * size + tl.arange(0, size)
    at = along * n + tl.program_id(0) if down else tl.program_id(0) * n + along
    tl.store(y + at, 2 * tl.load(x + at))  # planted: uncoalesced-access


@triton.jit
def add_bytes(y, a, b, n, size: tl.constexpr):
    at = tl.program_id(0) * size + tl.arange(0, size)
    tl.store(y + at, tl.load(a + at, at < n) + tl.load(b + at, at < n), at < n)  # planted: narrow-access


@triton.jit
def bias_gradient(total, x, rows, size: tl.constexpr):
    cols = tl.arange(0, size)
    sums = tl.zeros((size,), tl.float32)
    for row in tl.range(rows, loop_unroll_factor=8):
        sums += tl.load(x + (tl.program_id(0) * rows + row) * size + cols)
    tl.atomic_add(total + cols, sums, sem="relaxed")  # planted: contended-atomic


@triton.jit
def matmul(c, a, b, n, depth, high: tl.constexpr, wide: tl.constexpr):  # planted: register-spill
    rows = tl.program_id(0) * high + tl.arange(0, high)
    cols = tl.program_id(1) * wide + tl.arange(0, wide)
    ks = tl.arange(0, 64)
    acc = tl.zeros((high, wide), tl.float32)
    for k in range(0, depth, 64):
        left = tl.load(a + rows[:, None] * depth + k + ks[None, :])
        right = tl.load(b + (k + ks[:, None]) * n + cols[None, :])
        acc = tl.dot(left, right, acc)  # planted: register-spill
    tl.store(c + rows[:, None] * n + cols[None, :], acc.to(tl.float16))


@triton.jit
def attention(out, q, k, v, length, size: tl.constexpr):  # planted: low-occupancy
    head = tl.program_id(1) * length * 64
    dims = tl.arange(0, 64)
    own = head + (tl.program_id(0) * 64 + tl.arange(0, 64))[:, None] * 64 + dims[None, :]
    queries = tl.load(q + own)
    top = tl.full((64,), -1e30, tl.float32)
    total = tl.zeros((64,), tl.float32)
    acc = tl.zeros((64, 64), tl.float32)
    for start in range(0, length, size):
        at = head + (start + tl.arange(0, size))[:, None] * 64 + dims[None, :]
        scores = tl.dot(queries, tl.trans(tl.load(k + at))) * 0.18
        new_top = tl.maximum(top, tl.max(scores, 1))
        weights = tl.exp2(scores - new_top[:, None])
        fade = tl.exp2(top - new_top)
        total = total * fade + tl.sum(weights, 1)
        acc = tl.dot(weights.to(tl.float16), tl.load(v + at), acc * fade[:, None])
        top = new_top
    tl.store(out + own, (acc / total[:, None]).to(tl.float16))
