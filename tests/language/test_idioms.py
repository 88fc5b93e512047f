"""Things that programs for numba.cuda and numba-dpex do in passing, and the slips that they make."""

import cmath
import math
import sys

import numpy as np
import pytest

import treadle
from language.harness import ITEMS, agree, combinations, floats, integers, launch, run
from treadle import cuda, errors

OFFSET = 7


@treadle.device_func
def count_up(length):
    scratch = treadle.PrivateArray(length, np.int64)
    for i in range(length):
        scratch[i] = i
    return scratch.sum()


def test_a_constant_argument_can_be_a_shape_at_any_depth():
    @treadle.device_func
    def count_twice_as_far(length):
        return count_up(2 * length)

    def kernel(item, out):
        out[item.get_id(0)] = count_up(3), count_up(5), count_twice_as_far(5)

    out = np.zeros((ITEMS, 3), int)
    launch(kernel, out)
    assert (out == [3, 10, 45]).all()
    with pytest.raises(errors.TypingError, match="known at compile time") as refusal:
        launch(lambda item, length: print(count_twice_as_far(length)), 4)
    assert str(refusal.value).count("called from") == 2


def test_a_shape_that_is_passed_on_follows_its_variable():
    @treadle.kernel
    def kernel(item, out):
        out[0] = count_up(length)

    out = np.zeros(1, int)
    for length in (2, 3, 4, 2):
        treadle.call_kernel(kernel, treadle.Range(1), out)
        assert out[0] == sum(range(length))


def test_shared_arrays_of_two_constant_sizes_are_apart():
    @cuda.jit(device=True)
    def filled(length):
        tile = cuda.shared.array(length, np.int64)
        tile[:] = length
        return tile

    @cuda.jit
    def kernel(out):
        small, large = filled(2), filled(64)
        out[:] = small.sum(), large.sum()

    out = np.zeros(2, int)
    kernel[1, 1](out)
    assert out.tolist() == [4, 4096]


def test_a_constant_flag_can_choose_the_type_of_a_result():
    @treadle.device_func
    def halves(x, wants_both):
        if wants_both:
            return x // 2, x - x // 2
        return x // 2

    agree(lambda x: (halves(x, False), *halves(x, True)), integers(-9, 9))


def test_outer_names_can_be_declared_but_not_assigned():
    scale = 3

    def reads(x):
        global OFFSET
        nonlocal scale
        return scale * x + OFFSET

    def writes(item):
        global OFFSET
        OFFSET += 1

    def writes_closure(item):
        nonlocal scale
        scale = 1

    agree(reads, integers(-9, 9))
    with pytest.raises(errors.UnsupportedError, match="assignment to the `global` variable `OFFSET`"):
        launch(writes)
    with pytest.raises(errors.UnsupportedError, match="assignment to the `nonlocal` variable `scale`"):
        launch(writes_closure)


def test_character_codes():
    agree(lambda byte: (byte == ord("G"), byte - ord("é")), integers(65, 75, np.uint8))
    with pytest.raises(errors.TypingError, match="`ord` cannot take"):
        launch(lambda item: print(ord("GC")))


def test_an_item_of_a_list_that_is_written_out():
    agree(lambda i, x: ([-1, 0, 1][i], [x, -x, 2 * x][i]), integers(-3, 2), floats(0, 1))


def test_the_fields_of_float_info():
    agree(lambda x: (min(x, sys.float_info.max), x * sys.float_info.epsilon), floats(0, 1))


def test_a_polar_number_whose_angle_is_not_finite():
    def parts(length, angle):
        z = cmath.rect(length, angle)
        return z.real, z.imag

    agree(parts, *combinations([0.0, -0.0, math.nan], [math.inf, -math.inf, math.nan]))
    agree(parts, *combinations([2.0, math.inf, -math.inf], [math.nan]))


@pytest.mark.parametrize("shape", [(), (4,), (2, 3), (2, 0), (3, 1, 2)])
@pytest.mark.parametrize("order", "CF")
def test_loops_over_every_index(shape, order):
    def kernel(item, counts, doubles, values):
        for count, index in enumerate(np.ndindex(values.shape)):
            counts[index] = count
        for index, value in np.ndenumerate(values):
            doubles[index] = 2 * value

    values = np.asarray(np.random.default_rng(0).random(shape), order=order)
    counts, doubles = np.full(shape, -1), np.zeros(shape)
    launch(kernel, counts, doubles, values, items=1)
    assert counts.ravel().tolist() == list(range(values.size))
    assert (doubles == 2 * values).all()


def test_ndindex_takes_extents_and_is_used_up():
    def weigh(rows, columns):
        total = 0
        for i, j in np.ndindex(rows, columns):
            total = (3 * total + 5 * i + j) % 1009
        return total

    def twice(item):
        indices = np.ndindex(2)
        for _ in indices:
            pass
        for _ in indices:
            pass

    agree(weigh, integers(0, 4, np.uint8), integers(0, 4, seed=1))
    with pytest.raises(ValueError, match="negative dimensions"):
        run(weigh, [integers(-2, 2), integers(1, 2)], [np.int64])
    with pytest.raises(errors.UnsupportedError, match="`indices` more than once"):
        launch(twice)


def test_slips_are_told_a_way_forward():
    weights = [1, 2]
    for kernel, words in [
        (lambda item, x: print(weights[0]), "make it a tuple or a NumPy array"),
        (lambda item, x: print(np.zeros(3)[0]), "use `PrivateArray`"),
        (lambda x: None, r"a launch passes an Item\(1\) first"),
    ]:
        with pytest.raises(errors.TreadleError, match=words):
            launch(kernel, np.zeros(1))
    with pytest.raises(errors.UnsupportedError, match=r"use `cuda\.local\.array`"):
        cuda.jit(lambda x: print(np.empty_like(x)[0]))[1, 1](np.zeros(1))


def test_recursion_is_named_under_a_signature():
    with pytest.raises(errors.UnsupportedError, match=r"recursion \(`factorial` calls itself"):

        @cuda.jit("int64(int64)", device=True)
        def factorial(n):
            return n * factorial(n - 1) if n else 1
