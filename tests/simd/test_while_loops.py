"""`while` loops that count, which run as `for` loops do. CPython gives the expected outcomes."""

import numpy as np
import pytest

from simd.against_cpython import agree

X = np.random.default_rng(0).integers(0, 1000, 300)
TOP = 2**63 - 1


def up(x, i, n):
    total = 0
    while i < n:
        total += x[i]
        i += 1
    return total, i


def up_to_and_including(x, i, n):
    i %= 7
    while i + 1 <= n:
        x[i] += i
        i += 3
    return i


def down(x, i, n):
    i, total = len(x) - 1 - i % 7, 0
    while n <= i:
        total ^= x[i]
        i -= 2
    return total, i


def search(x, i, n):
    while i < n and x[i] != x[200]:
        i += 1
    else:
        return i
    return -1


def search_that_reads_first(x, i, n):
    while x[i] >= 0 and i < n:
        i += 1
    return i


def skipping(x, i, n):
    while i < n:
        i += 1
        if x[i - 1] % 2:
            continue
        x[i - 1] = i
    return i


@pytest.mark.parametrize("loop", [up, up_to_and_including, down, search, search_that_reads_first, skipping])
def test_a_counter_ends_where_python_leaves_it(loop):
    for first, last in (0, 300), (5, 9), (9, 5), (-20, 150), (3, 400), (0, TOP), (0, -TOP - 1):
        agree(loop, X, first, last)


def test_a_counter_may_end_at_the_top_of_its_type():
    def count(i, n):
        trips = 0
        while i < n:
            i, trips = i + 1, trips + 1
        return trips, i

    agree(count, TOP - 100, TOP)


def test_a_search_among_numbers_has_no_bound():
    def least_factor(n):
        divisor = 3
        while divisor * divisor <= n:
            if n % divisor == 0:
                return divisor
            divisor += 2
        return n

    for n in 1, 9, 323, 101 * 103, 999_983:
        agree(least_factor, n)


def test_clearing_the_lowest_bit_counts_them():
    def count(x):
        total = 0
        for i in range(len(x)):
            word = x[i]
            while word > 0:
                word &= word - 1
                total -= 3
            x[i] = word
        return total

    agree(count, (X - 200) << 40)
