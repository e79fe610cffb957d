"""Triton kernels of the kinds that people tune. Triton's language has no type annotations but `constexpr`."""

# mypy: allow-untyped-defs, allow-incomplete-defs, allow-untyped-calls, allow-untyped-decorators
import triton
import triton.language as tl


@triton.jit
def matmul(a, b, c, size, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, GELU: tl.constexpr):
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    columns = tl.program_id(1) * BN + tl.arange(0, BN)
    depth = tl.arange(0, BK)
    total = tl.zeros((BM, BN), c.dtype.element_ty if c.dtype.element_ty.is_int() else tl.float32)
    for k in range(0, size, BK):
        left = tl.load(a + rows[:, None] * size + k + depth[None, :], mask=k + depth[None, :] < size)
        right = tl.load(b + columns[None, :] * size + k + depth[:, None], mask=k + depth[:, None] < size)
        total = tl.dot(left, right, total, out_dtype=total.dtype)
    if GELU:
        total = total * tl.sigmoid(1.702 * total)
    tl.store(c + rows[:, None] * size + columns[None, :], total)


@triton.jit
def matmul_tma(a, b, c, size, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    row, column = tl.program_id(0) * BM, tl.program_id(1) * BN
    total = tl.zeros((BM, BN), tl.float32)
    for k in range(size // BK):
        total = tl.dot(a.load([row, k * BK]), b.load([column, k * BK]).T, total)
    c.store([row, column], total.to(tl.float16))


@triton.jit
def attention(q, k, v, out, length, D: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr, CAUSAL: tl.constexpr):
    head = tl.program_id(1) * length * D
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    features = tl.arange(0, D)
    queries = tl.load(q + head + rows[:, None] * D + features[None, :])
    highest = tl.full((BM,), -float("inf"), tl.float32)
    weight = tl.zeros((BM,), tl.float32)
    total = tl.zeros((BM, D), tl.float32)
    for start in range(0, (tl.program_id(0) + 1) * BM if CAUSAL else length, BN):
        columns = start + tl.arange(0, BN)
        scores = tl.dot(queries, tl.load(k + head + columns[None, :] * D + features[:, None])) * 0.18
        if CAUSAL:
            scores = tl.where(rows[:, None] >= columns[None, :], scores, -1.0e6)
        higher = tl.maximum(highest, tl.max(scores, 1))
        shares = tl.exp2(scores - higher[:, None])
        fade = tl.exp2(highest - higher)
        weight = weight * fade + tl.sum(shares, 1)
        values = tl.load(v + head + columns[:, None] * D + features[None, :])
        total = tl.dot(shares.to(values.dtype), values, total * fade[:, None])
        highest = higher
    tl.store(out + head + rows[:, None] * D + features[None, :], total / weight[:, None])


@triton.jit
def attention_backward(q, k, v, out, length, D: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr, CAUSAL: tl.constexpr):
    head = tl.program_id(1) * length * D
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    features = tl.arange(0, D)
    own = head + rows[:, None] * D + features[None, :]
    keys, values = tl.load(k + own), tl.load(v + own)
    key_change = tl.zeros((BM, D), tl.float32)
    value_change = tl.zeros((BM, D), tl.float32)
    for start in range(0, length, BN):
        columns = start + tl.arange(0, BN)
        queries = tl.load(q + head + columns[None, :] * D + features[:, None])
        change = tl.load(v + head + columns[:, None] * D + features[None, :])
        shares = tl.exp2(tl.dot(keys, queries) * 0.1 - 4)
        if CAUSAL:
            shares = tl.where(rows[:, None] <= columns[None, :], shares, 0.0)
        value_change = tl.dot(shares.to(keys.dtype), change, value_change)
        slopes = shares * (tl.dot(values, tl.trans(change)) - 0.5)
        key_change = tl.dot(slopes.to(keys.dtype), tl.trans(queries), key_change)
    tl.store(out + own, key_change + value_change)


@triton.jit
def decayed_sum(a, x, b, y):
    return a * b, x * b + y


@triton.jit
def by_rows(x, out, width, BLOCK: tl.constexpr, KIND: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    at = tl.program_id(0) * width + columns
    row = tl.load(x + at, mask=columns < width, other=0).to(tl.float32)
    if KIND == "softmax":
        row = tl.exp(row - tl.max(row, 0))
        row = row / tl.sum(row, 0)
    elif KIND == "layer_norm":
        row -= tl.sum(row, 0) / width
        row = row / tl.sqrt(tl.sum(row * row, 0) / width + 1e-5) * tl.load(x + columns)
    elif KIND == "rms_norm":
        row = row * tl.rsqrt(tl.sum(row * row, 0) / width + 1e-6)
    elif KIND == "cross_entropy":
        row = tl.log(tl.sum(tl.exp(row), 0)) - row + tl.argmax(row, 0)
    elif KIND == "cumsum":
        row = tl.cumsum(row, 0)
    elif KIND == "recurrence":
        _, row = tl.associative_scan((tl.sigmoid(row), row), 0, decayed_sum)
    elif KIND == "sort":
        row = tl.sort(row)
    elif KIND == "dropout":
        row = tl.where(tl.rand(7, at) > 0.2, row * tl.erf(row), 0.0) + tl.randn(9, at)
    elif KIND == "histogram":
        row += tl.sum(tl.histogram((tl.abs(row) * 7).to(tl.int32) % 64, 64) * tl.arange(0, 64), 0)
    else:
        square = tl.trans(tl.reshape(row, (32, BLOCK // 32)))
        row = tl.reshape(square - tl.max(square, 0)[None, :], (BLOCK,))
    tl.store(out + at, row, mask=columns < width)
