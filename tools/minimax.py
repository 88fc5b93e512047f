"""Weighted minimax approximation by Remez's exchange, with coefficients that a float format can hold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

from mpmath import mp  # type: ignore[import-untyped]

Real = Any  # mpmath's numbers have no static type.
Function = Callable[[Real], Real]

GRID_POINTS = 600
EXCHANGES = 8


def rounded(x: Real, bits: int) -> Real:
    """The nearest number with this many significant bits."""
    return mp.fadd(x, 0, prec=bits)


def evaluate(coefficients: Sequence[Real], x: Real) -> Real:
    """The polynomial with these coefficients, the constant first."""
    total = mp.zero
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


@dataclass(frozen=True)
class Sample:
    x: Real
    value: Real
    weight: Real

    def error(self, numerator: Sequence[Real], denominator: Sequence[Real] = (1,)) -> Real:
        return self.weight * (evaluate(numerator, self.x) / evaluate(denominator, self.x) - self.value)


@dataclass(frozen=True)
class Target:
    """A function on an interval. `weight` turns its error into the error of the final result."""

    function: Function
    start: Real
    stop: Real
    weight: Function

    @cached_property
    def samples(self) -> list[Sample]:
        """Chebyshev's points. They omit the ends, where many of the functions are 0/0."""
        angles = ((index + mp.mpf(0.5)) / GRID_POINTS for index in range(GRID_POINTS))
        points = (self.start + (self.stop - self.start) * mp.sinpi(angle / 2) ** 2 for angle in angles)
        return [Sample(x, self.function(x), abs(self.weight(x))) for x in points]

    def worst_error(self, coefficients: Sequence[Real]) -> Real:
        return max(abs(sample.error(coefficients)) for sample in self.samples)

    def polynomial(self, terms: int, bits: int) -> list[Real]:
        """The best polynomial, rounded so that later coefficients make up for the earlier ones."""
        exact, _, reference = self._exchange(terms, 0)
        powers = range(terms - 1, -1, -1)
        _, triangle = mp.qr(mp.matrix([[at.weight * at.x**power for power in powers] for at in reference]))
        result: list[Real] = []
        for row in powers:
            drift = mp.fsum(triangle[row, powers[i]] * (chosen - exact[i]) for i, chosen in enumerate(result))
            result.append(rounded(exact[len(result)] - drift / triangle[row, row], bits))
        return result

    def denominator(self, terms: int, degree: int, bits: int) -> list[Real]:
        """The denominator, which starts with 1, of the best ratio with `terms` terms above the line."""
        return [rounded(coefficient, bits) for coefficient in self._exchange(terms, degree)[1]]

    def times(self, factor: Sequence[Real]) -> "Target":
        """What a numerator must match, given its denominator."""
        return Target(
            lambda x: self.function(x) * evaluate(factor, x),
            self.start,
            self.stop,
            lambda x: self.weight(x) / evaluate(factor, x),
        )

    def _exchange(self, terms: int, degree: int) -> tuple[list[Real], list[Real], list[Sample]]:
        count = terms + degree + 1
        reference = [self.samples[(3 * index + 1) * GRID_POINTS // (3 * count)] for index in range(count)]
        denominator = [mp.one]
        for _ in range(EXCHANGES):
            rows = [
                [at.x**power for power in range(terms)]
                + [-at.value * at.x ** (power + 1) for power in range(degree)]
                + [(-1) ** index * evaluate(denominator, at.x) / at.weight]
                for index, at in enumerate(reference)
            ]
            solution = list(mp.lu_solve(rows, [at.value for at in reference]))
            numerator, denominator = solution[:terms], [mp.one, *solution[terms:-1]]
            reference = _peaks([(at.error(numerator, denominator), at) for at in self.samples], count)
        return numerator, denominator, reference


def _peaks(errors: list[tuple[Real, Sample]], count: int) -> list[Sample]:
    """`count` extremes of the error whose signs alternate."""
    runs = groupby(errors, key=lambda entry: entry[0] > 0)
    peaks = [max(run, key=lambda entry: abs(entry[0])) for _, run in runs]
    while len(peaks) > count:
        peaks.pop(0 if abs(peaks[0][0]) < abs(peaks[-1][0]) else -1)
    return [sample for _, sample in peaks]
