"""Where a thread is. CUDA's x is the last dimension of a launch."""

from typing import Any

from ..intrinsics import (
    global_ids,
    global_sizes,
    group_counts,
    group_ids,
    int32,
    is_constant,
    local_ids,
    local_sizes,
    overload,
    overload_value,
    refuse,
)
from ..item import linear

WARP_SIZE = 32


def along(values: tuple[int, ...], axis: int, missing: int) -> int:
    return values[-1 - axis] if axis < len(values) else missing


def leading(values: tuple[int, ...], count: int, missing: int) -> Any:
    if not (isinstance(count, int) and is_constant(count) and 1 <= count <= 3):
        refuse(f"the number of dimensions must be the constant 1, 2 or 3, not {count}")
    x = along(values, 0, missing)
    if count == 1:
        return x
    y = along(values, 1, missing)
    return (x, y) if count == 2 else (x, y, along(values, 2, missing))


@overload("treadle.cuda.grid")
def grid(ndim: int) -> Any:
    return leading(global_ids(), ndim, 0)


@overload("treadle.cuda.gridsize")
def gridsize(ndim: int) -> Any:
    return leading(global_sizes(), ndim, 1)


@overload_value("treadle.cuda.warpsize")
def warp_size() -> int:
    return int32(WARP_SIZE)


@overload_value("treadle.cuda.laneid")
def lane() -> int:
    return int32(linear(local_ids(), local_sizes()) & (WARP_SIZE - 1))


@overload_value("treadle.cuda.threadIdx.x")
def thread_x() -> int:
    return int32(along(local_ids(), 0, 0))


@overload_value("treadle.cuda.threadIdx.y")
def thread_y() -> int:
    return int32(along(local_ids(), 1, 0))


@overload_value("treadle.cuda.threadIdx.z")
def thread_z() -> int:
    return int32(along(local_ids(), 2, 0))


@overload_value("treadle.cuda.blockIdx.x")
def block_x() -> int:
    return int32(along(group_ids(), 0, 0))


@overload_value("treadle.cuda.blockIdx.y")
def block_y() -> int:
    return int32(along(group_ids(), 1, 0))


@overload_value("treadle.cuda.blockIdx.z")
def block_z() -> int:
    return int32(along(group_ids(), 2, 0))


@overload_value("treadle.cuda.blockDim.x")
def threads_x() -> int:
    return int32(along(local_sizes(), 0, 1))


@overload_value("treadle.cuda.blockDim.y")
def threads_y() -> int:
    return int32(along(local_sizes(), 1, 1))


@overload_value("treadle.cuda.blockDim.z")
def threads_z() -> int:
    return int32(along(local_sizes(), 2, 1))


@overload_value("treadle.cuda.gridDim.x")
def blocks_x() -> int:
    return int32(along(group_counts(), 0, 1))


@overload_value("treadle.cuda.gridDim.y")
def blocks_y() -> int:
    return int32(along(group_counts(), 1, 1))


@overload_value("treadle.cuda.gridDim.z")
def blocks_z() -> int:
    return int32(along(group_counts(), 2, 1))
