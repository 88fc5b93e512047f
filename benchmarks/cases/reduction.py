"""Each group's sum, by a tree in local memory: half as many items work after each barrier."""

import numpy as np

from benchmarks.case import Array, Case, Compiled, Item, Library, Local, Problem, Suite, Tolerance, unwritten

SIZE = 2**24
GROUP = 256


def problem(random: np.random.Generator) -> Problem:
    arguments = [unwritten(SIZE // GROUP, np.float32), random.random(SIZE, np.float32)]
    return Problem((SIZE,), arguments, group=(GROUP,), local=(Local((GROUP,), "float32"),))


def reference(_: Array, values: Array) -> Array:
    sums: Array = values.reshape(-1, GROUP).sum(axis=1, dtype=np.float64)
    return sums


def kernel(dpex: Library) -> Compiled:
    kapi = dpex.kernel_api

    @dpex.kernel
    def reduction(item: Item, out: Array, values: Array, sums: Array) -> None:
        group = item.get_group()
        i = item.get_local_id(0)
        sums[i] = values[item.get_global_id(0)]
        stride = item.get_local_range(0) // 2
        while stride > 0:
            kapi.group_barrier(group)
            if i < stride:
                sums[i] += sums[i + stride]
            stride //= 2
        if i == 0:
            out[group.get_group_id(0)] = sums[0]

    return reduction


def threads(cuda: Library) -> Compiled:
    @cuda.jit
    def reduction(out: Array, values: Array) -> None:
        sums = cuda.shared.array(GROUP, np.float32)
        i = cuda.threadIdx.x
        sums[i] = values[cuda.grid(1)]
        stride = cuda.blockDim.x // 2
        while stride > 0:
            cuda.syncthreads()
            if i < stride:
                sums[i] += sums[i + stride]
            stride //= 2
        if i == 0:
            out[cuda.blockIdx.x] = sums[0]

    return reduction


DEFINES = f"#define GROUP {GROUP}"

OPENCL = """
kernel void reduction(global float *restrict out, global const float *restrict values,
                      local float *restrict sums) {
    size_t i = get_local_id(0);
    sums[i] = values[get_global_id(0)];
    for (size_t stride = GROUP / 2; stride > 0; stride /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (i < stride)
            sums[i] += sums[i + stride];
    }
    if (i == 0)
        out[get_group_id(0)] = sums[0];
}
"""

ISPC = """
#define GANGS (GROUP / TARGET_WIDTH)

// Unrolled, the whole tree stays in registers. Its last levels lie within one gang.
export void run(uniform int begin, uniform int end, uniform float out[], uniform const float values[]) {
    for (uniform int group = begin; group < end; group++) {
        float sums[GANGS];
        #pragma unroll
        for (uniform int i = 0; i < GANGS; i++)
            sums[i] = values[group * GROUP + i * programCount + programIndex];
        #pragma unroll
        for (uniform int stride = GANGS / 2; stride > 0; stride >>= 1)
            for (uniform int i = 0; i < stride; i++)
                sums[i] += sums[i + stride];
        out[group] = reduce_add(sums[0]);
    }
}
"""

CASE = Case(
    "tree reduction f32, 2^24",
    Suite.CLASSIC_GROUPS,
    problem,
    reference,
    kernel,
    DEFINES + OPENCL,
    ispc=DEFINES + ISPC,
    tolerance=Tolerance(relative=1e-6),
    cuda=threads,
)
