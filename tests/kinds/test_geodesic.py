"""Distances over the ellipsoid."""

import numpy as np
import pytest
from kinds.replay import replay, replay_alone
from oracles import assert_matches_match, assert_neighbors_match
from pyproj import Geod
from scipy.integrate import quad

import howfar

RADIUS, FLATTENING = 6378.137, 1 / 298.257223563


def test_along_the_equator_and_a_meridian():
    e2 = FLATTENING * (2 - FLATTENING)
    meridian = quad(lambda t: RADIUS * (1 - e2) / (1 - e2 * np.sin(t) ** 2) ** 1.5, 0, np.pi / 2)[0]
    found = howfar.pairwise([[0, 10]], [[0, 100], [90, 0], [0, -170]], "geodesic")
    np.testing.assert_allclose(found, [[RADIUS * np.pi / 2, meridian, 2 * meridian]], rtol=1e-12)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_every_call_takes_latitude_first(rng, dtype):
    X, Y = (rng.uniform((-90, -180), (90, 180), (count, 2)).astype(dtype) for count in (6, 40))
    geod = Geod(ellps="WGS84")
    expected = [[geod.inv(x[1], x[0], y[1], y[0])[2] / 1000 for y in Y.tolist()] for x in X.tolist()]
    assert replay(X, Y, "geodesic", expected).dtype == dtype
    assert not replay_alone(Y, "geodesic").diagonal().any()


@pytest.mark.parametrize(
    ("bad", "message"), [([[139.7, 35.7]], "may be swapped"), ([[1, 2, 3]], "columns"), ([[1, np.nan]], "NaN")]
)
def test_refusals_on_either_side(bad, message):
    for X, Y in ((bad, [[0, 0]]), ([[0, 0]], bad)):
        with pytest.raises(howfar.InputError, match=message):
            howfar.pairwise(X, Y, "geodesic")
        with pytest.raises(howfar.InputError, match=message):
            howfar.distance(X[0], Y[0], "geodesic")


def globe(rng):
    return rng.uniform((-90, -180), (90, 180), (240, 2))


PLACES = {
    "the globe": globe,
    "float32 in one street": lambda rng: (globe(rng) * 1e-6 + (48, 2)).astype(np.float32),
    "a hair apart": lambda rng: globe(rng) * 1e-15 + (48, 2),
    "a grid of ties, with the poles": lambda rng: (globe(rng) / 45).round().astype(int) * 45,
    "queries at the antipodes": lambda rng: globe(rng) / 100 + np.outer(np.arange(240) < 20, (0, 180)),
    "across a pole, where the bound is tight": lambda rng: globe(rng) * (1e-3, 1) + (89.9, 0),
    "all equal": lambda rng: np.ones((240, 2)),
}


@pytest.mark.parametrize("name", PLACES)
def test_a_search_by_chords_equals_a_sort_of_the_matrix(rng, name):
    X, Y = np.split(PLACES[name](rng), [20])
    matrix, index = howfar.pairwise(X, Y, "geodesic"), howfar.Index(Y, "geodesic")
    for k in (1, 7, 100):
        assert_neighbors_match(howfar.neighbors(X, Y, k=k, metric="geodesic"), matrix)
    for radius in np.sort(matrix, axis=None)[[0, 30, 2000, -1]]:
        assert_matches_match(index.within(X, radius=radius), matrix, radius)
    assert_neighbors_match(index.neighbors(k=3), index.pairwise(), leave_out_own=True)
