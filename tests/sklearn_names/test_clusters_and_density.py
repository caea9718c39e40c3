import numpy as np
import pandas as pd
import pytest
from scipy import integrate, sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import KernelDensity

from howfar import sklearn as ours
from howfar.models.algorithms.density import KERNELS


@pytest.mark.parametrize("params", [{}, {"metric": "minkowski", "p": 1}, {"metric": "haversine"}, {"min_samples": 99}])
@pytest.mark.parametrize("form", [np.asarray, np.float32, pd.DataFrame])
def test_dbscan_is_scikit_learns(params, form, rng):
    X, weights = form(rng.normal(size=(400, 2)) / 2), rng.integers(3, size=400)
    mine, expected = (kind(0.09, **params).fit(X, sample_weight=weights) for kind in (ours.DBSCAN, DBSCAN))
    for name in ("labels_", "core_sample_indices_", "components_"):
        np.testing.assert_array_equal(getattr(mine, name), getattr(expected, name))


def test_dbscan_of_sparse_rows(rng):
    X = sparse.random_array((300, 12), density=0.3, rng=rng, format="csr")
    np.testing.assert_array_equal(*(kind(0.12, metric="cosine").fit_predict(X) for kind in (ours.DBSCAN, DBSCAN)))


def test_medoids_recover_blobs_and_agree_with_themselves():
    X, truth = make_blobs(300, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    model = ours.KMedoids(3, metric="manhattan", random_state=0).fit(X)
    assert adjusted_rand_score(truth, model.labels_) == 1
    np.testing.assert_array_equal(model.cluster_centers_, X[model.medoid_indices_])
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    np.testing.assert_allclose(model.transform(X), cdist(X, model.cluster_centers_, "cityblock"))
    assert model.score(X) == pytest.approx(-model.inertia_)
    on_matrix = ours.KMedoids(3, metric="precomputed", random_state=0).fit(cdist(X, X, "cityblock"))
    np.testing.assert_array_equal(on_matrix.predict(cdist(X[:9], X, "cityblock")), model.labels_[:9])


def test_medoids_keep_the_metric_that_was_fitted_on_all_rows(rng):
    X, new = rng.normal(size=(2, 50, 3)) * [1, 10, 100]
    model = ours.KMedoids(2, metric="mahalanobis").fit(X)
    expected = cdist(new, model.cluster_centers_, "mahalanobis", VI=np.linalg.inv(np.cov(X.T)))
    np.testing.assert_allclose(model.transform(new), expected)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("params", [{}, {"bandwidth": "scott"}, {"bandwidth": "silverman", "metric": "manhattan"}])
def test_densities_are_scikit_learns(kernel, params, rng):
    Y, X, weights = rng.normal(size=(200, 3)), rng.normal(size=(50, 3)), rng.random(200)
    mine, expected = (
        kind(kernel=kernel, **params).fit(Y, sample_weight=weights) for kind in (ours.KernelDensity, KernelDensity)
    )
    for queries in (X, Y):
        np.testing.assert_allclose(*(np.exp(model.score_samples(queries)) for model in (mine, expected)), atol=1e-13)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("dimensions", "sphere"), [(1, 2), (2, 2 * np.pi), (4, 2 * np.pi**2)])
def test_a_density_integrates_to_one(kernel, dimensions, sphere):
    model = ours.KernelDensity(kernel=kernel, bandwidth=0.5).fit(np.zeros((1, dimensions)))

    def on_sphere(radii):
        rows = np.pad(radii[:, None], [(0, 0), (0, dimensions - 1)])
        return np.exp(model.score_samples(rows)) * sphere * radii ** (dimensions - 1)

    assert sum(integrate.fixed_quad(on_sphere, *span, n=60)[0] for span in ((0, 0.5), (0.5, 20))) == pytest.approx(1)


@pytest.mark.parametrize("kernel", ["gaussian", "tophat"])
def test_a_seed_draws_scikit_learns_rows(kernel, rng):
    Y = rng.normal(size=(30, 3))
    np.testing.assert_allclose(
        *(kind(kernel=kernel).fit(Y).sample(20, 1) for kind in (ours.KernelDensity, KernelDensity))
    )
