"""Parallel loops."""

import numpy as np
import pytest

import treadle
from treadle import get_num_threads, get_thread_id, njit, pndindex, prange

WRITES = "write-write data race"
READS = "read-write data race"

parallel = njit(parallel=True)


def test_iterations_are_named_by_their_index(finding, either_width):
    @parallel
    def smooth(x, start, step, distance):
        for i in prange(start, 90, step):
            value = x[i + distance]  # load
            x[i] = value  # store

    smooth(np.zeros(400), -100, 3, 1)
    found = finding(READS, smooth, np.zeros(400), -100, 3, 6)
    (reader,), (writer,) = found("load").numbers, found("store").numbers
    assert reader in range(-100, 0, 3)
    assert found("store").who == f"iteration {reader + 6}"
    assert "`smooth`" in found.text


def test_a_box_of_iterations_has_several_indices(finding):
    @parallel
    def transpose(to, source):
        for i, j in pndindex(to.shape):
            value = source[j, i]  # load
            to[i, j] = value  # store

    x = np.zeros((9, 9))
    transpose(x, x.copy())
    found = finding(READS, transpose, x, x)
    assert found("load").numbers == found("store").numbers[::-1]


def test_reductions_are_not_races_and_do_not_hide_one(finding):
    @parallel
    def summarise(out, x, places):
        total, counts = 0.0, np.zeros(3)
        for i in prange(len(x)):
            total += x[i]
        for i in prange(5, len(x)):
            counts[i % 3] += 1
            out[places[i]] = x[i]  # store
        return total, counts.sum()

    out, x, places = np.zeros(10_000), np.ones(10_000), np.arange(10_000)
    assert summarise(out, x, places) == (10_000, 9_995)
    places[8765] = 1234
    found = finding(WRITES, summarise, out, x, places)
    assert [access.numbers for access in found.accesses] == [[1234], [8765]]


def test_a_scattered_update_that_is_too_large_to_reduce_races(finding):
    @parallel
    def count(counts, labels):
        for i in prange(len(labels)):
            counts[labels[i]] += 1

    labels = np.arange(200) % 150
    count(np.zeros(150), labels)
    finding(".*data race", count, np.zeros(10_000), labels)


@pytest.mark.parametrize("threads", ["2", "5"])
def test_each_thread_may_have_its_own_scratch(finding, monkeypatch, threads):
    monkeypatch.setenv("TREADLE_NUM_THREADS", threads)

    @parallel
    def rows(out, sharers, period):
        scratch = np.zeros((get_num_threads(), 4))
        for i in prange(len(out)):
            own = scratch[get_thread_id() // sharers]
            own[:] = i  # scratch
            out[i % period] = own.sum()  # out

    out = np.zeros(100)
    rows(out, 1, 100)
    assert (out == 4 * np.arange(100)).all()
    assert "scratch" in finding(".*data race", rows, out, 2, 100).tags
    assert finding(WRITES, rows, out, 1, 10).tags == ["out", "out"]


def test_what_an_iteration_makes_is_its_own():
    @parallel
    def medians(out, x):
        np.random.seed(1)
        for i in prange(len(x)):
            work, items = x[i] + np.zeros(x.shape[1]), [0.0]
            work.sort()
            items.append(work[len(work) // 2])
            items[0] = np.random.random()
            out[i] = items[1]

    out, x = np.zeros(50), np.random.default_rng(2).random((50, 301))
    medians(out, x)
    assert (out == np.median(x, axis=1)).all()


def test_a_recursive_call_is_followed(finding):
    @njit
    def fill(x, start, stop):
        if stop - start == 1:
            x[start] = 1  # store
        else:
            fill(x, start, (start + stop) // 2)
            fill(x, (start + stop) // 2, stop)

    @parallel
    def pieces(x, length):
        for i in prange(8):
            fill(x, 10 * i, 10 * i + length)

    pieces(np.zeros(100), 10)
    found = finding(WRITES, pieces, np.zeros(100), 11)
    assert [(access.tag, access.numbers) for access in found.accesses] == [("store", [0]), ("store", [1])]


def test_lists_and_the_arrays_in_them_are_checked(finding):
    @parallel
    def fill(n, numbers_period, rows_period):
        numbers, rows = [0] * n, [np.zeros(3) for _ in range(n)]
        for i in prange(n):
            numbers[i % numbers_period] = i  # number
            rows[i % rows_period][1] = i  # row
        return sum(numbers) + rows[-1][1]

    assert fill(10, 10, 10) == 54
    assert finding(WRITES, fill, 10, 7, 10).tags == ["number", "number"]
    assert finding(WRITES, fill, 10, 10, 7).tags == ["row", "row"]


def test_a_serial_loop_is_left_alone():
    @njit
    def running(x):
        for i in prange(1, len(x)):
            x[i] += x[i - 1]

    x = np.ones(9)
    running(x)
    assert x[-1] == 9


@pytest.mark.parametrize("device", treadle.devices(), ids=lambda device: device.id)
def test_a_loop_for_any_device_is_checked(finding, device):
    @treadle.dpjit
    def shift(x, distance):
        for i in prange(40):
            value = x[i + distance]  # load
            x[i] = value  # store

    x = treadle.arange(80.0, device=device)
    shift(x, 40)
    assert treadle.asnumpy(x).tolist() == 2 * list(range(40, 80))
    found = finding(READS, shift, x, 3)
    assert found("store").numbers[0] == found("load").numbers[0] + 3


def test_a_widened_inner_loop_is_charged_only_with_the_trips_that_it_makes(finding):
    @parallel
    def lengths(out, text):
        for i in prange(len(out)):
            start = 100 * i
            for j in range(start, len(text)):
                if text[j] == 0:
                    break
                text[j] = 2
            out[i] = start

    text = np.ones(1000)
    text[99::100] = 0
    lengths(np.zeros(10), text)
    text[499] = 1
    found = finding(".*data race", lengths, np.zeros(10), text)
    assert sorted(access.numbers for access in found.accesses) == [[4], [5]]
