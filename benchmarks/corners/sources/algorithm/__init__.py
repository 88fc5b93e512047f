"""The forms `algorithm` and `numpy`, and `loops` for Numba where a loop is the better way."""
