"""Each metric against its definition in mpmath: on ordinary rows, near-equal ones, and at the ends of the floats."""

import numpy as np
import pytest
from metrics.exact import DEFINITIONS, DISTRIBUTIONS, WIDE_DIGITS, assert_accurate, exact, rows_for

import howfar

WEIGHTED = ["clark", "braycurtis", "lorentzian", "angular", "tanimoto", "weighted_jaccard"]
# These do not normalise their rows first, so they are held to the full promise however near the rows are.
UNNORMALISED = sorted(DEFINITIONS.keys() - {*DISTRIBUTIONS, "angular", "spearman"})
both_precisions = pytest.mark.parametrize("dtype", [np.float64, np.float32])


@both_precisions
@pytest.mark.parametrize("metric", DEFINITIONS)
def test_ordinary_rows(metric, dtype, rng):
    rows, params = rows_for(metric, rng, 14)
    X, Y = rows[:5].astype(dtype), rows[5:].astype(dtype)
    found = howfar.pairwise(X, Y, metric, **params)
    assert found.dtype == dtype
    assert_accurate(found, exact(metric, X, Y, **params), atol=1e-50)


@both_precisions
@pytest.mark.parametrize("metric", UNNORMALISED)
def test_rows_that_are_nearly_equal(metric, dtype, rng):
    (row,), params = rows_for(metric, rng, 1)
    nudges = np.geomspace(np.finfo(dtype).eps * 8, 0.01, 9)[:, None] * rng.normal(size=(9, len(row)))
    X, Y = row[None].astype(dtype), (row * (1 + nudges)).astype(dtype)
    assert_accurate(howfar.pairwise(X, Y, metric, **params), exact(metric, X, Y, **params))


@pytest.mark.parametrize("metric", ["kl", "jeffreys", "jensenshannon", "total_variation", "chi2", "wasserstein"])
def test_near_histograms_that_sum_to_one_exactly(metric):
    row = np.array([0.125, 0.25, 0.5625, 0, 0.0625])
    Y = row + 2.0 ** -np.arange(5, 50, 2)[:, None] * [1, -3, 1, 0, 1]
    assert_accurate(howfar.pairwise([row], Y, metric), exact(metric, [row], Y))


@pytest.mark.parametrize("metric", [*DISTRIBUTIONS, "angular"])
def test_near_rows_lose_only_the_rounding_of_the_normalised_row(metric, rng):
    row = rng.random(8) + 0.1
    for gap in (1e-3, 1e-6, 1e-9):
        Y = row * (1 + gap * rng.normal(size=(4, 8)))
        np.testing.assert_allclose(howfar.pairwise([row], Y, metric), exact(metric, [row], Y), rtol=4e-15 / gap)


@both_precisions
@pytest.mark.parametrize("metric", sorted(DEFINITIONS.keys() - {"haversine", "rbf", "laplacian", "chi2_kernel"}))
def test_the_largest_and_smallest_floats(metric, dtype, rng):
    rows, params = rows_for(metric, rng, 4, width=4)
    rows /= abs(rows).max()
    params = {"seuclidean": {"V": [30, 50, 70, 90]}, "mahalanobis": {"VI": np.eye(4) / 80 + 0.002}}.get(metric, params)
    info = np.finfo(dtype)
    for size in (info.max, np.sqrt(info.max) * 9, np.sqrt(info.tiny) / 9, info.tiny * 1000):
        X, Y = np.split((rows * float(size)).astype(dtype), 2)
        assert_accurate(howfar.pairwise(X, Y, metric, **params), exact(metric, X, Y, WIDE_DIGITS, **params), 1e-320)


@pytest.mark.parametrize("metric", WEIGHTED)
def test_weights(metric, rng):
    rows, _ = rows_for(metric, rng, 8)
    w = [2.5, 0.01, 0, 1, 40, 3]
    assert_accurate(howfar.pairwise(rows[:3], rows[3:], metric, w=w), exact(metric, rows[:3], rows[3:], w=w))


@both_precisions
@pytest.mark.parametrize("metric", [*DISTRIBUTIONS, "braycurtis", "tanimoto", "angular", "lorentzian", "clark"])
def test_100_000_columns(metric, dtype, rng):
    """Repeating every column leaves these the same, or multiplies them by a known factor."""
    X, Y = (rng.random((2, 1, 50)) + 0.01).astype(dtype)
    repeats = 2000
    if metric == "wasserstein":
        X, Y = (rng.integers(1, 1000, (2, 1, 50 * repeats)) / 8).astype(dtype)
        x, y = (np.cumsum(row * 8, dtype=np.float64).astype(np.int64).astype(object) for row in (X, Y))
        expected = np.sum(abs(x * y[-1] - y * x[-1])) / (x[-1] * y[-1])
        assert_accurate(howfar.pairwise(X, Y, metric), [[expected]])
        return
    expected = exact(metric, X, Y) * {"lorentzian": repeats, "clark": repeats**0.5}.get(metric, 1)
    assert_accurate(howfar.pairwise(np.repeat(X, repeats, 1), np.repeat(Y, repeats, 1), metric), expected)


@both_precisions
def test_angular_near_opposite_rows(dtype):
    X, Y = np.array([[1, 0]], dtype), np.array([[-1, gap] for gap in (0, 1e-12, 1e-8, 1e-4, 0.1, 0.7, 0.8)], dtype)
    assert_accurate(howfar.pairwise(X, Y, "angular"), exact("angular", X, Y))


def test_periodic_gaps_across_the_seam_and_many_turns_away():
    X = [[359.9999999999, 5.0, 1e-300], [1e15 + 0.25, -7.0, 0.0], [-180.0000000001, 5.0, 24.0]]
    Y = [[1e-11, 5.0, 0.0], [179.9999999998, 5.0, -48.0], [0.0, 1e9, 12.5]]
    period = [360, np.inf, 24]
    assert_accurate(howfar.pairwise(X, Y, "periodic", period=period), exact("periodic_euclidean", X, Y, period=period))


@pytest.mark.parametrize("metric", ["braycurtis", "tanimoto", "weighted_jaccard", "clark"])
def test_two_rows_of_zeros_are_equal_and_disjoint_rows_share_nothing(metric):
    assert howfar.distance([0, 0], [0, 0], metric) == 0
    assert howfar.distance([0.1, 0, 0.7], [0, 0.3, 0], metric) == (3**0.5 if metric == "clark" else 1)


def test_a_running_sum_in_a_function_of_your_own(rng):
    mixing = rng.normal(size=(5, 5))

    def drift(x, y):
        running = np.cumsum(x - y)
        return np.sum((mixing @ running + running) ** 2)

    X, Y = rng.normal(size=(2, 20, 5))
    assert_accurate(howfar.pairwise(X, Y, drift), [[drift(x, y) for y in Y] for x in X])
