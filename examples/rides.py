"""From raw ride bookings to the distances between 49,000 customers.

    python examples/rides.py [FOLDER]

The bookings are made up, and are the same every time. The files are kept only if you name a FOLDER.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import howfar

METRICS = ("manhattan", "euclidean", "minkowski:p=3", "chebyshev", "cosine", "mahalanobis")


def main(folder: Path, customers: int = 49_000) -> None:
    folder.mkdir(parents=True, exist_ok=True)

    rides = make_rides(customers)
    rides.write_csv(folder / "rides.csv")
    show(f"1. {len(rides):,} bookings, with units, gaps and uneven spelling", rides.head(5))

    space = howfar.Space(
        rides.with_columns(Rides=pl.len().over("Customer")),  # how often someone rides is in no single booking
        id="Customer",
        repeats="aggregate",  # one row for each customer: the mean of numbers, and the commonest level
        kinds={"Cancelled": "number"},  # whose mean is then the share of rides that were cancelled
        ignore=["Date"],  # whose mean would say nothing
        missing="median",  # for those who never finished a ride, or never rated one
        scale="standard",  # so that rupees count for no more than stars
    )
    show(f"2. {len(space):,} customers, with each column's gaps and its share of the distance", space.columns)

    # A matrix of 49,000 customers would take 19 GB, and nobody could read it. Ask for those that you care about:
    # their distances are the ones that the whole matrix would have.
    regulars = rides.group_by("Customer").len().sort("len", "Customer").tail(200)["Customer"]
    for metric in METRICS:
        matrix = space.refit(metric=metric).pairwise(ids=regulars)
        matrix.write_csv(folder / f"matrix-{metric.partition(':')[0]}.csv")
        show(f"3. A corner of the {metric} matrix of the {len(regulars)} most frequent riders", matrix[:3, :4])

    # For everyone, the useful part of the matrix is each customer's nearest, and that needs no matrix at all.
    nearest = space.neighbors(k=10).to_frame()
    nearest.write_csv(folder / "neighbors.csv")
    show(f"4. Every customer's 10 nearest, in {len(nearest):,} lines", nearest.head(3))

    customer, _, neighbor, _ = nearest.row(0)
    show(f"5. Why {neighbor} is nearest to {customer}", space.explain(customer, neighbor))


def make_rides(customers: int, seed: int = 0) -> pl.DataFrame:
    """Return about four bookings for each customer, in the order of their dates."""
    rng = np.random.default_rng(seed)
    who = rng.permutation(np.repeat(np.arange(customers), rng.geometric(1 / 4, customers)))
    count = len(who)

    def sometimes(share: float | np.ndarray) -> pl.Series:
        return pl.Series(rng.random(count) < share)

    def habit(*choices: str) -> pl.Series:
        """Customers make their usual choice about four times in five."""
        usual, any_one = rng.integers(len(choices), size=customers)[who], rng.integers(len(choices), size=count)
        return pl.Series(choices)[np.where(sometimes(0.75), usual, any_one)]

    km = rng.lognormal(2, 0.6, customers)[who] * rng.lognormal(0, 0.3, count)
    rides = pl.DataFrame(
        {
            "Booking_ID": [f"B{number:06}" for number in range(count)],
            "Date": np.datetime64("2025-01-01") + np.sort(rng.integers(90, size=count)),
            "Customer": [f"C{number:05}" for number in who.tolist()],
            "Vehicle": habit("Auto", "Bike", "Mini", "Sedan", "SUV"),
            "Cancelled": sometimes(rng.beta(1, 4, customers)[who]).cast(int),
            "Fare": [f"₹{fare:,.0f}" for fare in (40 + km * rng.uniform(12, 30, count)).tolist()],
            "Distance": [f"{each:.1f} km" for each in km.tolist()],
            "Wait": rng.gamma(3, 2, count).round(1),
            "Rating": rng.normal(rng.normal(4.2, 0.5, customers)[who], 0.4).clip(1, 5).round(1),
            "Payment": habit("Card", "Cash", "Wallet"),
        }
    )
    is_finished = pl.col("Cancelled") == 0
    return rides.with_columns(
        pl.when(is_finished).then(pl.col("Distance", "Wait", "Payment")),
        pl.when(is_finished & sometimes(0.7)).then("Rating"),
        pl.when(sometimes(0.1)).then(pl.col("Vehicle").str.to_uppercase()).otherwise("Vehicle"),
        pl.when(sometimes(0.99)).then("Fare").otherwise(pl.lit("#N/A")),
    )


def show(heading: str, frame: pl.DataFrame) -> None:
    plain = {"tbl_hide_dataframe_shape": True, "tbl_hide_column_data_types": True, "tbl_formatting": "NOTHING"}
    with pl.Config(tbl_rows=-1, tbl_cols=-1, tbl_width_chars=120, fmt_str_lengths=50, float_precision=2, **plain):
        print(heading, frame, sep="\n", end="\n\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else temporary))
