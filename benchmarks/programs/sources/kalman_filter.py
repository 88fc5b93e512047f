"""A Kalman filter that tracks a point in the plane, with small matrix products."""

import numpy as np

from benchmarks.programs.decorators import njit


@njit
def track(measurements, f, h, q, r):
    x = np.zeros(f.shape[0])
    p = np.eye(f.shape[0])
    states = np.empty((len(measurements), len(x)))
    for t in range(len(measurements)):
        x = f @ x
        p = f @ p @ f.T + q
        gain = p @ h.T @ np.linalg.inv(h @ p @ h.T + r)
        x = x + gain @ (measurements[t] - h @ x)
        p = (np.eye(len(x)) - gain @ h) @ p
        states[t] = x
    return states


def problem(random):
    measurements = random.standard_normal((5000, 2)).cumsum(axis=0)
    return track, measurements, np.eye(4) + 0.1 * np.eye(4, k=2), np.eye(2, 4), 0.01 * np.eye(4), np.eye(2)
