"""Right answers, found without howfar's formulas or its search."""

import numpy as np
from scipy.spatial.distance import cdist

# One of each kind of kernel: sums, a maximum, a power, a division, row work, mixed signs.
METRICS = [
    ("euclidean", {}),
    ("sqeuclidean", {}),
    ("manhattan", {}),
    ("chebyshev", {}),
    ("minkowski", {"p": 1.31}),
    ("canberra", {}),
    ("cosine", {}),
    ("chord", {}),
    ("correlation", {}),
    ("dot", {}),
]
TOLERANCE = {np.dtype("float32"): 1e-5, np.dtype("float64"): 1e-12}


def true_matrix(X, Y, metric, **params):
    X, Y = np.asarray(X, float), np.asarray(Y, float)
    if metric == "dot":
        return -(X * params.get("w", 1)) @ Y.T
    if metric == "chord":
        return np.sqrt(2 * cdist(X, Y, "cosine", **params))
    return cdist(X, Y, {"manhattan": "cityblock"}.get(metric, metric), **params)


def sorted_rows(matrix, leave_out_own=False):
    """Return every row's distances and positions by (distance, position), NaN last."""
    order = np.argsort(matrix, axis=1, kind="stable")
    if leave_out_own:
        order = order[order != np.arange(len(order))[:, None]].reshape(len(order), -1)
    return np.take_along_axis(matrix, order, axis=1), order


def assert_neighbors_match(found, matrix, leave_out_own=False):
    distances, order = sorted_rows(matrix, leave_out_own)
    k = found.indices.shape[1]
    np.testing.assert_array_equal(found.indices, order[:, :k], strict=True)
    np.testing.assert_array_equal(found.distances, distances[:, :k], strict=True)


def assert_matches_match(found, matrix, radius, leave_out_own=False):
    distances, order = sorted_rows(matrix, leave_out_own)
    inside = distances <= radius
    np.testing.assert_array_equal(found.offsets, np.concatenate([[0], np.cumsum(inside.sum(axis=1))]))
    np.testing.assert_array_equal(found.indices, order[inside], strict=True)
    np.testing.assert_array_equal(found.distances, distances[inside], strict=True)
