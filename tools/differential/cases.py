"""The kernels of the differential test, and how each is launched on a full grid."""

import functools
import random
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import cupy
import torch
import triton_kernels
from triton.tools.tensor_descriptor import TensorDescriptor

WORDS = 1 << 22
ROW_KINDS = [
    *("softmax", "layer_norm", "rms_norm", "cross_entropy", "cumsum"),
    *("recurrence", "sort", "dropout", "histogram", "transpose"),
]


class Launcher(Protocol):
    name: str  # of the kernel in the cubin
    original: bytes

    def load(self, cubin: Path) -> None: ...
    def launch(self) -> torch.Tensor: ...


def multiprocessors() -> int:
    return int(torch.cuda.get_device_properties(0).multi_processor_count)


def noise(shape: tuple[int, ...], dtype: str, seed: int) -> torch.Tensor:
    values = torch.randn(shape, device="cuda", generator=torch.Generator("cuda").manual_seed(seed))
    return (values * 30 if dtype == "int8" else values).to(getattr(torch, dtype))


@functools.cache
def texture() -> Any:
    runtime, textures = cupy.cuda.runtime, cupy.cuda.texture
    channels = textures.ChannelFormatDescriptor(32, 32, 32, 32, runtime.cudaChannelFormatKindFloat)
    array = textures.CUDAarray(channels, 1024, 1024, flags=8)  # cudaArrayTextureGather
    array.copy_from(noise((1024, 4096), "float32", 1).cpu().numpy())
    resource = textures.ResourceDescriptor(runtime.cudaResourceTypeArray, cuArr=array)
    filtering = textures.TextureDescriptor((runtime.cudaAddressModeClamp,) * 2, runtime.cudaFilterModeLinear)
    return textures.TextureObject(resource, filtering)


class CudaLauncher:
    def __init__(self, name: str, cubin: Path) -> None:
        self.name, self.original = name, cubin.read_bytes()
        dice = torch.Generator("cuda").manual_seed(1)
        self.data = torch.randint(-(1 << 31), 1 << 31, (WORDS,), generator=dice, device="cuda").int()

    def load(self, cubin: Path) -> None:
        self.cooperative = self.name.startswith("cooperative")
        module = cupy.RawModule(path=str(cubin), enable_cooperative_groups=self.cooperative)
        self.kernel = module.get_function(self.name)

    def launch(self) -> torch.Tensor:
        out = torch.zeros_like(self.data)
        arguments = [cupy.uint64(self.data.data_ptr()), cupy.uint64(out.data_ptr()), cupy.int32(WORDS)]
        if self.name.startswith("texture"):
            arguments.append(texture())
        self.kernel((multiprocessors() * (2 if self.cooperative else 8),), (256,), tuple(arguments))
        return out


class TritonLauncher:
    def __init__(self, function: str, dtype: str, options: dict[str, Any]) -> None:
        self.name, self.options = function, options
        self.grid: tuple[int, ...]
        if function.startswith("matmul"):
            size = 2048
            inputs = [noise((size, size), dtype, seed) for seed in (1, 2)]
            self.out = torch.empty_like(inputs[0], dtype=torch.int32 if dtype == "int8" else torch.float16)
            self.arguments = [*inputs, self.out, size]
            rows, columns, depth = options["BM"], options["BN"], options["BK"]
            self.grid = (size // rows, size // columns)
            if function == "matmul_tma":
                shapes = [[rows, depth], [columns, depth], [rows, columns]]
                self.arguments[:3] = map(TensorDescriptor.from_tensor, self.arguments[:3], shapes)
        elif function.startswith("attention"):
            heads, length = 48, 1024
            inputs = [noise((heads, length, options["D"]), dtype, seed) for seed in (1, 2, 3)]
            self.out = torch.empty_like(inputs[0], dtype=torch.float16)
            self.arguments = [*inputs, self.out, length]
            self.grid = (length // options["BM"], heads)
        else:
            width = options["BLOCK"] - 16
            self.out = torch.empty((8192, width), dtype=getattr(torch, dtype), device="cuda")
            self.arguments = [noise((8192, width), dtype, 1), self.out, width]
            self.grid = (8192,)
        self.launch()
        self.original = bytes(self.compiled.kernel)

    def load(self, cubin: Path) -> None:
        self.compiled.kernel, self.compiled.module = cubin.read_bytes(), None
        self.compiled._init_handles()
        self.loaded = self.compiled.function

    def start(self, function: int | None = None) -> None:
        """Queues the kernel alone, or one that was `loaded` earlier."""
        if function is not None:
            self.compiled.function = function
        self.compiled: Any = getattr(triton_kernels, self.name)[self.grid](*self.arguments, **self.options)

    def launch(self) -> torch.Tensor:
        self.out.zero_()
        self.start()
        if self.compiled.function != getattr(self, "loaded", self.compiled.function):
            raise RuntimeError("Triton ran another cubin than the one that was loaded")
        return self.out.clone()


@dataclass(frozen=True)
class Case:
    title: str
    launcher: type
    arguments: tuple[Any, ...]

    def start(self) -> Launcher:
        made: Launcher = self.launcher(*self.arguments)
        return made


def triton_cases(seed: int) -> list[Case]:
    dice = random.Random(seed)
    cases: list[Case] = []

    def add(function: str, dtype: str, **choices: list[Any]) -> None:
        options = {key: dice.choice(values) for key, values in choices.items()}
        title = "_".join([function, dtype, *map(str, options.values())])
        if all(case.title != title for case in cases):
            cases.append(Case(title, TritonLauncher, (function, dtype, options)))

    both, warps = [False, True], [4, 8]
    for dtype in "float16", "float16", "bfloat16", "float8_e4m3fn", "float8_e5m2", "float32", "int8":
        gelu = [False] if dtype == "int8" else both
        add("matmul", dtype, BM=[32, 64, 128], BN=[64, 128], BK=[32, 64], GELU=gelu, num_warps=warps, num_stages=[1, 2, 3])
    for dtype in "float16", "float8_e4m3fn", "bfloat16":
        add("matmul_tma", dtype, BM=[128], BN=[64, 128], BK=[64, 128], num_stages=[2, 3])
    for function, dtype in [
        *[("attention", dtype) for dtype in ("float16", "float16", "float16", "bfloat16", "float8_e5m2")],
        *[("attention_backward", dtype) for dtype in ("float16", "bfloat16")],
    ]:
        add(function, dtype, D=[64, 128], BM=[64, 128], BN=[32, 64], CAUSAL=both, num_warps=warps, num_stages=[1, 2, 3])
    for kind in ROW_KINDS:
        dtype = dice.choice(["float32", "float16", "bfloat16"])
        add("by_rows", dtype, KIND=[kind], BLOCK=[512, 1024] if kind == "sort" else [1024, 2048, 4096], num_warps=warps)
    return cases
