"""CPython's hashes. That of a number is its value modulo a prime, so equal numbers of any types agree."""

import math
from typing import Any

import numpy as np

from ..intrinsics import float64, int64, overload, require, select, to_bits, uint64

PRIME = (1 << 61) - 1
INFINITY = 314159
IMAGINARY = 1000003
# Tuples use a round of xxHash.
XX_PRIMES = (11400714785074694791, 14029467366897019727, 2870177450012600261)


def signed(magnitude: int, is_negative: bool) -> int:
    return select(is_negative, -int64(magnitude) - (magnitude == 1), int64(magnitude))


def of_integer(x: int) -> int:
    if uint64(x) < PRIME:
        return int64(x)
    magnitude = uint64(select(x < 0, -int64(x), int64(x)))
    folded = (magnitude & PRIME) + (magnitude >> 61)
    return signed(select(folded >= PRIME, folded - PRIME, folded), x < 0)


def of_float(x: float) -> int:
    if not math.isfinite(x):
        return signed(select(x == x, INFINITY, 0), x < 0)
    bits = to_bits(abs(x))
    exponent = bits >> 52
    significand = uint64((bits & ((1 << 52) - 1)) | (int64(exponent > 0) << 52))
    # Modulo this prime, a product with a power of two is a rotation of 61 bits.
    turn = uint64((max(exponent, 1) - 1075) % 61)
    return signed(((significand << turn) & PRIME) | (significand >> (61 - turn)), x < 0)


@overload("builtins.hash")
def hash_of(x: Any, /) -> int:
    if isinstance(x, tuple):
        state = uint64(XX_PRIMES[2])
        for item in x:
            state += uint64(hash_of(item)) * XX_PRIMES[1]
            state = ((state << 31) | (state >> 33)) * XX_PRIMES[0]
        result = int64(state + uint64(len(x) ^ XX_PRIMES[2] ^ 3527539))
        return select(result == -1, 1546275796, result)
    if isinstance(x, complex):
        result = of_float(float64(x.real)) + IMAGINARY * of_float(float64(x.imag))
        return select(result == -1, -2, result)
    require(isinstance(x, np.generic))
    return of_integer(x) if isinstance(x, int) else of_float(float64(x))
