"""`log`, `validate` and `leaks`. The runtime's own tests make the bad calls that Python cannot."""

import re

import pytest

import treadle

# It ends with arrays in globals, an overload that holds those, and work that nobody has waited for.
CORRECT = """
    import threading
    from treadle.extending import overload

    overload(threading.get_ident)(lambda: lambda: 0)
    x, out, queue = treadle.asarray(np.arange(50.0)), np.zeros(100), treadle.Queue()
    with queue:
        y = treadle.zeros(100)
        treadle.call_kernel(scale, treadle.Range(50), y[50:], x, 2.5)
        start, end = queue.record(), queue.record()
    start.seconds_until(end)
    assert treadle.asnumpy(y)[-1] == 122.5
    squares(out)
    thread = threading.Thread(target=treadle.zeros, args=(100,))
    thread.start(), thread.join()
    again = treadle.from_dlpack(y)
    treadle.call_kernel_async(scale, treadle.Range(50), (), again[50:], x, 0.0)
"""


@pytest.mark.parametrize("variables", ["cpu", "opencl", "cuda", "hip"], indirect=True)
def test_a_correct_program_gets_only_its_log(script, variables):
    done = script.run(CORRECT, TREADLE_LAYERS="log,validate,leaks", **variables)
    log, device = done.stderr, variables["TREADLE_DEVICE"]
    assert (done.returncode, done.stdout) == (0, ""), log
    for line in log.splitlines():
        assert re.fullmatch(r"treadle: \w+:0 \w+\((\w+=.*)?\) -> (?!error)\S+", line)
    assert not re.search(r"0x|\d{9}", log), "an address is in the log"

    def find(pattern):
        found = re.search(pattern, log)
        assert found, log
        return found[1]

    x = find(rf"{device} allocate\(kind=Device, bytes=400\) -> (Buffer#\d+)")
    y, reused = re.findall(rf"{device} allocate\(kind=Device, bytes=800\) -> (Buffer#\d+)", log)[:2]
    assert y != reused
    queue = find(
        rf'{device} launch\(queue=(Queue#\d+), program=Program#\d+, name="scale", sizes=\[50\], group=\[\], '
        rf"arguments=\[{y}\+400\[50\], {x}\[50\], 2\.5\]\) -> ok"
    )
    event = find(rf"record\(queue={queue}\) -> (Event#\d+)")
    for handle in x, y, queue, event:
        assert log.count(f"{device} release(handle={handle}) -> ok") == 1
    program = find(r'cpu:0 call\(program=(Program#\d+), name="squares", arguments=\[host\[100\]\]\) -> ok')
    loop = f"squares, loop at line {script.line('the loop')}"
    assert f'launch_loop(program={program}, name="{loop}", sizes=[100]) -> ok' in log


def test_the_log_has_the_ordinary_launch_and_its_error(script):
    done = script.run(
        "treadle.call_kernel(scale, treadle.Range(4), np.ones(4), np.ones(3), 1)", TREADLE_LAYERS="log"
    )
    assert "arguments=[host[4], host[3], 1]) -> error: index 3 is out of bounds" in done.stderr
    assert "IndexError" in done.stderr


def test_an_unknown_layer_is_refused(script):
    done = script.run("squares(np.ones(1))", TREADLE_LAYERS="log,leek")
    assert 'ValueError: TREADLE_LAYERS may list log, validate, leaks and sanitize, not "leek"' in done.stderr


def test_python_prints_handles_as_the_log_does():
    queues = [treadle.Queue("cpu"), treadle.Queue("cpu")]
    assert re.fullmatch(r"\[Queue#(\d+), Queue#(?!\1,)\d+, Event#\d+\]", str([*queues, queues[0].record()]))
    assert repr(treadle.Queue(queues[0])) == repr(queues[0])


@pytest.mark.parametrize("variables", ["cpu", "opencl"], indirect=True)
def test_leaks_name_the_line_that_made_them(script, variables):
    text = """
        import ctypes, os, sys

        def helper():
            return treadle.ones(100)  # the array

        treadle.zeros(100)  # Its memory is used again.
        queue = treadle.Queue()  # the queue
        lost = [queue, helper()[::2]]
        lost.append(queue.record())  # the event
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(lost))
        if treadle.Device().id == "cpu:0" and os.fork() == 0:
            sys.exit()
        sys.exit(3)
    """
    done = script.run(text, TREADLE_LAYERS="leaks", **variables)
    place = f"on {variables['TREADLE_DEVICE']}, made at {script.path}"
    assert re.sub(r"#\d+", "", done.stderr).splitlines() == [
        "treadle: leaks: 3 still alive at exit",
        f"  Queue {place}:{script.line('the queue')}",
        f"  Buffer of 800 bytes {place}:{script.line('the array')}",
        f"  Event {place}:{script.line('the event')}",
    ]
    assert done.returncode == 3


@pytest.mark.parametrize("variables", ["cuda"], indirect=True)
def test_validate_stops_bad_handles_before_the_driver(script, variables):
    text = """
        import re

        def refused(work):
            try:
                work()
            except ValueError as error:
                print(re.sub(r"#\\d+|, in .*", "", str(error)))

        def wrapped(array, size):
            return cuda.from_cuda_array_interface(array.__cuda_array_interface__ | {"shape": (size,)})

        array, queue = treadle.zeros(100), treadle.Queue()
        refused(lambda: wrapped(array, 101))
        refused(lambda: treadle.Queue("cuda:1", native=queue.native))
        dangling, stale = wrapped(array, 100), treadle.Queue("cuda:0", native=queue.native)
        treadle.Device().wait()
        del array, queue
        refused(lambda: treadle.asnumpy(dangling))
        refused(stale.record)
    """
    done = script.run(text, TREADLE_LAYERS="validate", **variables)
    assert done.stdout.splitlines() == [
        "bytes 0 to 808 are not all inside Buffer, which has 800",
        "Queue belongs to cuda:0",
        "Buffer has adopted Buffer, and Buffer has been released",
        "Queue has adopted Queue, and Queue has been released",
    ], done.stderr
