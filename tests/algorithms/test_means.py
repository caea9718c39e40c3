import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.cluster import contingency_matrix
from sklearn.mixture import GaussianMixture

import howfar
from howfar.models.algorithms import means, mixtures
from howfar.models.algorithms.means import Cloud
from howfar.models.segment_trials import adjusted_rand_index


@pytest.mark.parametrize(("count", "width", "k"), [(3, 1, 1), (16, 2, 3), (333, 7, 5), (500, 40, 9)])
@pytest.mark.parametrize("instructions", [None, "generic"])
def test_steps_are_scikit_learns(rng, count, width, k, instructions):
    X = rng.normal(size=(count, width))
    expected = KMeans(k, init=X[:k], n_init=1).fit(X)
    with howfar.settings(instructions=instructions):
        found = Cloud(X).settled(X[:k])
    np.testing.assert_array_equal(found.labels, expected.labels_)
    np.testing.assert_allclose(found.centres, expected.cluster_centers_, atol=1e-12)
    assert found.squares.sum() == pytest.approx(expected.inertia_)


def test_starts_are_as_good_as_scikit_learns(rng):
    X = make_blobs(1500, 4, centers=25, random_state=0)[0]
    theirs = KMeans(25, n_init=10, random_state=0).fit(X).inertia_
    assert Cloud(X).k_means(25, 10, rng).squares.sum() < 1.03 * theirs


def test_threads_change_no_bit(rng, monkeypatch):
    X = rng.normal(size=(1001, 3))
    whole = Cloud(X).settled(X[:4])
    monkeypatch.setattr(means, "_TERMS_IN_A_PART", 1)
    with howfar.settings(threads=1):
        alone = Cloud(X).settled(X[:4])
    with howfar.settings(threads=3):
        np.testing.assert_array_equal(Cloud(X).settled(X[:4]).centres, alone.centres)
    np.testing.assert_allclose(alone.centres, whole.centres)


def test_a_centre_without_rows_starts_again(rng):
    X = rng.normal(size=(50, 2))
    assert set(Cloud(X).settled(np.array([[0.0, 0], [99, 99], [-99, 99]])).labels) == {0, 1, 2}


def test_centres_on_a_sphere_are_their_rows_direction(rng):
    X = rng.normal(size=(200, 3))
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    found = Cloud(X, on_sphere=True).k_means(4, 2, rng)
    np.testing.assert_array_equal(found.labels, cdist(X, found.centres, "cosine").argmin(axis=1))
    sums = np.eye(4)[found.labels].T @ X
    np.testing.assert_allclose(found.centres, sums / np.linalg.norm(sums, axis=1, keepdims=True), atol=0.01)


@pytest.mark.parametrize("rows_at_once", [50, 1000])
def test_a_mixture_is_scikit_learns(rng, monkeypatch, rows_at_once):
    monkeypatch.setattr(mixtures, "_CELLS_AT_ONCE", 1)
    monkeypatch.setattr(mixtures, "_FEWEST_ROWS", rows_at_once)
    X = np.vstack([rng.normal(size=(200, 3)) @ rng.normal(size=(3, 3)) + 2 * at for at in range(3)])
    first, floor = Cloud(X).k_means(3, 1, rng).labels, 0.01
    groups = [X[first == at] for at in range(3)]
    expected = GaussianMixture(
        3,
        reg_covar=floor,
        weights_init=np.bincount(first) / len(X),
        means_init=[group.mean(axis=0) for group in groups],
        precisions_init=[np.linalg.inv(np.cov(group.T, ddof=0) + floor * np.eye(3)) for group in groups],
    ).fit(X)
    rows = mixtures.about(X.mean(axis=0), X)
    likelihood, found = mixtures.settled(mixtures.of_groups(rows, first, floor), rows, floor)
    assert likelihood - 1.5 * np.log(2 * np.pi) == pytest.approx(expected.lower_bound_)
    np.testing.assert_array_equal(found.labels(rows), expected.predict(X))


@pytest.mark.parametrize(("first", "second"), [(1, 1), (1, 3), (4, 3)])
def test_the_rand_index_is_scikit_learns(rng, first, second):
    labels = rng.integers(first, size=60)
    others = np.where(rng.random(60) < 0.5, labels % second, rng.integers(second, size=60))
    assert adjusted_rand_index(contingency_matrix(labels, others)) == pytest.approx(adjusted_rand_score(labels, others))
