"""Kernels are compiled once for each list of argument types."""

import copy
import gc
import inspect
import weakref

import numpy as np
import pytest

import treadle
from api.launching import result
from treadle import Range, call_kernel, float32, float64, int64, kernel_api, types
from treadle.errors import KernelHasReturnValueError, TypingError, UnsupportedError


def scale(item, out, x, factor=2):
    """Multiplies."""
    i = item.get_id(0)
    out[i] = factor * x[i]


@treadle.kernel
def identify(item, out):
    out[item.get_linear_id()] = item.get_id(0) * 100 + item.get_range(0)


def test_each_new_list_of_types_adds_a_signature():
    kernel = treadle.kernel(scale)
    assert kernel.signatures == []
    for dtype, factor in [(np.float64, 1.5), (np.float32, 3), (np.float64, -4.0)]:
        x = np.arange(100, dtype=dtype)
        out = np.empty_like(x)
        assert call_kernel(kernel, Range(100), out, x, factor) is None
        np.testing.assert_array_equal(out, factor * x)
    item = types.ItemType(1)
    assert kernel.signatures == [
        (item, float64[::1], float64[::1], float64),
        (item, float32[::1], float32[::1], int64),
    ]


def test_a_kernel_has_defaults():
    assert result(treadle.kernel(scale), np.array([21.0])) == 42


@pytest.mark.parametrize("shape", [(7,), (3, 5), (2, 3, 4), (0,), (4, 0)])
def test_the_interpreter_and_the_compiler_number_items_alike(shape):
    compiled, interpreted = np.full((2, 30), -1)
    call_kernel(identify, Range(*shape), compiled)
    kernel_api.call_kernel(identify, Range(*shape), interpreted)
    expected = np.full(30, -1)
    expected[: np.prod(shape)] = np.indices(shape)[0].ravel() * 100 + shape[0]
    np.testing.assert_array_equal(compiled, expected)
    np.testing.assert_array_equal(interpreted, expected)


def test_a_decorated_function_looks_like_the_original():
    kernel = treadle.kernel(scale)
    assert (kernel.py_func, kernel.__name__, kernel.__doc__) == (scale, "scale", "Multiplies.")
    assert inspect.signature(kernel) == inspect.signature(scale)
    assert copy.deepcopy(identify) is identify


def test_a_device_function_runs_as_python():
    @treadle.device_func
    def join(a, b="b"):
        return a + b

    assert join("a") == "ab"
    assert join(b=[2], a=[1]) == [1, 2]


def test_a_kernel_is_not_called_directly():
    with pytest.raises(TypeError, match=r"call_kernel\(identify"):
        identify(np.zeros(1))


@pytest.mark.parametrize("function", [scale, treadle.device_func(scale), None])
def test_only_a_kernel_is_launched(function):
    with pytest.raises(TypeError, match=r"treadle\.kernel"):
        call_kernel(function, Range(1))


@pytest.mark.parametrize("thing", [len, int, identify])
def test_only_a_function_is_decorated(thing):
    with pytest.raises(TypeError, match="`def` or a lambda"):
        treadle.kernel(thing)


@pytest.mark.parametrize("args", [(), (1, 2, 3, 4)])
def test_the_number_of_arguments_is_checked(args):
    with pytest.raises(TypingError, match="scale"):
        call_kernel(treadle.kernel(scale), Range(1), *args)


def test_a_returned_value_is_refused_and_nothing_runs_or_is_cached():
    @treadle.kernel
    def kernel(item, out):
        out[0] = 1
        return out[0]

    out = np.zeros(1, np.float32)
    line = kernel.py_func.__code__.co_firstlineno + 3
    for _ in range(2):
        with pytest.raises(KernelHasReturnValueError, match=rf"(?s)float32.*test_dispatch\.py:{line}"):
            call_kernel(kernel, Range(1), out)
    assert out[0] == 0
    assert kernel.signatures == []


@pytest.mark.parametrize("signature", ["void(int64[:])", "int64(int64[:])", "(ItemType(2), int64[:])"])
def test_with_a_signature_a_returned_value_is_refused_at_decoration(signature):
    def kernel(item, out):
        return out[0]

    with pytest.raises(KernelHasReturnValueError, match="int64"):
        treadle.kernel(signature)(kernel)


def test_a_kernel_may_return_nothing():
    @treadle.device_func
    def store(out):
        out[0] = 5

    @treadle.kernel
    def kernel(item, out, early):
        if early:
            return
        return store(out)

    assert (result(kernel, True), result(kernel, False)) == (0, 5)


def test_a_failed_compilation_leaves_other_types_working():
    kernel = treadle.kernel(scale)
    with pytest.raises(TypingError):
        result(kernel, 1.0)
    assert kernel.signatures == []
    assert result(kernel, np.ones(1)) == 2


def test_promotion_is_numbas_unless_a_kernel_asks_for_numpys():
    x, factor = np.array([100], np.int8), np.int8(2)
    assert result(treadle.kernel(scale), x, factor) == 200
    assert result(treadle.kernel(promotion="numpy")(scale), x, factor) == (x * factor)[0] == -56


def test_harmless_options_are_accepted():
    kernel = treadle.kernel(debug=True, inline_threshold=3, cache=True, error_model="numpy")(scale)
    assert result(kernel, np.ones(1)) == 2


@pytest.mark.parametrize("options", [{"error_model": "python"}, {"promotion": "c"}, {"boundcheck": False}])
def test_other_options_are_refused_by_name(options):
    with pytest.raises(UnsupportedError, match=next(iter(options))):
        treadle.kernel(**options)(scale)


def test_indexing_is_checked_unless_a_kernel_opts_out():
    memory = np.arange(4.0)
    out = np.zeros(3)
    with pytest.raises(IndexError):
        call_kernel(treadle.kernel(scale), Range(3), out, memory[:2])
    call_kernel(treadle.kernel(boundscheck=False)(scale), Range(3), out, memory[:2])
    np.testing.assert_array_equal(out, 2 * memory[:3])


@pytest.mark.parametrize(
    ("setting", "output"),
    [("0", "2.0 IndexError"), ("1", "IndexError IndexError"), ("no", "ValueError ValueError")],
)
def test_the_environment_sets_the_default_for_checks(run_script, setting, output):
    script = """
        def read(item, out, x):
            out[0] = x[2]

        for kernel in treadle.kernel(read), treadle.kernel(boundscheck=True)(read):
            out = np.zeros(1)
            try:
                treadle.call_kernel(kernel, treadle.Range(1), out, np.arange(4.0)[:2])
                print(out[0])
            except Exception as error:
                print(type(error).__name__)
    """
    assert run_script(script, TREADLE_BOUNDSCHECK=setting).split() == output.split()


def test_a_kernel_in_a_cycle_with_its_globals_is_freed():
    module = treadle.from_source("""
        import numpy as np
        TABLE = np.ones(1)

        @treadle.device_func
        def first():
            return TABLE[0]

        @treadle.kernel
        def kernel(item, out):
            out[0] = first()
    """)
    assert result(module.kernel) == 1
    references = [weakref.ref(thing) for thing in (module.kernel, module.first, module.TABLE)]
    del module
    gc.collect()
    assert [reference() for reference in references] == [None] * 3


def test_a_launch_keeps_no_argument_alive():
    kernel, x = treadle.kernel(scale), np.ones(1)
    result(kernel, x)
    reference = weakref.ref(x)
    del x
    assert reference() is None
