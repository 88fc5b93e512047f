"""Every algorithm against its reference."""

import bisect
import functools
import itertools
import operator
from types import SimpleNamespace

import numpy as np
import pytest

import treadle.algorithms as ta
from algorithms.references import (
    ONE_TILE,
    columns,
    exclusive,
    first,
    has_lesser_tens,
    has_same_tens,
    is_odd,
    plain,
    runs,
    segments,
    set_operation,
    tens,
    then,
)


def make_lists(random, n):
    def draw(limit, size=n):
        return random.integers(limit, size=size).tolist()

    x, limit = draw(2**16), 3 * n + 1
    return {
        "x": x,
        "y": draw(2**16),
        "nearly_x": [value ^ (i >= 2 * n // 3) for i, value in enumerate(x)],
        "few": draw(30),
        "index": random.permutation(n).tolist(),
        # Both are sorted by their tens.
        "a": sorted(draw(limit), key=tens),
        "b": sorted(draw(limit), key=tens),
        "odd_first": sorted(x, key=is_odd, reverse=True),
        "offsets": [0, *sorted(draw(n + 1, n // 50 + 20) * 2), n],
        "out": [-1] * n,
    }


def square(x):
    return x * x


def fold(values, *init):
    return functools.reduce(then, values, *init)


def scan(values, *init):
    return list(itertools.accumulate([*init, *values], then))[len(init) :]


def chain(lists):
    return [element for part in lists for element in part]


def pair_tens(pair):
    return tens(pair[0])


def extreme(choose, values):
    return choose(range(len(values)), key=lambda i: tens(values[i]), default=0)


def bounds(search, table, needles):
    keys = list(map(tens, table))
    return [search(keys, tens(needle)) for needle in needles]


def scattered(values, index, flags):
    placed = {place: value for value, place, flag in zip(values, index, flags) if flag}
    return [placed.get(place, -1) for place in range(len(values))]


def written(out, _):
    return out


def parted(values, flags):
    kept = list(itertools.compress(values, flags))
    return kept + list(itertools.compress(values, map(operator.not_, flags))), len(kept)


# Of each pair, the first takes arrays on the device and the second lists.
MAPS = {
    "copy": (lambda d: ta.copy(d.x), lambda d: d.x),
    "transform": (lambda d: ta.transform(d.x, square), lambda d: list(map(square, d.x))),
    "transform_if": (
        lambda d: ta.transform_if(d.x, square, is_odd, d.y),
        lambda d: [square(x) if is_odd(y) else x for x, y in zip(d.x, d.y)],
    ),
    "tabulate": (lambda d: ta.tabulate(len(d.x), square), lambda d: list(map(square, range(len(d.x))))),
    "fill": (lambda d: written(d.out, ta.fill(d.out, 7)), lambda d: [7] * len(d.x)),
    "sequence": (lambda d: ta.sequence(len(d.x), 5, -3), lambda d: [5 - 3 * i for i in range(len(d.x))]),
    "adjacent_difference": (
        lambda d: ta.adjacent_difference(d.x),
        lambda d: d.x[:1] + [later - earlier for earlier, later in itertools.pairwise(d.x)],
    ),
    "replace": (lambda d: ta.replace(d.few, 3, -1), lambda d: [-1 if x == 3 else x for x in d.few]),
    "replace_if": (lambda d: ta.replace_if(d.x, is_odd, -1), lambda d: [-1 if is_odd(x) else x for x in d.x]),
    "gather": (lambda d: ta.gather(d.index, d.x), lambda d: [d.x[i] for i in d.index]),
    "gather_if": (
        lambda d: written(d.out, ta.gather_if(d.index, d.y, d.x, d.out, is_odd)),
        lambda d: [d.x[i] if is_odd(y) else -1 for i, y in zip(d.index, d.y)],
    ),
    "scatter": (
        lambda d: written(d.out, ta.scatter(d.x, d.index, d.out)),
        lambda d: scattered(d.x, d.index, itertools.repeat(True)),
    ),
    "scatter_if": (
        lambda d: written(d.out, ta.scatter_if(d.x, d.index, d.few, d.out)),
        lambda d: scattered(d.x, d.index, d.few),
    ),
    "reverse": (lambda d: ta.reverse(d.x), lambda d: d.x[::-1]),
}

REDUCTIONS = {
    "reduce": (lambda d: ta.reduce(d.x, then, 77), lambda d: fold(d.x, 77)),
    "transform_reduce": (lambda d: ta.transform_reduce(d.x, square), lambda d: sum(map(square, d.x))),
    "inner_product": (
        lambda d: ta.inner_product(d.x, d.y, 5),
        lambda d: 5 + sum(map(operator.mul, d.x, d.y)),
    ),
    "count": (lambda d: ta.count(d.few, 3), lambda d: d.few.count(3)),
    "count_if": (lambda d: ta.count_if(d.x, is_odd), lambda d: sum(map(is_odd, d.x))),
    "min_element": (lambda d: ta.min_element(d.few, has_lesser_tens), lambda d: extreme(min, d.few)),
    "max_element": (lambda d: ta.max_element(d.few, has_lesser_tens), lambda d: extreme(max, d.few)),
    "minmax_element": (
        lambda d: ta.minmax_element(d.x, has_lesser_tens),
        lambda d: (extreme(min, d.x), extreme(max, d.x)),
    ),
    "reduce_by_key": (
        lambda d: ta.reduce_by_key(d.a, d.x, then, has_same_tens),
        lambda d: columns((key, fold(run)) for key, run in runs(d.a, d.x, tens)),
    ),
    "segmented_reduce": (
        lambda d: ta.segmented_reduce(d.x, d.offsets, then, 77),
        lambda d: [fold(segment, 77) for segment in segments(d.x, d.offsets)],
    ),
    "histogram": (
        lambda d: ta.histogram(d.few, 5, (4, 24)),
        lambda d: np.histogram(d.few, 5, (4, 24))[0].tolist(),
    ),
    "histogram with edges": (
        lambda d: ta.histogram(d.few, np.array([2, 3, 10, 20])),
        lambda d: np.histogram(d.few, [2, 3, 10, 20])[0].tolist(),
    ),
}

SEARCHES = {
    "all_of": (lambda d: (ta.all_of(d.few), ta.all_of(d.out)), lambda d: (all(d.few), True)),
    "any_of": (
        lambda d: (ta.any_of(d.x, is_odd), ta.any_of(d.odd_first[-1:], is_odd)),
        lambda d: (any(map(is_odd, d.x)), any(map(is_odd, d.odd_first[-1:]))),
    ),
    "none_of": (
        lambda d: (ta.none_of(d.x, is_odd), ta.none_of(d.odd_first[-1:], is_odd)),
        lambda d: (not any(map(is_odd, d.x)), not any(map(is_odd, d.odd_first[-1:]))),
    ),
    "equal": (
        lambda d: (ta.equal(d.x, d.nearly_x), ta.equal(d.x, d.x), ta.equal(d.x, d.x[1:])),
        lambda d: (d.x == d.nearly_x, True, not d.x),
    ),
    "mismatch": (lambda d: ta.mismatch(d.x, d.nearly_x), lambda d: first(map(operator.ne, d.x, d.nearly_x))),
    "find": (
        lambda d: (ta.find(d.index, 3), ta.find(d.index, -1)),
        lambda d: (first(i == 3 for i in d.index), len(d.x)),
    ),
    "find_if": (lambda d: ta.find_if(d.x, is_odd), lambda d: first(map(is_odd, d.x))),
    "find_if_not": (lambda d: ta.find_if_not(d.odd_first, is_odd), lambda d: sum(map(is_odd, d.x))),
    "is_sorted": (
        lambda d: (ta.is_sorted(d.a, has_lesser_tens), ta.is_sorted(d.x, has_lesser_tens)),
        lambda d: (True, d.x == sorted(d.x, key=tens)),
    ),
    "is_sorted_until": (
        lambda d: ta.is_sorted_until(d.a),
        lambda d: first(i and d.a[i] < d.a[i - 1] for i in range(len(d.a))),
    ),
    "is_partitioned": (
        lambda d: (ta.is_partitioned(d.odd_first, is_odd), ta.is_partitioned(d.x, is_odd)),
        lambda d: (True, d.x == d.odd_first),
    ),
    "partition_point": (lambda d: ta.partition_point(d.odd_first, is_odd), lambda d: sum(map(is_odd, d.x))),
    "lower_bound": (
        lambda d: ta.lower_bound(d.a, d.x, has_lesser_tens),
        lambda d: bounds(bisect.bisect_left, d.a, d.x),
    ),
    "upper_bound": (
        lambda d: ta.upper_bound(d.a, d.b, has_lesser_tens),
        lambda d: bounds(bisect.bisect_right, d.a, d.b),
    ),
    "binary_search": (
        lambda d: ta.binary_search(d.a, d.b, has_lesser_tens),
        lambda d: list(map(set(map(tens, d.a)).__contains__, map(tens, d.b))),
    ),
    "equal_range": (
        lambda d: ta.equal_range(d.a, 25, has_lesser_tens),
        lambda d: (*bounds(bisect.bisect_left, d.a, [25]), *bounds(bisect.bisect_right, d.a, [25])),
    ),
}

SCANS = {
    "inclusive_scan": (lambda d: ta.inclusive_scan(d.x, then, 77), lambda d: scan(d.x, 77)),
    "exclusive_scan": (lambda d: ta.exclusive_scan(d.x), lambda d: exclusive(d.x, operator.add, 0)),
    "transform_inclusive_scan": (
        lambda d: ta.transform_inclusive_scan(d.x, tens, then),
        lambda d: scan(map(tens, d.x)),
    ),
    "transform_exclusive_scan": (
        lambda d: ta.transform_exclusive_scan(d.x, tens, then, 77),
        lambda d: exclusive(map(tens, d.x), then, 77),
    ),
    "inclusive_scan_by_key": (
        lambda d: ta.inclusive_scan_by_key(d.a, d.x, then, has_same_tens),
        lambda d: chain(scan(run) for _, run in runs(d.a, d.x, tens)),
    ),
    "exclusive_scan_by_key": (
        lambda d: ta.exclusive_scan_by_key(d.a, d.x, then, 77, has_same_tens),
        lambda d: chain(exclusive(run, then, 77) for _, run in runs(d.a, d.x, tens)),
    ),
}

COMPACTIONS = {
    "copy_if": (
        lambda d: ta.copy_if(d.x, is_odd, d.y),
        lambda d: list(itertools.compress(d.x, map(is_odd, d.y))),
    ),
    "remove": (lambda d: ta.remove(d.few, 3), lambda d: [x for x in d.few if x != 3]),
    "remove_if": (lambda d: ta.remove_if(d.x, is_odd), lambda d: list(itertools.filterfalse(is_odd, d.x))),
    "unique": (lambda d: ta.unique(d.a), lambda d: [key for key, _ in runs(d.a, d.a)]),
    "unique_by_key": (
        lambda d: ta.unique_by_key(d.a, d.x, has_same_tens),
        lambda d: columns((key, run[0]) for key, run in runs(d.a, d.x, tens)),
    ),
    "unique_count": (lambda d: ta.unique_count(d.a), lambda d: len(list(runs(d.a, d.a)))),
    "partition": (lambda d: ta.partition(d.x, is_odd), lambda d: parted(d.x, list(map(is_odd, d.x)))),
    "stable_partition": (
        lambda d: ta.stable_partition(d.x, is_odd, d.y),
        lambda d: parted(d.x, list(map(is_odd, d.y))),
    ),
}

ORDERINGS = {
    "sort": (lambda d: ta.sort(d.x), lambda d: sorted(d.x)),
    "stable_sort": (lambda d: ta.stable_sort(d.x, operator.gt), lambda d: sorted(d.x, reverse=True)),
    "sort_by_key": (lambda d: ta.sort_by_key(d.index, d.x), lambda d: columns(sorted(zip(d.index, d.x)))),
    "stable_sort_by_key": (
        lambda d: ta.stable_sort_by_key(d.few, d.x, has_lesser_tens),
        lambda d: columns(sorted(zip(d.few, d.x), key=pair_tens)),
    ),
    "argsort": (lambda d: ta.argsort(d.few), lambda d: sorted(range(len(d.few)), key=d.few.__getitem__)),
    "segmented_sort": (
        lambda d: ta.segmented_sort(d.x, d.offsets),
        lambda d: chain(map(sorted, segments(d.x, d.offsets))),
    ),
    "segmented_sort_by_key": (
        lambda d: ta.segmented_sort_by_key(d.few, d.x, d.offsets, has_lesser_tens),
        lambda d: columns(chain(sorted(s, key=pair_tens) for s in segments([*zip(d.few, d.x)], d.offsets))),
    ),
    "merge": (lambda d: ta.merge(d.a, d.b, has_lesser_tens), lambda d: sorted(d.a + d.b, key=tens)),
    "merge_by_key": (
        lambda d: ta.merge_by_key(d.a, d.b, d.x, d.y, has_lesser_tens),
        lambda d: columns(sorted(zip(d.a + d.b, d.x + d.y), key=pair_tens)),
    ),
}


def sets(name):
    def by_key(d):
        values = [d.x] if name == "intersection" else [d.x, d.y]
        return getattr(ta, f"set_{name}_by_key")(d.a, d.b, *values, has_lesser_tens)

    return {
        f"set_{name}": (
            lambda d: getattr(ta, f"set_{name}")(d.a, d.b, has_lesser_tens),
            lambda d: set_operation(name, d.a, d.b, tens),
        ),
        f"set_{name}_by_key": (
            by_key,
            lambda d: columns(set_operation(name, [*zip(d.a, d.x)], [*zip(d.b, d.y)], pair_tens)),
        ),
    }


CATALOGUE = MAPS | REDUCTIONS | SEARCHES | SCANS | COMPACTIONS | ORDERINGS
for name in "union", "intersection", "difference", "symmetric_difference":
    CATALOGUE |= sets(name)


@functools.cache
def lists_of(size):
    return make_lists(np.random.default_rng(size), size)


@pytest.mark.parametrize("name", CATALOGUE)
def test_each_algorithm_agrees_with_its_reference(name, device, on_device):
    algorithm, reference = CATALOGUE[name]
    is_slow_to_compile = device.backend == "opencl"
    for size in [ONE_TILE, 0] if is_slow_to_compile else [32769, 16384, 4097, 255, 2, 1, 0]:
        lists = lists_of(size)
        arrays = {key: on_device(np.array(values, np.int64)) for key, values in lists.items()}
        assert plain(algorithm(SimpleNamespace(**arrays))) == reference(SimpleNamespace(**lists)), size
        assert all(plain(arrays[key]) == lists[key] for key in lists.keys() - {"out"})


def test_for_each_sees_each_element_once(random, on_device):
    seen = on_device(np.zeros(5000, np.int64))

    def note(i):
        seen[i] += i + 1

    ta.for_each(on_device(random.permutation(5000)), note)
    assert plain(seen) == list(range(1, 5001))


def test_a_shuffle_is_a_permutation_that_its_seed_chooses(on_device):
    for size in 5000, 1024, 0:
        x = on_device(np.arange(size))
        one, again, other = (plain(ta.shuffle(x, seed)) for seed in (1, 1, 2))
        assert sorted(one) == sorted(other) == list(range(size))
        assert one == again == plain(ta.shuffle(np.arange(size), 1, device="cpu"))
        assert not size or abs(np.corrcoef([one, other, range(size)]) - np.eye(3)).max() < 0.15


def test_no_algorithm_is_left_out():
    lazy = {"counting", "constant", "transformed", "zipped", "permuted", "reversed"}
    assert {name for name in ta.__all__ if name.islower()} <= {*CATALOGUE, *lazy, "for_each", "shuffle"}
