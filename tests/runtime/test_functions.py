"""`njit` with a device's arrays, and `dpjit`, whose parallel work runs where they are."""

import gc
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import treadle
from treadle import Range, asarray, asnumpy, call_kernel_async, cuda, dpjit, njit, prange
from treadle.errors import ExecutionQueueInferenceError, TypingError, UnsupportedError
from treadle.extending import overload

BACKENDS = ["cpu", "cuda", "hip", "opencl"]
# Several pages of a mirror, and no whole number of them.
LINE = np.random.default_rng(0).permutation(1500).astype(float)
TABLE = LINE.reshape(30, 50)


def backend_number(): ...


for number, name in enumerate(BACKENDS):
    overload(backend_number, target=name)((lambda number: lambda: lambda: number)(number))


@pytest.fixture
def apart(device):
    if device.backend == "cpu":
        pytest.skip("the device is the host")


def shared_array(values, device):
    """A `treadle.Array` of the device that the host can touch too."""
    with device:
        memory = cuda.managed_array(values.shape, values.dtype)
        memory[...] = values
        return cuda.devicearray.device_view(memory)


def places(function, *args):
    """What a report says of where the loops of the last call ran."""
    lines = str(function.explain(*args)).splitlines()
    return {
        "host" if "on the host" in it else "device" for it in lines if "on the host" in it or "loop on" in it
    }


@njit
def tail(x, y=None):
    x[0] += 1
    return x, x[1::2], x * 2


def test_njit_works_in_place_on_what_the_host_can_touch(device):
    @treadle.kernel
    def double(item, x):
        x[item.get_id(0)] *= 2

    x = shared_array(np.arange(6.0), device)
    call_kernel_async(double, Range(6), [], x)
    same, view, new = tail(x)
    assert same is x and type(new) is np.ndarray and new.tolist() == [2, 4, 8, 12, 16, 20]
    assert type(view) is treadle.Array and view.device == device
    view[0] = -1
    assert asnumpy(x).tolist() == [1, -1, 4, 6, 8, 10]

    call_kernel_async(double, Range(6), [], x)
    last, total = njit(lambda arrays: (arrays[1][::-1], arrays[0].sum()))([x[:2], x[2:]])
    assert total == 0 and asnumpy(last).tolist() == [20, 16, 12, 8]


class Foreign:
    """Another library's array."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def test_njit_refuses_what_only_the_device_can_touch(device, apart):
    x, host = treadle.zeros(4), np.zeros(4)
    pair = (host, x)
    for call, culprit in [
        (lambda: tail(x), "`x`"),
        (lambda: tail(host, y=(1, x)), "`y`"),
        (lambda: tail(host, [x]), "`y`"),
        (lambda: tail(Foreign(x)), "`x`"),
        (njit(lambda: x[0]), "captured `x`"),
        (njit(lambda: pair[1][0]), "captured `pair`"),
        (njit(lambda z=x: z[0]), ""),
    ]:
        with pytest.raises(TypingError, match=f"{culprit}.* on {device.id}.*dpjit"):
            call()
    assert not host.any()


def expression(x):
    return np.sqrt(x) * 2 + x[::-1]


def reductions(x):
    total, largest = 0.0, 0.0
    for i in prange(len(x)):
        total += x[i, 1]
        largest = max(largest, x[i, 2])
    return total, largest, x.sum(), x.argmax(), x.sum(axis=0), x.mean(axis=1)


def steps(x):
    for step in range(3):
        x[0, 0] = x[-1, -1] + step
        x[1:-1] = (x[2:] + x[:-2]) / 2
    return x[15, 7]


def serial_loop(x):
    y = x * 2
    for i in range(1, len(y)):
        y[i, 0] += y[i - 1, 0]
    return y + 1, y.T


def natives(x):
    y = x + 1
    y[::3, 0].sort()
    return np.sort(y) - 1, (y @ y.T) / 2


def rows(x):
    out = np.zeros((len(x), 600))
    out[3, 599] = 5
    for i in prange(len(x)):
        scratch = np.empty(3)
        scratch[:] = x[i, :3]
        out[i, :50] = x[i] * scratch.sum()
    return out


def lists(x):
    parts = [x[i] + i for i in range(3)]
    for i in prange(3):
        parts[i][0] = -i
    return [part * 2 for part in parts], [v for v in x[0] + 1 if v > 700]


def heap_in_a_loop(x):
    y, out = x + 1, np.empty(len(x))
    for i in prange(len(x)):
        out[i] = np.sort(y[i])[1]
    return out * 2


def selection(x):
    return x[x > 1000] + 1, x[:0] * 2, np.cumsum(x)


def assert_alike(found, expected, device):
    if isinstance(expected, tuple | list):
        for pair in zip(found, expected, strict=True):
            assert_alike(*pair, device)
    elif isinstance(expected, np.ndarray):
        assert type(found) is treadle.Array and found.device == device
        assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
        assert_allclose(asnumpy(found), expected)
    else:
        assert_allclose(found, expected)


@pytest.mark.parametrize(
    "function",
    [expression, reductions, steps, serial_loop, natives, rows, lists, heap_in_a_loop, selection],
)
def test_dpjit_agrees_with_numpy(device, function):
    compiled = dpjit(function)
    for make in asarray, lambda values: shared_array(values, device):
        ours, theirs = make(TABLE), TABLE.copy()
        assert_alike(compiled(ours[::-1]), function(theirs[::-1]), device)
        assert_allclose(asnumpy(ours), theirs)


@pytest.mark.parametrize(
    ("function", "expected"), [(steps, {"device"}), (rows, {"device"}), (heap_in_a_loop, {"device", "host"})]
)
def test_a_report_says_where_loops_ran(apart, function, expected):
    compiled, x = dpjit(function), asarray(TABLE)
    compiled(x)
    assert places(compiled, x) == expected


def test_arrays_choose_the_device_and_its_overloads(device):
    @dpjit
    def note(out):
        for i in prange(len(out)):
            out[i] = backend_number()
        return out

    table, host, here = treadle.arange(3), np.zeros(2, int), BACKENDS.index(device.backend)
    assert note(host) is host and host.tolist() == [here] * 2
    assert note(treadle.zeros(2, int, device="cpu"))[1] == 0
    with treadle.device("cpu"):
        assert note(table[:1])[0] == here and note(host)[0] == 0
        result = dpjit(lambda n: table * n + backend_number())(10)
        assert result.device == device and asnumpy(result).tolist() == [11 * here, 10 + here, 20 + here]
    assert len(note.signatures) == 1


def test_two_devices_are_refused(device, apart):
    with pytest.raises(ExecutionQueueInferenceError, match=f"`x`.* on cpu:0.*`y`.* on {device.id}"):
        dpjit(lambda x, y: x + y)(treadle.zeros(2, device="cpu"), y=treadle.zeros(2))


def test_arguments_that_overlap_still_do(device):
    def shift(target, source, host):
        target[0] = -7
        host[:] = source[:3]
        target[:] = source + 1
        return source[0], target[::2]

    ours, theirs, hosts = asarray(LINE), LINE.copy(), np.zeros((2, 3))
    first, view = dpjit(shift)(ours[1:], ours[:-1], hosts[0])
    assert first == shift(theirs[1:], theirs[:-1], hosts[1])[0]
    view[1] = theirs[3] = 0.5
    assert_array_equal(asnumpy(ours), theirs)
    assert_array_equal(*hosts)


def test_another_librarys_arrays_overlap_too(device):
    @dpjit
    def add(target, source):
        target[0] = 100
        target[1:] += source[:-1]
        return source[1]

    x = asarray(LINE[:6])
    assert add(Foreign(x[1:]), Foreign(x[:5])) == 100
    assert asnumpy(x).tolist() == [LINE[0], 100, LINE[2] + LINE[0], LINE[3] + 100, *(LINE[4:6] + LINE[2:4])]


def test_records_stay_whole(device):
    @dpjit
    def move(points):
        for i in prange(len(points)):
            points[i].x += points[i].id
        return points, points[1]

    points = asarray(np.array([(1, 0.5), (2, 1.5)], [("id", "i1"), ("x", "f8")]))
    same, second = move(points)
    assert same is points and second["x"] == 3.5 and asnumpy(points).tolist() == [(1, 1.5), (2, 3.5)]


@pytest.mark.needs_its_device
def test_what_a_device_lacks_is_refused_at_its_line(apart, monkeypatch):
    @dpjit
    def halve(x):
        for i in prange(len(x)):
            x[i] *= 0.5

    monkeypatch.setenv("TREADLE_DEVICE_LACKS", "float64")
    with pytest.raises(UnsupportedError, match=r"(?s)float64.*x\[i\] \*= 0.5"):
        halve(treadle.zeros(4))


class TooLarge(Exception):
    pass


def test_faults_and_prints_come_in_order(device, capsys):
    @dpjit
    def check(x, limit, reach):
        x[0] = 9
        print("before")
        for i in prange(len(x)):
            if i == 2:
                print("inside", x[i + reach])
            if x[i] > limit:
                raise TooLarge("at", i)
        print("after")

    x = treadle.arange(4)
    check(x, 9, 1)
    assert capsys.readouterr().out == "before\ninside 3\nafter\n"
    with pytest.raises(IndexError, match="index 4 is out of bounds") as caught:
        check(x, 9, 2)
    assert "x[i + reach]" in caught.value.__notes__[0] and capsys.readouterr().out == "before\n"
    with pytest.raises(TooLarge) as caught:
        check(x, 8, 0)
    assert caught.value.args == ("at", 0)


def test_what_the_host_wrote_before_a_fault_stays_written(device):
    @dpjit
    def fail(x):
        x[1] = 5
        raise ValueError

    x = treadle.zeros(2)
    with pytest.raises(ValueError):
        fail(x)
    assert x[1] == 5


def test_nothing_outlives_a_call_but_its_results(device):
    @dpjit
    def work(x, index):
        for _ in range(8):
            x = x + 1
        return x[index:], x[index]

    x = asarray(LINE)
    watch = weakref.ref(x)
    work(x, 0)
    device.release_memory()
    before = device.memory()[0]
    for _ in range(4):
        assert work(x, 1)[1] == LINE[1] + 8
        with pytest.raises(IndexError):
            work(x, len(x))
    device.release_memory()
    # Only a GPU's figure is the process's own.
    assert device.backend in ("cpu", "opencl") or device.memory()[0] == before
    del x
    gc.collect()
    assert watch() is None
