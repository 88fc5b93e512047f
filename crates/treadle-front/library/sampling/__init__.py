"""`np.random` and `random`."""
