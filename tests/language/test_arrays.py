"""Indexing, views and slice assignment follow NumPy."""

import numpy as np
import pytest

import treadle
from language.harness import ITEMS, agree, combinations, integers, launch, run


def blocks(*shape, dtype=np.int64):
    """One block of distinct numbers for each work-item."""
    return np.arange(ITEMS * np.prod(shape)).astype(dtype).reshape(ITEMS, *shape)


def check_update(update, array):
    """Each work-item applies `update` to its own block, as NumPy does."""
    expected = array.copy()
    for i, block in enumerate(expected):
        update(block, i)
    compiled = treadle.device_func(update)
    launch(lambda item, array: compiled(array[item.get_id(0)], item.get_id(0)), array)
    np.testing.assert_array_equal(array, expected)


def test_indices_of_any_sign_and_type():
    def function(a, i, j):
        place = i, j
        return a[i, j], a[i][j], a[place], a.T[j, i], a[-1, -2], a[..., j][i], a[None, i, :, None][0, j, 0]

    agree(function, blocks(3, 4), integers(-3, 2, np.int8), integers(0, 3, np.uint64), numpy=True)


@pytest.mark.parametrize("index", [np.int64(4), np.int64(-5), np.int64(-(2**63)), np.uint64(2**64 - 1)])
def test_an_index_out_of_range_raises(index):
    indices = np.zeros(ITEMS, index.dtype)
    indices[41] = index
    with pytest.raises(IndexError, match=str(index)):
        run(lambda a, i: a[i], [blocks(4), indices], [np.int64])


def test_slices_clamp_as_in_python():
    def function(a, start, stop, step):
        digest = 0
        for part in (a[start:stop:step], a[start::step], a[:stop:step], a[start:stop], a[::-2]):
            for value in part:
                digest = (digest * 7 + value) % 1000003
            digest += len(part)
        return digest

    bounds = [-(2**63), -6, -5, -1, 0, 2, 5, 2**63 - 1]
    columns = combinations(bounds, bounds, [-7, -2, -1, 1, 3])
    agree(function, np.tile(np.arange(5), (len(columns[0]), 1)), *columns, numpy=True)


def test_a_zero_step_raises():
    for function in (lambda a, n: len(a[::n]), lambda a, n: len(range(0, 5, n))):
        with pytest.raises(ValueError, match="zero"):
            run(function, [blocks(2), np.arange(ITEMS) - 41], [np.int64])


def test_attributes():
    def function(a, n):
        part = a[n:, ::2]
        kinds = part.dtype == np.int16, part.dtype == "float32", part.dtype.kind == "i"
        return (
            *part.shape,
            *part.strides,
            *a.T.strides,
            part.size,
            part.nbytes,
            part.ndim,
            part.itemsize,
            a.shape[n],
            *kinds,
        )

    agree(function, blocks(3, 5, dtype=np.int16), integers(-2, 1), numpy=True)


def test_booleans_and_complex_numbers_in_memory():
    def flip(flags, i):
        flags[0] = not flags[1]
        flags[2] = i % 3

    def turn(z, i):
        z[0] *= 1j
        z.imag[1] = z.real[2] + i
        z[2] = i

    check_update(flip, blocks(3) % 2 == 0)
    check_update(turn, blocks(3, dtype=np.complex64))
    agree(lambda flag: flag + flag, integers(0, 3, np.uint8).view(bool), reference=lambda flag: 2 * flag)


def test_work_items_choose_between_arrays():
    def kernel(item, a, b):
        i = item.get_id(0)
        for _ in range(i % 3):
            a, b = b, a
        a[i] = 1
        (a, b)[i % 2][i] += 2

    arrays = np.zeros(ITEMS), np.zeros(ITEMS)
    launch(kernel, *arrays)
    first, i = np.arange(ITEMS) % 3 % 2, np.arange(ITEMS)
    for n, array in enumerate(arrays):
        np.testing.assert_array_equal(array, (first == n) + 2 * ((first + i) % 2 == n))


def test_views_of_another_type():
    def function(a):
        as_bytes, strided = a.view(np.uint8), a[:, ::2].view(np.float32)
        wide = a[:, 1:].view("int64")
        return (
            *as_bytes.shape,
            as_bytes[1, 4],
            strided[1, 1],
            wide[1, 0],
            a[:, ::3].view(np.int16)[1, 0],
            a[0, 0].view(np.float32),
        )

    agree(function, blocks(2, 3, dtype=np.int32), numpy=True)


@pytest.mark.parametrize(
    "function",
    [
        lambda a: a.T.view(np.uint8).size,
        lambda a: a[0, ::2].view(np.uint8).size,
        lambda a: a.view(np.int64).size,
    ],
)
def test_a_view_that_numpy_refuses_raises(function):
    array = blocks(2, 3, dtype=np.int32)
    with pytest.raises(ValueError):
        function(array[0])
    with pytest.raises(ValueError, match="last axis"):
        run(function, [array], [np.int64])


def test_assignment_to_slices():
    def update(a, i):
        a[0] = i
        a[1, i % 4 :] = -1.5
        a[2:4, ::2] = a[0:2, 1::2]
        a[3] = 1, 2.5, i, True

    check_update(update, blocks(4, 4))


def reverse(v, i):
    v[0, : i % 7] = v[0, : i % 7][::-1]


def shift(a, i):
    a[0, 1:] = a[0, :-1]
    a[1, : 6 - i % 3] = a[1, i % 3 :]
    a[:, 2] = a[:, 3]
    a[2, :3] = a[2, ::2]


def shift_block(a, i):
    a[1:, :-1] = a[:-1, 1:]
    a.T[:-1, ::-1] = a.T[1:, ::-1]


def transpose(a, _):
    a[:, :3] = a[:, :3].T


@pytest.mark.parametrize("update", [reverse, shift, shift_block, transpose])
def test_overlapping_slices_are_read_before_they_are_written(update):
    check_update(update, blocks(3, 6))


def test_slices_that_cannot_be_assigned_raise_and_write_nothing():
    def kernel(item, a, count):
        block = a[item.get_id(0)]
        block[:count] = block.T[::-1]

    array = blocks(3, 3)
    with pytest.raises(NotImplementedError, match="overlap"):
        launch(kernel, array, 3)
    with pytest.raises(ValueError, match=r"shape \(3, 3\) into shape \(2, 3\)"):
        launch(kernel, array, 2)
    np.testing.assert_array_equal(array, blocks(3, 3))


def test_unpacking_checks_the_length():
    def function(a):
        x, y = a
        return x + y

    with pytest.raises(ValueError, match="expected 2 values to unpack, but got 3"):
        run(function, [blocks(3)], [np.int64])
