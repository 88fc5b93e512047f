"""The positions that sort some scores."""

SIZES = 200, 300_000


def algorithm(algorithms):
    return algorithms.argsort


def numpy(np):
    # No two scores are equal, so NumPy may use its quicker sort, which is not stable.
    return np.argsort


def problem(random, size):
    return (random.standard_normal(size),)
