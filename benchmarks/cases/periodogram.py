"""The power spectrum of an unevenly sampled signal: a sine and a cosine in an inner loop."""

import math

import numpy as np

from benchmarks.case import Array, Case, Compiled, Item, Library, Problem, Suite, Tolerance, unwritten

FREQUENCIES = 4000
SAMPLES = 1000


def problem(random: np.random.Generator) -> Problem:
    times = np.sort(random.uniform(0, 100, SAMPLES))
    signal = np.sin(3 * times) + random.normal(size=SAMPLES)
    frequencies = np.linspace(0.01, 10, FREQUENCIES)
    out = unwritten(FREQUENCIES, np.float64)
    return Problem((FREQUENCIES,), [out, frequencies, times, signal], (SAMPLES,))


def reference(_: Array, frequencies: Array, times: Array, signal: Array) -> Array:
    power: Array = np.abs(np.exp(1j * np.outer(frequencies, times)) @ signal) ** 2 / SAMPLES
    return power


def kernel(dpex: Library) -> Compiled:
    @dpex.kernel
    def periodogram(item: Item, out: Array, frequencies: Array, times: Array, signal: Array) -> None:
        i = item.get_id(0)
        real = 0.0
        imaginary = 0.0
        for j in range(times.shape[0]):
            phase = frequencies[i] * times[j]
            real += signal[j] * math.cos(phase)
            imaginary += signal[j] * math.sin(phase)
        out[i] = (real * real + imaginary * imaginary) / times.shape[0]

    return periodogram


def threads(cuda: Library) -> Compiled:
    @cuda.jit
    def periodogram(out: Array, frequencies: Array, times: Array, signal: Array) -> None:
        i = cuda.grid(1)
        if i >= out.shape[0]:
            return
        real = 0.0
        imaginary = 0.0
        for j in range(times.shape[0]):
            phase = frequencies[i] * times[j]
            real += signal[j] * math.cos(phase)
            imaginary += signal[j] * math.sin(phase)
        out[i] = (real * real + imaginary * imaginary) / times.shape[0]

    return periodogram


OPENCL = """
kernel void periodogram(global double *restrict out, global const double *restrict frequencies,
                        global const double *restrict times, global const double *restrict signal,
                        int samples) {
    size_t i = get_global_id(0);
    double frequency = frequencies[i], real = 0.0, imaginary = 0.0;
    for (int j = 0; j < samples; j++) {
        double phase = frequency * times[j];
        real += signal[j] * cos(phase);
        imaginary += signal[j] * sin(phase);
    }
    out[i] = (real * real + imaginary * imaginary) / samples;
}
"""

CASE = Case(
    "periodogram f64, 4000 x 1000",
    Suite.VARIED,
    problem,
    reference,
    kernel,
    OPENCL,
    tolerance=Tolerance(absolute=1e-11),
    cuda=threads,
)
