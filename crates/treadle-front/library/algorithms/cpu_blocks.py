"""How the CPU's primitives cut up their work: by its length alone, so no result depends on the threads."""

from typing import Any

from treadle import get_num_threads, prange

from ..intrinsics import coarse, independent, int64
from .terms import at, call, put

BLOCK = 16384
MOST_BLOCKS = 4096
WAVE_BLOCKS_PER_THREAD = 16


def for_each(n: int, body: Any) -> None:
    for i in prange(n):
        call(body, i)


def for_few(n: int, body: Any) -> None:
    for i in range(n):
        call(body, i)


def for_blocks(count: int, body: Any) -> None:
    if count == 1:
        call(body, int64(0))
    elif count > 1:
        share_blocks(count, body)


def share_blocks(count: int, body: Any) -> None:
    """For a caller that has a way of its own for one block."""
    for block in coarse(count):
        call(body, block)


def parts(n: int, size: int) -> int:
    return (n - 1) // size + 1


def wave_length(n: int) -> int:
    """As many elements as are still in the cache when they are read again."""
    return n if n <= BLOCK else min(n, BLOCK * WAVE_BLOCKS_PER_THREAD * get_num_threads())


def move_window(window: Any, start: int, end: int) -> int:
    """Gives a wave's number of blocks. Its bounds are in memory, so that every wave's launch has one plan."""
    put(window, 0, start)
    put(window, 1, end)
    return parts(end - start, BLOCK)


def block_of(window: Any, block: int) -> tuple[int, int]:
    first = at(window, 0) + block * BLOCK
    return first, min(first + BLOCK, at(window, 1))


def add_up(places: Any, count: int, total: int) -> int:
    """Turns each block's length, at the index after it, into its place. Gives where the last block ends."""
    places[0] = total
    for index in range(count):
        total += places[index + 1]
        places[index + 1] = total
    return total


def copy_range(source: Any, first: int, count: int, sink: Any, place: int) -> None:
    for i in independent(count):
        put(sink, place + i, at(source, first + i))
