"""Each group's running sums, by Hillis and Steele's doubling: a value is held across a barrier."""

import numpy as np

from benchmarks.case import Array, Case, Compiled, Item, Library, Local, Problem, Suite, unwritten

SIZE = 2**22
GROUP = 256


def problem(random: np.random.Generator) -> Problem:
    arguments = [unwritten(SIZE, np.int32), random.integers(100, 1000, SIZE, np.int32)]
    return Problem((SIZE,), arguments, group=(GROUP,), local=(Local((GROUP,), "int32"),))


def reference(_: Array, values: Array) -> Array:
    return values.reshape(-1, GROUP).cumsum(axis=1).ravel()


def kernel(dpex: Library) -> Compiled:
    kapi = dpex.kernel_api

    @dpex.kernel
    def scan(item: Item, out: Array, values: Array, sums: Array) -> None:
        group = item.get_group()
        i = item.get_local_id(0)
        sums[i] = values[item.get_global_id(0)]
        offset = 1
        while offset < item.get_local_range(0):
            kapi.group_barrier(group)
            before = sums[i - offset] if i >= offset else np.int32(0)
            kapi.group_barrier(group)
            sums[i] += before
            offset *= 2
        out[item.get_global_id(0)] = sums[i]

    return scan


def threads(cuda: Library) -> Compiled:
    @cuda.jit
    def scan(out: Array, values: Array) -> None:
        sums = cuda.shared.array(GROUP, np.int32)
        i = cuda.threadIdx.x
        sums[i] = values[cuda.grid(1)]
        offset = 1
        while offset < cuda.blockDim.x:
            cuda.syncthreads()
            before = sums[i - offset] if i >= offset else np.int32(0)
            cuda.syncthreads()
            sums[i] += before
            offset *= 2
        out[cuda.grid(1)] = sums[i]

    return scan


OPENCL = """
kernel void scan(global int *restrict out, global const int *restrict values, local int *restrict sums) {
    size_t i = get_local_id(0);
    sums[i] = values[get_global_id(0)];
    for (size_t offset = 1; offset < get_local_size(0); offset *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int before = i >= offset ? sums[i - offset] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[i] += before;
    }
    out[get_global_id(0)] = sums[i];
}
"""

CASE = Case("group scan i32, 2^22", Suite.VARIED_GROUPS, problem, reference, kernel, OPENCL, cuda=threads)
