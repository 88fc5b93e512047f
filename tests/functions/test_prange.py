"""Parallel loops, against the same source in CPython."""

import numpy as np
import pytest

import treadle
from treadle import njit, pndindex, prange

parallel = njit(parallel=True)


def reasons(function, *arguments):
    return [it.text for it in function.explain(*arguments).remarks if "not parallel" in it.text]


def agree(function, *arguments, serial_because=None):
    """Checks the result and the arguments afterwards, and whether the loop stays parallel."""
    compiled = parallel(function)
    ours, theirs = ([it.copy() if isinstance(it, np.ndarray) else it for it in arguments] for _ in range(2))
    np.testing.assert_equal((compiled(*ours), ours), (function(*theirs), theirs))
    found = reasons(compiled, *ours)
    assert [serial_because in text for text in found] == [True] if serial_because else found == []


@pytest.fixture
def thread_counts():
    most = treadle.get_num_threads()

    def each():
        for count in sorted({1, min(2, most), most}):
            treadle.set_num_threads(count)
            yield count

    yield each
    treadle.set_num_threads(most)


def test_any_start_and_step():
    def mark(out, start, stop, step):
        total = 0
        for i in prange(start, stop, step):
            total += i
        for i in prange(start, stop, step):
            out[i] = i * i
        return total

    compiled = parallel(mark)
    for bounds in (0, 50, 1), (3, 47, 5), (49, -1, -1), (-20, -3, 2), (40, 2, -7), (5, 5, 1), (9, 2, 1):
        ours, theirs = np.zeros(50), np.zeros(50)
        assert compiled(ours, *bounds) == mark(theirs, *bounds)
        assert ours.tolist() == theirs.tolist()
    with pytest.raises(ValueError, match="must not be zero"):
        compiled(ours, 0, 5, 0)


def test_the_index_is_signed():
    @parallel
    def lowest(n):
        least = 0
        for i in prange(n):
            least = min(least, i - 2)
        return least

    assert lowest(np.uint64(5)) == -2


def test_it_is_a_range_unless_the_function_is_parallel():
    @njit
    def running_sum(a):
        for i in prange(1, len(a)):
            a[i] += a[i - 1]
        return a

    assert running_sum(np.ones(100_000))[-1] == 100_000


def test_an_inner_prange_is_serial():
    def row_sums(a):
        out, total = np.zeros(len(a)), 0.0
        for i in prange(len(a)):
            for j in prange(a.shape[1]):
                out[i] += a[i, j]
                total += a[i, j]
        return out, total

    agree(row_sums, np.arange(3000.0).reshape(50, 60))


def test_a_parallel_function_called_from_a_parallel_loop():
    @parallel
    def total(row):
        result = 0.0
        for j in prange(len(row)):
            result += row[j]
        return result

    @parallel
    def totals(a):
        out = np.empty(len(a))
        for i in prange(len(a)):
            out[i] = total(a[i])
        return out

    a = np.arange(6000.0).reshape(20, 300)
    assert totals(a).tolist() == a.sum(axis=1).tolist()


@pytest.mark.parametrize("shape", [(), (7,), (3, 20), (2, 0, 3), (2, 3, 5), (2, 3, 2, 3)])
def test_pndindex(shape):
    def weigh(a):
        total = 0
        for index in pndindex(a.shape):
            a[index] += sum(index)
        for index in pndindex(*a.shape):
            total += a[index]
        return total

    agree(weigh, np.ones(shape, np.int64))


def test_every_kind_of_reduction():
    def summary(a):
        total, less, product, low, high = 5, 0, 1.0, 1000, -1.0
        either, both, parity, odd, z = 0, -1, 0, 0, 1j
        for i in prange(len(a)):
            total = a[i] + total + 1
            less = less - i
            less -= 2
            product *= 2.0 if i < 9 else -1.0
            product /= 4.0 if i == 0 else 1.0
            low, _ = min(a[i], 7), 0
            high = max(high, a[i] / 2)
            either |= a[i]
            both &= a[i] | 64
            parity ^= a[i]
            if a[i] % 2:
                odd += 1
                continue
            for k in range(3):
                z += complex(k, a[i])
        low = 1000
        for i in prange(len(a)):
            low = np.minimum(a[i], low)
        return total, less, product, low, high, either, both, parity, odd, z

    compiled = parallel(summary)
    for count in 0, 1, 15, 17, 4096, 4097, 20_001:
        a = np.random.default_rng(count).integers(3, 900, count)
        assert compiled(a) == summary(a)
    assert reasons(compiled, a) == []


def test_a_long_sum_is_accurate_and_has_the_same_bits_on_any_threads(thread_counts):
    @parallel
    def total(a):
        result = np.float32(0)
        for i in prange(len(a)):
            result += a[i]
        return result

    a = np.random.default_rng(0).random(3_000_017, np.float32)
    (result,) = {total(a) for _ in thread_counts()}
    assert result == pytest.approx(a.sum(dtype=np.float64), rel=1e-6)
    assert total(a[::-2]) == total(a[::-2].copy())


def test_the_cases_that_numba_got_wrong():
    def chosen_index(a, c):
        for i in prange(3):
            k = i if c else 2 - i
            a[k] = i

    def conditional():
        t = 5
        for i in prange(6):
            if i % 2:
                t += 1
        return t

    def subtracted():
        t = 0
        for i in prange(4):
            t = t - i
        return t

    def floor_divided():
        t = 81
        for _ in prange(3):
            t //= 3
        return t

    def own_array(o):
        for i in prange(4):
            w = np.zeros(1)
            for _ in range(3):
                w[0] += i
            o[i] = w[0]

    agree(chosen_index, np.zeros(3), False)
    agree(conditional)
    agree(subtracted)
    agree(floor_divided, serial_because="`t`")
    agree(own_array, np.zeros(4))


def test_errors_propagate():
    @parallel
    def divide(a, n):
        for i in prange(n):
            a[i] = 6 // (i - 2) if n == 4 else 1

    with pytest.raises(ZeroDivisionError):
        divide(np.zeros(4), 4)
    with pytest.raises(IndexError):
        divide(np.zeros(99_999), 100_000)


def whole(x, y):
    for i in prange(len(x)):
        y += x[i]


def sliced(x, y):
    for i in prange(len(x)):
        y[1:] -= x[i, :-1]


def one_element(x, y):
    for t in range(-2, 2):
        for i in prange(len(x)):
            y[t] += x[i, t]


def columns(x, y):
    for i in prange(len(x)):
        for j in range(len(y)):
            y[j] = max(y[j], x[i, j])


def two_elements(x, y):
    for i in prange(len(x)):
        y[0] *= 1.0 if i > 5 else 2.0
        y[-1] = y[-1] * (-1.0 if x[i, 0] > 4 else 1.0)


@pytest.mark.parametrize("function", [whole, sliced, one_element, columns, two_elements])
def test_array_reductions(function):
    x = np.random.default_rng(0).integers(0, 10, (5003, 5)).astype(float)
    agree(function, x, np.arange(1.0, 6.0))


@pytest.mark.parametrize("bins", [7, 50_000])
def test_data_may_choose_the_element(bins):
    def histogram(labels, counts, sums):
        for i in prange(len(labels)):
            k = labels[i]
            counts[k] += 1
            sums[1, k % len(counts)] -= i

    labels = np.random.default_rng(0).permutation(30_000) % bins
    agree(histogram, labels, np.ones(bins, np.int32), np.ones((2, bins)))


def test_an_array_reduction_has_the_same_bits_on_any_threads(thread_counts):
    compiled, x, results = parallel(whole), np.random.default_rng(0).random((40_000, 3)), set()
    for _ in thread_counts():
        compiled(x, y := np.zeros(3))
        results.add(y.tobytes())
    assert len(results) == 1


def test_a_reduced_element_is_checked_only_where_it_is_reached():
    @parallel
    def count(y, k, n):
        for _ in prange(n):
            y[k] += 1

    count(y := np.zeros(3), 3, 0)
    for k in 3, -4, -9:
        with pytest.raises(IndexError):
            count(y, k, 5)
    assert y.tolist() == [0, 0, 0]


def carried(a):
    previous = 0.0
    for i in prange(len(a)):
        a[i], previous = previous, a[i]


def read_reduction(a):
    total = 0.0
    for i in prange(len(a)):
        total += a[i]
        a[i] = total


def mixed_operators(a):
    x = 1.0
    for i in prange(len(a)):
        x += a[i]
        x *= 0.5
    return x


def read_afterwards(a):
    for i in prange(len(a)):
        last = a[i] * 2
    return i, last


def seen_by_a_closure(a):
    def peek():
        return total

    total = 0.0
    for i in prange(len(a)):
        total += a[i]
        a[i] = peek()


def broken_off(a):
    for i in prange(len(a)):
        if a[i] > 7:
            break
        a[i] = -1


def returning(a):
    for i in prange(len(a)):
        if a[i] > 7:
            return i
    return -1


def shared_element(a):
    for i in prange(1, len(a)):
        a[0] += a[i]


def appending(a):
    out = []
    for i in prange(len(a)):
        out.append(a[i])
    return np.array(out)


def appending_within(a):
    bins = [[0.0] for _ in range(2)]
    for i in prange(len(a)):
        both = bins.copy()
        both[i % 2].append(a[i])
    return np.array(bins)


def storing_arrays(a):
    rows = [a[:1] for _ in a]
    for i in prange(len(a)):
        rows[i] = np.full(1, a[i])
    return np.array(rows)


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (carried, "`previous`"),
        (read_reduction, "`total`"),
        (mixed_operators, "`x`"),
        (read_afterwards, "`i`"),
        (seen_by_a_closure, "`total`"),
        (broken_off, "`break`"),
        (returning, "`return`"),
        (shared_element, "`a`"),
        (appending, "a list"),
        (appending_within, "a list"),
        (storing_arrays, "a list"),
    ],
)
def test_a_loop_with_a_dependence_is_serial_and_says_why(function, reason):
    agree(function, np.arange(3000.0), serial_because=reason)


def test_lists_that_do_not_stop_a_loop():
    def spread(n):
        neighbours = [list(range(i % 7)) for i in range(n)]
        rows, sizes = [np.zeros(2) for _ in range(n)], [0] * n
        for i in prange(n):
            own = [-1]
            for j in neighbours[i]:
                if j > 4:
                    break
                own.append(j)
            rows[i][1] = sum(own)
            sizes[i] = len(set(own))
        return np.array(rows), np.array(sizes)

    agree(spread, 500)
