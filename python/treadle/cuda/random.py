"""Random numbers in kernels: Blackman and Vigna's xoroshiro128+ of 2016, with Numba's streams.

Each thread has a state of its own, 2**64 steps after that of the thread before it. The device functions
use only operations that wrap silently in NumPy too, so that they also run as plain Python.
"""

import math
import operator
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._functions import device_func
from ..arrays import Array
from ..types import from_dtype
from ._memory import device_array

__all__ = [
    "create_xoroshiro128p_states", "init_xoroshiro128p_state", "init_xoroshiro128p_states",
    "uint64_to_unit_float32", "uint64_to_unit_float64", "xoroshiro128p_dtype", "xoroshiro128p_jump",
    "xoroshiro128p_next", "xoroshiro128p_normal_float32", "xoroshiro128p_normal_float64",
    "xoroshiro128p_type", "xoroshiro128p_uniform_float32", "xoroshiro128p_uniform_float64",
]  # fmt: skip

xoroshiro128p_dtype = np.dtype([("s0", np.uint64), ("s1", np.uint64)], align=True)
xoroshiro128p_type = from_dtype(xoroshiro128p_dtype)

# The published polynomial that stands for 2**64 steps.
_JUMP = (np.uint64(0xBEAC0467EBA5FACB), np.uint64(0xD86B048B86AA9922))


@device_func
def _rotate(word: Any, bits: int) -> Any:
    return word << np.uint64(bits) | word >> np.uint64(64 - bits)


@device_func
def _step(s0: Any, s1: Any) -> Any:
    mixed = s0 ^ s1
    return _rotate(s0, 55) ^ mixed ^ mixed << np.uint64(14), _rotate(mixed, 36)


@device_func
def _jump(s0: Any, s1: Any) -> Any:
    sum0 = sum1 = np.uint64(0)
    for word in _JUMP:
        for bit in range(64):
            if word >> np.uint64(bit) & np.uint64(1):
                sum0, sum1 = sum0 ^ s0, sum1 ^ s1
            s0, s1 = _step(s0, s1)
    return sum0, sum1


@device_func
def _split_mix(seed: Any) -> Any:
    """The first output of SplitMix64."""
    # NumPy wraps a negative int64, but refuses a negative int.
    word = np.uint64(np.int64(seed)) if seed < 0 else np.uint64(seed)
    word = np.add(word, np.uint64(0x9E3779B97F4A7C15))
    word = np.multiply(word ^ word >> np.uint64(30), np.uint64(0xBF58476D1CE4E5B9))
    word = np.multiply(word ^ word >> np.uint64(27), np.uint64(0x94D049BB133111EB))
    return word ^ word >> np.uint64(31)


@device_func
def init_xoroshiro128p_state(states: Any, index: Any, seed: Any) -> None:
    """Seeds one state."""
    state = states[np.int64(index)]
    state["s0"] = state["s1"] = _split_mix(seed)


@device_func
def xoroshiro128p_next(states: Any, index: Any) -> Any:
    """The next 64 random bits of one state."""
    state = states[np.int64(index)]
    s0, s1 = state["s0"], state["s1"]
    state["s0"], state["s1"] = _step(s0, s1)
    return np.add(s0, s1)


@device_func
def xoroshiro128p_jump(states: Any, index: Any) -> None:
    """Moves one state on by 2**64 steps."""
    state = states[np.int64(index)]
    state["s0"], state["s1"] = _jump(state["s0"], state["s1"])


@device_func
def uint64_to_unit_float64(x: Any) -> Any:
    """The top 53 bits, as a fraction."""
    return np.float64(np.uint64(x) >> np.uint64(11)) * 2.0**-53


@device_func
def uint64_to_unit_float32(x: Any) -> Any:
    return np.float32(uint64_to_unit_float64(x))


@device_func
def xoroshiro128p_uniform_float64(states: Any, index: Any) -> Any:
    """A number in [0, 1)."""
    return uint64_to_unit_float64(xoroshiro128p_next(states, index))


@device_func
def xoroshiro128p_uniform_float32(states: Any, index: Any) -> Any:
    """A number in [0, 1]: as in Numba, one in 2**25 is rounded up to 1."""
    return uint64_to_unit_float32(xoroshiro128p_next(states, index))


@device_func
def _box_muller(states: Any, index: Any, real: Any) -> Any:
    # Numba draws float32 numbers for both precisions, and its streams depend on that.
    length = xoroshiro128p_uniform_float32(states, index)
    turn = xoroshiro128p_uniform_float32(states, index)
    return real(np.sqrt(real(-2) * np.log(length)) * np.cos(real(math.tau) * turn))


@device_func
def xoroshiro128p_normal_float32(states: Any, index: Any) -> Any:
    """A number with mean 0 and standard deviation 1. It takes two steps."""
    return _box_muller(states, index, np.float32)


@device_func
def xoroshiro128p_normal_float64(states: Any, index: Any) -> Any:
    """A number with mean 0 and standard deviation 1. It takes two steps."""
    return _box_muller(states, index, np.float64)


def create_xoroshiro128p_states(n: int, seed: int, subsequence_start: int = 0, stream: object = 0) -> Array:
    """A device array of `n` states. The first is `subsequence_start` jumps after the seed's."""
    states = device_array(n, xoroshiro128p_dtype, stream=stream)
    init_xoroshiro128p_states(states, seed, subsequence_start, stream)
    return states


def init_xoroshiro128p_states(
    states: Array, seed: int, subsequence_start: int = 0, stream: object = 0
) -> None:
    """Fills `states` as `create_xoroshiro128p_states` does."""
    if states.ndim != 1 or states.dtype != xoroshiro128p_dtype:
        raise TypeError("the states must be a 1-dimensional array of `xoroshiro128p_dtype`")
    if operator.index(subsequence_start) < 0:
        raise ValueError(f"`subsequence_start` cannot be negative, and is {subsequence_start}")
    words = np.empty((states.size, 2), np.uint64)
    words[:1] = _split_mix(int(seed) % 2**64)
    for level in range(int(subsequence_start).bit_length()):
        if int(subsequence_start) >> level & 1:
            words[:1] = _leap(level, words[:1])
    # The filled part doubles until a leap's worth would outgrow the cache.
    filled = 1
    while filled < len(words):
        level = min(filled.bit_length() - 1, 13)
        ahead = words[filled : filled + 2**level]
        ahead[:] = _leap(level, words[filled - 2**level :][: len(ahead)])
        filled += len(ahead)
    states[:] = words.view(xoroshiro128p_dtype)[:, 0]


def _leap(level: int, words: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Each state after 2**level jumps. Steps are linear in the bits, so each byte contributes on its own."""
    result = np.zeros_like(words)
    for table, column in zip(_leap_tables(level), words.view(np.uint8).T, strict=True):
        result ^= table.take(column, axis=0)
    return result


@cache
def _leap_tables(level: int) -> NDArray[np.uint64]:
    """By the place and value of a byte, the leap from the state that has only that byte."""
    bytes_alone = np.eye(16, dtype=np.uint8)[:, None] * np.arange(256, dtype=np.uint8)[:, None]
    words = bytes_alone.reshape(-1, 16).view(np.uint64)
    ends = _leap(level - 1, _leap(level - 1, words)) if level else np.stack(_jump(*words.T), axis=1)
    return ends.reshape(16, 256, 2)
