import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

import howfar


@pytest.fixture
def table(rng):
    frame = pd.DataFrame(rng.normal(size=(330, 2)) * [1, 100], columns=["a", "b"], index=[f"r{i}" for i in range(330)])
    return frame.assign(y=frame["a"] + frame["b"] / 100 + rng.normal(0, 0.2, 330))


@pytest.mark.parametrize("vote", ["uniform", "distance"])
def test_predictions_are_scikit_learns(table, vote):
    train, new = table[:300], table[300:].drop(columns="y")
    X, queries = (each[["a", "b"]].to_numpy() / train[["a", "b"]].std(ddof=0).to_numpy() for each in (train, new))
    numbers = howfar.predict(train, new, "y", k=7, vote=vote)
    np.testing.assert_allclose(
        numbers.predicted, KNeighborsRegressor(7, weights=vote, p=1).fit(X, train["y"]).predict(queries)
    )
    assert (numbers.score.name, numbers.probabilities) == ("R2", None)
    assert 0.9 < numbers.score.value < 0.99

    sides = np.where(train["y"] > 0, "up", "down")
    classes = howfar.predict(train.assign(y=sides), new, "y", k=7, vote=vote)
    theirs = KNeighborsClassifier(7, weights=vote, p=1).fit(X, sides)
    np.testing.assert_allclose(classes.to_frame()[["p(down)", "p(up)"]], theirs.predict_proba(queries))
    assert classes.to_frame()["prediction"].tolist() == theirs.predict(queries).tolist()
    assert classes.to_frame()["id"].tolist() == new.index.tolist()


def test_the_votes_add_up_to_the_prediction(table):
    found = howfar.predict(table[:300], table[300:], "y")
    votes = found.explain()
    np.testing.assert_allclose((votes["weight"] * votes["value"]).groupby(votes["id"]).sum(), found.predicted)
    np.testing.assert_array_equal(votes["value"], table.loc[votes["neighbor"], "y"])
    assert found.to_frame()["neighbors"][0].startswith(votes["neighbor"][0])


def test_noise_scores_as_no_skill_even_with_copies_of_rows(table, rng):
    noise = table.assign(y=rng.choice(["a", "b"], len(table)))
    found = howfar.predict(pd.concat([noise, noise], ignore_index=True), table[:1], "y")
    assert found.score.value == pytest.approx(0.5, abs=0.08)
    assert "do not rely" in found.summary[-1]


def test_without_new_rows_the_gaps_are_predicted(table):
    table.loc[["r3", "r9"], "y"] = np.nan
    found = howfar.predict(table, target="y")
    assert found.ids.tolist() == ["r3", "r9"]
    assert not {"r3", "r9"} & set(found.neighbors.ids.ravel())
    np.testing.assert_array_equal(
        found.predicted, howfar.predict(table.dropna(), table.loc[["r3", "r9"]], "y").predicted
    )


@pytest.mark.parametrize("classes", [(False, True), (0, 1), ("007", "7x"), ("No", "Yes")])
def test_classes_come_back_as_they_were_given(table, classes):
    train = pl.from_pandas(table).with_columns(y=pl.Series([classes[int(y > 0)] for y in table["y"]]))
    found = howfar.predict(train, {"a": [-3, 3], "b": [-300, 300]}, "y")
    assert [repr(each) for each in found.to_frame()["prediction"]] == [repr(each) for each in classes]


@pytest.mark.parametrize(
    ("name", "count", "kinds", "classes"),
    [("y", 2, {}, [1, 2]), ("label", 3, {}, [1, 2, 3]), ("rooms", 3, {}, []), ("label", 3, {"label": "number"}, [])],
)
def test_whole_numbers_may_be_classes(table, name, count, kinds, classes):
    table[name] = pd.qcut(table.pop("y"), count, labels=False) + 1
    assert howfar.predict(table, table[:1], name, kinds=kinds).classes == classes


def test_a_metric_with_negative_values_votes_evenly(table):
    assert howfar.predict(table, table[:1], "y", metric="dot").vote == "uniform"


def test_a_date_is_predicted_as_a_date(table):
    table["y"] = pd.Timestamp("2024-06-01") + pd.to_timedelta((table["y"] * 10).round(), "D")
    predicted = howfar.predict(table, {"a": 0, "b": 0}, "y").predicted[0]
    assert abs(predicted - np.datetime64("2024-06-01")) < np.timedelta64(4, "D")


def test_refusals(table):
    for data, arguments, message in (
        (table, {"new": table}, "target="),
        (table, {"target": "y"}, "Give new rows"),
        (table, {"new": table[["a"]], "target": "y"}, "no column 'b'"),
        (table, {"new": table, "target": "y", "k": 1000}, "at least 1000 rows"),
        (table.assign(y="same"), {"new": table, "target": "y"}, "always 'same'"),
    ):
        with pytest.raises(howfar.InputError, match=message):
            howfar.predict(data, **arguments)
