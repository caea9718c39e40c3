import gzip
import re

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit

import howfar


def minkowski(gaps, p, factor=1):
    return factor * (abs(gaps) ** p).sum(axis=1) ** (1 / p)


@pytest.mark.parametrize("p", [0.7, 1, 1.31, 1.54, 4])
def test_a_planted_p_is_recovered(rng, p):
    A, B = rng.uniform(0, 50, (2, 300, 2))
    fit = howfar.fit_p(A, B, minkowski(A - B, p, 1.2))
    assert (fit.p, fit.factor, fit.error) == pytest.approx((p, 1.2, 0), abs=1e-5)


def test_noisy_values_give_the_least_squares_fit(rng):
    A, B = rng.uniform(0, 50, (2, 800, 3))
    observed = minkowski(A - B, 1.31, 90) * rng.normal(1, 0.03, 800)
    fit = howfar.fit_p(A, B, observed)
    assert (fit.p, fit.factor) == pytest.approx(curve_fit(minkowski, A - B, observed, (1.5, 80))[0], rel=1e-5)
    assert fit.error == pytest.approx(0.03 * np.sqrt(2 / np.pi), rel=0.1)
    errors = dict(fit.to_frame()["model", "error"].iter_rows())
    assert errors["fitted"] < errors["scaled straight line"] < min(errors["p=1"], errors["p=2"])
    np.testing.assert_allclose(fit.predict(A, B), minkowski(A - B, fit.p, fit.factor))


def test_the_error_is_held_out(rng):
    A, B = rng.uniform(0, 50, (2, 8, 2))
    observed = minkowski(A - B, 1.5) * rng.normal(1, 0.2, 8)
    fit = howfar.fit_p(A, B, observed)
    assert fit.models[0].rmse > 1.05 * np.sqrt(np.mean((fit.predict(A, B) - observed) ** 2))


def test_places_are_known_by_name_and_may_cross_the_date_line(rng):
    A, B = rng.uniform((50, 175), (60, 185), (2, 200, 2))
    A[:, 1], B[:, 1] = (A[:, 1] + 180) % 360 - 180, (B[:, 1] + 180) % 360 - 180
    start, end = pd.DataFrame(A[:, ::-1], columns=["from_lon", "from_lat"]), pd.DataFrame(B, columns=["lat", "lon"])
    fit = howfar.fit_p(start, end, 1.3 * howfar.paired(A, B, "haversine"))
    assert (fit.p, fit.factor) == pytest.approx((2, 1.3), abs=1e-5)
    assert isinstance(fit.to_frame(), pd.DataFrame)


def test_road_miles(shared):
    places, pairs = [], []
    for line in gzip.decompress((shared / "data/knuth_miles.txt.gz").read_bytes()).decode().splitlines():
        if city := re.match(r"[^*].*\[(\d+),(\d+)\]", line):
            earlier = iter(places[::-1])
            places.append((int(city[1]) / 100, -int(city[2]) / 100))
        elif line[0].isdigit():
            pairs += [(*places[-1], *next(earlier), int(miles)) for miles in line.split()]
    pairs = np.array(pairs)
    fit = howfar.fit_p(pairs[:, :2], pairs[:, 2:4], pairs[:, 4], places=True, unit="miles")
    assert (fit.p, fit.factor, fit.error) == pytest.approx((1.74, 1.19, 0.045), rel=0.03)


def test_it_says_when_distance_explains_nothing(rng):
    assert "do not follow distance" in howfar.fit_p(*rng.random((2, 200, 2)), rng.uniform(5, 6, 200)).summary[-1]


def test_bad_input(rng):
    A, B = rng.random((2, 20, 2))
    for arguments, message in [
        ((A, B[:5], np.ones(20)), "one shape"),
        ((A, B, np.ones(19)), "one value for each"),
        ((A, B, np.r_[np.ones(19), np.nan]), "pair 19 is nan"),
        ((A, B, -np.ones(20)), "0 or more"),
        ((A, A, np.ones(20)), "Only 0 pairs"),
        ((A[:, :1], B[:, :1], np.ones(20)), "every p fits"),
    ]:
        with pytest.raises(ValueError, match=message):
            howfar.fit_p(*arguments)
