"""`cuda.random` against the published SplitMix64 and xoroshiro128+ of 2016, in Python's integers."""

import math

import numpy as np
import pytest

from treadle import cuda
from treadle.cuda import random

MASK = 2**64 - 1


class Reference:
    def __init__(self, seed, jumps=0):
        z = seed + 0x9E3779B97F4A7C15 & MASK
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 & MASK
        z = (z ^ z >> 27) * 0x94D049BB133111EB & MASK
        self.state = (z ^ z >> 31,) * 2
        for _ in range(jumps):
            self.jump()

    def next(self):
        a, b = self.state
        c = a ^ b
        self.state = ((a << 55 | a >> 9) ^ c ^ c << 14) & MASK, (c << 36 | c >> 28) & MASK
        return a + b & MASK

    def jump(self):
        a = b = 0
        for bit in range(128):
            if 0xD86B048B86AA9922_BEAC0467EBA5FACB >> bit & 1:
                a, b = a ^ self.state[0], b ^ self.state[1]
            self.next()
        self.state = a, b

    def uniform_float64(self):
        return (self.next() >> 11) / 2**53

    def uniform_float32(self):
        return float(np.float32(self.uniform_float64()))

    def normal_float64(self):
        return math.sqrt(-2 * math.log(self.uniform_float32())) * math.cos(math.tau * self.uniform_float32())

    normal_float32 = normal_float64


def created(*args):
    return random.create_xoroshiro128p_states(*args).copy_to_host().tolist()


@pytest.mark.parametrize(
    ("count", "seed", "start"), [(0, 1, 2), (1, 0, 0), (70, 1, 0), (5, 2**64 - 1, 37), (3, -5, 1)]
)
def test_states_are_a_jump_apart(count, seed, start):
    assert created(count, seed, start) == [Reference(seed, start + i).state for i in range(count)]


def test_many_states():
    states, reference = created(40_000, 3), Reference(0)
    assert len(set(states)) == len(states)
    for index in (8191, 8192, 16383, 16384, 24575, 32767, 39_998):
        reference.state = states[index]
        reference.jump()
        assert states[index + 1] == reference.state == created(1, 3, index + 1)[0]


def test_distant_subsequences():
    assert created(2, 3, 2**60 - 1)[1] == created(1, 3, 2**60)[0]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "dtype", "tolerance"),
    [
        ("next", np.uint64, 0),
        ("uniform_float32", np.float32, 0),
        ("uniform_float64", np.float64, 0),
        ("normal_float32", np.float32, 3e-6),
        ("normal_float64", np.float64, 3e-7),
    ],
)
@pytest.mark.parametrize("is_compiled", [False, True])
def test_draws(name, dtype, tolerance, is_compiled):
    draw = getattr(random, f"xoroshiro128p_{name}")

    @cuda.jit
    def fill(states, out):
        thread = cuda.grid(1)
        for i in range(out.shape[1]):
            out[thread, i] = draw(states, thread)

    states, out = random.create_xoroshiro128p_states(21, seed=7), np.empty((21, 4), dtype)
    if is_compiled:
        fill[3, 7](states, out)
    else:
        out = np.array([[draw(states, thread) for _ in range(4)] for thread in range(21)])
    references = [Reference(7, thread) for thread in range(21)]
    expected = [getattr(reference, name)() for reference in references for _ in range(4)]
    assert out.dtype == dtype
    assert out.ravel().tolist() == (pytest.approx(expected, abs=tolerance) if tolerance else expected)
    assert states.copy_to_host().tolist() == [reference.state for reference in references]


def test_seeding_and_jumping_in_a_kernel():
    @cuda.jit
    def seed(states):
        thread = cuda.grid(1)
        random.init_xoroshiro128p_state(states, thread, thread - 2)
        random.xoroshiro128p_jump(states, thread)

    states = cuda.device_array(9, random.xoroshiro128p_dtype)
    seed[1, 9](states)
    assert states.copy_to_host().tolist() == [Reference(thread - 2, 1).state for thread in range(9)]


def test_bad_input():
    with pytest.raises(ValueError, match="cannot be negative"):
        random.create_xoroshiro128p_states(1, 0, -1)
    with pytest.raises(TypeError, match="xoroshiro128p_dtype"):
        random.init_xoroshiro128p_states(cuda.device_array(4, np.uint64), 0)
