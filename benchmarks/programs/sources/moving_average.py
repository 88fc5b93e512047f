"""Trades on the crossings of two exponential averages, and the worst drawdown: all recurrences."""

import numpy as np

from benchmarks.programs.decorators import njit


@njit
def smooth(x, span):
    alpha = 2.0 / (span + 1)
    out = np.empty_like(x)
    out[0] = x[0]
    for i in range(1, len(x)):
        out[i] = alpha * x[i] + (1 - alpha) * out[i - 1]
    return out


@njit
def backtest(prices, fast, slow):
    position = np.where(smooth(prices, fast) > smooth(prices, slow), 1.0, -1.0)
    equity = np.cumsum(position[:-1] * np.diff(prices))
    peak = 0.0
    drawdown = 0.0
    for value in equity:
        peak = max(peak, value)
        drawdown = max(drawdown, peak - value)
    return equity[-1], drawdown


def problem(random):
    prices = 1000 + 0.1 * random.standard_normal(1_000_000).cumsum()
    prices[1] = prices[0] + 1  # The averages start equal, and must part by more than a rounding.
    return backtest, prices, 12, 26
