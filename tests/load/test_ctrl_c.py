"""Ctrl-C. Endless kernels are in `tests/api`, and waits for a device in `tests/runtime`."""

INTERRUPTING = """
        def is_stopped(work, *arguments):
            "Presses Ctrl-C after a moment of the processor's time."
            signal.signal(signal.SIGPROF, signal.default_int_handler)
            signal.setitimer(signal.ITIMER_PROF, 0.03)
            try:
                work(*arguments)
            except KeyboardInterrupt:
                return True
            return False
"""


def test_it_stops_code_that_would_never_end(script):
    text = f"""{INTERRUPTING}
        def count(n):
            x = 1
            while n != 0:
                x, n = x * 5 + 1, n - (n > 0)
            return x

        serial = njit(count)

        @njit
        def counted(n):
            total = 0.0
            for i in range(n % 2**62):
                total += np.sqrt(i)
            return total

        @njit
        def recursion(depth):
            return 1 if depth in (0, 1) else recursion(depth % 90 - 1) ^ recursion(depth % 90 - 2) * 3

        @njit
        def search(depth):
            found = 1
            for branch in range(min(depth % 90, 3)):
                found += search(depth % 90 - 1) ^ branch
            return found

        @njit(parallel=True)
        def parallel(n):
            total = 0
            for i in prange(64):
                total += serial(n) + i
            return total

        @njit
        def lists(n):
            items = [0]
            while items[0] != n:
                items.append(items.pop() + 1)
            return items

        @cuda.jit
        def grid(x, n):
            while x[cuda.grid(1)] != n:
                x[cuda.grid(1)] += 1
                cuda.cg.this_grid().sync()

        ufunc = treadle.vectorize(count)
        cases = {{
            "serial": serial,
            "nogil": njit(nogil=True)(count),
            "counted": counted,
            "recursion": recursion,
            "search": search,
            "parallel": parallel,
            "lists": lists,
            "grid": lambda n: grid[2, 2](np.zeros(4, int), n),
            "ufunc": lambda n: ufunc(np.full(100, n)),
            "algorithm": lambda n: algorithms.transform(np.full(100_000, n), serial),
        }}
        for name, case in cases.items():
            before = case(3)
            assert is_stopped(case, -1), name
            np.testing.assert_array_equal(case(3), before)
        print(len(cases))
    """
    assert script(text) == ["10"]


def test_it_stops_a_loop_whose_trips_are_calls_of_the_runtime(script):
    text = f"""{INTERRUPTING}
        text = '''
            @treadle.njit(parallel=True)
            def repeat(trips, x):
                while trips[0] < trips[1]:
                    trips[0] += 1
                    BODY
        '''
        bodies = [
            "for i in treadle.prange(x.size): x.flat[i] = np.sin(x.flat[i]) ** 0.3",
            "x[0, 0] += (x @ x)[0, 0] * 1e-9",
            "x[0, 0] += np.linalg.det(x) * 1e-99",
            "x[0, 0] += np.sort(x.ravel())[0]",
        ]
        for body in bodies:
            repeat = treadle.from_source(text.replace("BODY", body), np=np).repeat
            x, trips = np.random.default_rng(0).random((400, 400)), np.array([0, 250])
            repeat(np.array([0, 1]), x)
            is_stopped(repeat, trips, x)
            print(trips[0] < trips[1])
    """
    assert script(text, TREADLE_NUM_THREADS="1") == ["True"] * 4


def test_it_stops_a_long_product(script):
    text = f"""{INTERRUPTING}
        @njit
        def product(x, is_done):
            result = x @ x
            is_done[0] = True
            return result

        is_done = np.zeros(1, bool)
        assert (product(np.ones((40, 40), np.float32), np.zeros(1, bool)) == 40).all()
        # The pages of zeros are never written, so they take no memory.
        print(is_stopped(product, np.zeros((8000, 8000), np.float32), is_done), is_done[0])
    """
    assert script(text, TREADLE_NUM_THREADS="1") == ["True False"]


def test_it_stops_the_front_end(script):
    text = f"""{INTERRUPTING}
        class Watched:
            @property
            def end(self):
                reached.append(True)
                return 1

        reached, lines = [], "    x = (x + 1) % 7\\n" * 40
        text = f"@treadle.njit\\ndef f(x):\\n  for _ in steps:\\n{{lines}}  return x + watched.end"
        f = treadle.from_source(text, watched=Watched(), steps=(1, 1.0) * 1000).f
        print(is_stopped(f, 0), reached, f.signatures)
        Workload("prange", 1).check()
    """
    assert script(text) == ["True [] []"]


def test_it_leaves_a_long_compilation_behind(script, either_device):
    text = f"""
        from contextlib import suppress
        from pathlib import Path

        def handler(*_):
            with suppress(OSError):
                if "treadle-compile\\n" in map(Path.read_text, Path("/proc/self/task").glob("*/comm")):
                    signal.setitimer(signal.ITIMER_PROF, 0)
                    raise KeyboardInterrupt

        def launch(step):
            lines = "".join(f"    x[{{i}}] += x[x[{{i}}] & 1] + {{step}}\\n" for i in range(x.size))
            kernel = treadle.from_source("@treadle.kernel\\ndef kernel(item, x):\\n" + lines).kernel
            signal.setitimer(signal.ITIMER_PROF, 0.005, 0.005)
            try:
                treadle.call_kernel(kernel, treadle.Range(1), x)
            except KeyboardInterrupt:
                print("stopped")
            return kernel

        x = np.zeros({700 if either_device == "cpu:0" else 10}, np.int64)
        signal.signal(signal.SIGPROF, handler)
        signal.siginterrupt(signal.SIGPROF, False)
        kernel, x[:] = launch(1), 0
        treadle.call_kernel(kernel, treadle.Range(1), x)
        assert x[0] == 1 and (x[1:] == 2).all()
        # The process ends while this one is at work.
        launch(2)
    """
    assert script(text, TREADLE_DEVICE=either_device) == ["stopped"] * 2


def test_it_is_raised_wherever_it_comes_in_a_first_call(script):
    text = """
        import _thread, collections, functools, operator

        def press_at(moment, work):
            "Just before the work, or as the Python function that it calls at this moment returns."
            # A subscript, unlike a call, leaves the signal waiting for the native code.
            press, moments = collections.defaultdict(_thread.interrupt_main), itertools.count(1)
            here = sys._getframe()

            def watch(frame, event, _):
                if event == "return" and frame.f_back is here and next(moments) == moment:
                    press[0]

            try:
                sys.setprofile(watch)
                list(map(operator.call, [_thread.interrupt_main] * (moment == 0) + [work]))
            except KeyboardInterrupt:
                return True
            finally:
                sys.setprofile(None)
            assert not press and moment > 0
            return False

        class Foreign:
            def __dlpack__(self, **options):
                return x.__dlpack__(**options)

            def __dlpack_device__(self):
                signal.raise_signal(signal.SIGINT)

        Pair, x = collections.namedtuple("Pair", "first second"), np.ones(2)
        text = "f = treadle.njit(lambda x, pair: np.sum(x) + Pair(*pair).first)"
        for moment in itertools.count():
            f = treadle.from_source(text, np=np, Pair=Pair).f
            if not press_at(moment, functools.partial(f, x, pair=Pair(1, 2))):
                break
        print(moment > 3, f(x, Pair(1, 2)))
        for work in lambda it: f(it, Pair(1, 2)), treadle.typeof:
            try:
                work(Foreign())
            except KeyboardInterrupt:
                print("stopped")
    """
    assert script(text) == ["True 3.0", "stopped", "stopped"]
