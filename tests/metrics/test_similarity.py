from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from metrics.exact import rows_for
from scipy.sparse import csr_array
from scipy.stats import spearmanr
from sklearn.metrics.pairwise import cosine_similarity, pairwise_kernels
from sklearn.svm import SVC

import howfar
from howfar.api.conversions import own_similarities
from howfar.metrics.registry import registered

OF_NUMBERS = {metric.name: metric for metric in registered() if metric.is_builtin and metric.takes == "numbers"}
KERNELS = [
    ("rbf", {}),
    ("rbf", {"gamma": 7}),
    ("laplacian", {}),
    ("chi2_kernel", {"gamma": 0.3}),
    ("linear", {}),
    ("polynomial", {}),
    ("poly", {"degree": 2.5, "gamma": 2, "coef0": 0.1}),
    ("sigmoid", {"coef0": -0.2}),
]


def test_against_other_libraries(rng):
    X, Y = rng.integers(-4, 5, (2, 9, 12))
    np.testing.assert_allclose(howfar.similarity(X, Y), cosine_similarity(X, Y), atol=1e-15)
    np.testing.assert_allclose(howfar.similarity(X, metric="correlation"), np.corrcoef(X), atol=1e-15)
    np.testing.assert_allclose(howfar.similarity(X, metric="spearman"), spearmanr(X.T).statistic, atol=1e-15)
    np.testing.assert_array_equal(howfar.similarity(X, Y, "dot"), X @ Y.T)


@pytest.mark.parametrize("name", OF_NUMBERS)
def test_each_similarity_is_what_the_catalogue_says(name, rng):
    X, params = rows_for(name, rng, 12)
    expected = own_similarities(howfar.pairwise(X, metric=name, **params), OF_NUMBERS[name])
    np.testing.assert_allclose(howfar.similarity(X, metric=name, **params), expected, rtol=1e-13, atol=2e-15)


@pytest.mark.parametrize(
    ("x", "y", "metric", "expected"),
    [
        ([0, 0], [3, 4], "euclidean", 1 / 6),
        ([1, 0], [1, 1], "angular", 0.75),
        ([1, 1, 0], [0, 1, 1], "jaccard", 1 / 3),
        ({"a", "b"}, {"b", "c"}, "jaccard", 1 / 3),
        ("kitten", "sitting", "levenshtein", 1 / 4),
        ([0, 1, 2], [0, 0, 1, 4], "dtw", 1 / 3),
        ([1, 1], [1, 0], "bhattacharyya", 0.5**0.5),
        ([1, 2], [2, 4], lambda x, y: np.sum(abs(x - y)), 1 / 4),
        # Where 1 - d would be 0, or nearly.
        ([1, 0], [1e-20, 1], "cosine", 1e-20),
        ([1, 0], [1e-20, 1], "tanimoto", 5e-21),
        ([1, 0], [1e-20, 1], "weighted_jaccard", 5e-21),
        ([0], [20], "rbf", np.exp(-400)),
    ],
)
def test_two_single_rows_give_a_float(x, y, metric, expected):
    found = howfar.similarity(x, y, metric)
    assert type(found) is float
    assert found == pytest.approx(expected, rel=1e-13, abs=0)


@pytest.mark.parametrize("form", [np.asarray, np.float32, csr_array])
def test_equal_rows_are_at_exactly_1_and_disjoint_ones_at_0(form, rng):
    X = np.kron(np.eye(20), np.ones(7)) * rng.random((20, 140))
    np.testing.assert_array_equal(howfar.similarity(form(X)), np.eye(20))


@pytest.mark.parametrize("metric", ["cosine", "chord", "angular", "correlation", "hellinger", "kl"])
def test_an_undefined_row(metric):
    X = [[0, 0, 0], [1, 2, 4]]
    with pytest.raises(howfar.UndefinedError, match="row 0 of X"):
        howfar.similarity(X, metric=metric)
    np.testing.assert_array_equal(howfar.similarity(X, metric=metric, undefined="unrelated"), [[0, 0], [0, 1]])
    assert np.isnan(howfar.similarity(X[0], X[1], metric, undefined="nan"))


def test_frames_and_one_query():
    table = pd.DataFrame({"a": [1, 0], "b": [0, 2]}, index=["p", "q"])
    assert howfar.similarity(table).loc["p"].to_dict() == {"p": 1, "q": 0}
    assert howfar.similarity(pl.from_pandas(table), metric="manhattan").rows() == [(0, 1, 0.25), (1, 0.25, 1)]
    assert howfar.similarity([3, 0], table.to_numpy()).tolist() == [[1, 0]]


def test_a_negative_distance_has_no_inverse():
    with pytest.raises(howfar.InputError, match="is negative"):
        howfar.similarity([0], [1], lambda x, y: np.sum(x - y))


@pytest.mark.parametrize(("metric", "params"), KERNELS)
def test_kernels_are_those_of_scikit_learn(metric, params, rng):
    X, Y = rng.random((2, 30, 5))
    expected = pairwise_kernels(X, Y, metric.removesuffix("_kernel"), **params)
    np.testing.assert_allclose(howfar.similarity(X, Y, metric, **params), expected, rtol=1e-12, atol=1e-15)
    np.testing.assert_array_equal(
        howfar.neighbors(X, Y, k=1, metric=metric, **params).indices[:, 0], expected.argmax(1)
    )


def test_a_kernel_in_a_support_vector_machine(rng):
    X, new = rng.normal(size=(2, 80, 3))
    labels = X[:, 0] * X[:, 1] > 0
    ours = SVC(kernel=partial(howfar.similarity, metric="rbf", gamma=0.5)).fit(X, labels)
    np.testing.assert_allclose(
        ours.decision_function(new), SVC(gamma=0.5).fit(X, labels).decision_function(new), atol=1e-2
    )


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_out_is_filled(metric, rng):
    X, out = rng.normal(size=(5, 3)), np.empty((5, 5))
    assert howfar.similarity(X, metric=metric, out=out) is out
    np.testing.assert_array_equal(out, howfar.similarity(X, metric=metric))
