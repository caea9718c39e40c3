"""A sample of each answer is held to SciPy's, computed in float64."""

import numpy as np
from scipy.spatial.distance import cdist


def true_rows(X, Y, metric, **params):
    X, Y = X.astype(float), Y.astype(float)
    return -X @ Y.T if metric == "dot" else cdist(X, Y, {"manhattan": "cityblock"}.get(metric, metric), **params)


def sample(X):
    return np.unique(np.linspace(0, len(X) - 1, 12).astype(int))


def close(got, expected):
    tolerance = 1e-5 if got.dtype == np.float32 else 1e-11
    np.testing.assert_allclose(got, expected, rtol=tolerance, atol=tolerance / 10)


def matrix_check(X, Y, metric, **params):
    return lambda result: close(result[sample(X)], true_rows(X[sample(X)], Y, metric, **params))


def search_check(X, Y, metric):
    def check(result):
        rows = sample(X)
        true = true_rows(X[rows], X if Y is None else Y, metric)
        if Y is None:
            true[np.arange(len(rows)), rows] = np.inf
        close(result.distances[rows], np.sort(true, axis=1)[:, : result.indices.shape[1]])
        close(result.distances[rows], np.take_along_axis(true, result.indices[rows], axis=1))

    return check


def radius_check(X, radius):
    def check(result):
        for row, true in zip(sample(X), true_rows(X[sample(X)], X, "euclidean"), strict=True):
            found = result.indices[result.offsets[row] : result.offsets[row + 1]]
            assert {*found, row} == set(np.flatnonzero(true <= radius))

    return check
