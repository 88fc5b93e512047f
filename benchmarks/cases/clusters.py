"""The sizes of k-means clusters: a point in a private array, and counts in local memory by atomics."""

import numpy as np

from benchmarks.case import Array, Case, Compiled, Item, Library, Local, Problem, Suite

SIZE = 2**18
FEATURES = 8
CENTRES = 32
GROUP = 128


def problem(random: np.random.Generator) -> Problem:
    # Small whole numbers, so that every distance is exact and all forms break ties alike.
    points = random.integers(0, 256, (FEATURES, SIZE)).astype(np.float32)
    centres = random.integers(0, 256, (CENTRES, FEATURES)).astype(np.float32)
    local = (Local(centres.shape, "float32"), Local((CENTRES,), "int32"))
    return Problem((SIZE,), [np.zeros(CENTRES, np.int32), points, centres], group=(GROUP,), local=local)


def reference(sizes: Array, points: Array, centres: Array) -> Array:
    distances = [((points - centre[:, None]) ** 2).sum(axis=0) for centre in centres]
    return sizes + np.bincount(np.argmin(distances, axis=0), minlength=CENTRES)


def kernel(dpex: Library) -> Compiled:
    kapi = dpex.kernel_api

    @dpex.kernel
    def clusters(item: Item, sizes: Array, points: Array, centres: Array, near: Array, counts: Array) -> None:
        group = item.get_group()
        i = item.get_local_id(0)
        if i < CENTRES:
            counts[i] = 0
            for feature in range(FEATURES):
                near[i, feature] = centres[i, feature]
        point = kapi.PrivateArray(FEATURES, np.float32)
        for feature in range(FEATURES):
            point[feature] = points[feature, item.get_global_id(0)]
        kapi.group_barrier(group)
        nearest, least = 0, np.float32(np.inf)
        for centre in range(CENTRES):
            distance = np.float32(0)
            for feature in range(FEATURES):
                difference = point[feature] - near[centre, feature]
                distance += difference * difference
            if distance < least:
                nearest, least = centre, distance
        count = kapi.AtomicRef(
            counts, nearest, memory_scope=kapi.MemoryScope.WORK_GROUP, address_space=kapi.AddressSpace.LOCAL
        )
        count.fetch_add(np.int32(1))
        kapi.group_barrier(group)
        if i < CENTRES:
            kapi.AtomicRef(sizes, i).fetch_add(counts[i])

    return clusters


def threads(cuda: Library) -> Compiled:
    @cuda.jit
    def clusters(sizes: Array, points: Array, centres: Array) -> None:
        near = cuda.shared.array((CENTRES, FEATURES), np.float32)
        counts = cuda.shared.array(CENTRES, np.int32)
        i = cuda.threadIdx.x
        if i < CENTRES:
            counts[i] = 0
            for feature in range(FEATURES):
                near[i, feature] = centres[i, feature]
        point = cuda.local.array(FEATURES, np.float32)
        for feature in range(FEATURES):
            point[feature] = points[feature, cuda.grid(1)]
        cuda.syncthreads()
        nearest, least = 0, np.float32(np.inf)
        for centre in range(CENTRES):
            distance = np.float32(0)
            for feature in range(FEATURES):
                difference = point[feature] - near[centre, feature]
                distance += difference * difference
            if distance < least:
                nearest, least = centre, distance
        cuda.atomic.add(counts, nearest, 1)
        cuda.syncthreads()
        if i < CENTRES:
            cuda.atomic.add(sizes, i, counts[i])

    return clusters


DEFINES = f"#define FEATURES {FEATURES}\n#define CENTRES {CENTRES}"

OPENCL = """
kernel void clusters(global int *restrict sizes, global const float *restrict points,
                     global const float *restrict centres, local float *restrict near,
                     local int *restrict counts) {
    size_t i = get_local_id(0);
    if (i < CENTRES) {
        counts[i] = 0;
        for (int feature = 0; feature < FEATURES; feature++)
            near[i * FEATURES + feature] = centres[i * FEATURES + feature];
    }
    float point[FEATURES];
    for (int feature = 0; feature < FEATURES; feature++)
        point[feature] = points[feature * get_global_size(0) + get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    int nearest = 0;
    float least = INFINITY;
    for (int centre = 0; centre < CENTRES; centre++) {
        float distance = 0.0f;
        for (int feature = 0; feature < FEATURES; feature++) {
            float difference = point[feature] - near[centre * FEATURES + feature];
            distance += difference * difference;
        }
        if (distance < least) {
            nearest = centre;
            least = distance;
        }
    }
    atomic_inc(&counts[nearest]);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i < CENTRES)
        atomic_add(&sizes[i], counts[i]);
}
"""

CASE = Case(
    "cluster sizes f32, 2^18 x 8",
    Suite.VARIED_GROUPS,
    problem,
    reference,
    kernel,
    DEFINES + OPENCL,
    cuda=threads,
)
