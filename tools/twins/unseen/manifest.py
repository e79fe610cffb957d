"""The launches of the kernels that the model is judged on."""

from cases import Case, Triton, pair, triton_pair, twins

RESIDUAL = "bf16x24M bf16x24M=random bf16x24M=random u32=24M"
ENERGY = "f32x512 f32x2M=random u32=4096"
GATHER = "f32x8M f32x4M=random u32x128K=random u32=8M"
COLUMNS = "f32x8M f32x8M=random u32=32K"
SOFTPLUS = "16K f16x16M f16x16M=random"
MASK = {"width": 4096, "height": 2048, "cell": 8, "size": 1024}
HEADS = "*fp16:16 *fp16:16 *fp16:16 *fp16:16 i32:16"

CASES = [
    *pair("laplace_3d<true>", "laplace_3d<false>", "7,50,100 32,4,2 f32x8000000 f32x8000000=random u32=200"),
    *pair("axpy<true>", "axpy<false>", "1K 256 f64x6M=random f64x6M=random f64=0.5 u32=24"),
    *pair("nearest_centre<0>", "nearest_centre<7>", "2K 128 f32x256K f32x8M=random f32x512=random u32=16"),
    *pair("project<64>", "project<72>", "1056 256 f32x2M f16x32M=random f16x4K=random u32=32K"),
    *pair("scan_rows<16>", "scan_rows<17>", "4K 128 i32x8M i32x8M=random u32=16"),
    *pair("residual_scalar", "residual_vector", f"96K 256 {RESIDUAL}", f"12K 256 {RESIDUAL}"),
    *pair("swap_channels_bytes", "swap_channels_words", "60,270 32,8 u8x33177600 u8x33177600=random u32=3840 u32=2160"),
    *pair("momentum_in_turn", "momentum_batched", "528 128 f32x1056K f32x1056K=random f32=0.9"),
    *pair(
        "gemv_in_memory", "gemv_in_register", "391 128 f32x50000 f32x20000000=random f32x400=random u32=50000 u32=400"
    ),
    *pair("row_energy_atomic", "row_energy_shuffled", f"16,512 256 {ENERGY}", f"512 256 {ENERGY}"),
    *pair("phase_sums_atomic", "phase_sums_private", "1056 256 u32x2112 u32x8448K=random u32=32"),
    *pair("horner<4>", "horner<2>", "528 512 f32x264K f32x12672K=random u32=200 u32=264K"),
    *pair("springs<12>", "springs<4>", "3168 128 f32x9504K=random u32=64 u32=396K"),
    *pair("echo<1>", "echo<8>", "4K 256 f32x1M f32x1M=random u32=128"),
    *pair("median_3x3<1>", "median_3x3<9>", "60,135 32,8 f32x2073600 f32x2073600=random u32=1920 u32=1080"),
    *pair("potential<double>", "potential<float>", "2112 128 f32x264K f32x1056K=random u32=512"),
    *pair("sharpen<double>", "sharpen<float>", "64,256 32,8 f32x4M f32x4M=random u32=2048 u32=2048"),
    *pair("lorentz_sum<true>", "lorentz_sum<false>", "4K 256 f32x1M f32x1M=random u32=128"),
    *pair("digit_sums<0>", "digit_sums<16>", "16K 256 u32x4M u64=1234567890123456789 u32=16"),
    *pair("refine<false>", "refine<true>", "8K 256 f32x2M=random u32=200"),
    *pair("series<true>", "series<false>", "8K 32,8 f32x2M f32x2M=random"),
    *pair("gather_rows", "gather_rows", f"8448 32 {GATHER}", f"1056 256 {GATHER}"),
    *pair("heat_2d<44>", "heat_2d<1>", "128,512 32,4 f32x8M f32x8200K=random u32=4096"),
    *triton_pair(
        "column_softmax",
        Triton("*fp32:16 *fp32:16 i32:16", {"rows": 256, "wide": 1}),
        Triton("*fp32:16 *fp32:16 i32:16", {"rows": 256, "wide": 16}),
        f"32K {COLUMNS}",
        f"2K {COLUMNS}",
    ),
    *twins(
        Case(
            "softplus",
            f"{SOFTPLUS} f64=1.5 u32=16M",
            triton=Triton("*fp16:16 *fp16:16 fp64 i32:16", {"size": 1024}),
            steered_by_data=True,  # exp and log of a double branch on their argument
        ),
        Case("softplus", f"{SOFTPLUS} f32=1.5 u32=16M", triton=Triton("*fp16:16 *fp16:16 fp32 i32:16", {"size": 1024})),
    ),
    *triton_pair(
        "checker_mask",
        Triton("*fp16:16 i32 i32 i32", {"size": 1024}),
        Triton("*fp16:16", MASK),
        "16K f16x16M u32=4096 u32=2048 u32=8",
        "16K f16x16M",
    ),
    *triton_pair(
        "linear",
        Triton("*bf16:16 *bf16:16 *bf16:16 i32 i32:16"),
        Triton("*bf16:16 *bf16:16 *bf16:16 i32:16 i32:16"),
        "32,32 bf16x8M bf16x4M=random bf16x2M=random u32=1024 u32=2048",
    ),
    *triton_pair(
        "causal_attention",
        Triton(HEADS, warps=4, stages=2),
        Triton(HEADS, warps=8, stages=2),
        "16,32 f16x8M f16x8M=random f16x8M=random f16x8M=random u32=2048",
    ),
]
