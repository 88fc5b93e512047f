"""The library of algorithms, beside NumPy and Thrust on the CPU, and beside CuPy on a GPU."""
