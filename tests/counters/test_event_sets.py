"""The rules of event sets, which are those that PAPI 7.2 was seen to keep, and the `user` component."""

import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import numpy as np
import pytest

from processes import run_python
from treadle import counters, njit
from treadle.counters import EventSet, define, measure

ROWS, BYTES, DEPTH = "user:rows", "user:bytes", "user:depth"
rows, size, depth = define("rows"), define("bytes", unit="bytes"), define("depth", is_level=True)


@pytest.fixture
def events():
    events = EventSet(ROWS, DEPTH)
    depth.set(0)
    yield events
    if events.is_running:
        events.stop()


def test_a_running_set_cannot_be_changed_or_started(events):
    events.start()
    rows.add(2)
    for refused in (events.start, lambda: events.add(BYTES), lambda: events.remove(ROWS)):
        with pytest.raises(counters.RunningError):
            refused()
    assert events.stop() == {ROWS: 2, DEPTH: 0}


def test_a_stopped_set_keeps_its_values_until_it_is_reset_or_started(events):
    with pytest.raises(counters.NotRunningError):
        events.stop()
    assert events.read() == {ROWS: 0, DEPTH: 0}
    for clear in (events.reset, events.accum, events.start):
        events.start()
        rows.add(3)
        events.stop()
        rows.add(10)
        assert events.read()[ROWS] == 3
        clear()
        assert events.read()[ROWS] == 0


def test_accum_adds_totals_replaces_levels_and_resets(events):
    events.start()
    totals = {ROWS: 100, "other": 1}
    for step in (5, 7):
        rows.add(step)
        depth.set(step)
        assert events.accum(totals) is totals
    assert totals == {ROWS: 112, DEPTH: 7, "other": 1}
    rows.add()
    with pytest.raises(TypeError):
        events.accum({ROWS: "many"})
    assert events.read() == {ROWS: 1, DEPTH: 7}
    events.reset()
    assert events.stop() == {ROWS: 0, DEPTH: 7}


def test_a_thread_runs_one_set_of_a_component_but_measurements_nest(events):
    other = EventSet("kernel:flops", BYTES)
    events.start()
    with pytest.raises(counters.RunningError, match="component user"):
        other.start()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(other.start).result()
    other.stop()
    with measure(ROWS) as outer:
        rows.add()
        with measure(ROWS) as inner:
            rows.add(2)
        assert outer[ROWS] == 3
    assert (events.stop()[ROWS], outer, inner) == (3, {ROWS: 3}, {ROWS: 2})
    other.start()
    del other
    events.start()


@pytest.mark.parametrize(
    ("name", "error"),
    [
        *((name, counters.UnknownEventError) for name in ("", ":", "rows", "user:", "none:rows", "perf:\0")),
        *((name, counters.UnknownEventError) for name in ("PAPI_NONE", "perf:r", "perf:mem:0x8/8:x")),
        ("PAPI_FP_OPS", counters.UnavailableError),
        ("user:::rows", counters.ConflictError),
        ([ROWS], TypeError),
    ],
)
def test_a_refused_addition_adds_nothing(events, name, error):
    with pytest.raises(error):
        events.add(BYTES, name)
    assert events.events == (ROWS, DEPTH)


def test_removing_and_the_empty_set(events):
    with pytest.raises(counters.InvalidError, match="user:bytes is not in"):
        events.remove(BYTES)
    events.remove(ROWS)
    events.remove(DEPTH)
    with pytest.raises(counters.InvalidError, match="no events"):
        events.start()


@njit
def double(x):
    return x * 2.0


def test_a_set_spans_components_and_keeps_its_order(perf):
    with measure(BYTES, "kernel:flops", "perf:major-faults", ROWS, "perf:task-clock") as m:
        size.add(8)
        rows.add(5)
        double(1.0)
    assert list(m) == [BYTES, "kernel:flops", "perf:major-faults", ROWS, "perf:task-clock"]
    assert (m[BYTES], m["kernel:flops"], m[ROWS]) == (8, 1, 5)
    assert m["perf:task-clock"] > m["perf:major-faults"]
    assert set(m.coverage.values()) == {1}


def test_a_measurement_stops_when_its_block_raises():
    with pytest.raises(ZeroDivisionError), measure(ROWS) as m:
        rows.add(1 / 0)
    rows.add()
    assert m[ROWS] == 0


def test_integers_stay_exact_and_floats_are_kept():
    large, seconds = define("large"), define("seconds")
    with measure(large.name, seconds.name) as m:
        large.add(2**62)
        define("user:large").add(np.int8(1))
        seconds.add(np.float32(0.5))
        seconds.add(2)
    assert m == {"user:large": 2**62 + 1, "user:seconds": 2.5}
    with pytest.raises(OverflowError):
        large.add(2**63)


def test_definitions_that_make_no_sense():
    for name in ("", "a b", "a,b", "a=instant", ":a"):
        with pytest.raises(counters.InvalidError):
            define(name)
    with pytest.raises(counters.ConflictError, match="as a level"):
        define("depth")


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_must_start_the_set_again(events):
    events.start()
    rows.add(4)
    if (child := os.fork()) == 0:
        is_right = False
        try:
            with pytest.raises(counters.NotRunningError, match="forked"):
                events.read()
            events.start()
            rows.add()
            is_right = events.stop()[ROWS] == 1
        finally:
            os._exit(not is_right)
    assert (os.waitpid(child, 0)[1], events.stop()[ROWS]) == (0, 4)


def test_an_error_crosses_to_another_process():
    error = pickle.loads(pickle.dumps(counters.CallError("read failed", "read", 5)))
    assert (str(error), error.call, error.code) == ("read failed", "read", 5)


def test_a_notebook_gets_tables_whose_text_stays_text():
    hostile = define("<b>&", unit="</td>")
    with measure(hostile.name, "kernel:flops") as m:
        hostile.add(1234)
        double(1.0)
    totals, lines = (
        [[cell.text or "" for cell in row] for row in table.iter("tr")]
        for table in ElementTree.fromstring(f"<div>{m._repr_html_()}</div>")
    )
    assert totals[1:] == [["user:<b>&", "1,234", "</td>", "100.0%"], ["kernel:flops", "1", "", "100.0%"]]
    assert lines[1:] == [["double", f"test_event_sets.py:{double.py_func.__code__.co_firstlineno + 2}", "1"]]
    assert repr(m).splitlines()[1].split() == totals[1]


def test_the_command_lists_each_event_with_its_reason():
    def command(*arguments):
        return run_python("-m", "treadle", "counters", *arguments)

    lines = command().stdout.splitlines()
    assert [line.split(":")[0] for line in lines if line[0] != " "] == counters.components()
    assert {*counters.components()} == {"perf", "kernel", "cuda", "nvml", "rocm", "user"}
    listed = dict(line.split(maxsplit=1) for line in lines if line[0] == " ")
    for event in counters.available("perf"):
        assert listed[event.name].startswith(
            f"unavailable: {event.reason}" if event.reason else event.description
        )
    refused = command("pref")
    assert (refused.returncode, 'no component "pref"' in refused.stderr) == (1, True)
