"""Derives the constants of the maths library and rewrites its `constants.py` and `gamma_constants.py`.

Run it with `python tools/fit_coefficients.py`. The comment written above each polynomial gives its worst
weighted error, in units of 2**-24 for float32 and 2**-53 for float64.
"""

import textwrap
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from minimax import Real, Target, rounded
from mpmath import mp  # type: ignore[import-untyped]

LIBRARY = Path(__file__).parent.parent / "crates/treadle-front/library/maths"
SINGLE, DOUBLE = FORMATS = 24, 53
LINE_LENGTH = 110

ERF_SPLIT = 1.375
ERF_SATURATION = 4.0, 6.0
ERFC_UNDERFLOW = 10.25, 27.3125
# Keeps the rest of the exponent of erfc within 0.022 of zero.
ERFC_SLOPE = 1.3046875
ATAN_SPLIT = 0.55
INVERSE_PI_DIGIT_BITS = 52
STIRLING_START = 10
ZERO_RADIUS = 2.0**-40


def wrapped(numbers: Sequence[Real], indent: int) -> str:
    """A tuple of floats, as source."""
    items = ", ".join(repr(float(number)) for number in numbers)
    lines = textwrap.wrap(f"({items})", LINE_LENGTH - indent - 2, break_on_hyphens=False)
    return ("\n" + " " * (indent + 1)).join(lines)


def rows(name: str, table: Sequence[Sequence[Real]]) -> str:
    return f"{name} = (\n" + "".join(f"    {wrapped(row, 4)},\n" for row in table) + ")"


def row(name: str, numbers: Sequence[Real]) -> str:
    return f"{name} = {wrapped(numbers, len(name) + 3)}"


def number(name: str, value: Real) -> str:
    return row(name, [rounded(value, bits) for bits in FORMATS])


def words(value: Real, count: int, bits: int, rounding: str = "n") -> list[Real]:
    """Floats whose sum is close to `value`, the largest first."""
    result: list[Real] = []
    for _ in range(count):
        result.append(mp.fadd(value - mp.fsum(result), 0, prec=bits, rounding=rounding))
    return result


def split_number(names: Sequence[str], value: Real, rounding: str = "n") -> Iterator[str]:
    columns = [words(value, len(names), bits, rounding) for bits in FORMATS]
    for name, *pair in zip(names, *columns, strict=True):
        yield row(name, pair)


def fit(target: Target, terms: int, bits: int) -> tuple[list[Real], str]:
    coefficients = target.polynomial(terms, bits)
    return coefficients, mp.nstr(target.worst_error(coefficients) * 2**bits, 2)


def polynomial(
    name: str,
    meaning: str,
    target: Target | Sequence[Target],
    terms: tuple[int, int],
    layout: Callable[[list[Real], list[Real]], Sequence[Sequence[Real]]] = lambda *both: both,
) -> str:
    targets = [target, target] if isinstance(target, Target) else target
    (single, single_error), (double, double_error) = map(fit, targets, terms, FORMATS)
    return f"\n# {meaning}. Errors: {single_error}, {double_error}.\n{rows(name, layout(single, double))}"


def after_one(*both: list[Real]) -> Sequence[Sequence[Real]]:
    return [[1, *coefficients] for coefficients in both]


def of_square(function: Callable[[Real], Real], limit: Real, weight: Callable[[Real], Real]) -> Target:
    """An even function on `-limit..limit`, as a function of the square of its argument."""
    return Target(lambda z: function(mp.sqrt(z)), 0, mp.mpf(limit) ** 2, lambda z: weight(mp.sqrt(z)))


def odd(function: Callable[[Real], Real], limit: Real) -> Target:
    """The P of `function(x) = x + x**3 P(x**2)`, weighted for relative error."""
    return of_square(lambda x: (function(x) - x) / x**3, limit, lambda x: x**3 / function(x))


def odd_ratio(name: str, target: Target, terms: tuple[int, int], degrees: tuple[int, int]) -> Iterator[str]:
    below = list(map(target.denominator, terms, degrees, FORMATS))
    meaning = f"{name.lower()}(x) = x + x^3 P(x^2) / Q(x^2)"
    yield polynomial(f"{name}_NUMERATOR", meaning, [target.times(factor) for factor in below], terms)
    yield rows(f"{name}_DENOMINATOR", below)


def numbers() -> Iterator[str]:
    yield number("SQRT_HALF", mp.sqrt(0.5))
    yield number("INVERSE_PI", 1 / mp.pi)
    yield from split_number(("PI", "PI_LOW"), mp.pi)
    yield from split_number(("LN2", "LN2_LOW"), mp.ln2)
    yield from split_number(("LOG2_E", "LOG2_E_LOW"), 1 / mp.ln2)
    yield from split_number(("LOG10_E", "LOG10_E_LOW"), 1 / mp.ln10)
    yield "\n# Rounded down so that every part is positive, which keeps the signs of zeros and infinities."
    yield from split_number(("LOG10_2", "LOG10_2_LOW"), mp.log10(2), "d")
    yield from split_number(("PI_FIRST", "PI_SECOND", "PI_THIRD"), mp.pi, "d")


def exponentials() -> Iterator[str]:
    reach = mp.ln2 / 2 + 0.001
    exp = Target(lambda x: mp.expm1(x) / x, -reach, reach, lambda x: x / mp.exp(x))
    yield polynomial("EXP", "exp(x) = P(x)", exp, (6, 11), after_one)
    exp2 = Target(lambda x: (2**x - 1) / x, -0.5, 0.5, lambda x: x / 2**x)
    yield polynomial("EXP2", "2^x = P(x)", exp2, (6, 11), after_one)
    # Wider, because erfc adds a small term after it has reduced its argument.
    expm1 = Target(lambda x: (mp.expm1(x) - x) / x**2, -0.37, 0.37, lambda x: x**2 / mp.expm1(x))
    yield polynomial("EXPM1", "expm1(x) = x + x^2 P(x)", expm1, (5, 10))
    yield polynomial("SINH", "sinh(x) = x + x^3 P(x^2)", odd(mp.sinh, reach), (3, 5))
    cosh = of_square(lambda x: (mp.cosh(x) - 1) / x**2, reach, lambda x: x**2)
    yield polynomial("COSH", "cosh(x) = 1 + x^2 P(x^2)", cosh, (3, 5))
    yield from odd_ratio("TANH", odd(mp.tanh, mp.ln2 + 0.001), (2, 3), (1, 3))


def logarithms() -> Iterator[str]:
    start, stop = mp.sqrt(0.5), mp.sqrt(2)
    reach = (stop - 1) / (stop + 1)
    direct = Target(lambda x: (mp.log1p(x) - x) / x**2, start - 1, stop - 1, lambda x: x**2 / mp.log1p(x))
    by_ratio = of_square(lambda s: 2 * (mp.atanh(s) - s) / s**3, reach, lambda s: s**2 / 2)
    meaning = "float32: log1p(x) = x + x^2 P(x). float64: 2 atanh(x) = 2x + x^3 P(x^2)"
    yield polynomial("LOG", meaning, (direct, by_ratio), (8, 7))
    precise = odd(lambda s: 2 * mp.atanh(s / 2), 2 * reach)
    yield polynomial("LOG_EXTENDED", "2 atanh(x / 2) = x + x^3 P(x^2)", precise, (4, 8), first_apart)
    root = Target(lambda x: 1 / mp.cbrt(x), start, stop, mp.cbrt)
    yield polynomial("INVERSE_CBRT", "x^(-1/3) = P(x)", root, (6, 6))
    yield number("CBRT_2", mp.cbrt(2))
    yield number("CBRT_HALF", mp.cbrt(0.5))


def first_apart(single: list[Real], double: list[Real]) -> Sequence[Sequence[Real]]:
    return (single[0], double[0]), single[1:], double[1:]


def circular() -> Iterator[str]:
    # The margins cover the error of the quotient in the reduction, up to its limit.
    sine = odd(mp.sin, mp.pi / 2 + 0.004), odd(mp.sin, mp.pi / 2 + 0.001)
    yield polynomial("SIN", "sin(x) = x + x^3 P(x^2)", sine, (4, 8))
    yield from odd_ratio("TAN", odd(mp.tan, mp.pi / 4 + 0.004), (2, 3), (2, 4))
    yield polynomial("ASIN", "asin(x) = x + x^3 P(x^2)", odd(mp.asin, 0.5), (5, 12))
    yield polynomial("ATAN", "atan(x) = x + x^3 P(x^2)", odd(mp.atan, ATAN_SPLIT), (5, 12))
    yield f"ATAN_SPLIT = {ATAN_SPLIT}"
    # Enough for the largest float64 and the five digits that its reduction reads.
    count, base = 1024 // INVERSE_PI_DIGIT_BITS + 4, 2**INVERSE_PI_DIGIT_BITS
    with mp.workprec(INVERSE_PI_DIGIT_BITS * (count + 2)):
        digits = [mp.floor(base ** (index + 1) / mp.pi) % base for index in range(count)]
    yield f"\nINVERSE_PI_DIGIT_BITS = {INVERSE_PI_DIGIT_BITS}"
    yield row("INVERSE_PI_DIGITS", digits)
    # The same for float32, as integers of 32 bits. The first is the whole part.
    with mp.workprec(400):
        words = tuple(int(mp.floor(2 ** (32 * index) / mp.pi)) % 2**32 for index in range(8))
    yield f"INVERSE_PI_WORDS = {words}"


def error_functions() -> Iterator[str]:
    near = of_square(lambda x: mp.erf(x) / x - 1, ERF_SPLIT, lambda x: x / mp.erf(x))
    yield polynomial("ERF_NEAR", "erf(x) = x + x P(x^2)", near, (8, 14))
    far = [
        Target(lambda x: mp.root(mp.erfc(x), 16), ERF_SPLIT, stop, lambda x: 16 * mp.erfc(x) ** (15 / 16))
        for stop in ERF_SATURATION
    ]
    yield polynomial("ERF_FAR", "erf(x) = 1 - P(x)^16", far, (6, 15))
    yield f"ERF_SPLIT = {ERF_SPLIT}"
    yield row("ERF_SATURATION", ERF_SATURATION)

    def rest(centred: Real) -> Real:
        u = centred + 0.5
        x = 2 * u / (1 - u)
        return mp.log(mp.erfc(x) / (1 - u)) + x**2 + ERFC_SLOPE * u

    targets = [Target(rest, -0.5, mp.mpf(stop) / (stop + 2) - 0.5, lambda _: 1) for stop in ERFC_UNDERFLOW]
    meaning = "erfc(x) = (1 - u) exp(P(u - 1/2) - ERFC_SLOPE u - x^2), u = x / (x + 2)"
    yield polynomial("ERFC", meaning, targets, (11, 25))
    yield f"ERFC_SLOPE = {ERFC_SLOPE}"
    yield row("ERFC_UNDERFLOW", ERFC_UNDERFLOW)


def log_gamma(x: Real) -> Real:
    return mp.log(abs(mp.gamma(x)))


def log_gamma_zeros() -> Iterator[list[Real]]:
    """Taylor series about the floats whose lgamma is too small for double-word arithmetic."""
    for pole in range(2, 20):
        for side in (1, -1) if pole > 2 else (-1,):
            bracket = -pole + side * mp.mpf(2) ** -70, -pole + side * mp.mpf(0.45 if side > 0 else 0.5)
            zero = rounded(mp.findroot(log_gamma, bracket, solver="bisect", maxsteps=300), DOUBLE)
            if zero != -pole and abs(log_gamma(zero)) < 2.0**-46:
                slope = words(mp.digamma(zero), 2, DOUBLE)
                yield [zero, log_gamma(zero), *slope, mp.psi(1, zero) / 2]


def gammas() -> Iterator[str]:
    first, second = 1 - mp.euler, (mp.zeta(2) - 1) / 2
    near = Target(lambda t: (log_gamma(2 + t) - t * (first + t * second)) / t**3, -0.5, 0.5, lambda t: t**2)
    coefficients, error = fit(near, 17, DOUBLE)
    yield f"# lgamma(2 + t) = t (FIRST + t (SECOND + t REST(t))). Error: {error}."
    yield row("NEAR_TWO_FIRST", words(first, 2, DOUBLE))
    yield row("NEAR_TWO_SECOND", words(second, 2, DOUBLE))
    yield row("NEAR_TWO_REST", coefficients)

    offset = (mp.log(2 * mp.pi) - 1) / 2

    def stirling(y: Real) -> Real:
        return (log_gamma(1 / y) - (1 / y - 0.5) * (-mp.log(y) - 1) - offset) / y

    coefficients, error = fit(of_square(stirling, mp.one / STIRLING_START, lambda y: y), 6, DOUBLE)
    yield f"\n# lgamma(x) = (x - 1/2) (log(x) - 1) + OFFSET + SERIES(1 / x^2) / x. Error: {error}."
    yield f"STIRLING_START = {STIRLING_START}"
    yield row("STIRLING_OFFSET", words(offset, 2, DOUBLE))
    yield row("STIRLING_SERIES", coefficients)

    inverse = Target(lambda t: mp.rgamma(2 + t), -0.5, 0.5, lambda _: 1)
    high, low = zip(*(words(c, 2, DOUBLE) for c in inverse.polynomial(27, 2 * DOUBLE)), strict=True)
    error = mp.nstr(inverse.worst_error(list(map(mp.fadd, high, low))) * 4**DOUBLE, 2)
    yield f"\n# 1 / gamma(2 + t) in double words, the highest power first. Error: {error} times 2^-106."
    yield f"INVERSE_GAMMA_TERMS = {len(high)}"
    yield row("INVERSE_GAMMA_HIGH", high[::-1])
    yield row("INVERSE_GAMMA_LOW", low[::-1])

    yield "\n# A float next to a zero of lgamma, its value, the slope in two words, and half the curvature."
    yield rows("ZEROS", list(log_gamma_zeros()))
    yield f"ZERO_RADIUS = {ZERO_RADIUS}"


def write(name: str, summary: str, *sections: Iterator[str]) -> None:
    header = (
        f'"""{summary}\n\nWritten by tools/fit_coefficients.py: change that, not this.\n"""\n\n# fmt: off'
    )
    lines = [header, *(line for section in sections for line in section)]
    (LIBRARY / name).write_text("\n".join(lines) + "\n", encoding="utf-8")


def main() -> None:
    mp.prec = 320
    summary = "Numbers and polynomials, each as a pair: for float32, then for float64."
    write("constants.py", summary, numbers(), exponentials(), logarithms(), circular(), error_functions())
    write("gamma_constants.py", "The float64 constants of the gamma functions.", gammas())


if __name__ == "__main__":
    main()
