"""A real library, unedited, against matrix profiles computed from their definition."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal

WINDOW = 12


def distances(queries, series):
    """From each z-normalised window of `queries` to each of `series`."""

    def normalised(values):
        windows = sliding_window_view(values, WINDOW, axis=-1)
        return (windows - windows.mean(-1, keepdims=True)) / windows.std(-1, keepdims=True)

    return np.linalg.norm(normalised(queries)[..., None, :] - normalised(series)[..., None, :, :], axis=-1)


def without_neighbours(square):
    rows, columns = np.indices(square.shape[-2:])
    return np.where(abs(rows - columns) <= np.ceil(WINDOW / 4), np.inf, square)


def test_stumpy(serve, tmp_path):
    series = np.random.default_rng(0).random((3, 200)).cumsum(1) % 3
    np.save(tmp_path / "series.npy", series)
    serve(f"""
        import stumpy

        series = np.load("series.npy")
        profiles, indices = stumpy.mstump(series, {WINDOW})
        np.savez(
            "results.npz",
            stump=stumpy.stump(series[0], {WINDOW}, k=2).astype(float),
            profiles=profiles,
            indices=indices,
            mass=stumpy.mass(series[1, :{WINDOW}], series[0]),
        )
    """)
    results, squares = np.load(tmp_path / "results.npz"), without_neighbours(distances(series, series))

    assert_allclose(results["stump"][:, :2], np.sort(squares[0])[:, :2], atol=1e-7)
    assert_array_equal(results["stump"][:, 2:4], np.argsort(squares[0])[:, :2])
    means = np.sort(squares, axis=0).cumsum(0) / np.arange(1, 4).reshape(3, 1, 1)
    assert_allclose(results["profiles"], means.min(-1), atol=1e-7)
    assert_array_equal(results["indices"], means.argmin(-1))
    assert_allclose(results["mass"], distances(series[1, :WINDOW], series[0])[0], atol=1e-7)
