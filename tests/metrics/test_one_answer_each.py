"""Every call gives a pair the same bits, and a search equals the sorted matrix, whatever key it compares."""

import pickle

import numpy as np
import pytest
from metrics.exact import DEFINITIONS, rows_for
from oracles import assert_matches_match, assert_neighbors_match
from scipy.sparse import csr_array

import howfar
from howfar.metrics.registry import find

METRICS = [*DEFINITIONS, "polynomial", "sigmoid"]


def clustered(metric, rng, count):
    """Return rows with duplicates, and near-duplicates at every scale, so that each branch of a formula is taken."""
    rows, params = rows_for(metric, rng, count)
    half = count // 2
    nudges = 10.0 ** rng.uniform(-17, -1, (half, 1)) * rng.random((half, rows.shape[1]))
    rows[half:] = rows[rng.integers(0, 5, half)] * (1 - nudges)
    return rng.permutation(rows), params


@pytest.mark.parametrize("metric", METRICS)
def test_every_call_agrees(metric, rng):
    X, params = clustered(metric, rng, 90)
    matrix = howfar.pairwise(X, metric=metric, **params)
    others = rng.permutation(len(X))
    np.testing.assert_array_equal(howfar.paired(X, X[others], metric, **params), matrix[range(len(X)), others])
    np.testing.assert_array_equal([howfar.distance(X[3], y, metric, **params) for y in X], matrix[3])
    np.testing.assert_array_equal(
        howfar.pairwise(np.asfortranarray(X[:40]), X[::-1], metric, **params), matrix[:40, ::-1]
    )
    index = pickle.loads(pickle.dumps(howfar.Index(X, metric, **params)))
    assert_neighbors_match(index.neighbors(k=7), matrix, leave_out_own=True)
    finite = np.sort(matrix[np.isfinite(matrix)])
    for radius in finite[(np.linspace(0, 1, 25) ** 3 * (len(finite) - 1)).astype(int)].tolist():
        assert_matches_match(index.within(X, radius=radius), matrix, radius)
    if {"identity", "symmetry"} <= find(metric)[0].satisfies:
        np.testing.assert_array_equal(matrix, matrix.T)
        assert not matrix.diagonal().any()


@pytest.mark.parametrize("metric", ["haversine", "angular", "bhattacharyya", "jensenshannon", "rbf", "braycurtis"])
def test_float32_search(metric, rng):
    X = clustered(metric, rng, 70)[0].astype(np.float32)
    matrix = howfar.pairwise(X, metric=metric)
    for radius in np.quantile(matrix, np.linspace(0, 0.9, 40) ** 2, method="lower").tolist():
        assert_matches_match(howfar.within(X, X, radius=radius, metric=metric), matrix, radius)


@pytest.mark.parametrize("params", [{"metric": "seuclidean"}, {"metric": "mahalanobis"}])
def test_fitted_metrics_learn_from_the_reference_rows_alone(params, rng):
    Y = clustered("euclidean", rng, 90)[0] + 1e3
    X = np.vstack([Y[:40], Y[:3] * 1e6, np.full((1, 6), 1e300)])
    matrix = howfar.pairwise(X, Y, **params)
    np.testing.assert_array_equal(howfar.pairwise(X[:5], np.asfortranarray(Y), **params), matrix[:5])
    np.testing.assert_array_equal(howfar.pairwise(Y, **params)[:40], matrix[:40])
    assert np.isfinite(matrix).all()
    assert_neighbors_match(howfar.neighbors(X, Y, k=9, **params), matrix)
    for radius in np.quantile(matrix, np.linspace(0, 1, 30) ** 3, method="lower").tolist():
        assert_matches_match(howfar.within(X, Y, radius=radius, **params), matrix, radius)


@pytest.mark.parametrize("metric", ["wasserstein", "haversine", "kl"])
def test_the_plainest_instructions_are_as_accurate(metric, rng):
    X, _ = rows_for(metric, rng, 20)
    with howfar.settings(instructions="generic"):
        plain = howfar.pairwise(X, metric=metric)
    np.testing.assert_allclose(plain, howfar.pairwise(X, metric=metric), rtol=1e-12)


@pytest.mark.parametrize("metric", ["lorentzian", "jensenshannon", "minkowski:p=20", "seuclidean", "braycurtis"])
def test_sparse_rows_agree(metric, rng):
    X = rng.random((30, 12)) * (rng.random((30, 12)) < 0.6)
    np.testing.assert_allclose(howfar.pairwise(csr_array(X), metric=metric), howfar.pairwise(X, metric=metric), 1e-12)
