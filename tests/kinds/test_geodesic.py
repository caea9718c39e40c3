"""Distances over the ellipsoid."""

import numpy as np
import pytest
from kinds.replay import replay, replay_alone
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
