"""Fitted variances and covariances."""

import gc

import mpmath as mp
import numpy as np
import pandas as pd
import pytest
from metrics.exact import assert_accurate, exact
from scipy.spatial.distance import cdist
from sklearn.covariance import MinCovDet, ledoit_wolf
from threadpoolctl import threadpool_info, threadpool_limits

import howfar


def correlated(rng, count, width=4):
    return rng.normal(size=(count, width)) @ (rng.normal(size=(width, width)) + 2 * np.eye(width))


def exact_covariance(Y):
    rows = mp.matrix(Y.astype(float).tolist())
    centred = rows - mp.ones(len(Y)) * rows / len(Y)
    return centred.T * centred / (len(Y) - 1)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(("offset", "units"), [(0, 1), (1e5, 1), (3, [1e-20, 1, 1e9, 1e20])])
def test_fitted_on_the_reference_rows(dtype, offset, units, rng):
    Y = ((correlated(rng, 25) + offset) * units).astype(dtype)
    X = np.vstack([Y[:2] * dtype(1 + 3e-7), Y[2:4] * 2])
    with mp.workdps(120):
        covariance = exact_covariance(Y)
        VI, V = covariance**-1, [covariance[i, i] for i in range(4)]
    assert_accurate(howfar.pairwise(X, Y, "mahalanobis"), exact("mahalanobis", X, Y, VI=VI))
    assert_accurate(howfar.pairwise(X, Y, "seuclidean"), exact("seuclidean", X, Y, V=V))


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis", "mahalanobis:covariance=robust"])
@pytest.mark.parametrize("power", [-900, 1000])
def test_units_whose_squares_are_beyond_floats(metric, power, rng):
    Y = correlated(rng, 30)
    assert_accurate(howfar.pairwise(Y * 2.0**power, metric=metric), howfar.pairwise(Y, metric=metric))
    with pytest.raises(howfar.InputError, match="under 1e-300 in columns 0, 1, 2, 3"):
        howfar.pairwise(Y * 1e-310, metric=metric)


def test_a_given_matrix_under_a_large_offset(rng):
    Y = correlated(rng, 12)
    covariance, VI = np.cov(Y.T), np.linalg.inv(np.cov(Y.T))
    Y += 1.7e9
    expected = exact("mahalanobis", Y, Y, VI=VI)
    assert_accurate(howfar.pairwise(Y, metric="mahalanobis", VI=VI), expected)
    assert_accurate(howfar.pairwise(Y, metric="mahalanobis", covariance=covariance), expected)


def test_a_singular_or_lopsided_inverse_is_a_quadratic_form_too():
    assert howfar.distance([3, 1], [0, 2], "mahalanobis", VI=[[1, 1], [1, 1]]) == pytest.approx(2, rel=1e-12)
    assert howfar.distance([3, 1], [0, 2], "mahalanobis:VI=2,1,0,1") == pytest.approx(4, rel=1e-12)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"VI": [[1, 3], [3, 1]]}, "not positive semi-definite"),
        ({"VI": np.eye(3)}, r"shape \(3, 3\)"),
        ({"VI": [[1, 0], [0, np.nan]]}, r"VI\[1, 1\] is nan"),
        ({"covariance": [[1, 1], [1, 1]]}, "singular in columns 0, 1"),
        ({"covariance": [[1, 0.5], [0, 1]]}, "not symmetric"),
        ({"covariance": "shrink"}, "Did you mean 'shrunk'"),
        ({"covariance": "robust", "VI": np.eye(2)}, "only one of"),
        ({}, "at least 3 rows, and there are 1"),
    ],
)
def test_bad_parameters(params, message):
    with pytest.raises(howfar.InputError, match=message):
        howfar.distance([1, 2], [3, 4], "mahalanobis", **params)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_singular_covariance_names_its_columns(dtype, rng):
    table = pd.DataFrame(rng.normal(size=(200, 3)), columns=["rent", "age", "food"])
    with pytest.raises(howfar.InputError, match=r"among columns 'rent', 'food', 'total', one is.*'shrunk'"):
        howfar.pairwise(table.assign(total=table.rent + table.food).astype(dtype), metric="mahalanobis")
    for metric in ("mahalanobis", "seuclidean"):
        with pytest.raises(howfar.InputError, match="constant in column 'rate'"):
            howfar.pairwise(table.assign(rate=0.1).astype(dtype), metric=metric)


def test_a_real_singular_table(shared):
    table = pd.read_csv(shared / "data/odds_cardio.csv").drop(columns="label")
    with pytest.raises(howfar.InputError, match="one is a combination of the others"):
        howfar.neighbors(table, metric="mahalanobis")
    for covariance in ("shrunk", "robust"):
        assert howfar.neighbors(table, k=1, metric="mahalanobis", covariance=covariance).distances.max() < 1000


def test_shrunk_is_ledoit_wolf_on_standardised_columns(rng):
    Y = correlated(rng, 15, 20)
    standard = (Y - Y.mean(axis=0)) / Y.std(axis=0)
    expected = cdist(standard, standard, "mahalanobis", VI=np.linalg.inv(ledoit_wolf(standard)[0] * 15 / 14))
    np.testing.assert_allclose(howfar.pairwise(Y, metric="mahalanobis", covariance="shrunk"), expected, rtol=1e-10)


def test_robust_is_not_misled_by_a_cluster_of_outliers(rng):
    clean = correlated(rng, 1500)
    Y = np.vstack([clean, rng.normal(size=(400, 4)) + np.array([30, -30, 30, 30])])
    found = howfar.paired(Y[:300], Y[300:600], "mahalanobis", VI=np.linalg.inv(np.cov(clean.T)))
    robust = howfar.Index(Y, "mahalanobis", covariance="robust").pairwise(Y[:300])[:, 300:600].diagonal()
    peer = cdist(Y[:300], Y[300:600], "mahalanobis", VI=MinCovDet(random_state=0).fit(Y).precision_).diagonal()
    np.testing.assert_allclose(robust, found, rtol=0.05)
    np.testing.assert_allclose(robust, peer, rtol=0.1)


@pytest.mark.parametrize("covariance", ["shrunk", "robust"])
def test_shrunk_and_robust_always_work(covariance, rng):
    line, flags = rng.normal(size=(40, 1)), rng.random((60, 3)) < 0.1
    awkward = [
        np.ones((1, 3)),
        np.ones((30, 3)),
        np.eye(3)[:2],
        np.eye(3),
        line * [1, 2, 3],
        flags,
        np.sign(line) * [1, 1, 1],
    ]
    for Y in awkward:
        found = howfar.pairwise(Y[:1] + np.eye(3), Y, "mahalanobis", covariance=covariance)
        assert np.isfinite(found).all()
        assert found[:, 0].all()


def test_a_loop_over_new_covariances_keeps_few_of_them(rng, monkeypatch):
    import tracemalloc

    from howfar.engine import compiled

    monkeypatch.setattr(compiled, "_CONSTANT_BYTES_KEPT", 100_000)
    X = rng.normal(size=(5, 100))
    howfar.pairwise(X, metric="mahalanobis", VI=np.eye(100))
    tracemalloc.start()
    for scale in range(2, 42):
        howfar.pairwise(X, metric="mahalanobis", VI=np.eye(100) * scale)
    gc.collect()
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert kept < 40 * np.eye(100).nbytes


@pytest.mark.parametrize("width", [1, 8, 19])
def test_column_statistics_are_accurate_for_any_layout(rng, width):
    from statistics import fmean, stdev

    from howfar.metrics.moments import column_moments

    rows = 1e9 + 0.1 * rng.integers(3, size=(5000, width))
    rows[rng.random(rows.shape) < 0.1] = np.nan
    centre, deviations = column_moments(rows)
    present = rows[~np.isnan(rows[:, -1]), -1].tolist()
    assert deviations[-1] == pytest.approx(stdev(present), rel=1e-15, abs=0)
    assert (centre.rough[-1] - 1e9) + centre.rest[-1] == pytest.approx(fmean(v - 1e9 for v in present), rel=1e-14)
    for other in (np.asfortranarray(rows), rows[:, ::-1].copy()[:, ::-1]):
        np.testing.assert_array_equal(column_moments(other)[1], deviations)


def test_the_fit_does_not_depend_on_the_threads_of_blas(rng):
    Y, found = rng.normal(size=(3000, 300)), []
    for threads in (1, 2):
        with threadpool_limits(threads):
            before = threadpool_info()
            found.append(howfar.pairwise(Y[:5], Y, "mahalanobis"))
            assert threadpool_info() == before
    assert np.array_equal(*found)
