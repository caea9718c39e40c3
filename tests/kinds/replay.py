"""Hold every plain-maths call to one matrix."""

import pickle
import tempfile

import numpy as np
from oracles import assert_matches_match, assert_neighbors_match

import howfar


def take(rows, positions):
    return [rows[i] for i in positions] if isinstance(rows, list) else rows[np.asarray(positions)]


def replay(X, Y, metric, expected, atol=0, **params):
    """`pairwise` must be close to `expected`, and every other call must have its bits."""
    matrix = howfar.pairwise(X, Y, metric, **params)
    np.testing.assert_allclose(matrix, expected, rtol=1e-5 if matrix.dtype == np.float32 else 1e-12, atol=atol)
    n, m = matrix.shape
    rows, columns = np.arange(41) % n, np.arange(41) * 7 % m
    found = howfar.paired(take(X, rows), take(Y, columns), metric, **params)
    np.testing.assert_array_equal(found, matrix[rows, columns], strict=True)
    np.testing.assert_equal(howfar.distance(X[n - 1], Y[m - 1], metric, **params), matrix[-1, -1])

    k, radius = min(5, m), np.sort(matrix, axis=None)[matrix.size // 5]
    assert_neighbors_match(howfar.neighbors(X, Y, k=k, metric=metric, **params), matrix)
    if radius == radius:
        assert_matches_match(howfar.within(X, Y, radius=radius, metric=metric, **params), matrix, radius)

    built = howfar.Index(Y, metric, **params)
    with tempfile.TemporaryDirectory() as folder:
        built.save(f"{folder}/index")
        loaded = howfar.Index.load(f"{folder}/index")
    for index in (built, loaded, pickle.loads(pickle.dumps(built))):
        np.testing.assert_array_equal(index.pairwise(X), matrix, strict=True)
        assert_neighbors_match(index.neighbors(X[0], k=k), matrix[:1])
    return matrix


def replay_alone(X, metric, **params):
    """Without Y the matrix is symmetric to the bit, and a row is left out of its own list."""
    matrix = howfar.pairwise(X, metric=metric, **params)
    np.testing.assert_array_equal(matrix, matrix.T)
    np.testing.assert_array_equal(matrix, howfar.pairwise(X, X, metric, **params))
    assert_neighbors_match(howfar.neighbors(X, k=3, metric=metric, **params), matrix, leave_out_own=True)
    return matrix
