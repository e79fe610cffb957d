"""The launches of the microbenchmarks."""

from collections.abc import Iterator

from cases import Case

MEGA = 1 << 20
ELEMENTS = {1: "unsigned char", 4: "unsigned int", 16: "uint4"}
FULL = "1056 256"  # eight blocks on each SM of an H100
# In the order of micro.cu's enumeration.
OPERATIONS = """lds8 lds32 lds64 lds128 sts8 sts32 sts64 sts128 ldsm1 ldsm2 ldsm4 stsm1 stsm2 stsm4 atoms32
    ldgsts4_to ldgsts8_to ldgsts16_to bypass16_to ldgsts4_from ldgsts8_from ldgsts16_from bypass16_from
    ldg8 ldg32 ldg64 ldg128 stg8 stg32 stg64 stg128 red32 atomg32"""


def launches() -> Iterator[Case]:
    for blocks in ("1", "1K", "16K", "256K"):
        for threads in (32, 256, 1024):
            yield Case("empty", f"{blocks} {threads}", label=f"{blocks}x{threads}")


def streams() -> Iterator[Case]:
    for size, element in ELEMENTS.items():
        for megabytes in (1, 16, 256):
            shape, data, label = f"{megabytes * MEGA // size // 256} 256", f"u8x{megabytes}M", f"{megabytes}MB"
            yield Case(f"read_stream<{element}>", f"{shape} u32x1 {data}", label=label)
            yield Case(f"write_stream<{element}>", f"{shape} {data}", label=label)
            yield Case(f"copy_stream<{element}>", f"{shape} {data} {data}", label=label)
    for stride in (8, 32, 64, 128, 4096):
        threads = min(4 * MEGA, 512 * MEGA // stride)
        shape, data = f"{threads // 256} 256", f"u8x{threads * stride} u32={stride // 4}"
        yield Case("read_strided", f"{shape} u32x1 {data}", label=f"{stride}B")
        yield Case("write_strided", f"{shape} {data}", label=f"{stride}B")


def caches() -> Iterator[Case]:
    for size in (4, 16):
        for kilobytes in (32, 8192, 32768):
            launch = f"{FULL} u32x264K u8x{kilobytes}K u32={kilobytes * 1024 // size - 1} u32={2048 // size}"
            for past_l1 in ("false", "true"):
                yield Case(f"reread<{ELEMENTS[size]}, {past_l1}>", launch, label=f"{kilobytes}KB")
    for label, words, step in (("L1", 1024, 32), ("L2", 1024, 32), ("DRAM", 64 * MEGA, 256)):
        launch = f"132 32 u32x4224 u32x{words} u32={words - 1} u32={step} u32=1024"
        yield Case(f"load_chain<{'true' if label == 'L2' else 'false'}>", launch, label=label)
    for size in (8, 64):
        for spread in (0, 1):
            launch = f"{FULL} u32x264K u32=1 u32={spread} u32=128"
            yield Case(f"local_traffic<{size}>", launch, label=f"spread{spread}")


def atomics() -> Iterator[Case]:
    for name, element in (("int", "i32"), ("float", "f32")):
        for count in (1, 32, 1024, MEGA):
            data, label = f"{element}x{count} u32={count - 1}", str(count)
            yield Case(f"atomic_all_lanes<{name}>", f"{'1K' if count == 1 else '16K'} 256 {data}", label=label)
            yield Case(f"atomic_one_lane<{name}>", f"32K 256 {data}", label=label)
        for count in (1, 32):
            launch = f"{FULL} {element}x264K u32={count - 1} u32={64 if name == 'int' else 2}"
            yield Case(f"atomic_shared<{name}>", launch, label=str(count), steered_by_data=name == "float")


def units() -> Iterator[Case]:
    for unit in ("ffma", "imad", "prmt", "dfma", "f2f", "mufu", "i2f", "i2fp", "shfl", "barrier", "mma"):
        yield Case(f"loop_{unit}", f"{FULL} u64x264K u32=128")
    yield Case("loop_barrier", "132 1024 u64x264K u32=128", label="alone")


def accesses() -> Iterator[Case]:
    for number, operation in enumerate(OPERATIONS.split()):
        yield Case(f"patterns<{number}>", "1 32 u32x32 u8x32K", shared=20480, label=operation)
        if operation in ("lds32", "lds128", "sts32", "ldg32"):
            for stride in (0, 1, 8, 32):
                launch = f"{FULL} u32x264K u8x32K u32={stride} u32=256"
                yield Case(f"access_loop<{number}>", launch, shared=24576, label=f"{operation}-stride{stride}")


CASES = [*launches(), *streams(), *caches(), *atomics(), *units(), *accesses()]
