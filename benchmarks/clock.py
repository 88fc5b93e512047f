"""Timing inside a worker."""

import time
from collections.abc import Callable


def best_time(call: Callable[[], object], seconds: float) -> float:
    """The quickest of the calls that start within so many seconds."""
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while (start := time.perf_counter()) < deadline or not times:
        call()
        times.append(time.perf_counter() - start)
    return min(times)
