"""Times launches against each other with CuPy, so that warpsmith's own timer is not the judge."""

import functools
import random
import statistics
from collections.abc import Callable, Sequence
from typing import Any

import cupy

CYCLES_TO_QUEUE_ONE = 300_000


@functools.cache
def idle_kernel() -> Any:
    code = 'extern "C" __global__ void idle(int n) { for (long long t = clock64(); clock64() - t < n;); }'
    return cupy.RawKernel(code, "idle")


def relative_times(launches: Sequence[Callable[[], object]], rounds: int = 31) -> list[float]:
    """Each launch's time over the first's, as the median of rounds in which they take turns in a random order."""
    ratios: list[list[float]] = [[] for _ in launches]
    for _ in range(rounds):
        # All is queued behind a busy GPU, so that no launch waits for Python.
        idle_kernel()((1,), (1,), (cupy.int32(CYCLES_TO_QUEUE_ONE * len(launches)),))
        launches[0]()
        events = [(cupy.cuda.Event(), cupy.cuda.Event()) for _ in launches]
        for index in random.sample(range(len(launches)), len(launches)):
            events[index][0].record()
            launches[index]()
            events[index][1].record()
        cupy.cuda.Device().synchronize()
        times = [cupy.cuda.get_elapsed_time(*pair) for pair in events]
        for own, time in zip(ratios, times):
            own.append(time / times[0])
    return [statistics.median(own) for own in ratios]
