"""Public tables with no options: what is decided, and whether the neighbours predict."""

import numpy as np
import pytest
from sklearn.metrics import r2_score, roc_auc_score

from howfar import Space


@pytest.mark.parametrize(
    ("file", "id_column", "ignored"),
    [
        ("Telco-Customer-Churn.csv", "customerID", []),
        ("airports_us_vega.csv", "iata", ["name", "city"]),
        ("credit_card_customers.csv", "CUST_ID", []),
        ("diamonds.csv", "Unnamed: 0", []),
        ("marketing_campaign.csv", "ID", ["Z_CostContact", "Z_Revenue"]),
        ("movielens_movies.csv", "movieId", ["title"]),
        ("movielens_ratings.csv", None, []),
        ("odds_cardio.csv", None, []),
        ("penguins-raw.csv", None, ["Sample Number", "Region", "Stage", "Individual ID", "Comments"]),
        ("GunPoint_TRAIN.txt", None, ["0"]),
    ],
)
def test_decisions(shared, file, id_column, ignored):
    space = Space(shared / "data" / file)
    assert space.table.id_name == id_column
    assert space.columns.filter(kind="ignored")["column"].to_list() == ignored


def test_churn_is_predicted(shared):
    space = Space(shared / "data/Telco-Customer-Churn.csv", target="Churn", sample=2100)
    churn = space.table.target.numbers()
    assert roc_auc_score(churn, churn[space.neighbors(k=15).indices].mean(axis=1)) > 0.79


def test_price_is_predicted(shared):
    space = Space(shared / "data/diamonds.csv", target="price", sample=2100)
    price = np.log(space.table.target.numbers())
    assert r2_score(price, price[space.neighbors(k=15).indices].mean(axis=1)) > 0.94


def test_finished_rides_are_near_finished_rides(shared):
    space = Space(shared / "data/ola_Bookings-20000-Rows.xlsx")
    assert (len(space), space.table.id_name) == (20_407, "Booking_ID")
    unfinished = space.table.columns["Driver_Ratings"].gaps()
    assert unfinished[space.neighbors().indices[~unfinished]].mean() < 0.01
