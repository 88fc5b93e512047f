"""The Tiny Encryption Algorithm on pairs of words: wrapping 32-bit arithmetic in a counted loop."""

import numpy as np

from benchmarks.case import Array, Case, Compiled, Item, Library, Problem, Suite, unwritten

BLOCKS = 2**20
DELTA = 0x9E3779B9


def problem(random: np.random.Generator) -> Problem:
    text = random.integers(0, 2**32, (BLOCKS, 2), np.uint32)
    key = random.integers(0, 2**32, 4, np.uint32)
    return Problem((BLOCKS,), [unwritten(text.shape, np.uint32), text, key])


def reference(_: Array, text: Array, key: Array) -> Array:
    a, b = text.T.copy()
    for cycle in range(1, 33):
        total = np.uint32(cycle * DELTA % 2**32)
        a += ((b << 4) + key[0]) ^ (b + total) ^ ((b >> 5) + key[1])
        b += ((a << 4) + key[2]) ^ (a + total) ^ ((a >> 5) + key[3])
    return np.stack([a, b], axis=1)


def kernel(dpex: Library) -> Compiled:
    @dpex.kernel
    def tea(item: Item, out: Array, text: Array, key: Array) -> None:
        i = item.get_id(0)
        a, b = text[i, 0], text[i, 1]
        total = np.uint32(0)
        for _ in range(32):
            total = np.uint32(total + DELTA)
            a = np.uint32(a + (((b << 4) + key[0]) ^ (b + total) ^ ((b >> 5) + key[1])))
            b = np.uint32(b + (((a << 4) + key[2]) ^ (a + total) ^ ((a >> 5) + key[3])))
        out[i, 0] = a
        out[i, 1] = b

    return tea


def threads(cuda: Library) -> Compiled:
    @cuda.jit
    def tea(out: Array, text: Array, key: Array) -> None:
        i = cuda.grid(1)
        if i >= out.shape[0]:
            return
        a, b = text[i, 0], text[i, 1]
        total = np.uint32(0)
        for _ in range(32):
            total = np.uint32(total + DELTA)
            a = np.uint32(a + (((b << 4) + key[0]) ^ (b + total) ^ ((b >> 5) + key[1])))
            b = np.uint32(b + (((a << 4) + key[2]) ^ (a + total) ^ ((a >> 5) + key[3])))
        out[i, 0] = a
        out[i, 1] = b

    return tea


OPENCL = """
kernel void tea(global uint *restrict out, global const uint *restrict text,
                global const uint *restrict key) {
    size_t i = get_global_id(0);
    uint a = text[2 * i], b = text[2 * i + 1], total = 0;
    for (int cycle = 0; cycle < 32; cycle++) {
        total += 0x9E3779B9u;
        a += ((b << 4) + key[0]) ^ (b + total) ^ ((b >> 5) + key[1]);
        b += ((a << 4) + key[2]) ^ (a + total) ^ ((a >> 5) + key[3]);
    }
    out[2 * i] = a;
    out[2 * i + 1] = b;
}
"""

CASE = Case("TEA cipher u32, 2^20 blocks", Suite.VARIED, problem, reference, kernel, OPENCL, cuda=threads)
