"""The likeliest states of a hidden Markov model."""

import numpy as np

from benchmarks.programs.decorators import njit


@njit
def decode(observations, transition, emission):
    steps, states = len(observations), len(transition)
    score = np.empty((steps, states))
    back = np.zeros((steps, states), dtype=np.int64)
    score[0] = emission[:, observations[0]]
    for t in range(1, steps):
        for s in range(states):
            candidates = score[t - 1] + transition[:, s]
            back[t, s] = np.argmax(candidates)
            score[t, s] = candidates[back[t, s]] + emission[s, observations[t]]
    path = np.empty(steps, dtype=np.int64)
    path[-1] = np.argmax(score[-1])
    for t in range(steps - 2, -1, -1):
        path[t] = back[t + 1, path[t + 1]]
    return path, score[-1].max()


def problem(random):
    transition, emission = (np.log(random.dirichlet(np.ones(size), 32)) for size in (32, 20))
    return decode, random.integers(0, 20, 4000), transition, emission
