"""Prices of European call options: straight-line maths functions.

Taichi has no `erf`, and so no form here.
"""

import math

import numpy as np

from benchmarks.case import Array, Case, Compiled, Item, Library, Problem, Suite, Tolerance, unwritten

SIZE = 2**21
ROOT_HALF = math.sqrt(0.5)


def problem(random: np.random.Generator) -> Problem:
    spot, strike = random.uniform(10, 50, (2, SIZE))
    years = random.uniform(0.25, 10, SIZE)
    market = [np.float64(0.02), np.float64(0.3)]
    return Problem((SIZE,), [unwritten(SIZE, np.float64), spot, strike, years, *market])


def reference(_: Array, spot: Array, strike: Array, years: Array, rate: float, sigma: float) -> Array:
    def normal(d: Array) -> Array:
        return 0.5 + 0.5 * np.fromiter(map(math.erf, (d * ROOT_HALF).tolist()), np.float64)

    spread = sigma * np.sqrt(years)
    d = (np.log(spot / strike) + (rate + 0.5 * sigma**2) * years) / spread
    price: Array = spot * normal(d) - strike * np.exp(-rate * years) * normal(d - spread)
    return price


def kernel(dpex: Library) -> Compiled:
    @dpex.device_func
    def normal(d: float) -> float:
        return 0.5 + 0.5 * math.erf(d * ROOT_HALF)

    @dpex.kernel
    def black_scholes(
        item: Item, out: Array, spot: Array, strike: Array, years: Array, rate: float, sigma: float
    ) -> None:
        i = item.get_id(0)
        s, k, t = spot[i], strike[i], years[i]
        spread = sigma * math.sqrt(t)
        d = (math.log(s / k) + (rate + 0.5 * sigma * sigma) * t) / spread
        out[i] = s * normal(d) - k * math.exp(-rate * t) * normal(d - spread)

    return black_scholes


def threads(cuda: Library) -> Compiled:
    @cuda.jit(device=True)
    def normal(d: float) -> float:
        return 0.5 + 0.5 * math.erf(d * ROOT_HALF)

    @cuda.jit
    def black_scholes(
        out: Array, spot: Array, strike: Array, years: Array, rate: float, sigma: float
    ) -> None:
        i = cuda.grid(1)
        if i >= out.shape[0]:
            return
        s, k, t = spot[i], strike[i], years[i]
        spread = sigma * math.sqrt(t)
        d = (math.log(s / k) + (rate + 0.5 * sigma * sigma) * t) / spread
        out[i] = s * normal(d) - k * math.exp(-rate * t) * normal(d - spread)

    return black_scholes


def numba(nb: Library) -> Compiled:
    @nb.njit
    def normal(d: float) -> float:
        return 0.5 + 0.5 * math.erf(d * ROOT_HALF)

    @nb.njit(parallel=True)
    def black_scholes(
        out: Array, spot: Array, strike: Array, years: Array, rate: float, sigma: float
    ) -> None:
        for i in nb.prange(out.size):
            s, k, t = spot[i], strike[i], years[i]
            spread = sigma * math.sqrt(t)
            d = (math.log(s / k) + (rate + 0.5 * sigma * sigma) * t) / spread
            out[i] = s * normal(d) - k * math.exp(-rate * t) * normal(d - spread)

    return black_scholes


OPENCL = """
static double normal(double d) { return 0.5 + 0.5 * erf(d * M_SQRT1_2); }

kernel void black_scholes(global double *restrict out, global const double *restrict spot,
                          global const double *restrict strike,
                          global const double *restrict years, double rate, double sigma) {
    size_t i = get_global_id(0);
    double s = spot[i], k = strike[i], t = years[i];
    double spread = sigma * sqrt(t);
    double d = (log(s / k) + (rate + 0.5 * sigma * sigma) * t) / spread;
    out[i] = s * normal(d) - k * exp(-rate * t) * normal(d - spread);
}
"""

ISPC = """
// ISPC's library has no erf, so each lane calls C's.
extern "C" uniform double erf(uniform double);

static inline double normal(double d) {
    double x = d * 0.70710678118654752d, y;
    foreach_active (lane)
        y = erf(extract(x, lane));
    return 0.5d + 0.5d * y;
}

export void run(uniform int begin, uniform int end, uniform double out[],
                uniform const double spot[], uniform const double strike[],
                uniform const double years[], uniform double rate, uniform double sigma) {
    foreach (i = begin ... end) {
        double s = spot[i], k = strike[i], t = years[i];
        double spread = sigma * sqrt(t);
        double d = (log(s / k) + (rate + 0.5d * sigma * sigma) * t) / spread;
        out[i] = s * normal(d) - k * exp(-rate * t) * normal(d - spread);
    }
}
"""

CASE = Case(
    "Black-Scholes f64, 2^21",
    Suite.CLASSIC,
    problem,
    reference,
    kernel,
    OPENCL,
    numba,
    ispc=ISPC,
    tolerance=Tolerance(absolute=1e-12),
    cuda=threads,
)
