import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import LocalOutlierFactor

import howfar
from howfar.models.outlier_scores import METHODS


@pytest.fixture
def orders(rng):
    quantity, price = rng.lognormal(2, 0.4, 600).round() + 1, rng.lognormal(3, 0.2, 600).round(2)
    table = pd.DataFrame({"quantity": quantity, "price": price, "total": quantity * price})
    table.index = [f"o{row}" for row in range(600)]
    table.loc["large"], table.loc["wrong"] = (60, 20, 1200), (5, 20, 500)
    return table


def test_scores_are_the_textbooks(rng):
    X = rng.normal(size=(200, 3)) * [1, 10, 100]
    Z = X / X.std(axis=0)
    matrix = cdist(Z, Z, "cityblock") + np.diag(np.full(200, np.inf))
    nearest = np.sort(matrix, axis=1)[:, :20]
    np.testing.assert_allclose(howfar.outliers(X, "knn").scores, nearest.mean(axis=1))
    factors = -LocalOutlierFactor(20, metric="manhattan").fit(Z).negative_outlier_factor_
    np.testing.assert_allclose(howfar.outliers(X, "lof").scores, factors)
    density = np.exp(-0.5 * (matrix / np.median(nearest[:, -1])) ** 2).sum(axis=1) / 199
    np.testing.assert_allclose(howfar.outliers(X, "density").scores, -np.log(density))
    from_centre = howfar.pairwise(X.mean(axis=0)[None], X, "mahalanobis", covariance="shrunk")[0]
    np.testing.assert_allclose(howfar.outliers(X, "mahalanobis").scores, from_centre)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("unit", [1e-9, 1e9, 1e200])
def test_no_method_depends_on_the_unit(rng, method, unit):
    X = rng.normal(size=(100, 3))
    plain, scaled = (howfar.outliers(each, method, scale="none").scores for each in (X, X * unit))
    assert np.array_equal(np.argsort(plain), np.argsort(scaled))


def test_a_large_order_is_told_from_a_wrong_one(orders):
    found = howfar.outliers(orders).to_frame().set_index("id")
    assert found.index.tolist() == orders.index.tolist()
    assert found.loc[["large", "wrong"], "kind"].tolist() == ["extreme", "strange"]
    assert found.loc["wrong", "why"].startswith("total 500 (similar rows")
    assert set(found.loc["large", "columns"].split(", ")) == {"quantity", "total"}
    assert found["why"].notna().equals(found["flagged"].rename("why"))


@pytest.mark.parametrize("method", METHODS)
def test_each_method_names_the_wild_column(rng, method):
    table = pl.DataFrame(rng.normal(size=(300, 4)), list("abcd")).with_columns(shop=rng.choice(list("xyz"), 300))
    table[7, "c"] = 15.0
    assert howfar.outliers(table, method).top(1).select("id", "columns", "flagged").row(0) == (7, "c", True)


def test_auto_finds_rows_in_a_hole_and_in_a_clump(rng):
    angles = rng.uniform(0, 7, 500)
    ring = np.column_stack([np.cos(angles), np.sin(angles)]) + rng.normal(0, 0.03, (500, 2))
    assert howfar.outliers(np.vstack([ring, [0, 0]])).scores.argmax() == 500
    cloud = rng.normal(size=(1000, 6))
    cloud[:40] = 2.5 + cloud[:40] / 10
    assert roc_auc_score(np.arange(1000) < 40, howfar.outliers(cloud).scores) > 0.99


def test_a_robust_covariance_is_not_masked(rng):
    X = rng.normal(size=(400, 3))
    X[:80] = 6 + X[:80] / 10
    assert howfar.outliers(X, "mahalanobis", covariance="robust").flagged[:80].all()
    assert not howfar.outliers(X, "mahalanobis").flagged[:80].any()


def test_an_extreme_row_names_its_extreme_columns(rng):
    amount = rng.lognormal(4, 0.5, 500)
    table = {"amount": amount, "age": rng.normal(40, 10, 500), "shop": rng.choice(list("abc"), 500)}
    for row, _, _, _, kind, columns, _ in howfar.outliers(table).top(12).iter_rows():
        if kind == "extreme" and amount[row] > 200:
            assert columns.startswith("amount")
            assert "shop" not in columns


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("width", [1, 2, 5])
@pytest.mark.parametrize("digits", [0, 1, 8])
def test_next_to_nothing_is_flagged_in_a_plain_cloud(rng, method, width, digits):
    X = rng.normal(0, 2, (2000, width)).round(digits)
    X[0] = 40
    flagged = howfar.outliers(X, method).flagged
    assert flagged[0]
    assert flagged.mean() < 0.01
    assert howfar.outliers(X, method, share=0.05).flagged.sum() == 100


@pytest.mark.parametrize("width", [1, 2, 5])
def test_a_row_beside_one_of_several_tight_groups_is_flagged(rng, width):
    X = rng.normal(size=(2000, width)) + 1000 * rng.integers(4, size=(2000, 1))
    X[0] = 25
    assert howfar.outliers(X).flagged[0]


@pytest.mark.parametrize("method", METHODS)
def test_many_equal_rows_leave_scores_finite(rng, method):
    X = np.vstack([np.zeros((60, 2)), rng.normal(size=(60, 2)), [[30, 0]]])
    scores = howfar.outliers(X, method).scores
    assert np.isfinite(scores).all()
    assert scores.argmax() == 120


@pytest.mark.parametrize("method", METHODS)
def test_the_one_row_that_differs_is_flagged(method):
    assert np.flatnonzero(howfar.outliers({"a": [1.5] * 300 + [7.5]}, method).flagged).tolist() == [300]


@pytest.mark.parametrize("method", ["auto", "knn", "lof", "density"])
def test_infinity_is_not_far_out_where_it_is_usual(rng, method):
    counts = rng.poisson(1, (130, 6)) + np.eye(6)[rng.integers(6, size=130)]
    assert howfar.outliers(counts, method, metric="kl").flagged.mean() <= 0.25


def test_auto_keeps_to_the_spaces_metric(rng):
    X = np.vstack([rng.normal([5, 5, 5], 0.3, (100, 3)), [500, 500, 500], [5, 9, 1]])
    assert howfar.outliers(X, metric="cosine", scale="none").scores.argmax() == 101
    words = pl.DataFrame({"word": [f"order-{number}" for number in range(100, 140)] + ["something else"]})
    assert howfar.outliers(words, metric="levenshtein").top(1)["id"][0] == "something else"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "lfo"}, "Did you mean 'lof'"),
        ({"share": 5}, "between 0 and 1"),
        ({"covariance": "robust"}, "method='mahalanobis'"),
        ({"k": 0}, "at least 1"),
        ({"method": "lof", "metric": "dot"}, "negative"),
    ],
)
def test_refusals(orders, arguments, message):
    with pytest.raises(howfar.InputError, match=message):
        howfar.outliers(orders, **arguments)


def test_real_tables(shared):
    path = shared / "data/odds_cardio.csv"
    assert roc_auc_score(pl.read_csv(path)["label"], howfar.outliers(path, target="label").scores) >= 0.92
    stones = pl.read_csv(shared / "data/diamonds.csv")
    sizes = stones["x", "y", "z"].to_numpy()
    top = np.argsort(-howfar.outliers(stones).scores)[:30]
    assert ((sizes == 0) | (sizes > 20)).any(axis=1)[top].sum() >= 20
