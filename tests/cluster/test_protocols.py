"""Ufuncs on other libraries' arrays."""

import numpy as np
import pytest

import treadle

X = np.arange(12.0).reshape(3, 4)


@treadle.vectorize
def mix(a, b):
    return a + 2 * b


@treadle.vectorize
def add(a, b):
    return a + b + 100


@treadle.guvectorize(["void(float64[:], float64[:])"], "(n)->()")
def spread(row, out):
    out[0] = row.max() - row.min()


class Taker:
    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        return type(self), method, inputs, options


class Heir(Taker):
    pass


class Decliner:
    def __array_ufunc__(self, *args, **options):
        return NotImplemented


class Refuser:
    __array_ufunc__ = None


@pytest.mark.parametrize(
    "call",
    [
        lambda f, a, b: f(1, a, dtype="f4"),
        lambda f, a, b: f(a, b),
        lambda f, a, b: f(Decliner, a, None),
        lambda f, a, b: f(1, 2, a),
        lambda f, a, b: f(1, 2, out=a),
        lambda f, a, b: f.reduce(a, 1, "f4"),
        lambda f, a, b: f.accumulate(1, 0, None, a),
        lambda f, a, b: f.outer(1, a),
        lambda f, a, b: f.at(a, 0, 1),
    ],
)
def test_an_operand_is_asked_as_numpy_asks_it(call):
    operands = Taker(), Heir()
    assert call(mix, *operands) == call(np.hypot, *operands)


def test_operands_can_decline():
    assert mix(Decliner(), Taker())[0] is Taker
    for operands in [(Decliner(), 1), (Taker(), Refuser())]:
        with pytest.raises(
            TypeError, match=r"mix\(\) does not support operands of type .*(Decliner|Refuser)"
        ):
            mix(*operands)


def test_pandas():
    pd = pytest.importorskip("pandas")
    a, b = pd.Series([1.0, 2.0], ["x", "y"]), pd.Series([10.0, 20.0], ["y", "x"])
    pd.testing.assert_series_equal(mix(a, b), a + 2 * b)
    pd.testing.assert_series_equal(add(a, b), a + b + 100)
    pd.testing.assert_frame_equal(mix(pd.DataFrame(X), 1), pd.DataFrame(X + 2))
    assert add.reduce(a) == 103


def test_xarray():
    xr = pytest.importorskip("xarray")
    a = xr.DataArray(X, dims=("y", "x"), coords={"y": [5, 6, 7]})
    xr.testing.assert_equal(mix(a, a.T), 3 * a)
    xr.testing.assert_equal(add(a.to_dataset(name="a"), 1), (a + 101).to_dataset(name="a"))
    xr.testing.assert_equal(xr.apply_ufunc(spread, a, input_core_dims=[["x"]]), a.max("x") - a.min("x"))


def test_dask_stays_lazy():
    da = pytest.importorskip("dask.array")
    a = da.from_array(X, (2, 4))
    for lazy, expected in [(mix(X, a), 3 * X), (add(a, 1), X + 101), (spread(a), np.ptp(X, axis=1))]:
        assert isinstance(lazy, da.Array) and lazy.dtype == np.float64
        np.testing.assert_array_equal(lazy.compute(), expected)


def test_tokens_follow_what_a_function_computes():
    tokenize = pytest.importorskip("dask.tokenize").tokenize
    text = "f = treadle.njit(lambda x: x * K)\ng = treadle.vectorize(lambda x: f(x))"
    module = treadle.from_source(text, K=1)

    def tokens():
        things = (module.f, module.g, module.g.reduce, lambda x: module.g(x), mix, add)
        return [tokenize(it, ensure_deterministic=True) for it in things]

    before = tokens()
    module.f(1), module.g(X), module.g(1)
    assert tokens() == before and len(set(before)) == len(before)
    module.K = 2
    assert [a == b for a, b in zip(before, tokens())] == [False] * 4 + [True] * 2
