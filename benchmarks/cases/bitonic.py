"""Each group sorts its keys by a bitonic network: barriers in nested loops, and partners found by xor."""

import numpy as np

from benchmarks.case import Array, Case, Compiled, Item, Library, Local, Problem, Suite, unwritten

SIZE = 2**18
GROUP = 256


def problem(random: np.random.Generator) -> Problem:
    arguments = [unwritten(SIZE, np.int32), random.integers(-(2**31), 2**31, SIZE, np.int32)]
    return Problem((SIZE,), arguments, group=(GROUP,), local=(Local((GROUP,), "int32"),))


def reference(_: Array, values: Array) -> Array:
    return np.sort(values.reshape(-1, GROUP)).ravel()


def kernel(dpex: Library) -> Compiled:
    kapi = dpex.kernel_api

    @dpex.kernel
    def bitonic(item: Item, out: Array, values: Array, keys: Array) -> None:
        group = item.get_group()
        i = item.get_local_id(0)
        keys[i] = values[item.get_global_id(0)]
        kapi.group_barrier(group)
        run = 2
        while run <= item.get_local_range(0):
            distance = run // 2
            while distance > 0:
                partner = i ^ distance
                if partner > i:
                    mine, theirs = keys[i], keys[partner]
                    if (mine > theirs) == (i & run == 0):
                        keys[i] = theirs
                        keys[partner] = mine
                kapi.group_barrier(group)
                distance //= 2
            run *= 2
        out[item.get_global_id(0)] = keys[i]

    return bitonic


def threads(cuda: Library) -> Compiled:
    @cuda.jit
    def bitonic(out: Array, values: Array) -> None:
        keys = cuda.shared.array(GROUP, np.int32)
        i = cuda.threadIdx.x
        keys[i] = values[cuda.grid(1)]
        cuda.syncthreads()
        run = 2
        while run <= cuda.blockDim.x:
            distance = run // 2
            while distance > 0:
                partner = i ^ distance
                if partner > i:
                    mine, theirs = keys[i], keys[partner]
                    if (mine > theirs) == (i & run == 0):
                        keys[i] = theirs
                        keys[partner] = mine
                cuda.syncthreads()
                distance //= 2
            run *= 2
        out[cuda.grid(1)] = keys[i]

    return bitonic


OPENCL = """
kernel void bitonic(global int *restrict out, global const int *restrict values, local int *restrict keys) {
    int i = get_local_id(0);
    keys[i] = values[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int run = 2; run <= get_local_size(0); run *= 2)
        for (int distance = run / 2; distance > 0; distance /= 2) {
            int partner = i ^ distance;
            if (partner > i) {
                int mine = keys[i], theirs = keys[partner];
                if ((mine > theirs) == ((i & run) == 0)) {
                    keys[i] = theirs;
                    keys[partner] = mine;
                }
            }
            barrier(CLK_LOCAL_MEM_FENCE);
        }
    out[get_global_id(0)] = keys[i];
}
"""

CASE = Case("bitonic sort i32, 2^18", Suite.VARIED_GROUPS, problem, reference, kernel, OPENCL, cuda=threads)
