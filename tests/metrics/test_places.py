import numpy as np
import pandas as pd
import pytest
from metrics.exact import WIDE_DIGITS, assert_accurate, exact, rows_for
from oracles import assert_neighbors_match
from pyproj import Geod

import howfar

HARD_PAIRS = {
    "antipodes": ([28.5, 14.25], [-28.5, -165.75]),
    "nearly antipodes": ([28.5, 14.25], [-28.499999, -165.75]),
    "a nanometre": ([51.5, -0.12], [51.50000000000001, -0.12]),
    "across the date line": ([10, 179.9999999999], [10, -179.99999999995]),
    "either convention": ([10, 359.9999999], [10, 1e-9]),
    "many turns": ([10, 720 * 2**30 + 0.5], [10, 0.50001]),
    "across the pole": ([89.99999999, 0], [89.999999995, 180]),
    "pole to pole": ([90, 0], [-90, 45]),
    "squares that underflow": ([0, 0], [3e-250, 4e-250]),
}


@pytest.mark.parametrize(("x", "y"), HARD_PAIRS.values(), ids=HARD_PAIRS)
def test_hard_pairs(x, y):
    found = howfar.pairwise([x], [y], "haversine")
    assert_accurate(found, exact("haversine", [x], [y], WIDE_DIGITS))
    assert len(howfar.within([x], [y], radius=found[0, 0], metric="haversine").indices) == 1


def test_one_place_under_two_names_is_at_zero():
    assert not howfar.paired([[90, 0], [5, 180], [5, 350]], [[90, 77], [5, -180], [5, -10]], "haversine").any()


def test_against_pyproj_on_the_same_sphere(rng):
    X, Y = (rows_for("haversine", rng, 500)[0] for _ in range(2))
    metres = Geod(a=6371008.8, f=0).inv(X[:, 1], X[:, 0], Y[:, 1], Y[:, 0])[2]
    assert_accurate(howfar.paired(X, Y, "haversine"), metres / 1000)
    assert_accurate(howfar.paired(X, Y, "haversine", earth_radius=1), metres / 6371008.8)


def test_search_among_places_nanometres_apart(rng):
    X = [48.85, 2.35] + rng.integers(0, 30, (400, 2)) * np.spacing([48.85, 2.35])
    found = howfar.neighbors(X, k=12, metric="haversine")
    assert_neighbors_match(found, howfar.pairwise(X, metric="haversine"), leave_out_own=True)


def test_real_airports(shared):
    airports = pd.read_csv(shared / "data/airports_us_vega.csv", index_col="iata")
    places = airports[["latitude", "longitude"]]
    found = howfar.neighbors(places.loc[["JFK"]], places, k=2, metric="haversine")
    assert found.ids.tolist() == [["JFK", "LGA"]]
    with pytest.raises(howfar.InputError, match=r"id '\w+'.*column 'longitude'.*may be swapped"):
        howfar.neighbors(airports[["longitude", "latitude"]], metric="haversine")
