"""The launches of the kernels that the model is fitted on."""

from cases import Case, Triton, pair, triton_pair, twins

ROWS = "f32x64K f32x16M=random u32=64K u32=256"
IMAGES = "f32x9000000 f32x9000000=random f32x9000000=random u32=3000 u32=3000"
IN_OUT = "f32x16M f32x16M=random"
BYTES = "u8x32M u8x32M=random u32=32M"
HALVES = "f16x32M f16x32M=random f32=1.5"
DOT = "f32x1 f32x256K=random f32x256K=random u32=256K"
KEYS = "u32x256 u32x4M=random u32=4M"
SQUARE = f"128,128 32,8 {IN_OUT} u32=4096 u32=4096"
SOFTMAX = f"16K 32,4 {IN_OUT} u32=256"
GELU = f"2112 256 {IN_OUT} f32x1000=random i64=16M u32=1000"
PRODUCTS = "264 1024 f32x36K f32x384K=random f32x384K=random u32=64"
COUNTS = "264 256 i32x16 u8x256K=random u32=256K"
SCALE = "4K 256 f32x4M f32x4M=random f32=1.5"
LARGE_SCALE = f"16K 256 {IN_OUT} f32=1.5"
SUMS = "f32x132K f32x25344K=random"
ALIGNED_HALVES = "*fp16:16 *fp16:16 *fp16:16"

CASES = [
    *pair("row_sums_by_thread", "row_sums_by_warp", f"256 256 {ROWS}", f"8K 32,8 {ROWS}"),
    *pair("blend_columns", "blend_rows", f"94,375 32,8 {IMAGES}"),
    *pair(
        "drift_structs",
        "drift_arrays",
        "2112 256 f32x32M=random f32=0.01 u32=4M",
        "2112 256 f32x4M=random f32x4M=random f32=0.01 u32=4M",
    ),
    *pair("gemm_nt<32>", "gemm_nt<33>", "24,24 32,32 f32x576K f32x576K=random f32x576K=random u32=768"),
    *pair("mma_gemm<0>", "mma_gemm<7>", "32,32 128 f32x4M f16x4M=random f16x4M=random u32=2048"),
    *pair("transpose_complex<32>", "transpose_complex<33>", "64,64 32,8 f32x8M f32x8M=random u32=2048"),
    *pair("invert_bytes", "invert_vectors", f"128K 256 {BYTES}", f"8K 256 {BYTES}"),
    *pair("scale_halves", "scale_half_vectors", f"16K 256 {HALVES}"),
    *pair("running_sum_aliased", "running_sum_restrict", f"512 128 {IN_OUT} u32=256 u32=64K"),
    *pair("column_max<1>", "column_max<16>", "528 128 f32x66K f32x33M=random u32=512 u32=66K"),
    *pair("dot_atomic", "dot_reduced", f"1K 256 {DOT}", f"264 256 {DOT}"),
    *pair("histogram_global", "histogram_shared", f"264 1024 {KEYS}"),
    *pair("sgemm_tn<4>", "sgemm_tn<2>", "32,32 256 f32x16M f32x512K=random f32x512K=random u32=4096 u32=128"),
    *pair("moments<8>", "moments<4>", "1056 256 f32x10560K f32x33M=random u32=128 u32=264K"),
    *pair(
        "smooth_any_size",
        "smooth_fixed_size",
        "2K 256 f32x512K f32x8M=random u32=16 u32=16 u32=512K",
        "2K 256 f32x512K f32x8M=random u32=16 u32=512K",
    ),
    *pair("class_counts_indexed", "class_counts_compared", "1056 256 i32x1056K u32x16M=random u32=16M"),
    *pair("relax_double", "relax_float", "8K 256 f32x2M=random u32=64"),
    *pair(
        "radial_basis<double>", "radial_basis<float>", "3907 256 f32x1M f32x1M=random f32x48=random u32=48 u32=1000000"
    ),
    *pair(
        "channel_bias_flat",
        "channel_bias_grid",
        "4224 256 f32x18816K f32x96=random u64=3136 u64=96 u64=18816K",
        "96,64 256 f32x18816K f32x96=random u32=3136",
    ),
    *pair("hash_modulo", "hash_multiply", "4K 256 u32x1M=random u32=1000003 u32=100"),
    *pair("two_recurrences<1>", "two_recurrences<32>", "8K 256 f32x2M=0.25 u32=256"),
    *pair("reduce_interleaved", "reduce_sequential", "16K 512 f32x16K f32x8M=random"),
    *pair("blur_line<12000>", "blur_line<258>", "64K 128 f32x8M f32x8193K=random"),
    *twins(Case("softmax_rows", SOFTMAX, shared=98304), Case("softmax_rows", SOFTMAX, shared=4096)),
    *triton_pair(
        "scale_lines",
        Triton("*fp32:16 *fp32:16 i32:16", {"down": 1, "size": 1024}),
        Triton("*fp32:16 *fp32:16 i32:16", {"down": 0, "size": 1024}),
        f"4096,4 {IN_OUT} u32=4096",
    ),
    *triton_pair(
        "add_bytes",
        Triton("*i8 *i8 *i8 i32", {"size": 2048}),
        Triton("*i8:16 *i8:16 *i8:16 i32:16", {"size": 2048}),
        "16K i8x32M i8x32M=random i8x32M=random u32=32M",
    ),
    *triton_pair(
        "bias_gradient",
        Triton("*fp32:16 *fp32:16 i32", {"size": 128}),
        Triton("*fp32:16 *fp32:16 i32", {"size": 128}),
        "64K f32x128 f32x8M=random u32=1",
        "512 f32x128 f32x8M=random u32=128",
    ),
    *triton_pair(
        "matmul",
        Triton(f"{ALIGNED_HALVES} i32:16 i32:16", {"high": 256, "wide": 128}, warps=4),
        Triton(f"{ALIGNED_HALVES} i32:16 i32:16", {"high": 256, "wide": 128}, warps=8),
        "16,32 f16x16M f16x2M=random f16x2M=random u32=4096 u32=512",
    ),
    *triton_pair(
        "attention",
        Triton(f"{ALIGNED_HALVES} *fp16:16 i32:16", {"size": 64}, stages=8),
        Triton(f"{ALIGNED_HALVES} *fp16:16 i32:16", {"size": 64}, stages=2),
        "32,32 f16x4M f16x4M=random f16x4M=random f16x4M=random u32=2048",
    ),
    # slow.cu
    Case("transpose_naive", SQUARE, planted=[("uncoalesced-access", 6)], slow=True, twin="transpose_padded"),
    *twins(Case("transpose_smem", SQUARE, planted=[("shared-bank-conflict", 14)]), Case("transpose_padded", SQUARE)),
    *twins(
        Case("bias_gelu", GELU, planted=[("double-precision", 28), ("slow-division", 27)]),
        Case("bias_gelu_mended<float, true>", GELU),
    ),
    Case("bias_gelu_mended<double, false>", GELU),
    *twins(
        Case("spilly", PRODUCTS, planted=[("register-spill", 32), ("register-spill", 41)]),
        Case("spilly_mended", PRODUCTS),
    ),
    *twins(Case("local_hist", COUNTS, planted=[("local-memory", 49)]), Case("local_hist_mended", COUNTS)),
    *twins(Case("scale4", SCALE, planted=[("narrow-access", 55)]), Case("scale4_mended", SCALE)),
    Case("scale4", LARGE_SCALE, label="large"),
    Case("scale4_mended", LARGE_SCALE, label="large"),
    *twins(
        Case("lowocc", f"2112 64 {SUMS}", planted=[("low-occupancy", 58)]),
        Case("lowocc_mended<512, 0>", f"2112 512 {SUMS}"),
    ),
    Case("lowocc_mended<64, 31>", f"2112 64 {SUMS}"),
]
