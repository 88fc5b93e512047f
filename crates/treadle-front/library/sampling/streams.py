"""Random bits.

A thread has two Mersenne Twisters, which the runtime refills. An iteration of a parallel loop has two
counters instead, scrambled as in SplitMix64, unless the loop seeds: then it has twisters of its own.
"""

from typing import Any

import numpy as np

from ..intrinsics import (
    counter_state,
    float64,
    from_bits,
    independent,
    int32,
    int64,
    is_twister,
    native,
    overload,
    twister_state,
    uint64,
    unchecked,
)

# The two sources.
NUMPY = 0
PYTHON = 1

# The 64-bit words of a twister. The 32-bit words that are ready end at `READY_END`.
REMAINING = 0
ENTROPY = 1
HAS_GAUSSIAN = 2
GAUSSIAN = 3
READY_END = 2 * 5 + 626
TWISTER_WORDS = 630

# 2**64 over the golden ratio.
STEP = 0x9E3779B97F4A7C15


def twister(source: int, dtype: Any = np.int64) -> Any:
    count = TWISTER_WORDS * 8 // np.dtype(dtype).itemsize
    return twister_state(dtype, 2 * count)[source * count : (source + 1) * count]


def seed(source: int, value: int) -> None:
    native("seed_twister", np.int64, twister(source), uint64(value), int64(source))


@unchecked
def available(source: int, count: int) -> Any:
    """How many words are ready, which is at least `count`: one or two."""
    remaining = twister(source)[REMAINING]
    return remaining if remaining >= count else native("refill_twister", np.int64, twister(source))


@unchecked
def take(source: int, count: int) -> Any:
    """The position of the first of the next `count` words."""
    remaining = available(source, count)
    twister(source)[REMAINING] = remaining - count
    return READY_END - remaining


@unchecked
def word(source: int, position: int) -> int:
    return uint64(twister(source, np.uint32)[position])


def scrambled(x: int) -> int:
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9
    x = (x ^ (x >> 27)) * 0x94D049BB133111EB
    return x ^ (x >> 31)


def next_count(source: int) -> int:
    counters = counter_state(np.uint64, 2)
    counters[source] += STEP
    return scrambled(counters[source])


def bits32(source: int) -> int:
    """As a uint64."""
    return word(source, take(source, 1)) if is_twister() else next_count(source) >> 32


def bits64(source: int) -> int:
    if not is_twister():
        return next_count(source)
    position = take(source, 2)
    return (word(source, position) << 32) | word(source, position + 1)


def fraction_at(source: int, position: int) -> float:
    high, low = int32(word(source, position) >> 5), int32(word(source, position + 1) >> 6)
    return float64(high) * 2.0**-27 + float64(low) * 2.0**-53


def fraction(source: int = NUMPY) -> float:
    """Uniform from 0 up to 1."""
    if is_twister():
        return fraction_at(source, take(source, 2))
    return from_bits((next_count(source) >> 12) | (1023 << 52)) - 1.0


@unchecked
def fill_fractions(out: Any) -> None:
    """As `fraction` for each element, but a block at a time."""
    if not is_twister():
        for i in range(len(out)):
            out[i] = fraction()
        return
    done = int64(0)
    while done < len(out):
        remaining = available(NUMPY, 2)
        count = min(remaining // 2, len(out) - done)
        for i in independent(count):
            out[done + i] = fraction_at(NUMPY, READY_END - remaining + 2 * i)
        twister(NUMPY)[REMAINING] = remaining - 2 * count
        done += count


def keep_gaussian(source: int, value: float) -> None:
    twister(source)[HAS_GAUSSIAN], twister(source, np.float64)[GAUSSIAN] = 1, value


def has_gaussian(source: int) -> Any:
    return twister(source)[HAS_GAUSSIAN] != 0


def take_gaussian(source: int) -> Any:
    twister(source)[HAS_GAUSSIAN] = 0
    return twister(source, np.float64)[GAUSSIAN]


@overload("treadle.fork_counters")
def fork_counters(count: int) -> tuple[int, int]:
    """A key for each source, so that seeding one makes its numbers repeat whatever the other does."""
    return bits64(NUMPY), bits64(PYTHON)


def key_of(key: int, position: int) -> int:
    return scrambled(key + uint64(position) * STEP)


@overload("treadle.first_counters")
def first_counters(keys: tuple[int, int], position: int) -> tuple[int, int]:
    return key_of(keys[NUMPY], position), key_of(keys[PYTHON], position)


@overload("treadle.fork_twisters")
def fork_twisters(count: int) -> tuple[Any, tuple[int, int], int]:
    return twister_state(np.uint64, 2 * TWISTER_WORDS), fork_counters(count), count - 1


@overload("treadle.own_twisters")
def own_twisters(origin: tuple[Any, tuple[int, int], int], position: int) -> Any:
    """The last iteration has those of the code around the loop, which then goes on as after a serial one."""
    outer, keys, last = origin
    if position == last:
        return outer
    state = np.zeros(len(outer), np.uint64)
    state[ENTROPY], state[TWISTER_WORDS + ENTROPY] = first_counters(keys, position)
    return state
