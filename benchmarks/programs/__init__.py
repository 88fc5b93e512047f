"""Whole `njit` programs, on Numba and under `treadle run`: the section `programs` of the benchmark."""
