"""`vectorize`, `guvectorize` and `stencil`, imported from `numba`."""
