"""Which loops of a function are widened. Losing one gives the right answer slowly."""

import math

import numpy as np

from treadle import njit


def widened(function, *args):
    """For each widened loop, its line's distance from the `def`, and whether it has a scalar tail."""
    first = function.py_func.__code__.co_firstlineno + 1
    remarks = function.explain(*args).remarks
    return {it.line - first: "but for" in it.text for it in remarks if it.text.startswith("widened")}


def findings(function, *args):
    return {remark.text.split(":")[0] for remark in function.explain(*args).remarks}


def floats(*shape):
    return np.zeros(shape)


def test_a_product_is_widened_along_its_rows_with_no_check():
    @njit
    def product(out, a, b):
        for i in range(out.shape[0]):
            for j in range(out.shape[1]):
                for k in range(a.shape[1]):
                    out[i, j] += a[i, k] * b[k, j]

    args = floats(200, 200), floats(200, 200), floats(200, 200)
    assert widened(product, *args) == {2: False}
    assert not findings(product, *args) & {"check", "gather", "scatter"}


def test_a_while_loop_that_counts_is_widened_with_no_check():
    @njit
    def double(x):
        i = 0
        while i <= len(x) - 1:
            x[i] *= 2
            i += 1

    assert widened(double, floats(500)) == {2: False}
    assert "check" not in findings(double, floats(500))


def test_a_sum_of_floats_keeps_its_order_unless_it_may_not():
    def total(x):
        result = 0.0
        for value in x:
            result += value
        return result

    def costly(x):
        result = 0.0
        for value in x:
            result += math.exp(value)
        return result

    assert not widened(njit(total), floats(5000))
    assert [*widened(njit(fastmath=True)(total), floats(5000)).values()] == [False]
    assert [*widened(njit(costly), floats(5000)).values()] == [True]


def test_a_search_and_the_place_of_a_minimum_are_widened():
    @njit
    def search(x, limit):
        best, place = np.inf, -1
        for i in range(len(x)):
            if x[i] < best:
                best, place = x[i], i
        for i in range(len(x)):
            if x[i] > limit:
                return place, i
        return place, -1

    assert widened(search, floats(5000), 1.0) == {2: False, 5: False}


def test_updates_in_place_are_widened_behind_a_test():
    @njit
    def relax(best, weights, distance):
        for weight in weights:
            for room in range(len(best) - 1, weight - 1, -1):
                best[room] = max(best[room], best[room - weight] + 1.0)
        for k in range(len(distance)):
            for i in range(len(distance)):
                for j in range(len(distance)):
                    distance[i, j] = min(distance[i, j], distance[i, k] + distance[k, j])

    assert widened(relax, floats(5000), np.ones(50, np.int64), floats(200, 200)) == {2: False, 6: False}


def test_a_moving_window_is_widened_across_its_positions():
    @njit
    def moving_sum(out, x, width):
        for i in range(len(out)):
            total = 0.0
            for j in range(i, i + width):
                total += x[j]
            out[i] = total

    args = floats(5000), floats(5100), 100
    assert widened(moving_sum, *args) == {1: False}
    assert "gather" not in findings(moving_sum, *args)


def test_small_temporaries_let_their_loop_be_widened():
    @njit
    def distances(out, points, centre):
        for i in range(len(points)):
            difference = points[i] - centre
            out[i] = np.sqrt(np.sum(difference * difference))

    assert widened(distances, floats(5000), floats(5000, 3), floats(3)) == {1: False}


def test_scattered_updates_and_recurrences_stay_scalar():
    @njit
    def spread(ranks, sources, targets, x):
        for k in range(len(sources)):
            ranks[targets[k]] += x[sources[k]]
        for i in range(1, len(x)):
            x[i] += 0.5 * x[i - 1]

    indices = np.zeros(5000, np.int64)
    assert not widened(spread, floats(5000), indices, indices, floats(5000))


def test_a_window_that_is_cut_at_the_edges_is_widened_between_them():
    @njit
    def erode(out, x):
        for i in range(len(x)):
            least = 255
            for j in range(max(i - 2, 0), min(i + 3, len(x))):
                least = min(least, x[j])
            out[i] = least

    args = np.zeros((2, 5000), np.uint8)
    assert widened(erode, *args) == {1: False}
    assert "gather" not in findings(erode, *args)


def says(words, function, *args):
    return any(words in remark.text for remark in function.explain(*args).remarks)


def test_a_filter_into_an_array_or_a_list_is_sifted():
    @njit
    def to_array(x, out):
        n = 0
        for value in x:
            if value > 0:
                out[n] = value
                n += 1

    @njit
    def to_list(x):
        return [i for i in range(len(x)) if x[i] > 0]

    assert says("trips that do something", to_array, floats(5000), floats(5000))
    assert says("trips that do something", to_list, floats(5000))


def test_rows_that_wait_on_themselves_take_turns():
    @njit
    def relax(u):
        for i in range(1, u.shape[0] - 1):
            for j in range(1, u.shape[1] - 1):
                u[i, j] = 0.25 * (u[i, j - 1] + u[i - 1, j] + u[i + 1, j] + u[i, j + 1])

    assert says("take turns", relax, floats(200, 200))


def test_the_fields_of_a_row_are_not_taken_for_its_neighbours():
    @njit
    def directions(out, angles):
        for i in range(len(angles)):
            out[i, 0], out[i, 2] = math.cos(angles[i]), math.sin(angles[i])

    assert widened(directions, floats(5000, 3), floats(5000)) == {1: False}
