"""Many threads at once, and `fork` or the end of the process while they work."""

import pytest


def test_eight_threads_compile_and_launch_the_same_functions_and_their_own(script, either_device):
    text = """
        from concurrent.futures import ThreadPoolExecutor

        sys.setswitchinterval(1e-5)
        names, start = NAMES[: int(sys.argv[1])], threading.Barrier(8)
        shared = [Workload(name, 100, 2**15) for name in names]

        def work(number):
            for workload in shared:
                start.wait()
                workload.check()
            own = Workload(names[number % len(names)], number % len(names), 2**15)
            for workload in [own, *shared] * 2:
                workload.check()

        with ThreadPoolExecutor(8) as pool:
            print(len([*pool.map(work, range(8))]))
    """
    # PoCL is slow to compile.
    assert script(text, 8 if either_device == "cpu:0" else 1, TREADLE_DEVICE=either_device) == ["8"]


def test_compiling_keeps_what_another_thread_does_to_the_warnings(script):
    text = """
        import warnings

        def meanwhile(event, _):
            if event == "compile":
                warnings.filterwarnings("error", "heard")

        workload = Workload("kernel", 0)
        sys.addaudithook(meanwhile)
        workload.check()
        try:
            warnings.warn("heard")
        except UserWarning as warning:
            print(warning)
    """
    assert script(text) == ["heard"]


def test_a_fork_while_other_threads_compile(script):
    text = """
        def compile_forever(names):
            for number in itertools.count():
                latest[names] = workload = Workload(names[number % len(names)], number, 4096)
                workload.check()

        def go_on():
            for workload in [*latest.values(), Workload("kernel", 1)]:
                workload.check()

        latest = {}
        for name in NAMES:
            Workload(name, 0).check()  # Python's own locks on imports do not survive a fork.
        in_background(compile_forever, ("prange", "lists"))
        in_background(compile_forever, tuple(NAMES))
        for _ in range(10):
            time.sleep(0.005)
            print(in_child(go_on))
    """
    assert script(text) == ["0"] * 10


def test_a_fork_while_other_threads_launch(script):
    text = """
        @njit(nogil=True, parallel=True)
        def sweep(x, trips):
            for trip in range(trips):
                for i in prange(x.size - trip % 40):
                    x[i] = np.sqrt(i)

        def launch_forever():
            while True:
                for workload in workloads:
                    workload.check()

        def go_on():
            sweep(np.zeros(1000), 100)
            for workload in workloads:
                workload.check()

        workloads = [Workload(name, 1, 2**15) for name in NAMES]
        go_on()
        # Its sizes keep changing, so it is often being planned.
        in_background(sweep, np.zeros(1000), 2**62)
        in_background(launch_forever)
        for _ in range(10):
            time.sleep(0.002)
            print(in_child(go_on))
    """
    assert script(text) == ["0"] * 10


@pytest.mark.parametrize("compiles", [False, True], ids=["launching", "compiling"])
def test_the_process_ends_under_daemon_threads(script, either_device, compiles):
    text = f"""
        def work(name):
            workload = Workload(name, 0, 4096)
            workload.check()
            ready.wait()
            for number in itertools.count():
                (Workload(name, number, 4096) if {compiles} else workload).check()

        sys.setswitchinterval(1e-5)
        ready = threading.Barrier(len(NAMES) + 1)
        for name in NAMES:
            in_background(work, name)
        ready.wait()
        time.sleep(0.02)
        print("ending")
    """
    assert script(text, TREADLE_DEVICE=either_device) == ["ending"]


@pytest.mark.parametrize("work", ["njit(lambda: stub())", "ta.reduce, Foreign()", "typeof, Foreign()"])
def test_the_process_ends_under_a_daemon_thread_that_has_been_called_back(script, work):
    text = f"""
        from treadle import algorithms as ta, typeof
        from treadle.extending import overload

        def stub(): ...

        @overload(stub)
        def choose():
            inside.set()
            while True:
                pass

        class Foreign:
            def __dlpack__(self, **_): ...
            def __dlpack_device__(self):
                choose()

        class Slow:
            def __del__(self, sleep=time.sleep):
                sleep(0.05)

        inside = threading.Event()
        in_background({work})
        inside.wait()
        # It is dropped during the shutdown, which gives the thread time to ask for the GIL.
        sys.modules["slow"] = Slow()
        print("ending")
    """
    assert script(text) == ["ending"]


def test_sorts_and_products_do_not_wait_for_helpers_that_are_busy(script):
    text = """
        @treadle.kernel
        def spin(item, flags):
            treadle.AtomicRef(flags, 1).fetch_add(1)
            while treadle.AtomicRef(flags, 0).load() == 0:
                pass

        work = njit(lambda x: (np.sort(x.ravel())[-1], (x @ x)[0, 0]))
        x, flags = np.ones((400, 400)), np.zeros(2, np.int64)
        work(x)
        in_background(treadle.call_kernel, spin, treadle.Range(3), flags)
        while flags[1] < 3:
            time.sleep(0.001)
        signal.alarm(20)
        print(*work(x))
        flags[0] = 1
    """
    assert script(text, TREADLE_GANG_WIDTH="1") == ["1.0 400.0"]
