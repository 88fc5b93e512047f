"""Matrix products and `numpy.linalg`, against NumPy and the decompositions' definitions."""

import multiprocessing

import numpy as np
import pytest
from numpy.linalg import LinAlgError

import treadle
from functions.against_numpy import agree, each, fail_alike, layouts, numbers

la = np.linalg
multiply = treadle.njit(lambda a, b: a @ b)


def noise(*shape, dtype=np.float64):
    real, imaginary = np.random.default_rng(shape).standard_normal((2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def assert_close(actual, expected, dtype=np.float64):
    assert np.shape(actual) == np.shape(expected)
    tolerance = 2000 * np.finfo(dtype).eps
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16", "i2", "?"])
def test_products_of_every_type_and_size(dtype):
    small = (0, 3, 2), (2, 0, 3), (2, 3, 4)
    for m, k, n in *small, (1, 300, 1), (300, 1, 2), (23, 29, 1), (1, 23, 29), (70, 150, 131):
        a, b = numbers(m, k, dtype=dtype), numbers(k, n, dtype=dtype, seed=1)
        a = a + 1j * a[::-1] if a.dtype.kind == "c" else a
        np.testing.assert_array_equal(multiply(a, b), a @ b, strict=True)


def test_products_of_any_strides():
    a, b = numbers(40, 33), numbers(33, 21, seed=1)
    records = np.zeros(a.shape, [("x", "f8"), ("y", "i4"), ("z", "i4"), ("w", "f8")])
    records["x"] = a
    compiled = treadle.njit("f8[:, :](f8[:, :], f8[:, :])")(lambda a, b: a @ b)
    repeated = np.lib.stride_tricks.as_strided(a, strides=(0, 8))
    for left in *layouts(a), a[::-1], a.T.copy()[::-1].T, records["x"], repeated:
        for right in *layouts(b), b[::-1], b[:, :1], b[:, 1:3]:
            np.testing.assert_array_equal(compiled(left, right), left @ right)


@each(
    lambda a, v: (a @ v, v @ a.T, np.dot(a + 1, a.T), a.dot(v[::-1]), np.inner(a, a), np.dot(2, v)),
    lambda a, v: (a.astype(np.int8) @ a.T.astype(np.float32), a.reshape(4, 5, -1) @ a.T, v @ a.T[None]),
    lambda a, v: (
        np.outer(a[0], v),
        np.kron(a[:2, :3], v),
        np.cross(a[:, :3], v[:3]),
        np.cross(v[:3], v[3:6]),
    ),
    lambda a, v: (np.dot(a, v, np.empty(20)), np.matmul(a[:, :20], a, out=a), la.matrix_power(a[:3, :3], 5)),
)
def test_forms_of_product(function):
    agree(function, (numbers(20, 30), numbers(30, seed=1)))


def test_a_product_in_place_reads_its_old_self():
    def function(a):
        a @= a
        return a

    agree(function, (numbers(2, 2),), (numbers(20, 20),))


@pytest.mark.parametrize("shape", [(301, 700, 301), (50, 1300, 195), (101, 2500, 17)])
@pytest.mark.parametrize("order", "CF")
def test_a_product_has_the_same_bits_on_any_number_of_threads(shape, order):
    a, b, threads = noise(*shape[:2]).copy(order), noise(*shape[1:]), treadle.get_num_threads()
    shared = multiply(a, b)
    np.testing.assert_allclose(shared, a @ b, atol=1e-10)
    treadle.set_num_threads(1)
    try:
        np.testing.assert_array_equal(multiply(a, b), shared)
    finally:
        treadle.set_num_threads(threads)


def trace_of_square(a):
    return np.trace(multiply(a, a))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_products_work_after_a_fork():
    a = numbers(200, 200)
    expected = trace_of_square(a)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: exit(int(trace_of_square(a) != expected))
    )
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex128])
@each(
    lambda a: (la.solve(a, a[0]), la.solve(a.T, a[:, :2]), la.inv(a), la.det(a / 9), la.slogdet(a)[0]),
    lambda a: (la.cholesky(a @ a.T.conj()), la.eigvalsh(a), la.eigvalsh(a, "U"), la.svd(a, compute_uv=False)),
    lambda a: (
        la.pinv(a[1:]),
        la.lstsq(a[:, 1:], a[0])[0],
        la.lstsq(a[:, 1:], a, None)[1],
        la.matrix_power(a, -2),
    ),
)
def test_results_that_are_unique(function, dtype):
    compiled = treadle.njit(function)
    for n in 2, 5, 40:
        a = noise(n, n, dtype=dtype) + 3 * n**0.5 * np.eye(n, dtype=dtype)[::-1]
        for actual, expected in zip(compiled(a), function(a), strict=True):
            assert_close(actual, expected, dtype)
            assert not isinstance(actual, np.ndarray) or actual.dtype == expected.dtype


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_factors_multiply_back(dtype):
    compiled = treadle.njit(lambda a, full: (la.svd(a, full), la.qr(a), la.qr(a, "complete"), la.qr(a, "r")))
    matrices = [noise(*shape, dtype=dtype) for shape in [(1, 1), (5, 3), (3, 5), (60, 40), (0, 2), (2, 0)]]
    deficient = [np.ones((4, 3), dtype), np.zeros((3, 3), dtype), np.eye(4, k=1, dtype=dtype)]
    for a in matrices + deficient:
        for full in False, True:
            (u, s, vh), *pairs, alone = compiled(a, full)
            assert [u.shape, s.shape, vh.shape] == [part.shape for part in la.svd(a, full)]
            assert_close(u[:, : len(s)] * s @ vh[: len(s)], a)
            for q in u, vh.conj().T, *(q for q, _ in pairs):
                assert_close(q.conj().T @ q, np.eye(q.shape[1]))
            for q, r in pairs:
                assert_close(q @ np.triu(r), a)
            assert_close(alone, pairs[0][1])


def test_least_squares_of_any_rank():
    compiled = treadle.njit(lambda a, b: la.lstsq(a, b, 1e-10))
    repeated = noise(9, 3).repeat(2, axis=1)
    for a in (
        noise(9, 4),
        noise(3, 7),
        noise(4, 4),
        noise(5, 4),
        repeated,
        repeated.T.copy(),
        np.zeros((3, 2)),
    ):
        for b in noise(len(a), 3), noise(len(a), 1) * 1e-30, a[:, :1].copy():
            for actual, expected in zip(compiled(a, b), la.lstsq(a, b, 1e-10), strict=True):
                assert_close(actual, expected)


def test_eigenvectors():
    hermitian, general = (
        treadle.njit(lambda a: la.eigh(a)),
        treadle.njit(lambda a: (*la.eig(a), la.eigvals(a))),
    )
    for n in 0, 1, 2, 6, 90:
        z, x = noise(n, n, dtype=complex), noise(n, n)
        for a in z + z.conj().T, x + x.T:
            w, v = hermitian(np.tril(a))
            assert_close(w, la.eigvalsh(a))
            assert_close(a @ v, v * w)
        for a in z, np.triu(x), x + x.T:
            w, v, alone = general(a)
            assert w.dtype == v.dtype == a.dtype
            assert_close(a @ v, v * w)
            assert_close(la.norm(v, axis=0), np.ones(n))
            assert_close(np.sort(alone), np.sort(la.eigvals(a)))
    with pytest.raises(ValueError, match="complex eigenvalues"):
        general(np.array([[0.0, -1], [1, 0]]))


def test_eigenvectors_that_overflow_are_an_error():
    with pytest.raises(LinAlgError, match="did not converge"):
        treadle.njit(lambda a: la.eig(a))(np.eye(40) + np.eye(40, k=1))


def test_very_large_and_very_small_matrices():
    def function(a):
        return la.svd(a)[1], la.eigvalsh(a), np.sort(la.eigvals(a)), np.abs(la.qr(a)[1]), la.inv(la.inv(a))

    compiled, a = treadle.njit(function), np.array([[4.0, 1, 2], [1, 5, 3], [2, 3, 6]])
    for scale in 1e-200, 1e200:
        for actual, expected in zip(compiled(a * scale), function(a), strict=True):
            assert_close(actual / scale, expected)


@each(
    lambda a: (la.norm(a), la.norm(a[0] - a[1]), la.norm(a, axis=0), la.norm(a, 1, 1, True), la.norm(a[:0])),
    lambda a: (
        la.norm(a, "fro"),
        la.norm(a, "nuc"),
        la.cond(a),
        la.cond(a, "fro"),
        la.matrix_rank(a[:, :1] * a[0]),
    ),
    lambda a: (np.sort(np.roots([2, -6, 4, 0])), np.polyfit(a[0], a[1], 1), la.det(a[:0, :0]), la.det(a * 0)),
)
def test_measures(function):
    a = numbers(4, 4, dtype=np.int64)
    for actual, expected in zip(treadle.njit(function)(a), function(a), strict=True):
        assert_close(actual, expected)


def test_the_order_of_a_norm_may_be_known_only_at_run_time():
    orders = [(numbers(4, 4), order) for order in (1.0, -1.0, 2.0, -2.0, np.inf, -np.inf)]
    agree(lambda a, order: (la.norm(a, order), la.cond(a, order)), *orders)
    agree(lambda a, order: la.norm(a[0], order), *orders, (numbers(4, 4), 0.0), (numbers(4, 4), 3.5))


@pytest.mark.parametrize(
    ("function", "error", "words"),
    [
        (lambda a: a @ a, ValueError, r"shapes \(3, 4\) and \(3, 4\) are not aligned"),
        (lambda a: np.dot(a, a[0], a[0]), ValueError, "output"),
        (lambda a: np.cross(a[0], a[1]), ValueError, "3 components"),
        (lambda a: la.inv(a), LinAlgError, "must be square"),
        (lambda a: la.inv(a[:, :3] * 0 + 1), LinAlgError, "Singular matrix"),
        (lambda a: la.solve(a[:, :3], a[0]), ValueError, "right-hand sides"),
        (lambda a: la.cholesky(-a @ a.T), LinAlgError, "not positive definite"),
        (lambda a: la.svd(a * np.nan), LinAlgError, "did not converge"),
        (lambda a: la.eigvals(a[:, :3] * np.nan), LinAlgError, "infs or NaNs"),
        (lambda a: la.lstsq(a, a[0], None), LinAlgError, "Incompatible"),
    ],
)
def test_bad_input_raises_as_in_numpy(function, error, words):
    fail_alike(function, error, words, numbers(3, 4))


@pytest.mark.parametrize("size", [2, 12])
@pytest.mark.parametrize("unit", [1, 1j])
def test_pivots_may_be_subnormal(size, unit):
    @treadle.njit
    def solved(a, b):
        return np.linalg.solve(a, b), np.linalg.slogdet(a)[1]

    # NumPy is itself wrong on such a matrix, so the expected values are those of a multiple of it.
    plain, x, tiny = (np.eye(size) * size + np.tri(size)[::-1]) * unit, np.arange(1.0, size + 1), 2.0**-1030
    solution, logarithm = solved(plain * tiny, plain @ x * tiny)
    np.testing.assert_allclose(solution, x, rtol=1e-10)
    assert logarithm == pytest.approx(np.linalg.slogdet(plain)[1] + size * np.log(tiny), rel=1e-12)
