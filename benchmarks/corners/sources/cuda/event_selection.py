"""The events that pass some cuts, appended to a list at a place that an atomic counter gives."""

import math

import numpy as np

SIZES = 500, 1_000_000


def passes(events, i):
    across = math.sqrt(events[i, 0] ** 2 + events[i, 1] ** 2)
    return across > 1.5 and abs(events[i, 2]) < 2 * across and events[i, 3] > 0


def threads(cuda):
    test = cuda.jit(device=True)(passes)

    @cuda.jit
    def clear(count):
        count[0] = 0

    @cuda.jit
    def select(kept, count, events):
        for i in range(cuda.grid(1), events.shape[0], cuda.gridsize(1)):
            if test(events, i):
                kept[cuda.atomic.add(count, 0, 1)] = i

    def run(kept, count, events):
        clear[1, 1](count)
        select[min(128, (len(events) + 255) // 256), 256](kept, count, events)

    return run


def kernel(dpex):
    kapi = dpex.kernel_api
    test = dpex.device_func(passes)

    @dpex.kernel
    def clear(item, count):
        count[0] = 0

    @dpex.kernel
    def select(item, kept, count, events):
        i = item.get_id(0)
        if test(events, i):
            kept[kapi.AtomicRef(count, 0).fetch_add(np.int32(1))] = i

    def run(kept, count, events):
        dpex.call_kernel(clear, dpex.Range(1), count)
        dpex.call_kernel(select, dpex.Range(len(events)), kept, count, events)

    return run


def loops(numba):
    test = numba.njit(inline="always")(passes)

    # Numba has no atomics on the CPU, so the loop is serial.
    @numba.njit
    def select(kept, count, events):
        found = 0
        for i in range(events.shape[0]):
            if test(events, i):
                kept[found] = i
                found += 1
        count[0] = found

    return select


def outcome(kept, count, events):
    return np.sort(kept[: count[0]])


def problem(random, size):
    return np.zeros(size, np.int32), np.zeros(1, np.int32), random.standard_normal((size, 4))
