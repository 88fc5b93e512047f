"""Runs a Python function once for each work-item, compiled, and compares it with the interpreter."""

import itertools

import numpy as np

import treadle
from numpy_two import weak_python_numbers

# More than two of the widest gangs, and not a multiple of any.
ITEMS = 77


def integers(low, high, dtype=np.int64, seed=0):
    return np.random.default_rng(seed).integers(low, high, ITEMS, dtype, endpoint=True)


def floats(low, high, dtype=np.float64, seed=0):
    return np.random.default_rng(seed).uniform(low, high, ITEMS).astype(dtype)


def edges(dtype):
    """The values of a type at which arithmetic goes wrong."""
    if np.issubdtype(dtype, np.floating):
        powers = [2.0**24, 2.0**53, 2.0**63, -(2.0**63), 2.0**64]
        return np.array([0.0, -0.0, 0.1, 1, -2.5, 3, *powers, np.inf, -np.inf, np.nan], dtype)
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    near = [0, 1, 3, 7, -1, -2, -9, 2**24 + 1, 2**53 + 1, 2**63, low, low + 1, high // 2, high - 1, high]
    return np.array([value for value in near if low <= value <= high], dtype)


def combinations(*columns):
    """Columns whose rows are every combination of the given values."""
    rows = list(itertools.product(*columns))
    return [np.array([row[n] for row in rows], np.asarray(column).dtype) for n, column in enumerate(columns)]


def wrapped(value, dtype=np.int64):
    """A Python integer as a 64-bit type holds it."""
    return np.uint64(value % 2**64).astype(dtype).item()


def launch(function, *args, items=ITEMS):
    treadle.call_kernel(treadle.kernel(function), treadle.Range(items), *args)


def run(function, columns, dtypes, **options):
    """For each of `dtypes`, a column of what the compiled `function` gives for each row of `columns`."""
    compiled = treadle.device_func(**options)(function)

    def kernel(item, outputs, columns):
        i = item.get_id(0)
        row = ()
        for column in columns:
            row += (column[i],)
        results = compiled(*row)
        for output, result in zip(
            outputs, results if isinstance(results, tuple) else (results,), strict=True
        ):
            output[i] = result

    count = max(ITEMS, len(columns[0]))
    outputs = tuple(np.zeros(count, dtype) for dtype in dtypes)
    repeated = tuple(np.resize(column, (count, *np.shape(column)[1:])) for column in columns)
    launch(kernel, outputs, repeated, items=count)
    return [output[: len(columns[0])] for output in outputs]


def agree(function, *columns, reference=None, numpy=False, ulps=0, **options):
    """Checks `function` against itself, or `reference`, on Python's numbers or else on NumPy's."""
    rows = zip(*(column if numpy else np.asarray(column).tolist() for column in columns), strict=True)
    with np.errstate(all="ignore"), weak_python_numbers():
        results = [(reference or function)(*row) for row in rows]
    results = [result if isinstance(result, tuple) else (result,) for result in results]
    expected = [_column(values) for values in zip(*results, strict=True)]
    # Wide outputs, so that the store does not hide a result of the wrong type.
    dtypes = [{"i": np.int64, "f": np.float64}.get(column.dtype.kind, column.dtype) for column in expected]
    for position, (got, wanted) in enumerate(
        zip(run(function, columns, dtypes, **options), expected, strict=True)
    ):
        same = got == wanted
        if wanted.dtype.kind in "fc":
            with np.errstate(all="ignore"):
                near = np.abs(got - wanted) <= ulps * np.spacing(np.abs(wanted))
            same = (same | near | (np.isnan(got) & np.isnan(wanted))) & _same_zero(got, wanted, ulps)
        bad = np.flatnonzero(~same)[:5]
        inputs = [np.asarray(column)[bad] for column in columns]
        assert not bad.size, f"result {position} of {inputs} is {got[bad]}, not {wanted[bad]}"


def _column(values):
    if all(type(value) is int for value in values) and max(values) >= 2**63:
        return np.array(values, np.uint64)
    return np.array(values)


def _same_zero(got, wanted, ulps):
    return (ulps > 0) | (wanted != 0) | (np.signbit(got.real) == np.signbit(wanted.real))
