"""A global or a closure variable is never silently stale."""

import types
import weakref

import numpy as np
import pytest

import treadle
from api.launching import result
from treadle.errors import TypingError
from treadle.extending import overload


def module_of(expression, **names):
    """A module whose kernel stores `expression`, and whose `compilations` has an item for each."""
    compilations = []

    def probe():
        pass

    @overload(probe)
    def _():
        compilations.append(None)
        return probe

    text = f"@treadle.kernel\ndef kernel(item, out):\n    probe()\n    out[0] = {expression}"
    return treadle.from_source(text, probe=probe, compilations=compilations, **names)


def results_as_it_changes(module, values, holder=None):
    results = []
    for value in values:
        (holder or module).X = value
        results.append(result(module.kernel))
    return results


def test_a_number_is_a_constant_until_it_changes_and_then_an_argument():
    module = module_of("X * 2")
    assert results_as_it_changes(module, [1.5, float("1.5")]) == [3, 3]
    assert len(module.compilations) == 1
    assert results_as_it_changes(module, [2.5, 3.5, 4.5, 1.5]) == [5, 7, 9, 3]
    assert len(module.compilations) == 2
    assert len(module.kernel.signatures) == 1


def test_a_number_may_change_its_type_or_only_its_sign():
    values = [0.0, -0.0, 4, np.float32(0.25), True, np.uint8(2), -0.0]
    assert results_as_it_changes(module_of("1.0 / X"), values) == [np.inf, -np.inf, 0.25, 4, 1, 0.5, -np.inf]


def test_a_number_that_a_type_needs_stays_a_constant():
    module = module_of("len(((1,), (1, 2.0), (1, 2, 3))[X])")
    assert results_as_it_changes(module, [0, 1, 2, 0]) == [1, 2, 3, 1]


def test_an_array_is_an_argument():
    module = module_of("X[-1] + X.size", X=np.zeros(2))
    assert result(module.kernel) == 2
    module.X[-1] = 10
    assert result(module.kernel) == 12
    replaced = weakref.ref(module.X)
    assert results_as_it_changes(module, [np.ones(5)]) == [6]
    assert replaced() is None
    assert len(module.compilations) == 1
    assert results_as_it_changes(module, [np.arange(4, dtype=np.int8), np.arange(9.0)[::2]]) == [7, 13]


def test_an_array_changed_in_place_is_seen():
    module = module_of("X.ndim * 10 + X.shape[0]", X=np.zeros(6))
    assert result(module.kernel) == 16
    module.X.resize((2, 3), refcheck=False)
    assert result(module.kernel) == 22


def test_a_captured_array_is_written_only_while_it_is_writable():
    total = np.zeros(1)

    @treadle.kernel
    def add(item, out):
        total[0] += 1

    result(add)
    total.flags.writeable = False
    with pytest.raises(TypingError):
        result(add)
    assert total[0] == 1


def test_tuples_strings_and_functions_are_rebound():
    pairs = [(1, np.ones(1)), (2, np.ones(1)), (2, np.zeros(1))]
    assert results_as_it_changes(module_of("X[0] + X[1][0]"), pairs) == [2, 3, 2]
    assert results_as_it_changes(module_of("X == 'on'"), ["on", "off", "on"]) == [1, 0, 1]
    functions = [treadle.device_func(lambda x: x + 1), np.floor, treadle.device_func(lambda x: -x), np.int8]
    assert results_as_it_changes(module_of("X(2.5)"), functions) == [3.5, 2, -2.5, 2]


@pytest.mark.parametrize(
    "holder", [types.ModuleType("settings"), types.SimpleNamespace(), type("Class", (), {})]
)
def test_an_attribute_is_rebound(holder):
    module = module_of("settings.X", settings=holder)
    assert results_as_it_changes(module, [1, 2, 3], holder) == [1, 2, 3]
    module.settings = types.SimpleNamespace(X=9)
    assert result(module.kernel) == 9


def test_a_global_of_a_function_that_is_called_is_rebound():
    library = treadle.from_source("inner = treadle.device_func(lambda: X)")
    module = module_of("outer()", X=100, outer=treadle.device_func(lambda: library.inner()))
    assert results_as_it_changes(module, [1, 2, 3], library) == [1, 2, 3]


def test_a_builtin_is_shadowed_and_uncovered():
    module = module_of("abs(-3)")
    assert result(module.kernel) == 3
    module.abs = treadle.device_func(lambda x: 7)
    assert result(module.kernel) == 7
    del module.abs
    assert result(module.kernel) == 3


def test_a_name_is_defined_late_deleted_and_spoilt():
    module = module_of("X")
    for spoil in (lambda: None, lambda: delattr(module, "X"), lambda: setattr(module, "X", 2**70)):
        spoil()
        with pytest.raises(TypingError, match="`X`"):
            result(module.kernel)
        assert results_as_it_changes(module, [1, 2]) == [1, 2]


def test_a_closure_variable_is_rebound():
    @treadle.kernel
    def kernel(item, out):
        out[0] = number + table[0]

    with pytest.raises(TypingError, match="`number`"):
        result(kernel)
    for number in range(3):
        table = np.full(1, 10 * number)
        assert result(kernel) == 11 * number


def test_a_default_keeps_the_value_that_it_had():
    number, table = 1, np.zeros(1)

    @treadle.kernel
    def kernel(item, out, number=number, *, table=table):
        out[0] = number + table[0]

    number, table[0] = 2, 10
    assert result(kernel) == 11


def test_only_an_overload_of_something_called_recompiles():
    module = module_of("1")
    result(module.kernel)
    overload(lambda: None)(lambda: None)
    result(module.kernel)
    assert len(module.compilations) == 1
    overload(module.probe, target="gpu")(lambda: None)
    result(module.kernel)
    assert len(module.compilations) == 2


def test_a_number_promotes_alike_before_and_after_it_changes():
    @treadle.kernel(promotion="numpy")
    def kernel(item, out, x):
        out[0] = x * factor

    for factor in (0.1, 0.2, 0.3):
        assert result(kernel, np.float32(3)) == np.float64(np.float32(3) * np.float32(factor))
