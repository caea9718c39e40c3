from itertools import combinations

import numpy as np
import pytest

import howfar
from howfar.models.algorithms.medoids import k_medoids


def assert_no_swap_gains(found, matrix):
    to_medoids = matrix[:, found.medoids]
    assert found.cost == pytest.approx(to_medoids.min(axis=1).sum())
    np.testing.assert_array_equal(to_medoids[np.arange(len(matrix)), found.labels], to_medoids.min(axis=1))
    for place in range(len(found.medoids)):
        rest = np.delete(to_medoids, place, axis=1).min(axis=1, initial=np.inf)
        assert np.minimum(matrix, rest[:, None]).sum(axis=0).min() >= found.cost * (1 - 1e-10)


@pytest.mark.parametrize("k", [1, 2, 7])
def test_no_swap_gains_for_any_kind_of_data(every_kind, k):
    source, matrix = every_kind
    assert_no_swap_gains(k_medoids(source, k), matrix)


@pytest.mark.parametrize("metric", ["manhattan", "kl"])
def test_many_batches_give_one_answer_on_any_threads_or_from_the_matrix(source_of, rng, metric):
    X = rng.random((2500, 4))
    matrix = howfar.pairwise(X, metric=metric)
    with howfar.settings(threads=1):
        found = k_medoids(source_of(X, metric), 6)
    assert_no_swap_gains(found, matrix)
    with howfar.settings(threads=5):
        for again in (source_of(X, metric), matrix):
            np.testing.assert_array_equal(k_medoids(again, 6).medoids, found.medoids)


@pytest.mark.parametrize("seed", range(5))
def test_small_problems_get_the_best_of_all_choices(source_of, seed):
    X = np.random.default_rng(seed).normal(size=(22, 2))
    matrix = howfar.pairwise(X)
    best = min(matrix[:, choice].min(axis=1).sum() for choice in combinations(range(22), 4))
    assert k_medoids(source_of(X), 4, seed=seed).cost == pytest.approx(best)


def test_duplicates_leave_no_cluster_empty(source_of):
    found = k_medoids(source_of(np.repeat(np.eye(2), 5, axis=0)), 4)
    assert found.cost == 0
    assert found.labels[found.medoids].tolist() == [0, 1, 2, 3]


def test_a_start_is_kept_when_no_sweep_is_allowed(source_of, rng):
    assert k_medoids(source_of(rng.random((30, 2))), 2, start=[9, 4], most_sweeps=0).medoids.tolist() == [4, 9]


@pytest.mark.parametrize(
    ("k", "start", "metric", "cause"),
    [(4, None, "l1", "among 3 rows"), (2, [1, 1], "l1", "different positions"), (1, None, "kl", "no finite distance")],
)
def test_what_cannot_be_done_is_refused(source_of, k, start, metric, cause):
    with pytest.raises(ValueError, match=cause):
        k_medoids(source_of(np.eye(3), metric), k, start=start)
