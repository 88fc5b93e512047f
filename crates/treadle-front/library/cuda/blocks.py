"""Waiting for the other threads of a block or a grid, fences, and constant arrays."""

from typing import Any

from ..intrinsics import (
    fence,
    fence_in_group,
    fence_in_system,
    group_vote,
    int32,
    overload,
    overload_method,
    pack,
    read_only,
    require,
    unpack,
    wait_for_grid,
    wait_for_group,
)


@overload("treadle.cuda.syncthreads")
def syncthreads() -> None:
    wait_for_group()


@overload("treadle.cuda.syncthreads_count")
def syncthreads_count(predicate: object) -> int:
    return int32(group_vote(predicate))


@overload("treadle.cuda.syncthreads_and")
def syncthreads_and(predicate: object) -> int:
    return int32(group_vote(not predicate) == 0)


@overload("treadle.cuda.syncthreads_or")
def syncthreads_or(predicate: object) -> int:
    return int32(group_vote(predicate) != 0)


@overload("treadle.cuda.threadfence")
def threadfence() -> None:
    fence()


@overload("treadle.cuda.threadfence_block")
def threadfence_block() -> None:
    fence_in_group()


@overload("treadle.cuda.threadfence_system")
def threadfence_system() -> None:
    fence_in_system()


@overload("treadle.cuda.nanosleep")
def nanosleep(ns: int) -> None:
    """CUDA allows a sleep to take no time."""
    require(isinstance(ns, int))


@overload("treadle.cuda.cg.this_grid")
def this_grid() -> Any:
    return pack("GridGroup")


@overload_method("sync")
def sync(group: Any) -> int:
    unpack("GridGroup", group)
    wait_for_grid()
    return int32(0)


@overload("treadle.cuda.const.array_like")
def constant_array(ndarray: Any) -> Any:
    return read_only(ndarray)
