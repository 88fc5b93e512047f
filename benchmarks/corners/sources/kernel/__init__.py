"""Kernels of numba-dpex: the form `kernel`, and `loops` for Numba."""
