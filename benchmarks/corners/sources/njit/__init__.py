"""Functions that import `numba`."""
