import tracemalloc

import numpy as np
import pytest
from sklearn.cluster import DBSCAN

import howfar
from howfar.models.algorithms.dbscan import dbscan


def assert_same(found, expected):
    np.testing.assert_array_equal(found.labels, expected.labels_)
    np.testing.assert_array_equal(np.flatnonzero(found.is_core), expected.core_sample_indices_)


@pytest.mark.parametrize("share", [0.015, 0.03, 0.2])
def test_every_kind_of_data_gets_scikit_learns_labels(every_kind, share):
    source, matrix = every_kind
    radius = np.quantile(matrix[matrix > 0], share, method="lower")  # a distance that occurs: the edge is inclusive
    assert_same(dbscan(source, radius, 4), DBSCAN(radius, min_samples=4, metric="precomputed").fit(matrix))


@pytest.mark.parametrize("changes", [{"threads": 1}, {"threads": 5}, {"shortcuts": False}])
@pytest.mark.parametrize(("columns", "radius"), [(2, 0.05), (2, 0.5), (10, 1.6), (200, 17.3)])
def test_labels_are_the_same_under_every_shortcut(source_of, rng, columns, radius, changes):
    X = rng.normal(size=(5000, columns))
    with howfar.settings(**changes):
        found = dbscan(source_of(X), radius, 6)
    assert found.is_core.any()
    assert_same(found, DBSCAN(radius, min_samples=6).fit(X))


@pytest.mark.parametrize("lowest", [0, -2])
def test_weights_count_in_place_of_rows(source_of, rng, lowest):
    X, weights = rng.normal(size=(3000, 2)), rng.integers(lowest, 9, 3000) / 4
    assert_same(dbscan(source_of(X), 0.08, 7, weights), DBSCAN(0.08, min_samples=7).fit(X, sample_weight=weights))


def test_all_noise_and_all_cores(source_of):
    X = np.arange(5.0)[:, None]
    assert dbscan(source_of(X), 0.5, 2).labels.tolist() == [-1] * 5
    assert dbscan(source_of(X), 0.5, 1).labels.tolist() == [0, 1, 2, 3, 4]
    assert dbscan(source_of(X), np.inf, 5).labels.tolist() == [0] * 5


def test_memory_does_not_grow_with_the_radius(source_of, rng):
    source = source_of(rng.normal(size=(6000, 4)))
    dbscan(source, 100.0)
    tracemalloc.start()
    labels = dbscan(source, 100.0).labels
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert not labels.any()
    assert peak < 1000 * len(labels)


def test_an_undefined_distance_names_its_row(source_of, rng):
    X = rng.normal(size=(50, 3))
    X[17] = 0
    with pytest.raises(ValueError, match="row 17"):
        dbscan(source_of(X, "cosine"), 0.1)
