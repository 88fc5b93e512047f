"""Each account's running balance, where its entries are together."""

import numpy as np

SIZES = 200, 4_000_000


def algorithm(algorithms):
    return algorithms.inclusive_scan_by_key


def numpy(np):
    def run(accounts, amounts):
        totals = amounts.cumsum()
        starts = np.flatnonzero(np.diff(accounts, prepend=-1))
        return totals - np.repeat(totals[starts] - amounts[starts], np.diff(starts, append=len(totals)))

    return run


def loops(numba):
    @numba.njit
    def run(accounts, amounts):
        totals = np.empty(len(amounts), amounts.dtype)
        total = 0
        for i in range(len(amounts)):
            if i > 0 and accounts[i] != accounts[i - 1]:
                total = 0
            total += amounts[i]
            totals[i] = total
        return totals

    return run


def problem(random, size):
    return np.sort(random.integers(size // 10, size=size, dtype=np.int32)), random.integers(-999, 999, size)
