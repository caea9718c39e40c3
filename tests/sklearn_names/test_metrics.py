import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import metrics as theirs

import howfar
from howfar import sklearn as ours

NUMBERS = "euclidean l2 l1 manhattan cityblock cosine braycurtis canberra chebyshev correlation hamming minkowski"
FLAGS = "dice jaccard rogerstanimoto russellrao sokalsneath yule"


def assert_same(mine, expected):
    assert type(mine) is np.ndarray
    np.testing.assert_allclose(mine, expected, atol=2e-6 if expected.dtype == np.float32 else 2e-7, strict=True)


@pytest.mark.parametrize("metric", [*NUMBERS.split(), *FLAGS.split(), "sqeuclidean", "nan_euclidean"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32, int])
@pytest.mark.parametrize("has_zero_rows", [False, True])
def test_distances_are_scikit_learns(metric, dtype, has_zero_rows, rng):
    X, Y = (rng.integers(4, size=(n, 9)).astype(bool if metric in FLAGS else dtype) for n in (20, 11))
    X[:2] = Y[0] = 0 if has_zero_rows else X[2]
    for sides in ([X], [X, Y]):
        assert_same(ours.pairwise_distances(*sides, metric=metric), theirs.pairwise_distances(*sides, metric=metric))


@pytest.mark.parametrize(
    ("metric", "params"),
    [
        ("seuclidean", {}),
        ("mahalanobis", {}),
        ("haversine", {}),
        ("euclidean", {"squared": True}),
        ("minkowski", {"p": 3, "w": [1, 2]}),
        ("minkowski", {"p": 1, "n_jobs": -1}),
        (lambda x, y, power: np.sum(np.abs(x - y) ** power), {"power": 1.5}),
    ],
)
def test_parameters_mean_the_same(metric, params, rng):
    X = pd.DataFrame(rng.normal(size=(20, 2)))
    assert_same(*(module.pairwise_distances(X, metric=metric, **params) for module in (ours, theirs)))


@pytest.mark.parametrize("gap", [np.nan, -1])
def test_gaps(gap, rng):
    X = np.where(rng.random((20, 3)) < 0.4, gap, rng.random((20, 3)))
    X[3] = gap
    assert_same(
        *(module.pairwise_distances(X, metric="nan_euclidean", missing_values=gap) for module in (ours, theirs))
    )


def test_nan_is_refused_unless_allowed():
    X = np.array([[0, np.nan], [1, 2]])
    with pytest.raises(ValueError, match="NaN"):
        ours.pairwise_distances(X)
    assert_same(
        *(module.pairwise_distances(X, X + 1, "canberra", ensure_all_finite=False) for module in (ours, theirs))
    )


@pytest.mark.parametrize("form", [np.asarray, np.float32, sparse.csr_matrix, sparse.csc_array])
@pytest.mark.parametrize("name", ["cosine_similarity", "cosine_distances", "pairwise_distances"])
def test_cosines_with_rows_of_zeros(name, form, rng):
    X, Y = rng.normal(size=(2, 15, 6)) * (rng.random((2, 15, 1)) < 0.8)
    for sides in ([form(X)], [form(X), form(Y)], [form(X), Y]):
        assert_same(getattr(ours, name)(*sides), getattr(theirs.pairwise, name)(*sides))


def test_similarities_can_stay_sparse():
    found = ours.cosine_similarity(sparse.eye_array(4, format="csr") * 3, dense_output=False)
    assert (found.nnz, found.sum()) == (4, 4)


def test_near_rows_keep_their_digits():
    assert ours.pairwise_distances([[1e9, 0]], [[1e9 + 1, 0]]) == 1


@pytest.mark.parametrize(("X", "metric"), [(["kitten", "sitting"], "levenshtein"), ([[1, 2], [3, 1]], "kl")])
def test_howfars_own_metrics_keep_their_meaning(X, metric):
    assert_same(ours.pairwise_distances(X, metric=metric), howfar.pairwise(X, metric=metric))


@pytest.mark.parametrize("params", [{}, {"metric": "cosine"}, {"metric": "minkowski", "p": 3}, {"sample_size": 50}])
@pytest.mark.parametrize("form", [np.asarray, np.float32, pd.DataFrame])
def test_silhouettes_are_scikit_learns(params, form, rng):
    X, labels = rng.normal(size=(120, 3)), rng.choice(["x", "y", "z"], 120)
    X[0] = 0
    mine, expected = (module.silhouette_score(form(X), labels, random_state=3, **params) for module in (ours, theirs))
    assert mine == pytest.approx(expected, abs=1e-7)


def test_silhouettes_of_sparse_rows_and_of_a_matrix(rng):
    X, labels = sparse.random_array((60, 9), density=0.5, rng=rng), rng.integers(3, size=60)
    expected = theirs.silhouette_samples(X, labels)
    assert_same(ours.silhouette_samples(X, labels), expected)
    assert ours.silhouette_score(howfar.pairwise(X), labels, metric="precomputed") == pytest.approx(expected.mean())


@pytest.mark.parametrize("labels", [[0, 0, 0], [0, 1, 2], [0, 1], [0, 0, np.nan]])
def test_labels_that_give_no_silhouette_are_refused(labels):
    with pytest.raises(ValueError, match=r"labels|inconsistent"):
        ours.silhouette_score(np.eye(3), labels)


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("euclidean_distances", {}),
        ("euclidean_distances", {"squared": True}),
        ("manhattan_distances", {}),
        ("haversine_distances", {}),
        ("pairwise_distances_argmin", {"axis": 0}),
        ("pairwise_distances_argmin_min", {}),
        ("pairwise_distances_argmin_min", {"metric": "minkowski", "metric_kwargs": {"p": 3}}),
    ],
)
def test_the_named_functions_are_scikit_learns(name, params, rng):
    X, Y = rng.normal(size=(30, 2)), rng.normal(size=(20, 2))
    np.testing.assert_allclose(*(getattr(module, name)(X, Y, **params) for module in (ours, theirs.pairwise)))
