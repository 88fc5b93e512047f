"""The `kernel` counters where lanes part ways, against a tally that the kernel keeps as it goes."""

import numpy as np

from treadle import cuda
from treadle.counters import measure


@cuda.jit(device=True)
def search(x, seed):
    for step in range(seed % 7):
        if (seed + step) % 5 == 0:
            return x * x, step + 1
        x += 1.0
    return x, seed % 7


@cuda.jit
def wander(own, seeds):
    i = cuda.grid(1)
    seed, x = seeds[i], 1.0
    for turn in range(4):
        cuda.syncthreads()
        while seed % 11:
            seed = seed * 3 // 4
            if seed % 3 == 0:
                continue
            x, flops = search(x, seed)
            own[i] += flops
            if seed % 13 == 0:
                break
        else:
            x = x / 2.0 - x
            own[i] += 2
        if seed % 4 == turn:
            return
        seed += seeds[i] + turn


def test_flops_are_those_of_the_paths_that_were_taken():
    seeds, own = np.random.default_rng(0).integers(1, 10_000, 3 * 50), np.zeros(3 * 50, np.int64)
    with measure("kernel:flops") as m:
        wander[3, 50](own, seeds)
    assert m["kernel:flops"] == own.sum() > 1000
