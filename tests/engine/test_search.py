"""Search equals a sort of the full matrix."""

import numpy as np
import pytest
from oracles import METRICS, assert_matches_match, assert_neighbors_match

import howfar


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("metric", "params"), METRICS)
def test_ties_and_duplicates(rng, metric, params, dtype):
    X = (rng.integers(0, 3, size=(330, 4)) + np.array([0, 3, 6, 9])).astype(dtype)
    matrix = howfar.pairwise(X, X.copy(), metric, **params)
    for k in (1, 10, 41, 329):
        assert_neighbors_match(howfar.neighbors(X, k=k, metric=metric, **params), matrix, leave_out_own=True)
    assert_neighbors_match(howfar.neighbors(X, X, k=330, metric=metric, **params), matrix)
    for radius in (matrix[0, 0], matrix[0, 1], np.inf):
        found = howfar.within(X, radius=radius, metric=metric, **params)
        assert_matches_match(found, matrix, radius, leave_out_own=True)


def test_sums_that_differ_but_have_one_root_are_tied():
    Y = np.array([[1, 2**-26], [1, 0]])
    assert howfar.neighbors([0, 0], Y, k=1, metric="sqeuclidean").indices == [[1]]
    assert howfar.neighbors([0, 0], Y, k=1).indices == [[0]]


@pytest.mark.parametrize("metric", ["euclidean", "dot", "minkowski:p=3"])
def test_rows_of_every_magnitude(rng, metric):
    X = (rng.normal(size=(300, 3)) * 10.0 ** rng.integers(-37, 37, size=(300, 1))).astype("float32")
    assert_neighbors_match(howfar.neighbors(X, metric=metric), howfar.pairwise(X, metric=metric), leave_out_own=True)


def test_a_printed_float32_distance_finds_its_row():
    X = np.array([[0], [0.1]], "float32")
    assert howfar.within(X, radius=float(str(howfar.pairwise(X)[0, 1]))).indices.tolist() == [1, 0]


@pytest.mark.parametrize("k", [3, 500, 20_000])
def test_few_queries_among_many_rows(rng, k):
    X, Y = rng.integers(0, 4, size=(3, 30)), rng.integers(0, 4, size=(60_000, 30))
    with howfar.settings(threads=4):
        assert_neighbors_match(howfar.neighbors(X, Y, k=k), howfar.pairwise(X, Y))


def test_a_radius_that_takes_in_most_pairs(rng):
    X = rng.normal(size=(1200, 2))
    assert_matches_match(howfar.within(X, radius=3), howfar.pairwise(X), 3, leave_out_own=True)


def test_more_than_2_to_the_31_pairs():
    def gap(x, y):  # written so that no shortcut applies
        return np.sum(np.maximum(x, y) - np.minimum(y, x) + 0 * x)

    X = np.arange(47_000, dtype="float32")[:, None]
    found = howfar.neighbors(X, k=1, metric=gap)
    np.testing.assert_array_equal(found.indices[:, 0], [1, *range(46_999)])
    assert len(howfar.within(X, radius=1, metric=gap).indices) == 2 * 46_999
