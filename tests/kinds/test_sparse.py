"""Sparse rows give what dense rows give, from the same formulas."""

import numpy as np
import pytest
from kinds.replay import replay, replay_alone
from oracles import METRICS, true_matrix
from scipy import sparse
from scipy.sparse import csr_array

import howfar
from howfar.metrics.registry import registered

NEEDS_ZEROS = {"mahalanobis", "spearman", "wasserstein", "haversine"}
PARAMS = {"periodic_euclidean": {"period": 0.7}, "minkowski": {"p": 11}}
VECTOR_METRICS = [metric.name for metric in registered() if metric.is_builtin and metric.takes == "numbers"]


def scattered(rng, rows, columns=60, density=0.12, signed=True):
    X = (rng.normal if signed else rng.exponential)(size=(rows, columns)) * (rng.random((rows, columns)) < density)
    X[np.arange(rows), np.arange(rows) % columns] = 1.5
    return X


@pytest.mark.parametrize(("metric", "params"), METRICS)
def test_every_call_agrees_with_scipy(rng, metric, params):
    X, Y = scattered(rng, 13), scattered(rng, 75)
    Y[3] = rng.normal(size=60)
    replay(csr_array(X), csr_array(Y), metric, true_matrix(X, Y, metric, **params), atol=1e-14, **params)
    assert metric == "dot" or not replay_alone(csr_array(Y), metric, **params).diagonal().any()


@pytest.mark.parametrize("metric", sorted(set(VECTOR_METRICS) - NEEDS_ZEROS - {name for name, _ in METRICS[:4]}))
def test_the_catalogue_agrees_with_dense_rows(rng, metric):
    X = scattered(rng, 70, signed=False)
    X[1], X[2], X[3], X[4] = X[0], X[0] * (1 + 1e-3 * rng.random(60)), rng.random(60), rng.random(60)
    params = PARAMS.get(metric, {})
    expected = howfar.pairwise(X, metric=metric, **params)
    np.testing.assert_allclose(howfar.pairwise(csr_array(X), metric=metric, **params), expected, rtol=1e-11)


@pytest.mark.parametrize("metric", sorted(NEEDS_ZEROS))
def test_a_metric_that_needs_the_zeros_says_so(rng, metric):
    with pytest.raises(howfar.InputTypeError, match="toarray"):
        howfar.pairwise(csr_array(rng.random((9, 2))), metric=metric)


@pytest.mark.parametrize("metric", ["euclidean", "chebyshev", "cosine", "canberra", "dot"])
def test_weights(rng, metric):
    X, w = scattered(rng, 40, density=0.3), rng.random(60) * (rng.random(60) < 0.8)
    expected = true_matrix(X, X, metric, w=w)
    np.testing.assert_allclose(howfar.pairwise(csr_array(X), metric=metric, w=w), expected, rtol=1e-12, atol=1e-15)


@pytest.mark.parametrize(
    "formula",
    [
        lambda x, y: np.sum(np.log1p(np.abs(x - y))),
        lambda x, y: np.mean(np.exp(-30 * np.abs(x - y))),
        lambda x, y: np.sum(np.maximum(x - y, 0)) + np.min(x * y),
        lambda x, y: np.prod(1 + np.abs(x - y) / 9),
        lambda x, y: np.std(x - y),
        lambda x, y: np.sum(np.abs(x - y) / np.max(x)),
        lambda x, y: np.sum((x - x.mean()) * (y - y.mean())),
        lambda x, y: np.sum(np.abs((x - x.mean()) - (y - y.mean()))),
        lambda x, y: np.sum(np.sqrt(x) * y),
        lambda x, y: np.sum(x == y) + np.sum(x),
    ],
)
def test_your_own_formula(rng, formula):
    X, Y = scattered(rng, 8, 20), np.vstack([scattered(rng, 20, 20), rng.normal(size=(2, 20)) + 3])
    with np.errstate(invalid="ignore"):
        expected = [[formula(x, y) for y in Y] for x in X]
    found = howfar.pairwise(csr_array(X), csr_array(Y), formula, undefined="nan")
    np.testing.assert_allclose(found, expected, rtol=1e-12, atol=1e-14 if np.max(expected) > 1 else 0)


def test_a_function_that_cannot_be_compiled_gets_dense_rows(rng):
    X = scattered(rng, 5)
    with pytest.warns(howfar.HowfarWarning):
        found = howfar.pairwise(csr_array(X), metric=lambda x, y: np.sort(abs(x - y))[-2])
    np.testing.assert_array_equal(found, np.sort(abs(X[:, None] - X), axis=2)[:, :, -2])


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
@pytest.mark.parametrize("scale", [1e-300, 1e-160, 1, 1e160, 1e290])
def test_near_duplicates_do_not_cancel_at_any_scale(rng, metric, scale):
    X = np.repeat(scattered(rng, 3) * 1e6, 8, axis=0)
    X *= (1 + rng.normal(size=X.shape) * 10.0 ** -rng.integers(0, 14, (24, 1))) * scale
    np.testing.assert_allclose(
        howfar.pairwise(csr_array(X), metric=metric), howfar.pairwise(X, metric=metric), rtol=1e-12
    )


def test_signed_sums_of_rows_do_not_cancel():
    X = csr_array([[1e16, 1, 0], [1e16, 0, 0.5]])
    assert howfar.pairwise(X, metric=lambda x, y: np.sum(x - y))[0, 1] == 0.5


def test_long_rows_of_equal_values_lose_no_accuracy():
    X = np.full((3, 100_000), 0.1)
    X[1, ::2], X[2] = 0, 0.3
    assert howfar.pairwise(csr_array(X), metric="manhattan")[0] == pytest.approx([0, 5000, 20_000], rel=1e-13)
    assert howfar.pairwise(csr_array(X), metric="dot")[0] == pytest.approx([-1000, -500, -3000], rel=1e-13)


def test_correlation_under_a_large_offset():
    X = np.array([[1e15, 1e15 + 1, 1e15 + 3], [0, 1, 4], [1e15, 1e15 + 2, 1e15 + 1]])
    expected = true_matrix(X - X[:, :1], X - X[:, :1], "correlation")
    np.testing.assert_allclose(howfar.pairwise(csr_array(X), metric="correlation"), expected, rtol=1e-12, atol=1e-15)


@pytest.mark.parametrize("metric", ["cosine", "hellinger", "total_variation"])
def test_rows_that_share_nothing_are_at_exactly_one(rng, metric):
    X = sparse.block_diag([csr_array(rng.exponential(size=(1, size))) for size in rng.integers(1, 300, 200)], "csr")
    np.testing.assert_array_equal(howfar.pairwise(X, metric=metric), 1 - np.eye(200))


def test_very_wide_rows_are_never_made_dense():
    X = csr_array(([3.0, 4, 4, 12], [5, 2**40 - 1, 2**40 - 1, 7], [0, 2, 3, 4]), (3, 2**40))
    replay(X, X[1:], "euclidean", [[3, 13], [0, 160**0.5], [160**0.5, 0]])


def test_unsorted_and_repeated_entries_leave_the_callers_matrix_alone():
    X = csr_array(([1.0, 2, 3, 0, 5, -5], [2, 0, 2, 1, 0, 0], [0, 4, 6]), (2, 3))
    before = [part.copy() for part in (X.data, X.indices, X.indptr)]
    X.has_canonical_format = True  # a stale flag
    assert howfar.pairwise(X, metric="manhattan")[0, 1] == 6
    assert howfar.pairwise(X, metric="jaccard")[0, 1] == 1
    assert all(map(np.array_equal, before, (X.data, X.indices, X.indptr)))


@pytest.mark.parametrize(
    "form", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array, sparse.lil_matrix, sparse.dok_array]
)
@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float32])
def test_any_format_and_dtype_beside_dense_rows(rng, form, dtype):
    X = (rng.integers(0, 255, (9, 12)) * (rng.random((9, 12)) < 0.4)).astype(dtype)
    expected = howfar.pairwise(X, metric="manhattan")
    for sides in ((form(X), None), (form(X), X), (X, form(X))):
        np.testing.assert_array_equal(howfar.pairwise(*sides, "manhattan"), expected, strict=True)


def test_rows_with_no_entries():
    empty = csr_array((4, 5))
    assert not howfar.pairwise(empty).any()
    assert howfar.neighbors(np.eye(5), empty, k=1).distances.tolist() == [[1]] * 5
    assert howfar.pairwise(empty[:0], empty).shape == (0, 4)


@pytest.mark.parametrize("params", [{}, {"w": [1, 2, 3]}])
def test_a_zero_row_has_no_direction(params):
    X = csr_array([[1.0, 0, 2], [0, 0, 0]])
    with pytest.raises(howfar.UndefinedError, match="row 1 of X is all zeros"):
        howfar.neighbors(X, k=1, metric="cosine", **params)
    assert howfar.pairwise(X, metric="cosine", undefined="unrelated", **params).tolist() == [[0, 1], [1, 1]]


@pytest.mark.parametrize(
    ("value", "metric", "message"),
    [
        (np.nan, "cosine", "NaN"),
        (np.inf, "cosine", "infinite"),
        (2**60 + 1, "cosine", "too large"),
        (-1, "chi2", "negative"),
    ],
)
def test_a_bad_value_is_named(value, metric, message):
    bad, good = csr_array(np.array([[1, 0, 0], [0, 0, value]])), csr_array(np.eye(3))
    for X, Y in ((bad, good), (good, bad)):
        with pytest.raises(howfar.InputError, match=message) as caught:
            howfar.pairwise(X, Y, metric)
        assert f"row 1 of {'X' if X is bad else 'Y'}, column 2" in str(caught.value)


def test_a_damaged_matrix_is_refused():
    X = csr_array(np.eye(3))
    X.indices[1] = 99
    with pytest.raises(howfar.InputError, match="not a valid sparse matrix"):
        howfar.pairwise(X)


def test_a_formula_that_picks_columns_is_refused():
    with pytest.raises(howfar.InputTypeError, match="particular columns"):
        howfar.pairwise(csr_array(np.eye(3)), metric=lambda x, y: abs(x[0] - y[0]))
