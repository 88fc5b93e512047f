"""Lists, sets and comprehensions, against the same source in CPython."""

import copy
import heapq
import re

import numpy as np
import pytest

import treadle
from treadle import njit
from treadle.errors import TypingError, UnsupportedError
from treadle.typed import List

NUMBERS = np.random.default_rng(0).integers(-40, 40, 300)


def agree(function, *cases):
    compiled = njit(function)
    for arguments in cases or [()]:
        try:
            expected = function(*copy.deepcopy(arguments))
        except (IndexError, KeyError, ValueError) as error:
            with pytest.raises(type(error)):
                compiled(*arguments)
        else:
            np.testing.assert_equal(compiled(*arguments), expected)


def test_an_empty_list_takes_the_type_of_what_is_put_in():
    def build(n):
        sums, pairs, rows, never = [], [], [[] for _ in range(3)], []
        for i in range(n):
            sums.append(sums[-1] + 0.5 if sums else 0)
            pairs.append((i, i % 2 == 0))
            rows[i % 3].append(np.int8(i))
        return sums, pairs, rows, never

    agree(build, (0,), (20,))
    assert [type(x) for x in njit(build)(2)[0]] == [float, float]


def test_the_type_comes_from_another_function_or_path():
    @njit
    def put(items, x):
        items.append(x)

    @njit
    def build(c):
        first, zeros = list(), [0] * 2  # noqa: C408
        put(first, 1j)
        zeros[1] = 0.5
        if c:
            return [], zeros
        return first, []

    assert (build(True), build(False)) == (([], [0.0, 0.5]), ([1j], []))


def test_lists_of_arrays_keep_them_alive():
    def build(n):
        rows = []
        for i in range(n):
            scratch = np.full(50, i)
            if i % 3:
                rows.append(scratch[i % 5 :: 7])
            if len(rows) > 40:
                rows.pop(i % 40)
        return rows

    agree(build, (3000,))


def test_indices():
    def access(i):
        items = [3, 1, 4, 1]
        items[i] += 10
        seen = items[i]
        items.insert(2 * i, 7)
        del items[i]
        return seen, items.pop(i), items

    agree(access, *[(i,) for i in range(-6, 6)])
    with pytest.raises(IndexError, match="list index out of range"):
        njit(lambda i: list(range(3))[i])(np.uint64(2**64 - 1))


def test_slices():
    def cut(start, stop, step):
        items = list(range(9))
        part, deleted, assigned = items[start:stop:step], items.copy(), items[:]
        del deleted[start:stop:step]
        assigned[start:stop:step] = [-x for x in part]
        items[start:stop] = items
        return part, deleted, assigned, items

    bounds = -20, -4, 0, 3, 8, 20
    agree(cut, *[(start, stop, step) for start in bounds for stop in bounds for step in (1, 2, -1, -3, 0)])


def test_methods_and_operators():
    def use(a, wanted):
        items = list(a[:12])
        alias = items
        items.extend(items)
        items += (1, 2)
        items.reverse()
        found = wanted in items, items.count(wanted), items.index(wanted), items.index(wanted, 3, -1)
        items.remove(wanted)
        twice = 2 * items + [0.5] + items * -1
        items *= 2
        order = items == alias, items != twice, items < twice, items >= [a[0]], items is alias, items == [1]
        totals = sum(items), min(items), max(twice), any(items), all(items), [*items[:2], 9]
        first, second = items[:2]
        items.clear()
        return found, twice, order, totals, first, second, len(alias), bool(alias)

    agree(use, (NUMBERS, NUMBERS[2]), (NUMBERS, 1000))


def test_an_optional_list_as_a_condition():
    def has_items(n):
        items = list(range(n)) if n >= 0 else None
        return 1 if items else 0

    agree(has_items, (-1,), (0,), (2,))


def test_a_list_may_change_under_its_loop():
    def drop_last(items):
        items.pop()

    def walk(n):
        queue, seen = [1], []
        for x in queue:
            if 2 * x < n:
                queue.extend([2 * x, 2 * x + 1])
        for position, (x, y) in enumerate(zip(queue, queue)):
            drop_last(queue)
            seen.append(position + x + y)
        for x in reversed(queue):
            seen.append(x + queue.pop())
        return seen, [seen.pop() for _ in seen]

    expected = walk(500)
    drop_last = njit(drop_last)
    assert njit(walk)(500) == expected


def test_sorting_is_stable():
    def order(a, reverse):
        pairs = [(x % 5, float(i)) for i, x in enumerate(a)]
        by_key = sorted(pairs, key=lambda pair: pair[0], reverse=reverse)
        pairs.sort(reverse=reverse)
        return by_key, pairs, sorted(a, reverse=reverse), sorted([[x % 3, x] for x in a])

    agree(order, (NUMBERS, False), (NUMBERS[:37], True), (NUMBERS[:0], True))


def test_extremes():
    def extremes(a):
        pairs = [(x % 7, x) for x in a]
        return (
            min(pairs),
            max(pairs, key=lambda pair: pair[0]),
            min(a, key=abs),
            max(3, -5, key=abs),
            max(set(a)),
        )

    agree(extremes, (NUMBERS,), (NUMBERS[:0],))


def test_heaps():
    def shuffle_through(a):
        heap, out = [], []
        for i, x in enumerate(a):
            heapq.heappush(heap, (x / 2, i))
            if i % 4 == 3:
                out.append(heapq.heappop(heap))
                out.append(heapq.heappushpop(heap, (0.0, -i)))
                out.append(heapq.heapreplace(heap, (1.0, -i)))
        numbers = list(a)
        heapq.heapify(numbers)
        return heap, out, numbers, heapq.nsmallest(3, numbers), heapq.nlargest(3, a), heapq.heappop(numbers)

    agree(shuffle_through, (NUMBERS,), (NUMBERS[:0],))


def test_comprehensions_have_their_own_variables():
    def build(n):
        x = 100
        triples = [(x, y, z) for x in range(n) if x % 2 for y in range(x) if y != 1 if (z := x * y) < 30]
        nested = [[x * NUMBERS for x in range(x)] for x in range(3) for NUMBERS in (1, 2)]
        return x, z, triples, nested, NUMBERS[0], [(lambda: i * x)() for i in range(2)]

    agree(build, (9,))


def test_arrays_from_lists():
    def build(n, m):
        rows = [[i * j for j in range(m + (i == 7))] for i in range(n)]
        flat = [np.float32(i) for i in range(n)]
        views = [np.arange(4)[i % 2 :: 2] for i in range(n)]
        direct = np.array([i / 2 for i in range(n)]), np.array([i for i in range(n) if i > 3])
        stacked = np.array(rows), np.array([(i, 0.5) for i in range(n)]), np.array(views)
        return direct, stacked, np.array(flat), np.asarray(flat, np.int16), np.mean(flat), np.cumsum(rows[0])

    agree(build, (3, 4), (6, 0), (9, 2))
    assert njit(build)(3, 4)[2].dtype == np.float32


def test_typed_lists():
    @njit
    def build(n):
        inferred, declared = List(), List.empty_list(treadle.float32)
        for i in range(n):
            inferred.append(i)
            declared.append(i + 0.1)
        return inferred, declared, List(range(2))

    assert build(2) == ([0, 1], [float(np.float32(0.1)), float(np.float32(1.1))], [0, 1])


def test_declared_items():
    pair, vector = treadle.types.UniTuple(treadle.float32, 2), treadle.int64[:]
    row = treadle.types.ListType(treadle.float64)

    @njit
    def build(a):
        pairs, rows = List.empty_list(pair), List.empty_list(row)
        views, blocks = List.empty_list(vector), List.empty_list(treadle.int64[:, ::1])
        pairs.append((1, 0.1))
        rows.append([1])
        views.extend((a, a[::2]))
        blocks.append(a.reshape(2, -1))
        return pairs, rows[0][0] / 2, views[1][-1], blocks[0][1, 0]

    assert build(np.arange(6)) == ([(1, float(np.float32(0.1)))], 0.5, 4, 3)


def test_map_and_filter():
    agree(
        lambda a: (list(map(max, a, a[1:])), list(filter(None, a)), list(filter(lambda x: x > 3, a))),
        (NUMBERS,),
    )


@pytest.mark.parametrize("items", [NUMBERS * 2**57, NUMBERS, NUMBERS / 8, NUMBERS * (1 + 0.5j)], ids=str)
def test_a_set_has_the_order_of_cpython(items):
    def churn(a):
        members, popped = set(), []
        for i, x in enumerate(a):
            members.add(x)
            if i % 3 == 0:
                members.discard(a[i // 2])
            if i % 50 == 49:
                popped.append(members.pop())
        return list(members), popped, [x in members for x in a], list({(x, 1) for x in a})

    assert njit(churn)(items) == churn(items.tolist())


def test_hashes():
    compiled = njit(lambda x: hash(x))
    floats = 0.0, -1.0, 0.1, 5e-324, -1e300, 2.0**61, float("inf"), -float("inf")
    for x in *floats, -1, 2**61 - 1, -(2**63), 2**64 - 1, True, 1 - 2j, (1, (2.5, -3)):
        assert compiled(x) == hash(x)


def test_set_algebra():
    def combine(a, b):
        x, y = set(a), {*b}
        made = x | y, x & y, x - y, x ^ y, x.union(b, (99,)), x.intersection(b), x.symmetric_difference(b)
        order = x <= y, x < x, x >= y, x > y, x == y, x != y, x.isdisjoint(b), x.issubset(b), 2.0 in {1, 2}
        z = x.copy()
        z |= y
        z -= {0, 1}
        z ^= x
        z &= y
        x.clear()
        y.remove(b[0])
        y.remove(b[1])
        return [sorted(it) for it in made], order, sorted(z), len(x), sum(y)

    agree(combine, (NUMBERS[:30], NUMBERS[20:50]), (NUMBERS, NUMBERS[:4]), (NUMBERS[:0], np.array([1, 1])))


def test_a_set_that_stays_empty():
    def nothing():
        members = set()
        members.clear()
        members.discard(1)
        return len(list(members)), 1 in members

    agree(nothing)


def test_a_list_that_is_too_long():
    repeat = njit(lambda n: len([1, 2] * n))
    for n in 2**62, 2**55:
        with pytest.raises(MemoryError):
            repeat(n)


def mixed():
    return [1, (2, 3)]


def narrowed():
    items = list(range(3))
    items[0] = 0.5


def within_itself():
    items = []
    items.append(items)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (mixed, "list(int64) cannot hold UniTuple(int64 x 2)"),
        (narrowed, "list(int64) cannot hold float64"),
        (within_itself, "nested too deeply"),
        (lambda: len({np.zeros(1)}), "has no hash"),
        (lambda: len([None]), "None as an item"),
        (lambda: len(["a", "b"]), "strings"),
    ],
)
def test_refusals(function, message):
    with pytest.raises((TypingError, UnsupportedError), match=re.escape(message)):
        njit(function)()


def test_lists_in_the_items_of_an_argument_have_any_items():
    rows = [np.full(3, float(k)) for k in range(4)]
    agree(lambda x: x[2][0][1], ([[row] for row in rows],))
    agree(lambda x: (x[1][1], x[1][0][0][0]), ([([rows[0]], 42), ([rows[1]], 43)],))
    agree(lambda x: (x[0][0][1], x[0][1][2]), ([([1, 2], rows[3])],))


def test_a_typed_list_converts_its_numbers_but_not_those_of_its_lists():
    types, first = treadle.types, njit(lambda x: (x[0][0][0][1], x[0][1]))
    pairs = List.empty_list(types.Tuple((types.ListType(types.float64[:]), types.float64)))
    pairs.append(([np.arange(3.0)], 3))
    assert repr(first(pairs)) == "(1.0, 3.0)"
    rows = List.empty_list(types.ListType(types.float64))
    rows.append([1, 2])
    with pytest.raises(TypingError, match="one type"):
        njit(lambda x: x[0][1])(rows)


def test_a_change_to_an_inner_list_stays_though_that_is_taken_out():
    @njit
    def change(outer):
        outer[0].append(5)
        outer.pop(0)

    inner = [1]
    outer = [inner, [2]]
    change(outer)
    assert (inner, outer) == ([1, 5], [[2]])


def test_one_list_is_not_passed_as_two_types():
    untouched, empty, rows = njit(lambda a, b: len(a) + len(b)), [], [np.ones((2, 2))]
    for arguments in (
        ([empty, [1]], [empty, [np.ones(2)]]),
        (empty, [empty, [1]]),
        ([(1.5, [empty]), (2.5, [[1]])], [empty, [1.5]]),
        ([rows, [np.ones((2, 2)).T]], rows),
    ):
        with pytest.raises(TypingError, match="both as"):
            untouched(*arguments)
    assert untouched([empty, [1], empty], [[2], empty]) == 5


@pytest.mark.parametrize("argument", [[None], {None}, [[None], [[1]]]])
def test_none_is_not_taken_for_the_lack_of_items(argument):
    with pytest.raises(TypingError, match="holds None"):
        njit(lambda x: len(x))(argument)


def test_items_that_only_move_stay_the_same_objects():
    for first in (
        [b"ab", b"cd"],
        [np.random.default_rng(1), np.random.default_rng(2)],
        [np.ones(2), np.broadcast_to(1.0, 2)],
        [(1, [2]), (3, [4])],
    ):
        items = list(first)
        njit(lambda x: x.reverse())(items)
        assert items[0] is first[1] and items[1] is first[0]


def test_a_generator_comes_back_as_itself():
    generator = np.random.default_rng(1)
    assert njit(lambda x: x)(generator) is generator


def test_a_list_of_booleans_takes_no_number():
    with pytest.raises(TypingError):
        njit(lambda x: x.append(2))([True])
