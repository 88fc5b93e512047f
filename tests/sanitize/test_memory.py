"""Races in global memory, whatever shape the arrays have."""

import numpy as np
import pytest

import treadle
from treadle import AtomicRef, NdRange, Range, call_kernel, cuda
from treadle.errors import SanitizerError

WRITES = "write-write data race in global memory"
READS = "read-write data race in global memory"


def scatter(item, out, places):
    i = item.get_id(0)
    out[places[i]] = i  # store


def copy(item, to, source):
    i = item.get_id(0)
    value = source[i]  # load
    to[i] = value  # store


@pytest.mark.parametrize("pair", [(2, 3), (5, 4000)])
def test_one_repeated_index_is_found(finding, either_width, pair):
    kernel, out, places = treadle.kernel(scatter), np.zeros(4001), np.arange(4001)
    call_kernel(kernel, Range(4001), out, places)
    assert (out == places).all()
    places[pair[1]] = pair[0]
    found = finding(WRITES, call_kernel, kernel, Range(4001), out, places)
    assert sorted(access.who for access in found.accesses) == sorted(f"work-item {i}" for i in pair)
    assert found.tags == ["store", "store"]
    assert "`scatter`" in found.text


def test_the_error_is_the_same_each_time(finding):
    kernel, places = treadle.kernel(scatter), np.random.default_rng(1).integers(0, 10**6, 10**5)
    launch = (WRITES, call_kernel, kernel, Range(places.size), np.zeros(10**6), places)
    # More launches than the shadow has generations.
    assert len({finding(*launch).text for _ in range(70)}) == 1


@pytest.mark.parametrize("writer", [0, 7])
def test_a_write_races_with_reads_by_others_as_well_as_its_own(finding, either_width, writer):
    @treadle.kernel
    def update(item, out, cell, writer):
        i = item.get_id(0)
        out[i] = cell[0]  # load
        if i == writer:
            cell[0] = 1  # store

    found = finding(READS, call_kernel, update, Range(8), np.zeros(8), np.zeros(1), writer)
    assert (found("load").how, found("store").how, found("store").numbers) == ("read", "written", [writer])


def test_a_sum_into_a_shared_element_races_inside_a_loop(finding, either_width):
    @treadle.kernel
    def pairs(item, out, x):
        i = item.get_id(0)
        for k in range(x.shape[1]):
            out[i // 2] += x[i, k]

    found = finding(".*data race", call_kernel, pairs, Range(64), np.zeros(32), np.ones((64, 40)))
    assert len({access.numbers[0] // 2 for access in found.accesses}) == 1


def test_work_items_have_an_id_for_each_dimension(finding):
    @treadle.kernel
    def clash(item, out):
        i, j, k = item.get_id(0), item.get_id(1), item.get_id(2)
        out[i, j, k] = 1  # own
        if (i, j, k) == (4, 1, 33):
            out[2, 6, 5] = 2  # other

    found = finding(WRITES, call_kernel, clash, Range(5, 7, 40), np.zeros((5, 7, 40)))
    assert (found("own").numbers, found("other").numbers) == ([2, 6, 5], [4, 1, 33])


def test_arguments_that_share_memory_race_only_where_they_overlap(finding):
    kernel, x = treadle.kernel(copy), np.arange(200.0)
    for to, source in [(x, x), (x[::2], x[1::2]), (x[:100], x[:99:-1])]:
        call_kernel(kernel, Range(len(to)), to, source)
    found = finding(READS, call_kernel, kernel, Range(199), x[:-1], x[1:])
    assert found("store").numbers[0] == found("load").numbers[0] + 1
    found = finding(READS, call_kernel, kernel, Range(200), x[::-1], x)
    assert found("store").numbers[0] == 199 - found("load").numbers[0]
    repeated = np.lib.stride_tricks.as_strided(x, (50,), (0,))
    finding(WRITES, call_kernel, kernel, Range(50), repeated, np.zeros(50))


def test_neighbouring_bytes_are_apart_until_a_wider_access_covers_them(finding):
    kernel, data = treadle.kernel(copy), np.zeros(256, np.uint8)
    call_kernel(kernel, Range(128), data[::2], data[1::2])
    call_kernel(kernel, Range(64), data[3::4], data.view(np.uint32))
    found = finding(READS, call_kernel, kernel, Range(63), data[7::4], data.view(np.uint32))
    assert found("load").numbers[0] == found("store").numbers[0] + 1


def test_the_fields_of_a_packed_record_are_apart(finding):
    @treadle.kernel
    def fill(item, records, step):
        i = item.get_id(0)
        records[i].x = 1  # own
        records[i - 1].y = 2
        records[(i + step) % len(records)].x += 1  # other

    layout = np.dtype({"names": ["x", "y"], "formats": ["f8", "f8"], "offsets": [1, 11], "itemsize": 24})
    records = np.zeros(100, layout)
    for _ in range(2):
        call_kernel(fill, Range(100), records, 0)
    assert records.tolist() == [(2, 2)] * 100
    assert "other" in finding(".*data race", call_kernel, fill, Range(100), records, 1).tags


def test_an_array_that_is_chosen_at_run_time_is_followed(finding, either_width):
    @treadle.kernel
    def deal(item, even, odd, modulus):
        i = item.get_id(0)
        target = odd if i % modulus else even
        target[i // 2] = i  # store

    even, odd = np.zeros(32), np.zeros(32)
    call_kernel(deal, Range(64), even, odd, 2)
    assert (odd == np.arange(1, 64, 2)).all()
    finding(WRITES, call_kernel, deal, Range(64), even, odd, 4)
    finding(WRITES, call_kernel, deal, Range(64), even, even, 2)


def test_lines_are_those_of_device_functions_and_of_calls_to_the_library(finding):
    total = np.zeros(64)

    @treadle.device_func
    def put(i):
        total[i] = 1  # helper

    @treadle.kernel
    def both(item, out):
        put(item.get_id(0))
        out[item.get_id(0)] = total.sum()  # library

    assert finding(READS, call_kernel, both, Range(64), np.zeros(64)).tags == ["helper", "library"]


@pytest.mark.parametrize("plain", ["read", "written"])
def test_an_atomic_races_with_a_plain_access(finding, either_width, plain):
    @treadle.kernel
    def count(item, total, out, reader, writer):
        i = item.get_id(0)
        if i == writer:
            total[0] = 0  # written
        AtomicRef(total, 0).fetch_add(1)  # atomic
        if i == reader:
            out[0] = total[0]  # read

    total, out = np.zeros(1, np.int64), np.zeros(1)
    call_kernel(count, Range(64), total, out, -1, -1)
    assert total[0] == 64
    found = finding(
        ".*data race", call_kernel, count, Range(64), total, out, *[(63, -1), (-1, 0)][plain != "read"]
    )
    assert (found("atomic").how, found(plain).how) == ("updated atomically", plain)


def test_a_barrier_does_not_order_two_groups(finding):
    @treadle.kernel
    def rotate(item, out, x, period):
        i = item.get_global_id(0)
        x[i] = i  # store
        treadle.group_barrier(item.get_group())
        out[i] = x[i - i % period + (i + 1) % period]  # load

    out, x = np.zeros(128), np.zeros(128)
    call_kernel(rotate, NdRange((128,), (32,)), out, x, 32)
    found = finding(READS, call_kernel, rotate, NdRange((128,), (32,)), out, x, 64)
    assert found("load").numbers[2] != found("store").numbers[2]


def test_a_grid_stride_loop_is_charged_to_its_threads(finding):
    @cuda.jit
    def shift(x, step):
        for i in range(cuda.grid(1), len(x) - step, cuda.gridsize(1)):
            value = x[i + step]  # load
            x[i] = value  # store

    shift[4, 32](np.zeros(1000), 128)
    found = finding(READS, shift[4, 32], np.zeros(1000), 32)
    (reader, reader_block), (writer, writer_block) = found("load").numbers[::3], found("store").numbers[::3]
    assert (writer, writer_block) == (reader, (reader_block + 1) % 4)
    assert found("load").who.startswith("threadIdx")


def test_other_errors_and_prints_come_through(capsys):
    @treadle.kernel
    def loud(item, out):
        print(item.get_id(0))
        out[item.get_id(0)] = 1

    call_kernel(loud, Range(0), np.zeros(0))
    with pytest.raises(IndexError, match="work-item 2 "):
        call_kernel(loud, Range(3), np.zeros(2))
    assert capsys.readouterr().out == "0\n1\n2\n"


def test_nothing_is_checked_without_the_layer(monkeypatch):
    monkeypatch.delenv("TREADLE_LAYERS")
    call_kernel(treadle.kernel(scatter), Range(8), np.zeros(1), np.zeros(8, np.int64))


@pytest.mark.parametrize("device", treadle.devices(), ids=lambda device: device.id)
def test_a_launch_for_any_device_is_checked(device):
    kernel, x = treadle.kernel(copy), treadle.arange(200.0, device=device)
    call_kernel(kernel, Range(50), x[100::2], x[199:99:-2])
    expected = np.arange(200.0)
    expected[100::2] = expected[199:99:-2]
    assert (treadle.asnumpy(x) == expected).all()
    with pytest.raises(SanitizerError, match=READS):
        call_kernel(kernel, Range(199), x[:-1], x[1:])
