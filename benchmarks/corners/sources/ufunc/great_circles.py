"""A parallel `vectorize`: the distance from one place to each point of a grid."""

import math

from numba import vectorize

SIZES = 10, 500


@vectorize(["float64(float64, float64, float64, float64)"], target="parallel")
def run(latitude, longitude, from_latitude, from_longitude):
    a, b = math.radians(latitude), math.radians(from_latitude)
    across = math.sin(math.radians(longitude - from_longitude) / 2)
    chord = math.sin((a - b) / 2) ** 2 + math.cos(a) * math.cos(b) * across**2
    return 2 * 6371.0 * math.asin(math.sqrt(chord))


def problem(random, size):
    return random.uniform(-90, 90, (size, size)), random.uniform(-180, 180, (size, size)), 51.5, -0.1
