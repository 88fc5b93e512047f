"""Treadle against its peers: `python -m benchmarks --help`, from the repository root.

The coordinating process makes each case's inputs and reference result, and lets one worker
process per tool take turns on them. Workers import this package in the peers' own environments,
so only NumPy (1.26 or later) may be imported outside `backends` and `plot`.
"""
