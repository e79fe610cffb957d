"""Spells the arguments of a Triton launch as the command line does, one for each parameter of the cubin."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any


def element_type(name: str) -> str:
    return "u8" if name in ("i1", "u1") or name.startswith("fp8") else name.replace("fp", "f")


def pointer(element: str, value: Any) -> str:
    if isinstance(value, int):
        return f"u64={value}"
    if not hasattr(value, "shape"):
        if hasattr(value, "data_ptr"):
            return f"u64={value.data_ptr()}"
        raise TypeError(f'a pointer takes a tensor, an array or a text such as "f32x1024", not {type(value).__name__}')
    if 0 in value.shape:
        return "u64=0"
    strides = value.stride() if hasattr(value, "stride") else [step // value.itemsize for step in value.strides]
    span = 1 + sum((size - 1) * abs(stride) for size, stride in zip(value.shape, strides))
    # "random" tells the model that nothing is known of the content.
    return f"{element_type(element)}x{span}=random"


def tensor_map(element: str, shape: Sequence[int], layout: Mapping[str, Any]) -> str:
    # The command line has no strides, so a row includes the padding that TMA needs.
    sizes = [*shape[:-1], shape[-1] + -shape[-1] % (16 // layout["elem_size"])]
    swizzle = f":swizzle{16 << layout['swizzle']}" if layout["swizzle"] else ""
    box = "x".join(map(str, layout["block_size"]))
    return f"{element_type(element)}x{'x'.join(map(str, sizes))}:box{box}{swizzle}=random"


def descriptor(element: str, value: Any, layout: Mapping[str, Any] | None) -> Iterator[str]:
    strides = [f"i64={stride}" for stride in value.strides]
    if layout:
        yield tensor_map(element, value.shape, layout)
    else:
        yield pointer(element, value.base)
        yield from (f"i64={size}" for size in value.shape)
        yield from strides
        yield f"u8={int(value.padding == 'nan')}"
    yield from (f"i32={size}" for size in value.shape)
    yield from strides


def parameters(kind: str | tuple[Any, ...], value: Any, layouts: Iterator[Mapping[str, Any]]) -> Iterator[str]:
    if isinstance(kind, tuple):
        for own_kind, own_value in zip(kind, value):
            yield from parameters(own_kind, own_value, layouts)
    elif kind == "constexpr":
        return
    elif kind.startswith("tensordesc<"):
        yield from descriptor(kind.removeprefix("tensordesc<").split("[")[0], value, next(layouts, None))
    elif isinstance(value, str):
        yield value
    elif kind.startswith("*"):
        yield pointer(kind.lstrip("*k"), value)
    else:
        yield f"{element_type(kind)}={float(value) if kind.startswith(('fp', 'bf')) else int(value)}"


def launch_arguments(kernel: Any, values: Sequence[Any], blocks: int) -> Iterator[str]:
    """`values` has one for each parameter of the Python function, constants too."""
    metadata, signature = kernel.metadata, kernel.src.signature
    layouts = iter(getattr(metadata, "tensordesc_meta", None) or ())
    # The signature of a kernel that was compiled by hand may leave constants out, or have another order.
    names = kernel.src.fn.arg_names if hasattr(kernel.src, "fn") else signature
    for name, value in zip(names if len(values) == len(names) else signature, values):
        yield from parameters(signature.get(name, "constexpr"), value, layouts)
    for size in (metadata.global_scratch_size, metadata.profile_scratch_size):
        yield f"u8x{size * blocks}" if size else "u64=0"
