"""Threads, `fork` and Ctrl-C."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import treadle
from treadle import Range, call_kernel


def test_threads_compile_and_launch_one_kernel_at_once():
    @treadle.kernel
    def square(item, out, offset):
        i = item.get_id(0)
        out[i] = i * i + offset

    dtypes = [np.int64, np.float64, np.uint64] * 2
    start = threading.Barrier(len(dtypes))

    def work(offset, dtype):
        start.wait()
        for size in (1, 100, 200_000) * 5:
            out = np.zeros(size, dtype)
            call_kernel(square, Range(size), out, offset)
            np.testing.assert_array_equal(out, np.arange(size) ** 2 + offset)

    with ThreadPoolExecutor(len(dtypes)) as pool:
        list(pool.map(work, range(len(dtypes)), dtypes))
    assert len(square.signatures) == 3


def test_a_fault_reaches_only_its_own_thread():
    @treadle.kernel
    def fill(item, out):
        out[item.get_id(0)] = 1

    def fails(size):
        try:
            call_kernel(fill, Range(100_000), np.zeros(size))
        except IndexError:
            return True
        return False

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(fails, [100_000, 99_999] * 20)) == [False, True] * 20


ENDLESS = """
    import os, signal, threading, time

    @treadle.kernel
    def spin(item, started, state, steps):
        started[0] = 1
        x = state[0]
        while steps != 0:
            x = x * 6364136223846793005 + item.get_id(0) + 1
            steps -= steps > 0
        state[1] = x

    def once_started(action):
        started = np.zeros(1)

        def wait():
            # This thread sees the flag only if the launch lets go of the GIL.
            while not started[0]:
                time.sleep(0.005)
            action()

        threading.Thread(target=wait, daemon=True).start()
        return started

    def launch(items, steps, started=np.zeros(1)):
        treadle.call_kernel(spin, treadle.Range(items), started, np.zeros(2, np.int64), steps)

    def interrupt():
        os.kill(os.getpid(), signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)
"""


@pytest.mark.parametrize(("items", "steps"), [(1, -1), (1000, -1), (2**60, 1)])
def test_ctrl_c_stops_a_launch_and_the_next_one_works(run_script, items, steps):
    script = f"""{ENDLESS}
    launch({min(items, 1000)}, 1)
    try:
        launch({items}, {steps}, once_started(interrupt))
    except KeyboardInterrupt:
        launch(100_000, 3)
        print("stopped")
    """
    assert run_script(script) == "stopped\n"


def test_the_exception_of_a_signal_handler_is_raised(run_script):
    script = f"""{ENDLESS}
    def handler(*_):
        launch(100_000, 3)
        raise TimeoutError("from the handler")

    signal.signal(signal.SIGINT, handler)
    try:
        launch(1000, -1, once_started(interrupt))
    except TimeoutError as error:
        print(error)
    """
    assert run_script(script) == "from the handler\n"


def test_the_process_ends_while_a_daemon_thread_launches(run_script):
    script = f"""{ENDLESS}
    running = threading.Event()
    threading.Thread(target=launch, args=(1000, -1, once_started(running.set)), daemon=True).start()
    print(running.wait(20))
    """
    assert run_script(script) == "True\n"


def test_a_forked_child_launches_and_compiles_while_its_parent_does(run_script):
    script = """
        import os, threading

        def fill(item, out):
            out[item.get_id(0)] = 2

        def total(kernel, dtype):
            out = np.zeros(1_000_000, dtype)
            treadle.call_kernel(kernel, treadle.Range(out.size), out)
            return out.sum()

        def keep_busy():
            while not done:
                total(treadle.kernel(fill), float)

        warm, done = treadle.kernel(fill), False
        total(warm, float)
        thread = threading.Thread(target=keep_busy)
        thread.start()
        for _ in range(10):
            if (child := os.fork()) == 0:
                os._exit(int(not total(warm, float) == total(warm, int) == 2_000_000))
            print(os.waitpid(child, 0)[1], end="")
        done = True
        thread.join()
    """
    assert run_script(script) == "0" * 10


def test_a_kernel_is_sent_to_a_worker_by_name(run_script):
    script = """
        import multiprocessing

        @treadle.kernel
        def fill(item, out):
            out[item.get_id(0)] = 2

        def total(kernel, space):
            out = np.zeros(space.size())
            treadle.call_kernel(kernel, space, out)
            return out.sum()

        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(pool.apply(total, (fill, treadle.Range(21))))
    """
    assert run_script(script) == "42.0\n"
