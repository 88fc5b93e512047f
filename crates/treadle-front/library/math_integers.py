"""The functions of `math` on integers, and the methods of `int`."""

import numpy as np

from .intrinsics import (
    count_ones,
    float64,
    int64,
    leading_zeros,
    overload,
    overload_method,
    require,
    select,
    sqrt,
    uint64,
)

INT64_MAX = 2**63 - 1


def magnitude(x: int) -> int:
    require(isinstance(x, int))
    return uint64(abs(int(x)))


def as_result(x: int, arguments: tuple[int, ...]) -> int:
    """A uint64 if every argument is unsigned, as for the operators."""
    for argument in arguments:
        if not isinstance(argument, np.unsignedinteger):
            return int64(x)
    return x if arguments else int64(x)


def common_divisor(x: int, y: int) -> int:
    while y != 0:
        x, y = y, x % y
    return x


@overload("math.gcd")
def gcd(*integers: int) -> int:
    divisor = magnitude(integers[0] if integers else 0)
    for x in integers[1:]:
        divisor = common_divisor(divisor, magnitude(x))
    return as_result(divisor, integers)


@overload("math.lcm")
def lcm(*integers: int) -> int:
    multiple = magnitude(integers[0] if integers else 1)
    for x in integers[1:]:
        multiple *= magnitude(x) // max(common_divisor(multiple, magnitude(x)), 1)
    return as_result(multiple, integers)


def natural(x: int) -> int:
    if x < 0:
        raise ValueError(f"expected an integer that is not negative, but got {x}")
    return magnitude(x)


@overload("math.isqrt")
def isqrt(n: int, /) -> int:
    n = natural(n)
    # Rounding `n` to a float can push the root up to the next whole number.
    root = min(uint64(sqrt(float64(n))), 2**32 - 1)
    return int64(root - (root * root > n))


def checked_product(x: int, y: int) -> int:
    if x > INT64_MAX // y:
        raise OverflowError("the result does not fit in an int64")
    return x * y


@overload("math.perm")
def perm(n: int, k: int | None = None, /) -> int:
    n = natural(n)
    count = n if k is None else natural(k)
    if count > n:
        return 0
    product = uint64(1)
    while count != 0:
        product = checked_product(product, n)
        n, count = n - 1, count - 1
    return int64(product)


@overload("math.factorial")
def factorial(n: int, /) -> int:
    return perm(n)


@overload("math.comb")
def comb(n: int, k: int, /) -> int:
    n, k = natural(n), natural(k)
    if k > n:
        return 0
    ways = uint64(1)
    for taken in range(min(k, n - k)):
        # Cancelling first keeps every step within the result's size.
        shared = common_divisor(ways, uint64(taken + 1))
        ways = checked_product(ways // shared, (n - taken) // ((taken + 1) // shared))
    return int64(ways)


def add_modulo(x: int, y: int, modulus: int) -> int:
    return select(x >= modulus - y, x - (modulus - y), x + y)


def multiply_modulo(x: int, y: int, modulus: int) -> int:
    if modulus <= 2**32:
        return x * y % modulus
    product = uint64(0)
    while y != 0:
        product = select(y & 1 != 0, add_modulo(product, x, modulus), product)
        x, y = add_modulo(x, x, modulus), y >> 1
    return product


def inverse_modulo(x: int, modulus: int) -> int:
    """Euclid's algorithm. The coefficients alternate in sign, so only their sizes are kept."""
    y, coefficient, other, is_negative = modulus, uint64(1), uint64(0), False
    while y != 0:
        coefficient, other = other, coefficient + x // y * other
        x, y, is_negative = y, x % y, not is_negative
    if x != 1:
        raise ValueError("base is not invertible for the given modulus")
    return select(is_negative, modulus - coefficient, coefficient) % modulus


@overload("builtins.pow")
def modular_power(base: int, exp: int, mod: int) -> int:
    modulus, count = magnitude(mod), magnitude(exp)
    if modulus == 0:
        raise ValueError("pow() 3rd argument cannot be 0")
    factor = magnitude(base) % modulus
    factor = select((base < 0) & (factor != 0), modulus - factor, factor)
    if exp < 0:
        factor = inverse_modulo(factor, modulus)
    product = 1 % modulus
    while count != 0:
        if count & 1:
            product = multiply_modulo(product, factor, modulus)
        factor, count = multiply_modulo(factor, factor, modulus), count >> 1
    return as_result(select((mod < 0) & (product != 0), product - modulus, product), (mod,))


@overload_method("bit_length")
def bit_length(x: int) -> int:
    return 64 - int64(leading_zeros(magnitude(x)))


@overload_method("bit_count")
def bit_count(x: int) -> int:
    return int64(count_ones(magnitude(x)))
