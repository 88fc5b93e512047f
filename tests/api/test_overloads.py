"""`treadle.extending`: the nearest target wins, then the first registered."""

import functools
import math
import operator

import numpy as np
import pytest

import treadle
from api.launching import call, result
from treadle import device_func, types
from treadle.errors import TypingError
from treadle.extending import overload, overload_attribute, overload_method, register_jitable


def overloaded(*targets):
    """A new function, whose overloads give their positions among `targets`."""

    def function():
        raise NotImplementedError

    for position, target in enumerate(targets):
        add_overload(function, target, position)
    return function


def add_overload(function, target, value):
    overload(function, target=target)(lambda: lambda: value)


@pytest.mark.parametrize(
    ("targets", "winner"),
    [
        (["generic"], 0),
        (["generic", "cpu"], 1),
        (["cpu", "generic"], 0),
        (["cpu", "cpu"], 0),
        (["cuda", "gpu", "hip", "opencl", "generic", "generic"], 4),
    ],
)
def test_the_nearest_target_wins_at_any_depth(targets, winner):
    inner = overloaded(*targets)

    @register_jitable
    def middle():
        return inner()

    outer = overloaded()
    overload(outer, target="generic")(lambda: lambda: middle())
    assert call(device_func(lambda: inner())) == call(device_func(lambda: outer())) == winner


def test_an_overload_for_another_device_is_not_used():
    function = overloaded("cuda")
    with pytest.raises(TypingError, match="function"):
        call(device_func(lambda: function()))


def test_an_overload_registered_after_a_launch_is_used():
    function = overloaded("generic")

    @treadle.kernel
    def kernel(item, out):
        out[0] = function()

    assert result(kernel) == 0
    add_overload(function, "cpu", 8)
    assert result(kernel) == 8


def test_one_that_declines_passes_to_the_next():
    function = overloaded()

    @overload(function, target="cpu")
    def _(x, y):
        return lambda x, y: 1

    @overload(function, target="cpu")
    def _(x):
        if isinstance(x, types.Integer):
            return lambda x: x.real + 20

    @overload(function)
    def _(x):
        if not isinstance(x, types.Array):
            raise TypingError("only arrays are weighed")
        rank, bits = x.ndim, x.dtype.bitwidth
        return lambda x: rank * bits

    caller = device_func(lambda x: function(x))
    assert (call(caller, 2), call(caller, np.zeros((1, 1), np.int16))) == (22, 32)
    with pytest.raises(TypingError, match="only arrays are weighed"):
        call(caller, 2.0)


def test_an_overload_sees_the_types_of_positional_and_keyword_arguments():
    function, seen = overloaded(), []

    @overload(function)
    def _(*args, mode=None):
        seen.append((args, mode))
        return lambda *args, mode=None: 0

    values = (np.zeros((2, 2), np.float32).T, (1, 2), None, np.int8, np.dtype("c8"), device_func(lambda: 0))
    call(device_func(lambda values: function(*values, mode="wrap")), values)
    assert seen == [(tuple(map(treadle.typeof, values)), types.StringLiteral("wrap"))]


@pytest.mark.parametrize("exception", [KeyError, KeyboardInterrupt])
def test_a_fault_in_an_overload_is_raised_as_it_is(exception):
    function = overloaded("generic")

    @overload(function, target="cpu")
    def _():
        raise exception("mine")

    with pytest.raises(exception, match="mine"):
        call(device_func(lambda: function()))


def test_an_overload_may_launch_a_kernel():
    function = overloaded()

    @overload(function)
    def _():
        value = call(device_func(lambda: 6))
        return lambda: value * 7

    assert call(device_func(lambda: function())) == 42


def test_methods_and_attributes_follow_their_receiver():
    @overload_method(types.Array, "test_pick")
    def _(array, index=0):
        return lambda array, index=0: array[index]

    @overload_attribute(types.float32, "test_width")
    def _(number):
        return lambda number: 32

    @overload_attribute(types.Number, "test_width")
    def _(number):
        return lambda number: -1

    assert call(device_func(lambda x: x.test_pick() + x.test_pick(index=1)), np.array([1, 20])) == 21
    width = device_func(lambda x: x.test_width)
    assert (call(width, np.float32(0)), call(width, 0)) == (32, -1)
    with pytest.raises(TypingError, match="test_width"):
        call(width, np.zeros(1))


def test_a_jitable_function_stays_a_python_function():
    def double(x):
        return 2 * x

    assert register_jitable(target="cpu")(double) is double
    assert call(device_func(lambda x: double(x)), 4) == 8


def test_an_alias_reaches_the_library_but_a_namesake_does_not():
    for alias in (np.abs, operator.abs, abs, math.fabs):
        assert call(device_func(lambda x: alias(x)), -2.0) == 2
    alias = functools.wraps(math.fabs)(lambda x: 0)
    with pytest.raises(TypingError):
        call(device_func(lambda x: alias(x)), -2.0)


def test_overloads_sit_in_one_registry_with_the_library(run_script):
    script = """
        import math, operator
        from treadle.extending import overload

        overload(math.sin, target="cpu")(lambda x: (lambda x: 7.0) if x == treadle.float32 else None)
        overload(operator.neg)(lambda x: (lambda x: 9.0) if x == treadle.none else None)

        @treadle.kernel
        def kernel(item, nothing):
            print(math.sin(np.float32(0)), math.sin(0.0), -nothing)

        treadle.call_kernel(kernel, treadle.Range(1), None)
    """
    assert run_script(script) == "7.0 0.0 9.0\n"


def test_an_unknown_target_is_refused():
    with pytest.raises(ValueError, match=r"'tpu'.*opencl"):
        overloaded("tpu")
