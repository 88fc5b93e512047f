"""Random bits.

A thread has two Mersenne Twisters, which the runtime refills. An iteration of a parallel loop has two
counters instead, scrambled as in SplitMix64, unless the loop seeds: then it has twisters of its own.
"""

from typing import Any

import numpy as np

from ..intrinsics import (
    float64,
    from_bits,
    independent,
    int32,
    int64,
    is_twister,
    native,
    need_twister,
    overload,
    stream_state,
    uint64,
    unchecked,
)

# The two sources.
NUMPY = 0
PYTHON = 1

# The 64-bit words of either kind of state. Gaussians come in pairs, and the second is kept.
HAS_GAUSSIAN = 0
GAUSSIAN = 1
# Those of a counter.
COUNT = 2
COUNTER_WORDS = 3
# Those of a twister. The 32-bit words that are ready end at `READY_END`.
REMAINING = 2
ENTROPY = 3
READY_END = 2 * 5 + 626
TWISTER_WORDS = 630

# 2**64 over the golden ratio.
STEP = 0x9E3779B97F4A7C15


def state(source: int, dtype: Any = np.int64) -> Any:
    count = (TWISTER_WORDS if is_twister() else COUNTER_WORDS) * 8 // np.dtype(dtype).itemsize
    return stream_state(dtype, 2 * count)[source * count : (source + 1) * count]


def seed(source: int, value: int) -> None:
    need_twister()
    native("seed_twister", np.int64, state(source), uint64(value), int64(source))


@unchecked
def available(source: int, count: int) -> Any:
    """How many words are ready, which is at least `count`: one or two."""
    remaining = state(source)[REMAINING]
    return remaining if remaining >= count else native("refill_twister", np.int64, state(source))


@unchecked
def take(source: int, count: int) -> Any:
    """The position of the first of the next `count` words."""
    remaining = available(source, count)
    state(source)[REMAINING] = remaining - count
    return READY_END - remaining


@unchecked
def word(source: int, position: int) -> int:
    return uint64(state(source, np.uint32)[position])


def scrambled(x: int) -> int:
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9
    x = (x ^ (x >> 27)) * 0x94D049BB133111EB
    return x ^ (x >> 31)


def next_count(source: int) -> int:
    counter = state(source, np.uint64)
    counter[COUNT] += STEP
    return scrambled(counter[COUNT])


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
        state(NUMPY)[REMAINING] = remaining - 2 * count
        done += count


@unchecked
def fill_masked(out: Any, low: int, most: int, mask: int) -> None:
    """From a twister: `low` plus each masked word that is at most `most`, with no branch on that."""
    done = int64(0)
    while done < len(out):
        remaining = available(NUMPY, 1)
        count = min(remaining, len(out) - done)
        for i in range(count):
            value = word(NUMPY, READY_END - remaining + i) & mask
            out[done] = low + int64(value)
            done += value <= most
        state(NUMPY)[REMAINING] = remaining - count


def keep_gaussian(source: int, value: float) -> None:
    state(source)[HAS_GAUSSIAN], state(source, np.float64)[GAUSSIAN] = 1, value


def has_gaussian(source: int) -> Any:
    return state(source)[HAS_GAUSSIAN] != 0


def take_gaussian(source: int) -> Any:
    state(source)[HAS_GAUSSIAN] = 0
    return state(source, np.float64)[GAUSSIAN]


@overload("treadle.fork_counters")
def fork_counters(count: int) -> tuple[int, int]:
    """A key for each source, so that seeding one makes its numbers repeat whatever the other does."""
    return bits64(NUMPY), bits64(PYTHON)


def key_of(key: int, position: int) -> int:
    return scrambled(key + uint64(position) * STEP)


@overload("treadle.own_counters")
def own_counters(keys: tuple[int, int], position: int) -> tuple[float, ...]:
    return 0, 0.0, key_of(keys[NUMPY], position), 0, 0.0, key_of(keys[PYTHON], position)


@overload("treadle.fork_twisters")
def fork_twisters(count: int) -> tuple[Any, tuple[int, int], int]:
    need_twister()
    return stream_state(np.uint64, 2 * TWISTER_WORDS), fork_counters(count), count - 1


@overload("treadle.own_twisters")
def own_twisters(origin: tuple[Any, tuple[int, int], int], position: int) -> Any:
    """The last iteration has those of the code around the loop, which then goes on as after a serial one."""
    outer, keys, last = origin
    if position == last:
        return outer
    own = np.zeros(len(outer), np.uint64)
    for source, key in enumerate(keys):
        own[source * TWISTER_WORDS + ENTROPY] = key_of(key, position)
    return own
