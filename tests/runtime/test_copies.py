"""Copies and fills between any two layouts, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import treadle

# Sizes that a vendor's fill takes, and sizes that it does not.
DTYPES = ["u1", "i2", "f4", "i8", "c16", "S3", "V20"]
LONG = pytest.mark.not_under_oclgrind("too long")
# Copies of up to 64 KiB take other routes.
SHAPES = [(), (1,), (7,), (3, 0), (90, 3), (3, 300), (4, 1, 5), (3, 2, 4, 2, 3)]
SHAPES += [pytest.param(shape, marks=LONG) for shape in [(30_000,), (70, 500)]]


def random_array(random, shape, dtype):
    return random.integers(256, size=(*shape, np.dtype(dtype).itemsize), dtype=np.uint8).view(dtype)[..., 0]


def random_layout(random, shape):
    """The shape of a larger array, and how to get a view of `shape` from it."""
    axes = random.permutation(len(shape)) if random.random() < 0.5 else np.arange(len(shape))
    steps = random.choice([1, 1, 1, -1, 2, -3], len(shape))
    margins = random.choice([0, 0, 1, 9], len(shape)) * (len(shape) < 4)
    extents = [size * abs(step) + margin for size, step, margin in zip(shape, steps, margins)]
    cut = tuple(slice(margin, None) for margin in margins)
    stepped = tuple(slice(None, None, step) for step in steps)
    return [extents[axis] for axis in axes], lambda a: a.transpose(np.argsort(axes))[*cut, ...][*stepped, ...]


def assert_same_bytes(array, expected):
    assert treadle.asnumpy(array).tobytes() == expected.tobytes()


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_any_layout_to_any_other(shape, device):
    random = np.random.default_rng(len(shape) + sum(shape))
    # Each new kind of copy is a kernel to compile.
    for dtype in random.choice(DTYPES, 4 if device.backend != "cpu" else 30):
        (to_shape, to), (from_shape, of) = random_layout(random, shape), random_layout(random, shape)
        before, source = random_array(random, to_shape, dtype), random_array(random, from_shape, dtype)
        expected = before.copy()
        to(expected)[...] = of(source)
        for to_device, from_device in [(device, device), (device, "cpu"), ("cpu", device)]:
            target = treadle.asarray(before, device=to_device)
            to(target)[...] = of(treadle.asarray(source, device=from_device))
            assert_same_bytes(target, expected)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("count", [5, pytest.param(70_000, marks=LONG)])
def test_fills(dtype, count):
    random = np.random.default_rng(count)
    host = random_array(random, [count], dtype)
    array = treadle.asarray(host)
    for key, value in [(np.s_[1:], np.zeros((), dtype)), (np.s_[:1:-1], host[0]), (np.s_[::3], host[1])]:
        array[key], host[key] = value, value
        assert_same_bytes(array, host)


def test_a_fill_that_is_not_aligned():
    host = np.zeros(19, np.uint8)
    array = treadle.asarray(host)
    array[1:17].view(np.int32)[:], host[1:17].view(np.int32)[:] = 0x01020304, 0x01020304
    assert_same_bytes(array, host)


def test_a_row_is_broadcast():
    array = treadle.empty((300, 100))
    array[...] = np.arange(100)
    array[1:] = array[0, ::-1]
    assert_array_equal(array, [range(100), *[range(99, -1, -1)] * 299])


@pytest.mark.parametrize(
    ("to", "of"),
    [
        (np.s_[1:], np.s_[:-1]),
        (np.s_[:-1], np.s_[1:]),
        (np.s_[:], np.s_[::-1]),
        (np.s_[:, 1:], np.s_[:, :-1]),
    ],
)
def test_overlapping_copies_read_before_they_write(to, of):
    host = np.arange(6400).reshape(80, 80)
    array = treadle.asarray(host)
    array[to], host[to] = array[of], host[of]
    array[...], host[...] = array.T, host.T
    assert_array_equal(array, host)


def test_a_copy_is_done_with_the_hosts_array_when_it_returns():
    for count in (10, 100_000):
        host = np.arange(count)
        array = treadle.asarray(host)
        host[:] = 0
        assert_array_equal(array, np.arange(count))


def test_between_any_two_devices(device):
    host = np.arange(12).reshape(3, 4)
    for other in treadle.devices():
        moved = treadle.asarray(treadle.asarray(host)[::-1, ::2], device=other)
        assert moved.device == other
        assert_array_equal(moved, host[::-1, ::2])
