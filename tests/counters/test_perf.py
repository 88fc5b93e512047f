"""Linux's events, by those whose counts are exact: page faults, and writes that a breakpoint watches."""

import mmap
import time

import numpy as np
import pytest

from treadle import counters, njit
from treadle.counters import EventSet, measure

FAULTS = "perf:page-faults"


def test_an_event_is_listed_as_available_only_if_it_counts():
    for event in counters.available("perf"):
        if event.is_available:
            with measure(event.name) as m:
                pass
            assert m[event.name] >= 0
        else:
            with pytest.raises(counters.CounterError) as caught:
                EventSet(event.name)
            assert event.reason in str(caught.value)


@pytest.mark.parametrize("multiplex", [False, True])
def test_each_new_page_is_one_fault(perf, multiplex):
    names = (FAULTS, "perf::MINOR-FAULTS", "perf::PERF_COUNT_SW_PAGE_FAULTS_MAJ")

    def faults():
        with mmap.mmap(-1, 256 * mmap.PAGESIZE) as pages, measure(*names, multiplex=multiplex) as m:
            for start in range(0, len(pages), mmap.PAGESIZE):
                pages[start] = 1
        return [*m.values()]

    # The interpreter has faults of its own now and then.
    assert min(faults() for _ in range(5)) == [256, 256, 0]


def test_events_inside_the_kernel_are_counted_or_refused_but_never_zero(perf):
    try:
        with measure("perf:context-switches") as m:
            for _ in range(3):
                time.sleep(0.002)
    except counters.UnavailableError as error:
        assert "perf_event_paranoid" in str(error)
    else:
        assert m["perf:context-switches"] > 0


def watch(array, index):
    name = f"perf:mem:{array[index:].ctypes.data:#x}/8:w"
    try:
        EventSet(name)
    except counters.UnavailableError as error:
        pytest.skip(str(error))
    return name


@njit
def store(array, index):
    array[index] = 1


def test_a_breakpoint_counts_writes_and_too_many_conflict(perf):
    array = np.zeros(64)
    events = EventSet(watch(array, 0), watch(array, 1))
    with pytest.raises(counters.ConflictError, match="no hardware is left"):
        events.add(*(watch(array, index) for index in range(2, 64)))
    events.start()
    for index in (0, 1, 1, 2, 1):
        store(array, index)
    assert [*events.stop().values()] == [1, 3]


def test_every_worker_is_counted_and_a_child_counts_its_own(perf, run):
    run(
        """
        import mmap, os, numpy as np, treadle
        from treadle import cuda

        PAGES = 4096

        @treadle.njit(parallel=True)
        def loop(pages):
            for i in treadle.prange(len(pages)):
                x = 0.0
                for _ in range(4000):
                    x = x * 0.5 + 1.0
                pages[i, 0] = treadle.get_thread_id() + x

        @cuda.jit
        def together(pages):
            cuda.cg.this_grid().sync()
            for i in range(cuda.grid(1), len(pages), cuda.gridsize(1)):
                pages[i, 0] = 1

        def faults(launch):
            pages = np.frombuffer(mmap.mmap(-1, PAGES * mmap.PAGESIZE)).reshape(PAGES, -1)
            with counters.measure("perf:page-faults") as m:
                launch(pages)
            return m["perf:page-faults"] - PAGES, len(set(pages[:, 0]))

        def check_loop():
            # The first launch that is shared starts the workers, inside its measurement.
            while True:
                extra, threads = faults(loop)
                assert 0 <= extra < PAGES / 2, extra
                if threads > 1:
                    return

        treadle.set_num_threads(1)
        faults(loop), faults(together[2, 1])
        treadle.set_num_threads(3)
        check_loop()
        check_loop()
        assert 0 <= faults(together[2, 1])[0] < 100
        with counters.measure("perf:page-faults") as around:
            if child := os.fork():
                assert os.waitpid(child, 0)[1] == 0
                before = around["perf:page-faults"]
                assert before < PAGES
                check_loop()
                assert around["perf:page-faults"] >= before + PAGES
        if not child:
            check_loop()
        """,
        TREADLE_NUM_THREADS="3",
        TREADLE_DEVICE="cpu",
    )


def test_only_a_running_set_holds_descriptors(perf, run):
    run(
        """
        import os, resource

        def descriptors():
            return len(os.listdir("/proc/self/fd"))

        idle = descriptors()
        events = counters.EventSet("perf:page-faults", "perf:task-clock", "perf:major-faults")
        counters.available("perf")
        assert descriptors() == idle

        limits = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (idle + 1, limits[1]))
        try:
            events.start()
        except counters.CallError as error:
            assert (error.call, error.code) == ("perf_event_open", 24)
        assert not events.is_running and descriptors() == idle
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)

        events.start()
        assert descriptors() == idle + 3
        assert os.system("ls -l /proc/self/fd/ | grep -q perf_event") != 0
        del events
        assert descriptors() == idle
        """
    )
