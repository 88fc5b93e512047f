"""NumPy's functions that are written on slices, expressions and reductions."""
