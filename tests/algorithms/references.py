"""Operators for the tests, and what each algorithm must give, on Python's lists."""

import itertools
from collections import Counter

import numpy as np

import treadle

# A GPU's primitives take the fewest kernels for this length, and PoCL takes a second to compile each.
ONE_TILE = 700


def plain(result):
    """A result as Python's numbers, lists and tuples. A tuple of arrays stays one."""
    if isinstance(result, tuple):
        return tuple(map(plain, result))
    return (treadle.asnumpy(result) if isinstance(result, treadle.Array) else np.asarray(result)).tolist()


def columns(pairs):
    """As a result of pairs comes back."""
    pairs = list(pairs)
    return [first for first, _ in pairs], [second for _, second in pairs]


def compose(first, second):
    """Of the maps `x -> scale * x + shift`, modulo 2**16. It is associative and does not commute."""
    return first[0] * second[0] & 0xFFFF, (first[1] * second[0] + second[1]) & 0xFFFF


def then(first, second):
    """The same for a map in one number. Its scale is odd, so that no earlier element is forgotten."""
    scale, other = first >> 8 | 1, second >> 8 | 1
    return (scale * other & 0xFF) << 8 | ((first & 0xFF) * other + second) & 0xFF


def is_odd(x):
    return x & 1 == 1


def has_lesser_tens(x, y):
    """A comparison under which different elements are equal, which shows whether their order is kept."""
    return x // 10 < y // 10


def has_same_tens(x, y):
    return x // 10 == y // 10


def tens(x):
    return x // 10


def first(flags):
    """The position of the first that is true, or else their number."""
    flags = [*flags, True]
    return flags.index(True)


def runs(keys, values, key=None):
    """The first key and the values of each run of equal keys."""
    for _, run in itertools.groupby(zip(keys, values), lambda pair: key(pair[0]) if key else pair[0]):
        run_keys, run_values = columns(run)
        yield run_keys[0], run_values


def exclusive(values, op, init):
    return list(itertools.accumulate(values, op, initial=init))[:-1]


def segments(values, offsets):
    return [values[start:end] for start, end in itertools.pairwise(offsets)]


def set_operation(name, a, b, key):
    """The k-th of some equal elements in one sequence is matched with the k-th in the other."""

    def split(own, other):
        left, parts = Counter(map(key, other)), ([], [])
        for element in own:
            left[key(element)] -= 1
            parts[left[key(element)] < 0].append(element)
        return parts

    (matched, only_a), (_, only_b) = split(a, b), split(b, a)
    kept = {
        "union": a + only_b,
        "intersection": matched,
        "difference": only_a,
        "symmetric_difference": only_a + only_b,
    }
    return sorted(kept[name], key=key)
