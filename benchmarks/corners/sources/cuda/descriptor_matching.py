"""The nearest of many 256-bit descriptors, by counting the bits that differ."""

import numpy as np

SIZES = 32, 2500
ONES, PAIRS, NIBBLES, BYTES = (np.uint64((2**64 - 1) // n) for n in (3, 5, 17, 255))


def count_bits(x):
    """LLVM knows this for a population count, which the peers have no name for."""
    x = x - ((x >> np.uint64(1)) & ONES)
    x = (x & PAIRS) + ((x >> np.uint64(2)) & PAIRS)
    return np.int64((((x + (x >> np.uint64(4))) & NIBBLES) * BYTES) >> np.uint64(56))


def searcher(popc):
    def search(i, matches, queries, known):
        best, least = -1, 1000
        for j in range(known.shape[0]):
            distance = 0
            for word in range(known.shape[1]):
                distance += popc(queries[i, word] ^ known[j, word])
            if distance < least:
                best, least = j, distance
        matches[i, 0] = best
        matches[i, 1] = least

    return search


def threads(cuda):
    search = cuda.jit(device=True)(searcher(cuda.popc))

    @cuda.jit
    def match(matches, queries, known):
        i = cuda.grid(1)
        if i < queries.shape[0]:
            search(i, matches, queries, known)

    return lambda matches, *rest: match[(len(matches) + 127) // 128, 128](matches, *rest)


def kernel(dpex):
    search = dpex.device_func(searcher(dpex.device_func(count_bits)))

    @dpex.kernel
    def match(item, matches, queries, known):
        search(item.get_id(0), matches, queries, known)

    return lambda matches, *rest: dpex.call_kernel(match, dpex.Range(len(matches)), matches, *rest)


def loops(numba):
    search = numba.njit(inline="always")(searcher(numba.njit(count_bits)))

    @numba.njit(parallel=True)
    def match(matches, queries, known):
        for i in numba.prange(queries.shape[0]):
            search(i, matches, queries, known)

    return match


def problem(random, size):
    return np.zeros((size, 2), np.int32), *random.integers(2**64, size=(2, size, 4), dtype=np.uint64)
