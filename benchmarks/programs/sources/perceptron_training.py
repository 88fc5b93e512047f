"""Gradient descent on a network with one hidden layer, in array code."""

import numpy as np

from benchmarks.programs.decorators import njit


@njit
def sigmoid(z):
    return 1.0 / (1.0 + np.exp(-z))


@njit
def train(x, y, w1, w2, rate, epochs):
    for _ in range(epochs):
        hidden = np.tanh(x @ w1)
        output = sigmoid(hidden @ w2)
        output_error = (output - y) / len(x)
        hidden_error = (output_error @ w2.T) * (1 - hidden**2)
        w2 = w2 - rate * (hidden.T @ output_error)
        w1 = w1 - rate * (x.T @ hidden_error)
    return w1, w2


def problem(random):
    x, w1, w2 = (random.standard_normal(shape) for shape in ((1000, 20), (20, 32), (32, 4)))
    return train, x, (x[:, :4] > 0).astype(float), 0.1 * w1, 0.1 * w2, 0.5, 20
