"""missing="skip" is the metric on the shared columns, with an additive sum scaled up to the full width."""

import numpy as np
import pandas as pd
import pytest
from metrics.exact import DEFINITIONS, assert_accurate, exact, rows_for
from oracles import assert_neighbors_match
from scipy.sparse import csr_array

import howfar
from howfar.metrics.registry import find

WIDTH = 9
SCALED_BY_POWER = {"seuclidean": 0.5, "clark": 0.5, "periodic_euclidean": 0.5, "lorentzian": 1}
DECAYING = {"rbf", "laplacian", "chi2_kernel"}


def on_shared_columns(metric, x, y, params):
    shared = ~np.isnan(x + y)
    factor = WIDTH / shared.sum()
    if metric == "seuclidean":
        params = {"V": params["V"][shared]}
    if metric in DECAYING:
        params = {"gamma": params["gamma"] * factor}
    return exact(metric, [x[shared]], [y[shared]], **params)[0, 0] * factor ** SCALED_BY_POWER.get(metric, 0)


@pytest.mark.parametrize("metric", [name for name in DEFINITIONS if not find(name)[0].no_skip])
def test_each_metric(metric, rng):
    X, params = rows_for(metric, rng, 8, WIDTH)
    params = {"gamma": 0.1} if metric in DECAYING else params
    X[-1] = X[0] * (1 + 0.01 * rng.random(WIDTH))
    X[:, 3:][rng.random((8, WIDTH - 3)) < 0.3] = np.nan
    found = howfar.pairwise(X, metric=metric, missing="skip", **params)
    assert_accurate(found, [[on_shared_columns(metric, x, y, params) for y in X] for x in X], atol=1e-25)
    np.testing.assert_array_equal([howfar.distance(X[1], y, metric, missing="skip", **params) for y in X], found[1])
    assert_neighbors_match(howfar.neighbors(X, X, k=3, metric=metric, missing="skip", **params), found)
    apart = np.where(np.arange(WIDTH) < [[4], [4]], [[1], [np.nan]], [[np.nan], [1]]) * np.arange(1, WIDTH + 1)
    with pytest.raises(howfar.UndefinedError, match="share no column"):
        howfar.pairwise(apart, metric=metric, missing="skip", **params)


@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_correlation_over_shared_ratings_is_that_of_pandas(method, rng):
    ratings = np.where(rng.random((70, 30)) < 0.3, rng.integers(1, 6, (70, 30)), np.nan)
    found = howfar.pairwise(ratings, metric=method, missing="skip", undefined="nan")
    np.testing.assert_allclose(1 - found, pd.DataFrame(ratings.T).corr(method), atol=1e-14)
    np.testing.assert_array_equal(found, found.T)
    np.testing.assert_array_equal(
        howfar.paired(ratings, ratings[::-1], method, missing="skip", undefined="nan"), found[:, ::-1].diagonal()
    )


def test_variances_come_from_the_values_that_are_present(rng):
    Y = rng.normal(size=(20, 4))
    Y[::3, 1] = np.nan
    expected = howfar.pairwise(Y, metric="seuclidean", missing="skip", V=np.nanvar(Y, axis=0, ddof=1))
    assert_accurate(howfar.pairwise(Y, metric="seuclidean", missing="skip"), expected)


def test_variances_of_sparse_rows_leave_out_stored_gaps(rng):
    X = rng.random((20, 6)) * (rng.random((20, 6)) < 0.6)
    X[[1, 5, 6], [0, 0, 3]] = np.nan
    expected = howfar.pairwise(X, metric="seuclidean", V=np.nanvar(X, axis=0, ddof=1), missing="skip")
    np.testing.assert_allclose(howfar.pairwise(csr_array(X), metric="seuclidean", missing="skip"), expected, 1e-12)
