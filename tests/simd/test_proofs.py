"""What is proved at launch must never remove a check that fails, or outlive the launch that it fits."""

import numpy as np
import pytest

import treadle


def test_a_sum_is_bounded_around_an_inner_loop_with_no_trips():
    @treadle.kernel
    def fill(item, out, n, m):
        position = 0
        for _ in range(n):
            out[position] = 1.0
            for j in range(m):
                position += j
            position += 1

    memory = np.zeros(5000)
    with pytest.raises(IndexError, match="index 100 is out of bounds"):
        treadle.call_kernel(fill, treadle.Range(1), memory[:100], 4000, 0)
    assert not memory[100:].any()


def test_the_trips_of_a_range_longer_than_int64_are_counted():
    @treadle.kernel
    def fill(item, out, start, stop, step):
        position = 0
        for _ in range(start, stop, step):
            out[position] = 1.0
            position += 1

    bounds = (-(2**63), 2**63 - 1, 2**53)
    memory = np.zeros(5000)
    with pytest.raises(IndexError):
        treadle.call_kernel(fill, treadle.Range(1), memory[:1100], *bounds)
    assert not memory[1100:].any()
    treadle.call_kernel(fill, treadle.Range(1), memory, *bounds)
    assert memory.sum() == len(range(*bounds))


def test_a_loop_that_is_never_entered_is_no_obstacle():
    @treadle.kernel
    def roots(item, parent, out):
        for i in range(out.shape[1]):
            x = i
            while parent[x] != x:
                x = parent[x]
            out[item.get_id(0), i] = x

    for columns in (0, 8):
        out = np.full((2, columns), -1)
        treadle.call_kernel(roots, treadle.Range(2), np.array([0, 0, 1, 3, 3, 4, 2, 7]), out)
        assert out.tolist() == [[0, 0, 0, 3, 3, 3, 0, 7][:columns]] * 2


@pytest.mark.parametrize("ends", [(0, 60), (-3, 5), (50, 10)])
def test_checks_taken_out_of_a_loop_keep_their_meaning(ends):
    @treadle.kernel
    def total(item, out, x, ends):
        i = item.get_id(0)
        for k in range(ends[0], ends[1]):
            out[i] += x[k] + x[k + i]

    x, out = np.arange(130), np.zeros(70, np.int64)
    treadle.call_kernel(total, treadle.Range(70), out, x, np.array(ends))
    assert out.tolist() == [sum(x[k] + x[k + i] for k in range(*ends)) for i in range(70)]
    with pytest.raises(IndexError, match="index 130 is out of bounds"):
        treadle.call_kernel(total, treadle.Range(70), out, x, np.array([0, 62]))


@pytest.mark.not_under_oclgrind("too long")
def test_one_kernel_serves_launches_of_many_kinds():
    @treadle.kernel
    def smooth(item, out, a, radius):
        i, j = item.get_id(0), item.get_id(1)
        total = 0
        for offset in range(-radius, radius + 1):
            total += a[i, min(max(j + offset, 0), a.shape[1] - 1)]
        out[i, j] = total

    random = np.random.default_rng(0)
    for rows, columns, step, radius in random.integers([1, 1, 1, 0], [40, 150, 4, 20], (14, 4)).tolist():
        a = random.integers(0, 256, (rows, columns * step), np.uint8)[:, :: step * (-1) ** rows]
        out = np.zeros(a.shape, np.int64, order="CF"[columns % 2])
        treadle.call_kernel(smooth, treadle.Range(*a.shape), out, a, radius)
        padded = np.pad(a.astype(np.int64), [(0, 0), (radius, radius)], "edge")
        assert (out == sum(padded[:, k : k + columns] for k in range(2 * radius + 1))).all()


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.float64])
def test_the_fields_of_a_row_are_moved_together_in_order(dtype):
    @treadle.kernel
    def rotate(item, p, q):
        i = item.get_id(0)
        p[i, 0] = q[i, 1]
        p[i, 1] = q[i, 2]
        p[i, 2] = q[i, 0]

    q = (np.arange(3000) % 251).astype(dtype).reshape(-1, 3)
    p, before = np.zeros_like(q), q.copy()
    treadle.call_kernel(rotate, treadle.Range(1000), p, q)
    assert (p == before[:, [1, 2, 0]]).all()
    treadle.call_kernel(rotate, treadle.Range(1000), q, q)
    assert (q == before[:, [1, 2, 1]]).all()


@pytest.mark.parametrize("trips", [0, 40])
def test_an_element_that_a_loop_updates_is_right_whatever_else_reads_it(trips):
    @treadle.kernel
    def iterate(item, state, seen, trips):
        i = item.get_id(0)
        for k in range(trips):
            state[i, 0], state[i, 1] = state[i, 1], (state[i, 0] + seen[i, 1] + k) % 1000

    for is_aliased in (False, True):
        state = np.arange(400).reshape(200, 2)
        expected = state.copy()
        seen, expected_seen = (state, expected) if is_aliased else (state + 1, state + 1)
        for k in range(trips):
            expected[:] = np.c_[expected[:, 1], (expected[:, 0] + expected_seen[:, 1] + k) % 1000]
        treadle.call_kernel(iterate, treadle.Range(200), state, seen, trips)
        assert (state == expected).all()
