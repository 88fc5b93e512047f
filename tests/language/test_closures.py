"""Inner functions, optional values and iterators in variables, against CPython."""

import pytest

import treadle
from language.harness import agree, integers, run

X, Y = integers(-9, 9), integers(-9, 9, seed=1)


@treadle.device_func
def twice(function, x):
    return function(function(x))


def test_an_inner_function_sees_variables_as_they_are_when_it_is_called():
    def function(x, y):
        def scaled(value, shift=y, *rest):
            return value * x + shift + len(rest)

        def outer(value):
            x = value + 1
            return (lambda: scaled(x) + late)()

        late, first = 3, scaled(2)
        total = 0
        for _ in range(y):
            x += 1
            total += outer(total % 7)
        y = 100
        return first, total, scaled(1), scaled(1, y, 0, 0), scaled(shift=0, value=x)

    agree(function, X, Y)


def test_inner_functions_are_passed_and_returned():
    def function(x, y):
        def apply(function, value):
            return function(function(value))

        def adder(amount):
            return lambda value: value + amount + y

        add, same = adder(x), (lambda function: function)(lambda: y)
        x, y = 50, y * 2
        return add(1), apply(add, 0), apply(lambda value: value * x, y), same()

    agree(function, X, Y)
    agree(lambda x, y: twice(lambda value: value * y, x), X, Y, reference=lambda x, y: x * y * y)


def test_each_call_of_a_factory_has_its_own_variables():
    def function(x, y):
        def same(function):
            return function

        def compose(first, factor):
            first = same(first)
            return lambda value: first(value) * factor + y

        composed = compose(compose(lambda value: value + x, 2), 3)
        x += 1
        return composed(y)

    agree(function, X, Y)


def test_a_value_may_be_none_on_some_paths():
    def function(x, y):
        def root(square):
            for candidate in range(4):
                if candidate * candidate == square:
                    return candidate

        best = previous = None
        rises = 0
        for k in range(y):
            value = (x + k * k) % 7
            if best is None or value < best:
                best = value
            if k > 0:
                rises += value > previous
            previous = value
        found, pair = root(x), (x, 0.5) if x > y else None
        tests = found is None, found == 2, found != best, not found, isinstance(found, int)
        return *tests, rises, -1 if best is None else best, found or 9, pair[1] if pair else 0.0

    agree(function, X, Y)


def test_a_slice_bound_may_be_none():
    def function(row, x):
        bound = x if x % 3 else None
        return row[bound:].sum(), len(row[:bound]), row[::bound][0]

    agree(function, [X[:7]] * len(Y), Y, numpy=True)


def test_using_none_is_a_type_error():
    def function(x):
        return (None if x == 3 else x) + 1

    assert list(run(function, [[1, 2]], [int])[0]) == [2, 3]
    with pytest.raises(TypeError, match="expected int64, but got None"):
        run(function, [[1, 3]], [int])


def test_an_iterator_can_wait_in_a_variable():
    def function(x, y):
        total = 0
        for _ in range(2):
            pairs = zip(range(x), reversed(range(y)), strict=False)
            numbered = enumerate(pairs, 1)
            for k in range(3):
                if k == x:
                    break
            for n, (a, b) in numbered:
                total += n * a - b
        return total

    agree(function, X, Y)
