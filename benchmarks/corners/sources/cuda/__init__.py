"""Kernels of `cuda.jit`: the form `threads`, with `kernel` for numba-dpex and `loops` for Numba."""
