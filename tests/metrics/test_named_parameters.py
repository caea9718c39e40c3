"""Names on a parameter or on a frame's columns are heeded."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import howfar

FRAME = pd.DataFrame(np.random.default_rng(0).uniform(1, 9, (9, 3)), columns=list("abc"))
SHUFFLED = list("cab")


@pytest.mark.parametrize(
    ("metric", "name"), [("euclidean", "w"), ("seuclidean", "V"), ("cosine", "center"), ("periodic", "period")]
)
@pytest.mark.parametrize("kind", [dict, pd.Series])
def test_a_vector_is_aligned(metric, name, kind):
    expected = howfar.pairwise(FRAME.to_numpy(), metric=metric, **{name: [1, 2, 3]})
    params = {name: kind({"c": 3, "a": 1, "b": 2})}
    np.testing.assert_array_equal(howfar.pairwise(FRAME[SHUFFLED], FRAME, metric, **params), expected)
    np.testing.assert_array_equal(howfar.Index(FRAME, metric, **params).pairwise(), expected)
    assert howfar.distance(FRAME.iloc[0], FRAME.iloc[1], metric, **params) == expected[0, 1]
    with pytest.raises(howfar.InputError, match="only one of the two has 'b'"):
        howfar.pairwise(FRAME, metric=metric, **{name: kind({"c": 3, "a": 1, "z": 2})})


def test_a_matrix_is_aligned():
    expected, shuffled = howfar.pairwise(FRAME, metric="mahalanobis"), FRAME[SHUFFLED].cov()
    for covariance in (shuffled, shuffled.iloc[::-1], pl.DataFrame(shuffled.to_dict("list"))):
        np.testing.assert_allclose(howfar.pairwise(FRAME, metric="mahalanobis", covariance=covariance), expected)
    assert howfar.between_gaussians(FRAME.mean(), FRAME.cov(), FRAME[SHUFFLED].mean(), shuffled) < 1e-25


@pytest.mark.parametrize("metric", ["haversine", "geodesic"])
@pytest.mark.parametrize("names", [["lon", "lat"], ["pickup_longitude", "pickup_latitude"], ["startLng", "startLat"]])
def test_places_named_the_wrong_way_round_are_refused(metric, names):
    places = pd.DataFrame([[-0.13, 51.51], [2.35, 48.86]], columns=names)
    with pytest.raises(howfar.InputError, match="swapped"):
        howfar.pairwise(places, metric=metric)
    with pytest.raises(howfar.InputError, match="swapped"):
        howfar.distance(places.iloc[0], places.iloc[1], metric)
    assert howfar.pairwise(places, places[names[::-1]], metric).iloc[0, 1] == pytest.approx(343, abs=2)
