"""NaN in, and NaN out."""

import numpy as np
import pytest
from oracles import METRICS, assert_neighbors_match, true_matrix
from sklearn.metrics.pairwise import nan_euclidean_distances

import howfar

CALLS = {
    "pairwise": howfar.pairwise,
    "paired": howfar.paired,
    "neighbors": lambda X, Y, **options: howfar.neighbors(X, Y, k=1, **options),
    "within": lambda X, Y, **options: howfar.within(X, Y, radius=0.01, **options),
    "Index": lambda X, Y, **options: howfar.Index(Y, **options).pairwise(X),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.parametrize("bad", [np.nan, -np.inf])
def test_a_bad_cell_is_named(rng, call, bad):
    X, Y = rng.normal(size=(2, 90, 20))
    Y[77, 18] = bad
    with pytest.raises(ValueError, match="row 77 of Y, column 18"):
        call(X, Y, metric="chebyshev")
    with pytest.raises(ValueError, match="row 77 of X, column 18"):
        call(Y, X)
    with pytest.raises(ValueError, match="of y, column 18"):
        howfar.distance(X[0], Y[77], "chebyshev")


def test_infinity_is_no_gap():
    with pytest.raises(ValueError, match="infinite"):
        howfar.pairwise([[1, np.inf]], missing="skip")


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.parametrize(("metric", "value", "why"), [("cosine", 0, "all zeros"), ("correlation", 0.1, "constant")])
def test_an_undefined_row_is_named(rng, call, metric, value, why):
    X, Y = rng.normal(size=(2, 90, 7))
    Y[41] = value
    with pytest.raises(howfar.UndefinedError, match=f"row 41 of Y is {why}"):
        call(X, Y, metric=metric)


def test_undefined_as_unrelated_or_nan(rng):
    X = rng.normal(size=(60, 3))
    X[::7] = 0
    assert (howfar.pairwise(X, metric="cosine", undefined="unrelated")[0] == 1).all()
    assert np.isnan(howfar.pairwise(X, metric="cosine", undefined="nan")[0]).all()
    for undefined in ("unrelated", "nan"):
        options = {"metric": "cosine", "undefined": undefined}
        for k in (3, 59):
            assert_neighbors_match(howfar.neighbors(X, k=k, **options), howfar.pairwise(X, **options), True)


@pytest.mark.parametrize(("metric", "params"), METRICS)
def test_skip_runs_the_formula_on_shared_columns(rng, metric, params):
    X, Y = np.where(rng.random((2, 9, 14)) < 0.2, np.nan, rng.normal(size=(2, 9, 14)))
    got = howfar.pairwise(X, Y, metric, missing="skip", **params)
    power = {"euclidean": 1 / 2, "minkowski": 1 / 1.31, "chebyshev": 0, "cosine": 0, "chord": 0, "correlation": 0}
    for (i, j), value in np.ndenumerate(got):
        both = ~np.isnan(X[i] + Y[j])
        plain = true_matrix([X[i, both]], [Y[j, both]], metric, **params).item()
        assert value == pytest.approx(plain / both.mean() ** power.get(metric, 1), rel=1e-11)
    assert_neighbors_match(howfar.neighbors(X, Y, k=4, metric=metric, missing="skip", **params), got)


def test_skip_agrees_with_scikit_learn(rng):
    X = np.where(rng.random((50, 20)) < 0.2, np.nan, rng.normal(size=(50, 20)))
    np.testing.assert_allclose(howfar.pairwise(X, missing="skip"), nan_euclidean_distances(X), atol=1e-7)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "dot"])
def test_no_shared_column(metric):
    X = [[1, np.nan], [np.nan, 2]]
    with pytest.raises(howfar.UndefinedError, match=r"row . of X and row . of X: they share no column"):
        howfar.pairwise(X, metric=metric, missing="skip")
    assert np.isnan(howfar.distance(*X, metric, missing="skip", undefined="nan"))


@pytest.mark.parametrize(("width", "present"), [(63, 0.4), (321, 0.2), (140_000, 0.01)])
def test_rows_that_are_mostly_gaps(rng, width, present):
    import pandas as pd

    X = np.where(rng.random((11, width)) < present, rng.normal(size=(11, width)), np.nan)
    X[:, -1] = rng.normal(size=len(X))
    options = {"metric": "correlation", "missing": "skip", "undefined": "nan"}
    matrix = howfar.pairwise(X, **options)
    np.testing.assert_allclose(matrix, 1 - pd.DataFrame(X.T).corr(), atol=1e-12)
    np.testing.assert_array_equal(howfar.paired(X, X[::-1], **options), matrix[:, ::-1].diagonal())
    assert howfar.distance(X[2], X[9], **options) == matrix[2, 9]
