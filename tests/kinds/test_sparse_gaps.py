"""Sparse ratings, whose unstored entries are gaps, and sparse rows that store NaN."""

import numpy as np
import pytest
from kinds.replay import replay
from oracles import true_matrix
from scipy.sparse import csr_array

import howfar

METRICS = ["correlation", "cosine", "manhattan", "euclidean", "chebyshev"]


def on_shared_columns(X, metric):
    def one(x, y):
        shared = ~np.isnan(x + y)
        if not shared.any():
            return np.nan
        scale = {"manhattan": 1, "euclidean": 0.5}.get(metric, 0)
        return true_matrix([x[shared]], [y[shared]], metric)[0, 0] / shared.mean() ** scale

    return np.array([[one(x, y) for y in X] for x in X])


@pytest.mark.parametrize("metric", METRICS)
def test_ratings_are_compared_where_both_rows_have_one(rng, metric):
    ratings = np.where(rng.random((35, 25)) < 0.3, rng.integers(0, 6, (35, 25)), np.nan)
    rated = np.nonzero(~np.isnan(ratings))
    matrix = csr_array((ratings[rated], rated), ratings.shape)  # a stored 0 is a rating
    expected = on_shared_columns(ratings, metric)
    found = howfar.pairwise(matrix, metric=metric, unstored="missing", undefined="nan")
    np.testing.assert_allclose(found, expected, rtol=1e-12, atol=1e-15)
    replay(ratings, matrix, metric, found, unstored="missing", undefined="nan")


def test_rows_that_share_no_rating_are_named():
    ratings = csr_array([[4.0, 5, 0], [0, 0, 3]])
    with pytest.raises(howfar.UndefinedError, match="row 0 of X and row 1 of X: they share no column"):
        howfar.pairwise(ratings, metric="manhattan", unstored="missing")
    assert howfar.pairwise(ratings, metric="cosine", unstored="missing", undefined="unrelated")[0, 1] == 1


@pytest.mark.parametrize("metric", METRICS)
def test_by_default_only_a_stored_nan_is_a_gap(rng, metric):
    X = rng.normal(size=(20, 40)) * (rng.random((20, 40)) < 0.4)
    X[rng.random(X.shape) < 0.1] = np.nan
    found = howfar.pairwise(csr_array(X), metric=metric, missing="skip")
    np.testing.assert_allclose(found, on_shared_columns(X, metric), rtol=1e-12, atol=1e-15)


def test_skipping_with_nothing_to_skip_points_to_the_option():
    ratings = csr_array([[4.0, 5, 0], [0, 1, 3]])
    with pytest.warns(howfar.HowfarWarning, match="unstored='missing'"):
        assert howfar.pairwise(ratings, metric="manhattan", missing="skip")[0, 1] == 11
    assert howfar.pairwise(ratings, metric="manhattan", missing="skip", unstored="zero")[0, 1] == 11
    with pytest.raises(howfar.InputTypeError, match="is for a sparse matrix"):
        howfar.pairwise(ratings.toarray(), unstored="missing")


def test_a_statistic_is_not_fitted_on_gaps_taken_for_zeros():
    ratings, means = csr_array([[4.0, 5, 0], [2, 1, 3], [0, 3, 4]]), [3, 3, 3.5]
    with pytest.raises(howfar.InputError, match="Pass them yourself"):
        howfar.pairwise(ratings, metric="seuclidean", unstored="missing")
    found = howfar.distance(ratings[[0]], ratings[[1]], "cosine", center=means, unstored="missing")
    assert found == pytest.approx(2)


def test_real_ratings_agree_with_pandas(shared):
    import pandas as pd

    table = pd.read_csv(shared / "data" / "movielens_ratings.csv").query("userId <= 120")
    ratings = csr_array((table.rating, (table.userId - 1, table.movieId)))
    expected = 1 - table.pivot(index="movieId", columns="userId", values="rating").corr()
    found = howfar.pairwise(ratings, metric="correlation", unstored="missing", undefined="nan")
    np.testing.assert_allclose(found, expected, atol=1e-12)
