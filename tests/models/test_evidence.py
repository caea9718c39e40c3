import numpy as np
import pytest
from sklearn.datasets import make_blobs

import howfar
from howfar.models.structureless import Structureless

CLOUDS = {
    "uniform": lambda rng: rng.random((300, 2)),
    "blob": lambda rng: rng.normal(size=(300, 4)),
    "correlated": lambda rng: rng.normal(size=(300, 3)) @ rng.normal(size=(3, 3)),
    "skewed": lambda rng: np.exp(rng.normal(size=(300, 1)) + rng.normal(size=(300, 3))),
    "categories": lambda rng: {"x": rng.normal(size=300), "c": rng.choice(list("abc"), 300)},
}


@pytest.mark.parametrize("name", CLOUDS)
def test_one_cloud_is_no_evidence(rng, name):
    found = howfar.segments(CLOUDS[name](rng))
    assert found.evidence is False
    assert "no evidence of segments" in found.summary[0]


@pytest.mark.parametrize(
    "centres", [[[0, 0], [9, 0]], [[0, 0], [8, 8], [16, 16]], [[0, 0], [9, 0], [0, 9], [9, 9]], 7 * np.eye(5)]
)
def test_auto_counts_blobs(centres):
    found = howfar.segments(make_blobs(300, centers=centres, random_state=0)[0])
    assert (found.k, found.evidence) == (len(centres), True)


def test_a_copy_keeps_values_gaps_and_correlation(rng):
    x = rng.lognormal(size=500)
    table = {"x": x, "y": np.where(rng.random(500) < 0.1, np.nan, x * rng.lognormal(0, 0.3, 500))}
    copy = Structureless(howfar.Space(table)).draw(rng)
    for name, values in table.items():
        np.testing.assert_array_equal(np.sort(copy.columns[name].values), np.sort(values))
    logs = np.log([copy.columns[name].values for name in "xy"])
    assert np.corrcoef(logs[:, ~np.isnan(logs[1])])[0, 1] > 0.85


def test_raw_rides_have_a_fine_silhouette_and_no_segments(shared):
    columns = ["V_TAT", "C_TAT", "Booking_Value", "Ride_Distance", "Driver_Ratings", "Customer_Rating"]
    rides = howfar.Space(shared / "data/ola_Bookings-20000-Rows.xlsx", columns=columns, scale="none")
    halves = howfar.segments(rides, 2)
    assert halves.silhouette > 0.75
    assert not halves.evidence
    assert not howfar.segments(rides).evidence
