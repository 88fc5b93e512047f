"""The error function and its complement."""

from ..intrinsics import copysign, fabs, fma, select
from .constants import (
    ERF_FAR,
    ERF_NEAR,
    ERF_SATURATION,
    ERF_SPLIT,
    ERFC,
    ERFC_SLOPE,
    ERFC_UNDERFLOW,
    EXPM1,
    LN2_LOW,
)
from .exponential import reduce_by_ln2, scale
from .extended import exact_product
from .formats import at_most, long_polynomial, pick, split_polynomial


def erf(x: float) -> float:
    size = fabs(x)
    if size < ERF_SPLIT:
        return fma(x, long_polynomial(x * x, ERF_NEAR), x)
    # The 16th root of erfc is tame enough for a polynomial, and four squarings cost less than exp.
    root = long_polynomial(at_most(size, pick(x, ERF_SATURATION)), ERF_FAR)
    root = root * root
    root = root * root
    root = root * root
    return copysign(fma(-root, root, 1.0), x)


def erfc(x: float) -> float:
    # erfc = t exp(P(u - 1/2) - ERFC_SLOPE u - size^2), with u = size / (size + 2) and t = 1 - u.
    size = at_most(fabs(x), pick(x, ERFC_UNDERFLOW))
    t = 1.0 - size / (size + 2.0)
    u = 1.0 - t
    # The rounded t belongs to a slightly different argument. This is what that does to the exponent.
    drift = fma(-t, size, u + u) * fma(t, 0.5 * ERFC_SLOPE, 0.5)
    square, square_low = exact_product(size, size)
    exponent = fma(u, -ERFC_SLOPE, -square)
    low = (fma(u, -ERFC_SLOPE, -exponent - square) - square_low) + drift
    n, shifted, head = reduce_by_ln2(exponent)
    r = head + (split_polynomial(u - 0.5, ERFC) + fma(n, -pick(x, LN2_LOW), low))
    result = scale(fma(t, fma(r * r, split_polynomial(r, EXPM1), r), t), shifted)
    return select(x < 0.0, 2.0 - result, result)
