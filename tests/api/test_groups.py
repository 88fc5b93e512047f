"""Launches over an `NdRange`, compiled and in plain Python."""

import pickle
import re

import numpy as np
import pytest

import treadle
from treadle import (
    AtomicRef,
    LocalAccessor,
    MemoryOrder,
    MemoryScope,
    NdRange,
    PrivateArray,
    Range,
    call_kernel,
    errors,
    float32,
    group_barrier,
    types,
    void,
)
from treadle.errors import TypingError


def reverse_groups(item, x, scratch):
    here, size = item.get_local_id(0), item.get_local_range(0)
    scratch[here] = x[item.get_global_id(0)]
    group_barrier(item.get_group())
    x[item.get_global_id(0)] = scratch[size - 1 - here]


def test_an_ndrange_is_a_value():
    space = NdRange([np.int32(6), 4], Range(3, 2))
    assert (space.global_range, space.get_local_range()) == (Range(6, 4), Range(3, 2))
    assert space == pickle.loads(pickle.dumps(space)) != NdRange((6, 4), (3, 4))
    assert {space: 1}[NdRange(global_size=(6, 4), local_size=(3, 2))] == 1
    assert eval(repr(space)) == space


@pytest.mark.parametrize(
    ("sizes", "error", "words"),
    [
        (((8, 10), (4, 4)), errors.UnsupportedGroupWorkItemSizeError, "4 does not divide the global size 10"),
        (((8,), (0,)), errors.UnsupportedGroupWorkItemSizeError, "at least 1"),
        (((8, 8), (4,)), errors.UnmatchedNumberOfRangeDimsError, "same number of dimensions"),
        (((-8,), (4,)), ValueError, "negative"),
        (((8,), (-4,)), ValueError, "negative"),
        (((1,) * 4, (1,) * 4), ValueError, "1, 2 or 3"),
        (((8.0,), (4,)), TypeError, "integer, not float"),
        ((None, (4,)), TypeError, "integer, not NoneType"),
    ],
)
def test_an_impossible_ndrange_is_refused(sizes, error, words):
    with pytest.raises(error, match=words):
        NdRange(*sizes)


@pytest.mark.parametrize(
    ("shape", "dtype", "words"),
    [
        (0, "f4", "at least 1"),
        ((4, -1), "f4", "at least 1"),
        ((1,) * 4, "f4", "1, 2 or 3"),
        (2.5, "f4", "integer"),
        ((2**40, 2**40), "f4", "bytes of local memory"),
        (4, object, "dtype object"),
    ],
)
def test_an_impossible_accessor_is_refused(shape, dtype, words):
    with pytest.raises(TypeError, match=words):
        LocalAccessor(shape, dtype)


def test_an_accessor_has_no_memory_on_the_host():
    accessor = LocalAccessor(np.array([2, 3]), float32)
    assert (accessor.shape, accessor.dtype) == ((2, 3), np.float32)
    with pytest.raises(NotImplementedError, match="inside a kernel"):
        accessor[0, 0] = 1


@pytest.mark.usefixtures("either_way")
class TestEitherWay:
    @pytest.mark.parametrize(("whole", "local"), [((6,), (3,)), ((4, 6), (2, 3)), ((2, 6, 4), (1, 3, 2))])
    def test_ids(self, whole, local):
        @treadle.kernel
        def kernel(item, out):
            group, row = item.get_group(), out[item.get_global_linear_id()]
            row[0] = item.get_local_linear_id()
            row[1] = group.get_group_linear_id()
            row[2] = group.get_group_linear_range() * item.get_local_linear_range()
            row[3] = group.leader

        out = np.full((np.prod(whole), 4), -1)
        call_kernel(kernel, NdRange(whole, local), out)
        group, within = np.divmod(np.indices(whole).reshape(len(whole), -1).T, local)
        within = np.ravel_multi_index(within.T, local)
        assert (out[:, 0] == within).all()
        assert (out[:, 1] == np.ravel_multi_index(group.T, np.floor_divide(whole, local))).all()
        assert (out[:, 2] == len(out)).all()
        assert (out[:, 3] == (within == 0)).all()

    @pytest.mark.parametrize("size", [1, 7, 64])
    def test_each_group_has_its_own_local_memory(self, size):
        x = np.arange(3.0 * size)
        call_kernel(
            treadle.kernel(reverse_groups), NdRange(x.shape, (size,)), x, LocalAccessor(size, x.dtype)
        )
        assert (x == np.arange(x.size).reshape(3, size)[:, ::-1].ravel()).all()

    def test_an_accessor_has_c_strides_and_may_be_in_a_tuple(self):
        @treadle.kernel
        def transpose(item, arrays):
            x, tile = arrays
            i, j = item.get_local_id(0), item.get_local_id(1)
            tile[i, j, 1] = x[i, j]
            group_barrier(item.get_group())
            x[i, j] = tile[j, i, 1] + tile.strides[0]

        x = np.arange(16).reshape(4, 4)
        call_kernel(transpose, NdRange((4, 4), (4, 4)), (x, LocalAccessor((4, 5, 2), np.int16)))
        assert (x == np.arange(16).reshape(4, 4).T + 20).all()

    def test_barriers_in_a_loop_and_a_device_function_after_some_have_returned(self):
        @treadle.device_func
        def wait(item):
            group_barrier(item.get_group())

        @treadle.kernel
        def total(item, x):
            i, half = item.get_local_id(0), item.get_local_range(0) // 2
            row = x[item.get_group().get_group_id(0)]
            while half > 0:
                if i >= half:
                    return
                row[i] += row[i + half]
                wait(item)
                half //= 2

        x = np.arange(48).reshape(3, 16)
        expected = x.sum(1)
        call_kernel(total, NdRange((48,), (16,)), x)
        assert (x[:, 0] == expected).all()

    def test_private_arrays_are_private(self):
        @treadle.kernel
        def kernel(item, out):
            mine = PrivateArray(3, np.int64, fill_zeros=True)
            mine[item.get_local_id(0) % 3] += item.get_global_id(0)
            group_barrier(item.get_group())
            out[item.get_global_id(0)] = mine[0] + mine[1] + mine[2]

        out = np.zeros(10)
        call_kernel(kernel, NdRange((10,), (5,)), out)
        assert (out == np.arange(10)).all()

    def test_atomics(self):
        @treadle.kernel
        def kernel(item, x, tickets):
            i = item.get_id(0)
            tickets[i] = AtomicRef(x, 0).fetch_add(1)
            AtomicRef(x, 1).fetch_sub(i)
            AtomicRef(x, 2).fetch_min(i - 4)
            AtomicRef(x, 3).fetch_max(i)
            AtomicRef(x, 4).fetch_or(1 << i)
            AtomicRef(x, 5).fetch_xor(i)
            AtomicRef(x, 6).fetch_and(~(1 << i))

        x, tickets = np.array([0] * 6 + [-1], np.int32), np.zeros(10, np.int32)
        call_kernel(kernel, Range(10), x, tickets)
        assert x.tolist() == [10, -45, -4, 9, 1023, np.bitwise_xor.reduce(range(10)), -1024]
        assert sorted(tickets) == list(range(10))

    def test_a_lock(self):
        @treadle.kernel
        def kernel(item, lock, count):
            held = AtomicRef(lock, 0, MemoryOrder.ACQ_REL, MemoryScope.DEVICE)
            expected = PrivateArray(1, np.int64, fill_zeros=True)
            while not held.compare_exchange(expected, 1):
                expected[0] = 0
            count[0] += 1
            treadle.atomic_fence(MemoryOrder.RELEASE, MemoryScope.DEVICE)
            held.store(0)

        count = np.zeros(1)
        call_kernel(kernel, NdRange((120,), (40,)), np.zeros(1, np.int64), count)
        assert count[0] == 120

    @pytest.mark.parametrize("dtype", ["int8", "float32"])
    def test_a_wrong_atomic_type_is_refused(self, dtype):
        @treadle.kernel
        def kernel(item, x):
            AtomicRef(x, 0).fetch_or(1)

        with pytest.raises(TypingError, match=dtype):
            call_kernel(kernel, Range(1), np.zeros(1, dtype))

    def test_different_barriers_are_an_error_with_both_lines(self):
        @treadle.kernel
        def kernel(item):
            if item.get_local_id(0) < 2:
                group_barrier(item.get_group())
            else:
                group_barrier(item.get_group())

        with pytest.raises(RuntimeError, match="different barriers") as caught:
            call_kernel(kernel, NdRange((4,), (4,)))
        first = kernel.py_func.__code__.co_firstlineno
        assert {first + 3, first + 5} <= set(map(int, re.findall(r"\d+", str(caught.value))))

    def test_a_fault_names_the_group(self):
        @treadle.kernel
        def kernel(item):
            assert item.get_global_linear_id() != 17

        with pytest.raises(AssertionError, match=re.escape("work-item (2, 5) (item (0, 2) of group (1, 1))")):
            call_kernel(kernel, NdRange((4, 6), (2, 3)))

    def test_an_accessor_needs_groups(self):
        @treadle.kernel
        def kernel(item, local):
            pass

        for argument in LocalAccessor(4, "f4"), (1, LocalAccessor(4, "f4")):
            with pytest.raises(TypingError, match=r"LocalAccessor.*NdRange"):
                call_kernel(kernel, Range(4), argument)

    def test_an_empty_launch_runs_nothing(self):
        call_kernel(treadle.kernel(reverse_groups), NdRange((0,), (4,)), np.zeros(0), LocalAccessor(4, "f8"))


@pytest.mark.parametrize(("size", "items"), [(4, 2**30), (2**20, 4)])
def test_the_limits_of_the_device_are_kept_before_anything_runs(size, items):
    x = np.arange(4.0)
    with pytest.raises(ValueError, match=r"limit|at most"):
        call_kernel(treadle.kernel(reverse_groups), NdRange((size,), (size,)), x, LocalAccessor(items, "f8"))
    assert (x == np.arange(4)).all()


@pytest.mark.parametrize(
    "signature",
    [
        "void(NdItemType(1), f4[:], LocalAccessorType(1, f4))",
        void(types.NdItemType(1), float32[:], types.LocalAccessorType(1, np.float32)),
        void(float32[:], types.LocalAccessorType(1, float32)),
    ],
)
def test_signatures(signature):
    kernel = treadle.kernel(signature)(reverse_groups)
    expected = [(types.NdItemType(1), float32[:], types.LocalAccessorType(1, float32))]
    assert kernel.signatures == expected
    x = np.arange(4, dtype="f4")
    call_kernel(kernel, NdRange((4,), (2,)), x, LocalAccessor(2, "f4"))
    assert x.tolist() == [1, 0, 3, 2]
    assert kernel.signatures == expected
    with pytest.raises(TypingError, match="no signature"):
        call_kernel(kernel, NdRange((4,), (2,)), x, LocalAccessor(2, "f8"))


def test_explain_takes_an_ndrange_or_guesses_one():
    args = np.zeros(4096), LocalAccessor(256, "f8")
    for space in [NdRange((4096,), (256,))], []:
        report = treadle.kernel(reverse_groups).explain(*space, *args)
        assert str(report).startswith("reverse_groups(NdItem(1), array(float64, 1d, C), LocalAccessor(")
        assert report.gang_width > 1


def test_a_group_kernel_that_never_compiles_gives_its_real_error():
    @treadle.kernel
    def kernel(item, out):
        out[item.get_global_id(0)] = undefined  # noqa: F821

    @treadle.kernel
    def later(item, out):
        i = item.get_global_id(0)
        out[i] = undefined  # noqa: F821

    for each in kernel, later:
        with pytest.raises(TypingError, match="`undefined`"):
            each.explain(np.zeros(1))
