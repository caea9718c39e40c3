import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from sklearn.metrics import silhouette_samples
from sklearn.neighbors import LocalOutlierFactor

import howfar
from howfar.models.algorithms import density, silhouette
from howfar.models.algorithms.density import KERNELS, log_kernel_sums
from howfar.models.algorithms.lof import fit_lof
from howfar.models.algorithms.silhouette import silhouettes

LOG_KERNELS = {
    "gaussian": lambda u: -(u**2) / 2,
    "exponential": lambda u: -u,
    "tophat": lambda u: np.log(u < 1, dtype=float),
    "epanechnikov": lambda u: np.log(np.maximum(1 - u**2, 0)),
    "linear": lambda u: np.log(np.maximum(1 - u, 0)),
    "cosine": lambda u: np.log(np.where(u < 1, np.cos(np.minimum(u, 1) * np.pi / 2), 0)),
}


def expected_logs(matrix, bandwidth, kernel="gaussian", weights=1.0):
    with np.errstate(divide="ignore"):
        return logsumexp(LOG_KERNELS[kernel](matrix / bandwidth) + np.log(weights), axis=1)


def test_silhouettes_of_every_kind_of_data(every_kind, rng):
    source, matrix = every_kind
    labels = rng.choice(["a", "b", "c"], len(matrix))
    labels[7] = "z"
    expected = silhouette_samples(matrix, labels, metric="precomputed")
    np.testing.assert_allclose(silhouettes(source, labels), expected, atol=1e-12)


@pytest.mark.parametrize("clusters", [2, 700])
@pytest.mark.parametrize("metric", ["euclidean", "kl"])
def test_silhouettes_across_blocks_and_batches(source_of, rng, monkeypatch, clusters, metric):
    monkeypatch.setattr(silhouette, "_MOST_SUMS", 1 << 19)
    X, labels = rng.random((2600, 40)), rng.integers(clusters, size=2600)
    expected = silhouette_samples(howfar.pairwise(X, metric=metric), labels, metric="precomputed")
    np.testing.assert_allclose(silhouettes(source_of(X, metric), labels), expected, atol=1e-12)


def test_silhouettes_of_equal_rows_are_zero(source_of):
    assert silhouettes(source_of(np.ones((4, 2))), [0, 0, 1, 1]).tolist() == [0] * 4


@pytest.mark.parametrize(("labels", "cause"), [([0, 0, 0], "fewer than 2"), ([0, 1], "one label")])
def test_unusable_labels_are_refused(source_of, labels, cause):
    with pytest.raises(ValueError, match=cause):
        silhouettes(source_of(np.eye(3)), labels)


def test_densities_of_every_kind_of_data(every_kind):
    source, matrix = every_kind
    bandwidth = matrix.mean() / 3
    np.testing.assert_allclose(log_kernel_sums(source, bandwidth), expected_logs(matrix, bandwidth), atol=1e-12)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("bandwidth", [1e-4, 0.05, 6.0])
def test_densities_hold_however_far_a_row_is(source_of, rng, kernel, bandwidth):
    Y, X = rng.normal(size=(2300, 30)), rng.normal(size=(70, 30)) * rng.choice([1, 1e3], (70, 1))
    weights = rng.integers(0, 4, len(Y)) * 1e-200
    found = log_kernel_sums(source_of(Y, X=X), bandwidth, kernel, weights)
    np.testing.assert_allclose(found, expected_logs(cdist(X, Y), bandwidth, kernel, weights), rtol=1e-12)


@pytest.mark.parametrize("bandwidth", [0.01, 0.15, 2.0])
def test_a_row_can_be_left_out_of_its_own_density(source_of, rng, bandwidth):
    Y, weights = rng.normal(size=(2000, 40)), rng.integers(0, 3, 2000).astype(float)
    Y[1] = Y[0]
    matrix = cdist(Y, Y) + np.diag(np.full(len(Y), np.inf))
    found = log_kernel_sums(source_of(Y), bandwidth, weights=weights, leave_out_own=True)
    np.testing.assert_allclose(found, expected_logs(matrix, bandwidth, weights=weights), rtol=1e-12, atol=1e-12)


def test_sums_have_the_same_bits_under_any_settings(source_of, rng):
    Y, labels = rng.normal(size=(5000, 8)), rng.integers(5, size=5000)

    def results(**changes):
        with howfar.settings(**changes):
            densities = (log_kernel_sums(source_of(Y, X=X), 1.0) for X in (None, Y[:900]))
            return np.concatenate([silhouettes(source_of(Y), labels), *densities])

    alone = results(threads=1)
    for changes in ({"threads": 2}, {"threads": 7}, {"shortcuts": False}):
        np.testing.assert_array_equal(results(**changes), alone)


def test_lof_is_scikit_learns(rng):
    Y, X = rng.normal(size=(300, 4)), rng.normal(size=(40, 4)) * 2
    found, expected = fit_lof(*howfar.neighbors(Y, k=20)), LocalOutlierFactor(novelty=True).fit(Y)
    np.testing.assert_allclose(found.factors, -expected.negative_outlier_factor_)
    np.testing.assert_allclose(found.factors_of(*howfar.neighbors(X, Y, k=20)), -expected.score_samples(X))


@pytest.mark.parametrize("kernel", ["tophat", "epanechnikov", "linear", "cosine"])
@pytest.mark.parametrize("pairs_at_once", [500, 10**6])
def test_narrow_kernels_are_summed_over_a_search(source_of, rng, monkeypatch, kernel, pairs_at_once):
    monkeypatch.setattr(density, "_WORTH_A_SEARCH", 0)
    monkeypatch.setattr(density, "_PAIRS_AT_ONCE", pairs_at_once)
    monkeypatch.setattr(density, "sums", None)
    Y, X, weights = rng.normal(size=(900, 2)), rng.normal(size=(300, 2)), rng.random(900)
    found = log_kernel_sums(source_of(Y, X=X), 0.2, kernel, weights)
    np.testing.assert_allclose(found, expected_logs(cdist(X, Y), 0.2, kernel, weights), atol=1e-10)
