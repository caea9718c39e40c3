"""Lower bounds only skip work: a search equals a sort of the matrix, on data built to break it."""

import numpy as np
import pytest
from oracles import assert_matches_match, assert_neighbors_match

import howfar
from howfar.codegen.target import target


def walks(rng, *shape):
    return rng.normal(size=(330, 27, *shape)).cumsum(axis=1)


SETS = {
    "walks": walks,
    "channels": lambda rng: walks(rng, 2),
    "float32 near-duplicates": lambda rng: (walks(rng)[0] + 1e-6 * rng.normal(size=(330, 27))).astype(np.float32),
    "tiny float32": lambda rng: (walks(rng) * 1e-44).astype(np.float32),
    "all equal": lambda rng: np.ones((330, 27)),
    "a lattice of ties": lambda rng: rng.integers(2, size=(330, 9)),
    "constants, whose bound is tight": lambda rng: np.repeat(rng.integers(30, size=(330, 1)) / 10, 27, axis=1),
    "a large offset": lambda rng: walks(rng) + 1e15,
    "sorted": lambda rng: walks(rng) + np.arange(330, 0, -1)[:, None],
    "heavy tails": lambda rng: rng.standard_cauchy((330, 27)) ** 5,
    "unequal lengths": lambda rng: [series[: rng.integers(28)] for series in walks(rng)],
}


@pytest.mark.parametrize("metric", ["dtw", "dtw:window=0", "dtw:window=3", "frechet", "hausdorff"])
@pytest.mark.parametrize("name", SETS)
def test_search_equals_a_sort_of_the_matrix(rng, name, metric):
    series, options = SETS[name](rng), {"metric": metric, "undefined": "nan"}
    X, Y = series[-40:], series[:-20]
    matrix = howfar.pairwise(X, Y, **options)
    for k in (1, 7, 60):
        assert_neighbors_match(howfar.neighbors(X, Y, k=k, **options), matrix)
    for radius in np.sort(matrix, axis=None)[[30, 300]]:
        assert_matches_match(howfar.within(X, Y, radius=radius, **options), matrix, radius)
    assert_neighbors_match(howfar.neighbors(Y, k=3, **options), howfar.pairwise(Y, **options), leave_out_own=True)


@pytest.mark.parametrize("instructions", sorted({target().name, "generic"}))
def test_a_distant_pair_without_an_alignment_is_still_reported(rng, instructions):
    Y = [*walks(rng), np.full(50, 1e6)]
    with howfar.settings(instructions=instructions), pytest.raises(howfar.UndefinedError, match="row 330 of Y"):
        howfar.neighbors(Y[:3], Y, k=1, metric="dtw", window=2)
