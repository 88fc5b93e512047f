"""Updates of elements in a `prange` that could be mistaken for a reduction, or missed."""

from collections import namedtuple

import numpy as np
import pytest

from treadle import from_source, njit, prange, vectorize


def chained(n):
    table = np.zeros((2, 3))
    for i in prange(n):
        table[0][1] += 1
        table[1][i % 3] += 2
    return table


def through_a_field(n):
    state = np.zeros(1, np.complex128)
    for _ in prange(n):
        state.real[0] += 1
    return state


def cut_fractions(n):
    counts, order = np.full(n, 7), np.arange(n)[::-1]
    for i in prange(n):
        counts[order[i]] *= 1.5
    return counts


def chosen_quotients(n):
    shares, order = np.full(n, 7.0), np.arange(n)[::-1]
    for i in prange(n):
        shares[order[i]] /= 3
    return shares


def best_so_far(n):
    best = np.zeros(1)
    for i in prange(n):
        if (n - i) % 1001 > best[0]:
            best[0] = (n - i) % 1001
    return best


def shared_scratch(n):
    out, scratch = np.empty(n), np.empty(3 + n % 2)
    for i in prange(n):
        for j in range(len(scratch)):
            scratch[j] = i + j
        out[i] = scratch.sum()
    return out


@pytest.mark.parametrize(
    "function", [best_so_far, shared_scratch, chained, through_a_field, cut_fractions, chosen_quotients]
)
def test_updates_of_elements_give_what_a_serial_loop_does(function):
    for n in 6, 20_000:
        np.testing.assert_array_equal(njit(function, parallel=True)(n), function(n))


def test_scratch_that_is_measured_keeps_a_loop_serial():
    report = njit(shared_scratch, parallel=True).explain(6)
    assert "write and read the same items of `scratch`" in str(report)


def test_updates_are_seen_through_another_name_for_the_array():
    def step(counts, same, places):
        for i in prange(len(places)):
            counts[places[i]] += i
            same[places[i]] = 2 * same[places[i]] + 1

    counts, places = np.ones(100, np.int64), np.arange(100)[::-1]
    njit(step, parallel=True)(counts, counts[:], places)
    assert counts.tolist() == (2 * (1 + places) + 1).tolist()


Pair = namedtuple("Pair", "first second")
ROUTES = {
    "global": ("pass", "SAME"),
    "global tuple": ("pass", "PAIR.second"),
    "callee": ("pass", "whole()"),
    "list": ("pass", "listed[0]"),
    "nested list": ("held = [[(1, listed[0])]]", "held[0][0][1]"),
    "namedtuple": ("held = Pair(1, listed[0])", "held.second"),
    "optional": ("held = listed[0] if len(places) else None", "held"),
    "optional list": ("held = listed if len(places) else None", "held[0]"),
    "maybe bound": ("if len(places): held = listed[0]", "held"),
    "closure": ("view = listed[0]; held = lambda: view", "held()"),
    "record": ("pass", "records[0]['items']"),
}


def run_with_routes(route, loop, places):
    """Gives an array of ones that the loop has changed. `OTHER` is a second way to it."""
    head, other = ROUTES[route]
    text = f"""
        whole = treadle.njit(lambda: SAME[:])

        @treadle.njit(parallel=True)
        def f(counts, places, listed, records):
            {head}
            for i in treadle.prange(len(places)):
                {loop.replace("OTHER", other)}
    """
    counts = np.ones(100, np.int64)
    function = from_source(text, SAME=counts[:], PAIR=Pair(1, counts[:]), Pair=Pair).f
    arguments = counts, places, [counts[:]], counts.view([("items", np.int64, 100)])
    function(*arguments)
    return counts, function.explain(*arguments)


@pytest.mark.parametrize("route", ROUTES)
def test_updates_are_seen_by_any_other_route_to_the_array(route):
    loop, places = "counts[places[i]] += i; OTHER[places[i]] = 2 * OTHER[places[i]] + 1", np.arange(100)[::-1]
    assert run_with_routes(route, loop, places)[0].tolist() == (2 * (1 + places) + 1).tolist()


@pytest.mark.parametrize("route", ["global", "list", "namedtuple", "optional", "record"])
def test_a_histogram_that_cannot_be_copied_loses_no_update(route):
    counts, report = run_with_routes(route, "OTHER[places[i]] += 1", np.arange(300_000) % 3)
    assert counts[:4].tolist() == [100_001] * 3 + [1] and "which is no local array" in str(report)


def test_a_ufunc_reads_its_captured_array_before_that_is_assigned():
    table = np.arange(100)
    look_up = vectorize(lambda place: table[place])

    @njit
    def mirror(x):
        x[:] = look_up(99 - np.arange(100)) + 1

    mirror(table)
    assert table.tolist() == list(range(100, 0, -1))
