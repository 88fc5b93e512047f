"""Programs as Numba's users write them, one in each module.

A module's `problem(random)` gives a function and its arguments, which the call must leave as they were.
Its `TOLERANCE`, if it has one, says how far the results may be from Numba's.
"""
