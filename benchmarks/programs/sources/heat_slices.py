"""The heat equation on a plate, stepped with slices."""

from benchmarks.programs.decorators import njit


@njit
def solve(initial, alpha, steps):
    u = initial.copy()
    for _ in range(steps):
        u[1:-1, 1:-1] = u[1:-1, 1:-1] + alpha * (
            u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1]
        )
    return u


def problem(random):
    return solve, random.random((256, 256)), 0.2, 100
