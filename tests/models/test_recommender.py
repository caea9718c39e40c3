import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.spatial.distance import cdist

import howfar


@pytest.fixture
def dense(rng):
    return np.where(rng.random((60, 90)) < 0.12, rng.uniform(1, 5, (60, 90)), 0) + np.eye(60, 90) + np.eye(60, 90, 30)


def model_of(dense, **options):
    users, items = np.nonzero(dense)
    return howfar.Recommender({"u": users, "i": items, "r": dense[users, items]}, "u", "i", "r", **options)


def neighbours(values, stored, k, shrinkage, metric="cosine"):
    shared = stored * 1.0 @ stored.T
    distances = cdist(values, values, metric)
    alike = np.nan_to_num(1 - distances if metric == "cosine" else 1 / (1 + distances))
    alike = np.maximum(alike * shared / np.maximum(shared + shrinkage, 1), 0) * ~np.eye(len(values), dtype=bool)
    return alike * (np.argsort(np.argsort(-alike, axis=1, kind="stable"), axis=1) < k)


@pytest.mark.parametrize("by", ["user", "item"])
@pytest.mark.parametrize(
    ("center", "shrinkage", "k", "metric"),
    [(False, 0, 5, "cosine"), (False, 5, 50, "cosine"), (True, 2, 8, "cosine"), (False, 3, 6, "cityblock")],
)
def test_lists_are_the_weighted_sums(dense, by, center, shrinkage, k, metric):
    seen = dense > 0
    values = (dense - center * dense.sum(axis=1, keepdims=True) / seen.sum(axis=1, keepdims=True)) * seen
    if by == "user":
        terms = neighbours(values, seen, k, shrinkage, metric)[:, :, None] * values
    else:
        terms = values[:, :, None] * neighbours(values.T, seen.T, k, shrinkage, metric)
    scores = np.maximum(terms.sum(axis=1), 0) * ~seen
    found = model_of(dense, by=by, center=center, shrinkage=shrinkage, k=k, metric=metric).recommend(n=7)
    assert found.columns == ["user", "rank", "item", "score", "because"]
    np.testing.assert_allclose(found["score"].to_numpy().reshape(60, 7), -np.sort(-scores)[:, :7], atol=1e-12)
    assert not seen[found["user"], found["item"]].any()
    assert not found["user", "item"].is_duplicated().any()
    for user, _, item, score, because in found.filter(pl.col("score") > 0).iter_rows():
        assert score == pytest.approx(scores[user, item])
        assert int(because.split()[-1]) == terms[user, :, item].argmax()


def test_similar_users_and_items(dense):
    model = model_of(dense)
    for found, values in ((model.similar_users([4], n=3), dense), (model.similar_items(4, n=3), dense.T)):
        expected = neighbours(values, values > 0, 3, 5)[4]
        assert found["neighbor"].to_list() == np.argsort(-expected)[:3].tolist()
        np.testing.assert_allclose(found["similarity"], -np.sort(-expected)[:3])
    with pytest.raises(howfar.InputError, match="'900'"):
        model.similar_items(900)


def test_a_few_users_get_what_all_would(dense):
    model = model_of(dense)
    with howfar.settings(threads=1):
        assert model.recommend(["7", 9]).equals(model.recommend().filter(pl.col("user").is_in([7, 9])))
    assert model.recommend([]).is_empty()


def test_popular_items_serve_new_users_and_fill_lists():
    baskets = {"ann": "tea jam", "bob": "tea jam bun", "cy": "tea", "007": "nail", "di": "tea jam bun nail saw"}
    table = pd.DataFrame(
        [(user, item) for user, items in baskets.items() for item in items.split()], columns=["u", "i"]
    )
    found = howfar.Recommender(table[:-5], "u", "i", by="item").recommend(["new", "007", "ann"], n=3)
    assert found.groupby("user")["item"].agg(" ".join).to_dict() == {
        "new": "tea jam bun",
        "007": "tea jam bun",
        "ann": "bun nail",
    }
    assert found["because"].tolist() == ["popular"] * 6 + ["similar to jam", "popular"]
    assert howfar.Recommender(table, "u", "i").recommend("di").empty


@pytest.mark.parametrize(("repeats", "rating"), [("mean", 3), ("sum", 6), ("last", 2)])
def test_repeated_pairs_and_gaps(tmp_path, repeats, rating):
    path = tmp_path / "ratings.csv"
    path.write_text("u;i;r\na;x;1,5\nb;x;1,5\nb;y;4\nb;y;2\nb;y;\nb;z;1\na;z;\n;y;5\n")
    with pytest.warns(howfar.HowfarWarning, match="Left out 1 of the 8 rows"):
        model = howfar.Recommender(path, "u", "i", "r", by="user", repeats=repeats)
    found = model.recommend("a")
    assert found["item"].to_list() == ["y"]
    assert found["score"][0] == pytest.approx(rating * model.similar_users("a")["similarity"][0])


def test_an_evaluation_tells_taste_from_noise(rng):
    users = np.repeat(np.arange(300), 12)
    for items, is_better in ((users % 10 * 20 + rng.integers(0, 20, 3600), True), (rng.integers(0, 200, 3600), False)):
        result = howfar.Recommender({"u": users, "i": items}, "u", "i").evaluate(holdout=1)
        assert (result.hit_rate > result.popularity + 3 * result.error) == is_better


@pytest.mark.parametrize(("written", "typed"), [("007", 7), ("007", "7"), (7, "007"), (7, "7.0"), ("Ann", "ann")])
def test_a_respelled_user_is_not_taken_for_a_new_one(written, typed):
    model = howfar.Recommender({"u": [written] * 2, "i": ["tea", "jam"]}, "u", "i")
    with pytest.raises(howfar.InputError, match=f"Did you mean '{written}'"):
        model.recommend(["70", typed])
    assert [str(each) for each in model.new_users(["70", written])] == ["70"]


def test_options_for_reading(tmp_path):
    (path := tmp_path / "sales.txt").write_text("a|tea\nb|tea\nb|jam\n")
    found = howfar.Recommender(path, 0, 1, header=False, separator="|").recommend("a")
    assert found["item"].to_list() == ["jam"]
    with pytest.raises(TypeError, match="no argument 'seperator'"):
        howfar.Recommender(path, 0, 1, seperator="|")


def test_refusals():
    table = {"u": [1, 1, 2], "i": [1, 2, 1], "r": ["4", "good", "3"]}
    for arguments, message in (
        ({}, "user="),
        ({"user": "u", "item": "u"}, "two roles"),
        ({"user": "u", "item": "film"}, "no such column"),
        ({"user": "u", "item": "i", "rating": "r"}, "'good'"),
        ({"user": "u", "item": "i", "center": True}, "rating="),
        ({"user": "u", "item": "i", "shrinkage": -1}, "0 or more"),
    ):
        with pytest.raises(howfar.InputError, match=message):
            howfar.Recommender(table, **arguments)


def test_movielens(shared):
    table = pd.read_csv(shared / "data/movielens_ratings.csv").sort_values(["userId", "timestamp"], kind="stable")
    held = table.groupby("userId").tail(5)
    liked = held[held["rating"] >= 4]
    lists = howfar.Recommender(table.drop(held.index), "userId", "movieId", "rating").recommend()
    hits = lists.merge(liked, left_on=["user", "item"], right_on=["userId", "movieId"])["user"].nunique()
    assert hits / liked["userId"].nunique() >= 0.21
    own = howfar.Recommender(table, "userId", "movieId", "rating", time="timestamp").evaluate(liked=4)
    assert (own.hit_rate, own.popularity) == pytest.approx((hits / liked["userId"].nunique(), 0.14), abs=0.003)
