"""The yes/no measures on numbers, booleans, packed bits, sparse rows and sets."""

from fractions import Fraction

import numpy as np
import pytest
from kinds.replay import replay, replay_alone
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

import howfar

IN_SCIPY = ["hamming", "jaccard", "dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule"]
MEASURES = [*IN_SCIPY, "overlap", "ochiai"]


def oracle(X, Y, metric, w=None):
    X, Y = X != 0, Y != 0
    if metric in IN_SCIPY:
        return np.nan_to_num(cdist(X, Y, metric, w=w))
    w = np.ones(X.shape[1]) if w is None else w
    both, a, b = (X * w) @ Y.T, (X @ w)[:, None], (Y @ w)[None]
    with np.errstate(invalid="ignore"):
        share = both / (np.minimum(a, b) if metric == "overlap" else np.sqrt(a * b))
    return np.where(a + b == 0, 0, 1 - np.nan_to_num(share))


@pytest.fixture
def flags(rng):
    X, Y = rng.random((21, 72)) < 0.3, rng.random((45, 72)) < 0.2
    X[1], Y[2], X[3], Y[4], Y[5], X[6] = False, False, True, True, X[0], X[0] & Y[0]
    return X, Y


def as_sets(flags):
    return [{f"tag {column:02}" for column in np.flatnonzero(row)} for row in flags]


@pytest.mark.parametrize("metric", MEASURES)
def test_every_form_of_flags_gives_the_same_bits(flags, metric):
    X, Y = flags
    matrix = replay(X, Y, metric, oracle(X, Y, metric), atol=1e-15)
    assert np.array_equal(replay(np.packbits(X, axis=1), np.packbits(Y, axis=1), metric, matrix, packed=True), matrix)
    assert np.array_equal(replay(csr_array(X), csr_array(Y), metric, matrix), matrix)
    assert np.array_equal(replay(as_sets(X), as_sets(Y), metric, matrix, universe=as_sets(X)[3]), matrix)
    assert np.array_equal(howfar.pairwise(as_sets(X), as_sets(Y), metric), matrix)
    assert metric == "russellrao" or not replay_alone(X, metric).diagonal().any()


@pytest.mark.parametrize("metric", MEASURES[1:])
def test_any_number_but_zero_is_true_whatever_the_size_of_the_call(rng, metric):
    X = (rng.normal(size=(150, 70)) * (rng.random((150, 70)) < 0.4)).astype(np.float32)
    large = howfar.pairwise(X, metric=metric)  # packed on the way
    np.testing.assert_allclose(large, oracle(X, X, metric), atol=1e-7)
    np.testing.assert_array_equal(howfar.pairwise(X[:3], X[:9], metric), large[:3, :9], strict=True)
    np.testing.assert_array_equal(howfar.pairwise(csr_array(X), metric=metric), large, strict=True)


@pytest.mark.parametrize("metric", MEASURES)
def test_weights(flags, rng, metric):
    X, Y = flags
    w = rng.random(72) * (rng.random(72) < 0.8)
    expected = oracle(X, Y, metric, w)
    np.testing.assert_allclose(howfar.pairwise(X, Y, metric, w=w * 1e308), expected, atol=1e-13)
    np.testing.assert_allclose(howfar.pairwise(csr_array(X), Y, metric, w=w), expected, atol=1e-13)
    packed = howfar.pairwise(np.packbits(X, axis=1), np.packbits(Y, axis=1), metric, w=w, packed=True)
    np.testing.assert_allclose(packed, expected, atol=1e-13)


@pytest.mark.parametrize("metric", MEASURES)
def test_skipping_gaps_uses_the_shared_columns(rng, metric):
    X = np.where(rng.random((9, 30)) < 0.2, np.nan, rng.random((9, 30)) < 0.5)
    expected = [[oracle(*np.array([x, y])[:, None, ~np.isnan(x + y)], metric)[0, 0] for y in X] for x in X]
    for rows in (X, csr_array(X)):
        np.testing.assert_allclose(howfar.pairwise(rows, metric=metric, missing="skip"), expected, atol=1e-14)


@pytest.mark.parametrize("count", [3, 300])
def test_a_gap_is_not_taken_for_true(count):
    X = np.ones((count, 20))
    X[2, 7] = np.nan
    with pytest.raises(howfar.InputError, match="row 2 of X, column 7"):
        howfar.pairwise(X, metric="jaccard")


def test_ochiai_does_not_cancel_for_nearly_equal_sets():
    n = 90_000
    x, y = np.arange(n + 1) < n, np.arange(n + 1) > 0
    assert howfar.distance(x, y, "ochiai") == pytest.approx(float(Fraction(1, n)), rel=1e-14, abs=0)
