#!/usr/bin/env python3
"""kernels.py CHIP SEED COUNT: prints seeded OpenCL kernels that need no library, to be compiled for that chip."""
import random
import sys

B = "__builtin_amdgcn_"
PRELUDE = """#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef float float32 __attribute__((ext_vector_type(32)));
typedef int int32 __attribute__((ext_vector_type(32)));
__attribute__((noinline)) float helper(global float* p, float x, int i) { return p[i] * x + p[i + 7]; }
__attribute__((noinline)) float anywhere(float* p, int i) { p[i + 1] = p[i] + 1; return p[2 * i]; }
"""

# {f} is a float variable, {i} an int, {d} a double, {h} a half and {u} an int that all lanes share.
STATEMENTS = [
    "{f} = a[{i}] * {f} + a[{i} + {n}];",
    "{f} += a[t + {n}] + a[t + 2 * {n}] * a[t + 3 * {n}];",
    "{i} = b[b[{i}]];",
    "{u} += c[{u} & 255];",
    "{u} = c[c[{u}]] + c[{u} + {n}];",
    "out[{i} + {n}] = {f};",
    "{{ float4 q = ((global float4*)a)[{i}]; {f} += q.x * q.w; {f} -= q.y * q.z; }}",
    "((global float4*)out)[{i}] = (float4)({f}, {f} + 1, {f} * 3, {f} - 2); {f} *= {f};",
    "{f} = {f} / {f};",
    "{d} = {d} / ({d} + {f});",
    "{d} += ((global double*)a)[{i}] * {d}; {f} += {d};",
    "{i} = {i} / ({i} | 1);",
    "{i} += (int)(((global long*)b)[{i}] % ({u} + 3L));",
    "{f} = " + B + "rsqf({f}) * " + B + "sinf({f});",
    "{f} = __builtin_sqrtf({f}) + __builtin_exp2f({f});",
    "{h} = {h} * ((global half*)a)[{i}] + (half){f}; {f} += {h};",
    "{{ half2 q = (half2)(((global half*)a)[{i}], ((global half*)a)[{i}]); ((global half2*)out)[t] = q * q + {h}; }}",
    "{{ uchar4 q = ((global uchar4*)b)[{i}]; ((global uchar4*)out)[{i}] = q * q.wzyx + (uchar){i}; }}",
    "{i} += ((global short*)b)[{i}] * ((global char*)b)[{i}];",
    "tile[{i} & 1023] = {f}; SYNC; {f} += tile[(t + {n}) & 1023] * tile[{i} & 511];",
    "{f} += tile[t] * tile[t + {n}] + tile[{i} & 63] + c[{u}];",
    "own[{i} & 63] = {f}; {f} += own[{i} & 63];",
    "{i} += __atomic_fetch_add(b + {i}, {i}, __ATOMIC_RELAXED);",
    "__atomic_fetch_or(b + {i}, {i}, __ATOMIC_RELAXED);",
    "{i} ^= __sync_val_compare_and_swap(b + {i}, {i}, {i});",
    "{i} += __atomic_fetch_max((local int*)tile + ({i} & 255), {i}, __ATOMIC_RELAXED);",
    "{u} = " + B + "readfirstlane({i}); {f} += a[{u} + t];",
    "{u} = " + B + "readlane({i}, " + B + "readfirstlane({i}) & 31);",
    "{i} += " + B + "update_dpp(0, {i} * 3, 0x111, 15, 15, false);",
    "{i} = " + B + "ds_bpermute({i}, {i}) + " + B + "ds_swizzle({i}, 0x41f);",
    "{f} = {f} > {f} ? {f} : {f} * 2;",
    "{i} += __builtin_popcountl(" + B + "ballot_w64({f} > {f}));",
    "{{ float* p = {i} > {n} ? (float*)tile : (float*)a; {f} += p[{i}]; p[t] = {f}; }}",
    "{f} += ((volatile global float*)a)[{i}];",
]
CALLS = ["{f} = helper(a, {f}, {i});", "{f} += anywhere({u} ? (float*)tile : (float*)out, {i});"]
BLOCKS = [
    "if ({f} > {f}) {{ BODY }}",
    "if ({u} > {n}) {{ BODY }} else {{ BODY }}",
    "if ({i} & {n}) {{ BODY }} else {{ BODY }}",
    "for (int k = 0; k < n; ++k) {{ {u} += k; BODY }}",
    "for (int k = t; k < {i}; k += 64) {{ {f} += a[k]; BODY if ({f} < 0) break; }}",
    "{{ float next = a[t]; for (int k = 1; k < n; ++k) {{ float now = next; next = a[t + k * n]; BODY {f} += now; }} }}",
    "switch ({u} & 3) {{ case 0: BODY break; case 1: BODY default: BODY }}",
]

# The builtin, the type of its accumulator, and that of its factors.
CDNA1 = [
    ("mfma_f32_32x32x2f32", "float16", "float"), ("mfma_f32_16x16x4f32", "float4", "float"),
    ("mfma_f32_4x4x1f32", "float4", "float"), ("mfma_f32_16x16x1f32", "float16", "float"),
    ("mfma_f32_32x32x8f16", "float16", "half4"), ("mfma_f32_16x16x16f16", "float4", "half4"),
    ("mfma_f32_4x4x4f16", "float4", "half4"), ("mfma_f32_16x16x4f16", "float16", "half4"),
    ("mfma_i32_4x4x4i8", "int4", "int"), ("mfma_f32_32x32x1f32", "float32", "float"),
]
CDNA2 = CDNA1 + [
    ("mfma_f64_16x16x4f64", "double4", "double"), ("mfma_f32_16x16x16bf16_1k", "float4", "short4"),
    ("mfma_f32_32x32x8bf16_1k", "float16", "short4"),
]
CDNA3 = CDNA2 + [
    ("mfma_i32_16x16x32_i8", "int4", "long"), ("mfma_f32_32x32x16_fp8_fp8", "float16", "long"),
]
CDNA4 = CDNA3 + [("mfma_f32_16x16x32_f16", "float4", "half8"), ("mfma_f32_32x32x16_f16", "float16", "half8")]
MATRIX = {
    "gfx908": CDNA1, "gfx90a": CDNA2, "gfx942": CDNA3, "gfx950": CDNA4,
    "gfx1100": [("wmma_f32_16x16x16_f16_w32", "float8", "half16")],
    "gfx1200": [("wmma_f32_16x16x16_f16_w32_gfx12", "float8", "half8")],
}
DOT = "{i} = " + B + "sdot4({i}, {i}, {i}, false) * 5;"


class Writer:
    def __init__(self, chip: str, seed: int) -> None:
        self.chip = chip
        self.random = random.Random(f"{chip} {seed}")

    def fill(self, pattern: str) -> str:
        for letter, count in ("f", 6), ("i", 4), ("u", 2), ("d", 2), ("h", 2):
            while "{" + letter + "}" in pattern:
                pattern = pattern.replace("{" + letter + "}", f"{letter}{self.random.randrange(count)}", 1)
        return pattern.format(n=self.random.choice([1, 3, 16, 64, 100]))

    def matrix(self) -> str:
        name, total, factor = self.random.choice(MATRIX[self.chip])
        flags = ", 0, 0, 0" if name.startswith("mfma") else ""
        step = f"m = {B}{name}(x, (({self.random.choice(['global', 'local'])} {factor}*)SOURCE)[t + k], m{flags});"
        step = step.replace("SOURCE", "a" if "global" in step else "tile")
        between = self.random.choice(["", "", "m[1] += 1;", f"x = ({factor})(m[0]);", f"m = {B}{name}(x, x, m{flags});"])
        start = self.random.choice([f"((global {total}*)a)[t]", "0"])
        end = self.random.choice([f"((global {total}*)out)[t] = m;", "{f} += m[0] * m[3];"])
        trips = self.random.choice(["1", "2", "n"])
        return self.fill(f"{{{{ {total} m = {start}; {factor} x = ((global {factor}*)b)[t]; "
                         f"for (int k = 0; k < {trips}; ++k) {{{{ {step} {between} }}}} {end} }}}}")

    def statement(self, depth: int) -> str:
        choice = self.random.random()
        if choice < 0.17 and depth < 2:
            block = self.fill(self.random.choice(BLOCKS))
            while "BODY" in block:
                block = block.replace("BODY", self.body(depth + 1, self.random.randint(1, 3)), 1)
            return block
        if choice > 0.88 and self.chip in MATRIX:
            return self.matrix()
        if 0.5 < choice < 0.51:
            return self.fill(self.random.choice(CALLS))
        if 0.6 < choice < 0.63 and self.chip in ("gfx906", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030"):
            return self.fill(DOT)
        return self.fill(self.random.choice(STATEMENTS))

    def body(self, depth: int, count: int) -> str:
        return "\n  ".join(self.statement(depth) for _ in range(count))

    def kernel(self, number: int) -> str:
        sync = f'{B}fence(__ATOMIC_RELEASE, "workgroup"); {B}s_barrier(); {B}fence(__ATOMIC_ACQUIRE, "workgroup")'
        return f"""
kernel void k{number}(global float* a, global int* b, constant int* c, global float* out, int n) {{
  local float tile[2048];
  float own[64];
  int t = {B}workitem_id_x(), u0 = {B}workgroup_id_x(), u1 = n, i0 = t, i1 = t + u0 * 256, i2 = b[t], i3 = t * n;
  float f0 = a[t], f1 = t, f2 = n, f3 = a[i1], f4 = i2, f5 = u0;
  double d0 = f0, d1 = n;
  half h0 = f1, h1 = f3;
  {self.body(0, self.random.randint(3, 9)).replace("SYNC", sync)}
  out[i1] = f0 + f1 * f2 + f3 * f4 + f5 + (i0 ^ i2 ^ i3 ^ u0 ^ u1) + (float)(d0 * d1) + (float)(h0 * h1);
}}"""


def source(chip: str, seed: int, count: int) -> str:
    writer = Writer(chip, seed)
    return PRELUDE + "\n".join(writer.kernel(number) for number in range(count)) + "\n"


if __name__ == "__main__":
    print(source(sys.argv[1], int(sys.argv[2]), int(sys.argv[3])), end="")
