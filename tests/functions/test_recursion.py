import threading

import numpy as np
import pytest

import treadle
from treadle import njit, prange
from treadle.errors import TypingError, UnsupportedError


@njit
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


@njit
def is_even(n):
    return True if n == 0 else is_odd(n - 1)


@njit
def is_odd(n):
    return n != 0 and is_even(n - 1)


@njit
def depth(n):
    return 1 + depth(n - 1) if n else 0


def test_a_function_calls_itself_or_its_caller():
    assert [fibonacci(np.int8(n)) for n in range(8)] == [0, 1, 1, 2, 3, 5, 8, 13]
    assert [is_even(n) for n in (0, 7, 1000)] == [True, False, True]


def test_the_result_widens_until_it_settles():
    @njit
    def halves(n):
        if n > 0:
            count, size = halves(n - 1)
            return count + 1, size / 2
        return 0, 1

    assert halves(3) == (3, 0.125)


def test_a_signature_can_be_recursive():
    @njit("i8(i8, i8)")
    def gcd(a, b):
        return gcd(b, a % b) if b else a

    assert gcd(84, 36) == 12


def test_recursion_with_arrays():
    @njit
    def merge_sort(a):
        if len(a) < 2:
            return a.copy()
        left, right = merge_sort(a[: len(a) // 2]), merge_sort(a[len(a) // 2 :])
        out, i = np.empty_like(a), 0
        for k in range(len(a)):
            takes_left = i < len(left) and (k - i == len(right) or left[i] <= right[k - i])
            out[k] = left[i] if takes_left else right[k - i]
            i += takes_left
        return out

    a = np.random.default_rng(0).random(1000)
    assert (merge_sort(a) == np.sort(a)).all()


def test_recursion_in_a_parallel_loop():
    @njit(parallel=True)
    def table(out, start):
        for i in prange(len(out)):
            out[i] = depth(start + i % 9)

    out = np.zeros(10_000, int)
    table(out, 0)
    assert (out == np.arange(10_000) % 9).all()
    with pytest.raises(RecursionError):
        table(out, -20)


def test_too_deep_is_an_error_on_any_thread():
    @njit
    def endless():
        endless()

    def attempt():
        for call in (endless, lambda: depth(-1)):
            with pytest.raises(RecursionError, match="maximum recursion depth"):
                call()
        results.append(depth(100))

    results = []
    attempt()
    usual = threading.stack_size(512 << 10)
    try:
        thread = threading.Thread(target=attempt)
        thread.start()
        thread.join()
    finally:
        threading.stack_size(usual)
    assert results == [100, 100]


def test_a_result_that_never_settles_is_refused():
    @njit
    def nest(n):
        return (nest(n - 1),) if n else ()

    with pytest.raises(TypingError, match="on one path"):
        nest(2)


def test_a_kernel_cannot_recurse():
    @treadle.kernel
    def kernel(item, out):
        out[0] = depth(out[0])

    with pytest.raises(UnsupportedError, match="`depth` calls itself"):
        treadle.call_kernel(kernel, treadle.Range(1), np.zeros(1))
