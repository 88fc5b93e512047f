"""`njit`: its options, signatures and arguments, and its errors."""

import gc
import pickle
import threading
import weakref

import numpy as np
import pytest

import treadle
from treadle import cuda, float32, float64, int8, int32, int64, njit, optional, types
from treadle.errors import TreadleError, TypingError, UnsupportedError
from treadle.extending import overload, register_jitable


def mix(a, b=2, /, c=3.5, *rest, d=1, e=None):
    total = a + 10 * b + 100 * c + 1000 * d
    for each in rest:
        total += each
    return total if e is None else -total


@njit
def double(x):
    """Its own words."""
    return 2 * x


@pytest.mark.parametrize(
    ("args", "kwargs"),
    [
        ((1,), {}),
        ((1, 5), {"c": 7}),
        ((1,), {"c": 7}),
        ((1,), {"e": 0, "d": 4}),
        ((1, 2, 3, 4, 5.5), {"d": 6}),
    ],
)
def test_arguments_bind_as_in_python(args, kwargs):
    assert njit(mix)(*args, **kwargs) == mix(*args, **kwargs)


@pytest.mark.parametrize(
    ("args", "kwargs", "words"),
    [
        ((), {}, "missing its argument `a`"),
        ((1,), {"b": 1}, "no keyword argument `b`"),
        ((1,), {"z": 1}, "no keyword argument `z`"),
        ((1, 2, 3), {"c": 1}, "two values for `c`"),
        ((1,), {"d": {}}, "a dictionary"),
        ((2**64,), {}, "argument `a` of `mix`.*does not fit"),
    ],
)
def test_arguments_that_do_not_bind(args, kwargs, words):
    with pytest.raises(TypeError, match=words):
        njit(mix)(*args, **kwargs)


def test_the_ways_of_writing_a_call_share_code():
    subtract = njit(lambda x, y: x - y)
    assert subtract(5, 3) == subtract(5, y=3) == subtract(y=3, x=5) == 2
    assert subtract(5.0, 3) == 2
    assert subtract.signatures == [(int64, int64), (float64, int64)]
    assert subtract.nopython_signatures == [int64(int64, int64), float64(float64, int64)]
    assert subtract.overloads[int64, int64].signature.return_type == int64


@pytest.mark.parametrize(
    "signature",
    ["f4(f4[:], i4)", float32(float32[:], int32), [float32(float32[:], int32), "f8(f8[:], i4)"]],
)
def test_a_signature_converts_arguments_and_the_result(signature):
    third = njit(signature)(lambda a, n: a[0] / n)
    assert third.signatures[0] == (float32[:], int32)
    assert third(np.ones(4, np.float32), 3.9) == np.float32(1 / 3)
    with pytest.raises(TypeError, match="no signature takes"):
        third(np.ones(4, np.int8), 3)
    with pytest.raises(OverflowError, match="2147483648 does not fit"):
        third(np.ones(4, np.float32), 2**31)


def test_a_signature_is_checked_at_once():
    with pytest.raises(TypingError, match="cannot index"):
        njit((int64,))(lambda x: x[0])


def test_an_optional_parameter():
    @njit(float64(optional(float64)))
    def or_one(x):
        return 1 if x is None else x

    assert [or_one(None), or_one(2)] == [1.0, 2.0]


def test_a_signature_with_strings_functions_and_defaults():
    head = (types.unicode_type, types.FunctionType(int64(int64)))

    @njit([float32(*head, int64), float32(*head, types.Omitted(0.1))])
    def apply(mode, function, x=0.1):
        return function(x) if mode == "call" else x

    assert [apply("call", double, 4), apply("keep", double)] == [8, np.float32(0.1)]


def test_nogil_lets_other_threads_run():
    @njit(nogil=True)
    def wait(flags):
        flags[0] = 1
        while treadle.AtomicRef(flags, 1).load() == 0:
            pass

    flags = np.zeros(2, np.int64)
    thread = threading.Thread(target=wait, args=(flags,), daemon=True)
    thread.start()
    while not flags[0]:
        thread.join(0.001)
    flags[1] = 1
    thread.join()


def test_compile_adds_a_signature_and_can_be_disabled():
    half = njit(lambda x: x / 2)
    half.compile("i8(i8)")
    assert (half(5), half(5.0)) == (2, 2.5)
    half.disable_compile()
    assert half(np.int8(5)) == 2
    with pytest.raises(TypeError, match="no signature"):
        half(1j)
    with pytest.raises(RuntimeError, match="disabled"):
        half.compile("c16(c16)")


def test_locals_fix_types():
    @njit(locals={"total": int8, "x": float32})
    def add(x, n):
        total = 0
        for _ in range(n):
            total += 100
        return total, x

    assert add(0.1, 2) == (-56, np.float32(0.1))


def test_it_looks_like_its_function():
    class Tools:
        twice = staticmethod(double)

        @njit
        def first(self):
            return self[0]

    class Pair(tuple):
        first = Tools.first

    assert (double.__name__, double.__doc__, double.py_func(2)) == ("double", "Its own words.", 4)
    assert pickle.loads(pickle.dumps(double)) is double
    assert Tools().twice(4) == 8 and Pair((7, 8)).first() == 7
    assert "returns int64" in double.explain(1).summary


def test_an_unused_function_is_freed():
    def make():
        @njit
        def count(n):
            return count(n - 1) + 1 if n else 0

        assert count(3) == 3
        return weakref.ref(count)

    reference = make()
    gc.collect()
    assert reference() is None


def test_disabling_the_compiler_runs_python(monkeypatch):
    monkeypatch.setenv("TREADLE_DISABLE_JIT", "1")
    assert njit("i8(i8)")(lambda x: {x: 1})(x=2) == {2: 1}


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"forceobj": True}, UnsupportedError, "object mode"),
        ({"pipeline_class": object}, UnsupportedError, "pipeline_class"),
        ({"error_model": "c"}, UnsupportedError, "error_model"),
        ({"fastmath": {"quick"}}, ValueError, "quick"),
    ],
)
def test_options_that_are_refused(options, error, words):
    with pytest.raises(error, match=words):
        treadle.jit(**options)(lambda: 1)


def test_only_fastmath_fuses():
    def error(x, y):
        return x * x - y

    x = 1 + 2.0**-30
    inner = njit(error)
    for fastmath in (None, False, {"nsz", "reassoc"}):
        assert njit(error, fastmath=fastmath, nogil=True, cache=True, inline="always")(x, x * x) == 0
    fused = njit(error, fastmath=True)(x, x * x)
    assert fused in (0, 2.0**-60)
    assert njit(error, fastmath={"contract"})(x, x * x) == fused
    assert njit(lambda x, y: inner(x, y), fastmath=True)(x, x * x) == fused


@pytest.mark.parametrize("operate", [lambda x, y: x / y, lambda x, y: x // y, lambda x, y: x % y])
def test_the_error_model(operate):
    with pytest.raises(ZeroDivisionError, match=r"float .* by zero"):
        njit(operate)(1.0, -0.0)
    with np.errstate(all="ignore"):
        np.testing.assert_equal(njit(operate, error_model="numpy")(1.0, 0.0), operate(np.float64(1), 0.0))


def test_integers_and_powers_under_each_error_model():
    with pytest.raises(ZeroDivisionError, match="negative power"):
        njit(lambda x, n: x**n)(0.0, -1)
    assert njit(lambda x, n: (x**-n, n / 0), error_model="numpy")(0.0, 1) == (np.inf, np.inf)
    with pytest.raises(ZeroDivisionError):
        njit(lambda n: 1 // n, error_model="numpy")(0)


def test_indices_are_checked_unless_that_is_turned_off():
    def beyond(a):
        return a[:2][2]

    with pytest.raises(IndexError, match=r"(?s)index 2 .*test_calls.py:\d+"):
        njit(beyond)(np.arange(3))
    assert njit(beyond, boundscheck=False)(np.arange(3)) == 2


class Refused(Exception):
    def __init__(self, code, reason):
        super().__init__(code, reason)
        self.code = code


def raiser(which, x):
    if which == 0:
        raise ValueError
    if which == 1:
        raise ValueError("")
    if which == 2:
        raise KeyError(f"{x} and {x > 1} are wrong")
    if which == 3:
        raise Refused(which, "no reason")
    if which == 4:
        raise ArithmeticError(x, (None, x * 1j, x < 0), f"a {which}")
    assert which != 5
    assert which != 6, "six"
    return 1 // (which - 7)


@pytest.mark.parametrize("which", range(7))
def test_an_exception_has_pythons_class_and_arguments(which):
    with pytest.raises(Exception) as expected:
        raiser(which, 2.5)
    with pytest.raises(expected.type) as raised:
        njit(raiser)(which, 2.5)
    # pytest rewrites the message of an `assert` that Python runs.
    assert raised.value.args == {5: (), 6: ("six",)}.get(which, expected.value.args)
    assert vars(raised.value).get("code") == vars(expected.value).get("code")
    assert "test_calls.py" in raised.value.__notes__[0]


def test_what_was_written_before_an_exception_stays():
    @njit
    def fill(a):
        for i in range(len(a)):
            a[i] = 12 // (3 - i)

    a = np.zeros(5, int)
    with pytest.raises(ZeroDivisionError):
        fill(a)
    assert list(a) == [4, 6, 12, 0, 0]


def test_functions_are_values():
    @njit
    def twice(function, x):
        def shifted(y):
            return function(y) + x

        return shifted(shifted(x)), function

    assert twice(double, 1) == (7, double)


def test_kernels_and_functions_share_callees():
    @register_jitable(fastmath=True, error_model="numpy")
    def inverse(x):
        return 1 / x

    def size(x): ...

    overload(size)(lambda x: (lambda x: len(x)) if isinstance(x, types.Array) else None)

    @njit
    def all_three(a):
        return inverse(a[0]) + size(a) + double(a[1])

    @cuda.jit
    def kernel(out, a):
        out[0] = all_three(a)

    out = np.zeros(1)
    kernel[1, 1](out, np.array([4.0, 1.0]))
    assert out[0] == all_three(np.array([4.0, 1.0])) == 4.25
    assert all_three(np.zeros(2)) == np.inf


def test_a_builtin_can_be_hidden_later():
    module = treadle.from_source("size = treadle.njit(lambda a: len(a) + ONE)", ONE=1)
    assert module.size((5, 5)) == 3
    module.len = njit(lambda a: a[0])
    assert module.size((5, 5)) == 6
    del module.ONE
    module.ONE = 2
    assert module.size((5, 5)) == 7


def test_a_changed_global_or_option_is_seen():
    scale = 2
    scaled = njit(lambda x: scale / x)
    assert scaled(1.0) == 2
    scale = 3
    assert scaled(1.0) == 3
    scaled.targetoptions["error_model"] = "numpy"
    scaled.recompile()
    assert scaled(0.0) == np.inf


def test_the_number_of_threads_belongs_to_a_thread():
    @treadle.dpjit
    def numbers(count):
        treadle.set_num_threads(count)
        seen = np.empty(100_000, np.int64)
        for i in treadle.prange(len(seen)):
            seen[i] = treadle.get_thread_id()
        return treadle.get_num_threads(), seen.min(), seen.max()

    most, results = treadle.get_num_threads(), []
    thread = threading.Thread(target=lambda: results.extend([numbers(1), treadle.get_num_threads()]))
    thread.start()
    thread.join()
    assert results == [(1, 0, 0), 1] and treadle.get_num_threads() == most
    assert numbers(most)[2] < most
    for set_count in (numbers, treadle.set_num_threads):
        with pytest.raises(ValueError, match=f"between 1 and {most}"):
            set_count(most + 1)


class Point:
    pass


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("return {x: 1}", "a dictionary"),
        ("return dict()", "a dictionary"),
        ("return TABLE[x]", "a dictionary"),
        ("return f'{x}'", "a string that is made at run time"),
        ("return len(str(x))", "a string that is made at run time"),
        ("return 'a' if x else 'b'", "a string that is made at run time"),
        ("return Point()", "the class `.*Point`"),
        ("class Inner: pass", "a `class`"),
        ("yield x", "a generator"),
        ("try: pass\n    except Exception: pass", "a `try` statement"),
        ("with objmode(): pass", "object mode"),
        ("return range(x)", "returning range"),
    ],
)
def test_what_is_lacking_is_refused_at_its_line(line, words):
    text = f"@treadle.njit\ndef function(x):\n    x += 1\n    {line}"
    function = treadle.from_source(text, Point=Point, TABLE={2: 1}, objmode=None).function
    with pytest.raises(TreadleError, match=rf"(?s){words}.*>:4:"):
        function(1)
