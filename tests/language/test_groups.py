"""Work-groups as numba-dpex spells them."""

import math

import numpy as np
import pytest

import treadle
from treadle import NdRange, kernel_api
from treadle.errors import TypingError
from treadle.kernel_api import LocalAccessor, MemoryScope, PrivateArray, group_barrier

SPACES = [((74,), (37,)), ((6, 15), (3, 5)), ((4, 3, 14), (2, 3, 7))]


def launch(function, total, local, *args):
    treadle.call_kernel(treadle.kernel(function), NdRange(total, local), *args)


def samples(*shape):
    return np.random.default_rng(0).integers(-99, 99, shape)


@pytest.mark.parametrize(("total", "local"), SPACES)
def test_every_item_knows_where_it_is(total, local):
    def kernel(item, along, whole):
        group, i = item.get_group(), item.get_global_linear_id()
        for d in range(item.dimensions):
            along[i, d, :3] = item.get_global_id(d), item.get_local_id(d), group.get_group_id(d)
            along[i, d, 3:5] = item.get_global_range(d), item.get_local_range(d)
            along[i, d, 5:] = group.get_local_range(d), group.get_group_range(d)
        whole[i, :3] = item.get_local_linear_id(), group.get_group_linear_id(), group.leader
        whole[i, 3:5] = item.get_global_linear_range(), item.get_local_linear_range()
        whole[i, 5:] = group.get_local_linear_range(), group.get_group_linear_range(), group.dimensions

    count, size, counts = math.prod(total), math.prod(local), np.floor_divide(total, local)
    along, whole = np.zeros((count, len(total), 7), int), np.zeros((count, 8), int)
    launch(kernel, total, local, along, whole)
    for i, ids in enumerate(np.ndindex(total)):
        groups, places = np.divmod(ids, local)
        np.testing.assert_array_equal(along[i].T, [ids, places, groups, total, local, local, counts])
        place, group = np.ravel_multi_index(places, local), np.ravel_multi_index(groups, counts)
        assert list(whole[i]) == [place, group, place == 0, count, size, size, count // size, len(total)]


@treadle.device_func
def wait(item):
    group_barrier(item.get_group())


@treadle.device_func
def scan(item, tile, value):
    place, distance = item.get_local_linear_id(), 1
    tile[place] = value
    while distance < len(tile):
        wait(item)
        value += tile[place - distance] if place >= distance else 0
        wait(item)
        tile[place] = value
        distance *= 2
    return value


@pytest.mark.parametrize(("total", "local"), SPACES)
def test_barriers_work_in_loops_and_device_functions(total, local):
    def kernel(item, out, x, tile):
        at = item.get_group().get_group_linear_id(), item.get_local_linear_id()
        out[at] = scan(item, tile, x[at])

    size = math.prod(local)
    x = samples(math.prod(total) // size, size)
    out = np.zeros_like(x)
    launch(kernel, total, local, out, x, LocalAccessor(size, np.int64))
    np.testing.assert_array_equal(out, x.cumsum(axis=1))


def test_barriers_work_in_uniform_branches():
    def kernel(item, x, tile):
        group, place = item.get_group(), item.get_local_id(0)
        row = x[group.get_group_id(0)]
        for _ in range(group.get_group_id(0)):
            tile[place] = row[place]
            if group.get_group_id(0) % 2:
                group_barrier(group)
                row[place] = tile[place - 1]
            else:
                kernel_api.group_barrier(group, MemoryScope.DEVICE)
                row[place] = tile[place - 2]
            group_barrier(group, fence_scope=MemoryScope.WORK_GROUP)

    x = samples(5, 45)
    expected = [np.roll(row, n * (2 - n % 2)) for n, row in enumerate(x)]
    launch(kernel, (x.size,), (45,), x, LocalAccessor((45,), x.dtype))
    np.testing.assert_array_equal(x, expected)


def test_one_item_fails_after_barriers_that_the_whole_group_might_have_skipped():
    def kernel(item, x, tile, number, chosen):
        place = item.get_local_id(0)
        tile[place] = place
        wait(item)
        tile[place] = int(number)
        wait(item)
        first = tile[0]
        wait(item)
        assert place != chosen, "chosen"
        x[place] = first

    with pytest.raises(AssertionError, match="chosen"):
        launch(kernel, (4,), (4,), np.zeros(4, int), LocalAccessor(4, np.int64), -4.0, 1)


def test_items_that_have_returned_are_not_waited_for():
    def kernel(item, x, lengths, tile):
        row, place = item.get_global_id(0), item.get_local_id(1)
        if place >= lengths[row]:
            return
        tile[place] = x[row, place]
        wait(item)
        x[row, place] = tile[lengths[row] - 1 - place]

    x, lengths = samples(5, 70), np.array([0, 1, 33, 69, 70])
    expected = [[*row[:n][::-1], *row[n:]] for row, n in zip(x, lengths, strict=True)]
    launch(kernel, x.shape, (1, 70), x, lengths, LocalAccessor(70, x.dtype))
    np.testing.assert_array_equal(x, expected)


def test_items_at_different_barriers_are_an_error():
    def kernel(item):
        if item.get_local_id(0) < 3:
            group_barrier(item.get_group())
        else:
            group_barrier(item.get_group())

    with pytest.raises(RuntimeError) as caught:
        launch(kernel, (80,), (40,))
    first = kernel.__code__.co_firstlineno
    assert str(first + 2) in str(caught.value) and str(first + 4) in str(caught.value)


def test_local_accessors_are_separate_checked_arrays():
    def kernel(item, out, x, tiles, reach):
        tile, negated = tiles
        y, z = item.get_local_id(0), item.get_local_id(1)
        tile[y, z] = x[item.get_global_id(0), z]
        negated[z, y] = -tile[y, z]
        wait(item)
        out[item.get_global_id(0), z] = tile.T[z, reach - y] * negated.shape[0] + negated[z][y]

    x = samples(6, 5).astype(np.float32)
    out, tiles = np.zeros_like(x), (LocalAccessor((3, 5), np.float32), LocalAccessor((5, 3), np.int16))
    compiled = treadle.kernel(kernel)
    treadle.call_kernel(compiled, NdRange((6, 5), (3, 5)), out, x, tiles, 2)
    np.testing.assert_array_equal(out, x[[2, 1, 0, 5, 4, 3]] * 5 - x)
    with pytest.raises(IndexError):
        treadle.call_kernel(compiled, NdRange((6, 5), (3, 5)), out, x, tiles, 3)


def test_private_arrays_are_each_items_own_across_a_barrier():
    def kernel(item, out, x):
        i = item.get_global_id(0)
        for _ in range(2):
            counts = PrivateArray((2, 4), dtype=np.int32, fill_zeros=True)
            kept = PrivateArray(shape=9, dtype=x.dtype)
            kept[:] = x[i]
            for value in kept:
                counts[int(value < 0), value % 4] += 1
            wait(item)
            out[i] += counts

    x = samples(74, 9)
    out = np.zeros((74, 2, 4), int)
    launch(kernel, (74,), (37,), out, x)
    expected = [2 * np.bincount(4 * (row < 0) + row % 4, minlength=8) for row in x]
    np.testing.assert_array_equal(out.reshape(74, 8), expected)


def test_a_range_has_private_arrays_but_no_groups():
    def private(item, out):
        pair = PrivateArray(2, np.float64)
        pair[item.get_id(0) % 2], pair[1 - item.get_id(0) % 2] = 1, 5
        out[item.get_id(0)] = pair[0]

    def local(item, tile):
        tile[0] = 1

    out = np.zeros(70)
    treadle.call_kernel(treadle.kernel(private), treadle.Range(70), out)
    assert list(out) == [1, 5] * 35
    with pytest.raises(TypingError, match="NdRange"):
        treadle.call_kernel(treadle.kernel(local), treadle.Range(4), LocalAccessor(4, np.int8))
