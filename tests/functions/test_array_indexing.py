"""Assignment to slices, and indexing with arrays, against NumPy."""

import numpy as np

from functions.against_numpy import agree, each, fail_alike, layouts, numbers

BLOCKS = [(a, np.array([2, 0, -1, 0])) for a in layouts(numbers(3, 4, 5))]


def test_assignment_broadcasts():
    def function(a, b):
        a[0] = b
        a[1] = a[0, 0] + 1
        a[2, :, :2] = b[:, :1]
        a[:, 0, :3] = 1, 2.5, True
        a[:, 1, 3:] = [7, 8]
        a[0, 2] = b[None, :1]
        a[1:] += b

    agree(function, *[(a, numbers(*shape)) for a, _ in BLOCKS for shape in [(4, 5), (1, 5), (4, 1)]])


def test_a_source_that_does_not_fit_raises():
    def function(a, b):
        a[:] = b + 1

    fail_alike(function, ValueError, r"shape \(3,\) into shape \(1, 4\)", numbers(1, 4), numbers(3))
    fail_alike(function, ValueError, r"shape \(2, 4\) into shape \(1, 4\)", numbers(1, 4), numbers(2, 4))


@each(
    lambda a, i: (a[a > 0], a[a[..., 0] > 0], a[:, a[0] > 0], a[1, a[0, :, 0] > 0, ::2], a[a > 99]),
    lambda a, i: (a[i], a[:, i], a[..., i], a[i, i], a[i, 1:, i], a[1, :, i], a[:, 1, i], a[None, i, None]),
    lambda a, i: (a[i[:, None], i], a[:, i.reshape(2, 2)], a[[0, 2]], a[0, 0][i.astype(np.int8)], a[i[:0]]),
    lambda a, i: (np.nonzero(a), np.where(a[0] > 0), a[0, 0].nonzero(), a[np.where(a < 0)]),
    lambda a, i: (a.take(i), np.take(a, i, 1), a.take(7), a.take(1, axis=2), np.extract(a > 0, a)),
)
def test_reading(function):
    agree(function, *BLOCKS)


def test_long_masks_of_any_density():
    a = np.random.default_rng(0).random((3, 333))
    agree(lambda a, p: (a[a < p], np.nonzero(a < p), a.T[a.T < p]), *[(a, p) for p in (0.0, 0.01, 0.5, 1.0)])


def write_masked(a, _):
    a[a > 5] = 0
    a[0][a[1] < 0] = a[2][a[1] < 0]
    a[a < 0] *= 2
    a[a[::-1] == 1] = 3
    a[:, a[0] == 0] = np.array([[1], [2], [3]])


def write_picked(a, i):
    a[i] += 1
    a[0, i, i] = np.arange(4)
    a[i[:2], 1:] = a[:2, :3]
    a[1, 2][i] = -1
    a.put(i, [5, 6])
    i[i] = i[::-1] + 0


@each(write_masked, write_picked)
def test_writing(function):
    agree(function, *BLOCKS)


def test_a_position_out_of_bounds_raises_before_anything_is_written():
    def write(a, i):
        a[:, i] = 1

    for function in (write, lambda a, i: a[:, i]):
        fail_alike(function, IndexError, "4 is out of bounds for axis 1", numbers(2, 4), np.array([0, 4, 1]))
    fail_alike(write, IndexError, "-5", numbers(2, 4), np.array([0, -5], np.int8))


def test_a_mask_must_fit():
    def write(a, values):
        a[a > 0] = values

    fail_alike(lambda a, b: a[b > 0], IndexError, r"shape \(3,\)", numbers(4), numbers(3))
    fail_alike(write, ValueError, "2 values to the 3 elements", np.arange(4), np.arange(2))
