"""The scripts in examples/ run, and the rides give what pandas and SciPy make of the same bookings."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_rides(tmp_path):
    runpy.run_path(str(EXAMPLES / "rides.py"))["main"](tmp_path, customers=300)

    rides = pd.read_csv(tmp_path / "rides.csv")
    for name in ("Fare", "Distance"):
        rides[name] = rides[name].str.replace(r"[^\d.]", "", regex=True).astype(float)
    by_customer = rides.assign(Vehicle=rides.Vehicle.str.lower()).groupby("Customer", sort=False)
    numbers = by_customer[["Cancelled", "Fare", "Distance", "Wait", "Rating"]].mean().assign(Rides=by_customer.size())
    scaled, gaps = numbers.fillna(numbers.median()) / numbers.std(ddof=0), numbers.isna()
    expected = cdist(scaled, scaled, "cityblock") + cdist(gaps, gaps, "cityblock") / 2
    for name in ("Vehicle", "Payment"):
        commonest = by_customer[name].agg(lambda cells: max(cells.dropna(), key=list(cells).count, default=""))
        expected += np.not_equal.outer(*[commonest.to_numpy()] * 2)
    expected = pd.DataFrame(expected, numbers.index, numbers.index)

    matrices = {path.stem: pd.read_csv(path, index_col="id") for path in tmp_path.glob("matrix-*.csv")}
    assert [matrix.shape for matrix in matrices.values()] == [(200, 200)] * 6
    manhattan = matrices["matrix-manhattan"]
    np.testing.assert_allclose(manhattan, expected.loc[manhattan.index, manhattan.columns], atol=1e-9)
    nearest = pd.read_csv(tmp_path / "neighbors.csv").pivot(index="id", columns="rank", values="distance")
    np.testing.assert_allclose(nearest.loc[expected.index], np.sort(expected)[:, 1:11], atol=1e-9)


def test_the_picture(tmp_path):
    runpy.run_path(str(EXAMPLES / "picture.py"))["main"](tmp_path / "nearest.png")
    assert 10_000 < (tmp_path / "nearest.png").stat().st_size < 150_000
