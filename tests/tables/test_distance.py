import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.stats import rankdata
from sklearn.metrics.pairwise import haversine_distances

import howfar
from howfar import InputError, Space

WEIGHTS = {"age": 2.5, "city": 0.3, "income": 0.7}


def test_a_worked_example():
    table = {"x": [0, 2, None, 4], "colour": ["red", "red", "blue", None], "y": [1, 3, 1, 3]}
    sd = np.std([0, 2, 4])
    expected = [0, 2 / sd + 0 + 2, 2 / sd + 0.5 + 1 + 0, 4 / sd + 1 + 2]
    assert_allclose(Space(table).pairwise().row(0)[1:], expected, rtol=1e-14)


@pytest.mark.parametrize(
    ("metric", "p"),
    [("manhattan", 1), ("L2", 2), ("minkowski:p=1.31", 1.31), ("minkowski:p=0.5", 0.5), ("minkowski:p=40", 40)],
)
def test_minkowski_metrics_combine_the_same_parts(people, expected_parts, metric, p):
    total = sum(WEIGHTS.get(name, 1) * part**p for name, part in expected_parts(people, people).items())
    assert_allclose(Space(people, metric=metric, weights=WEIGHTS).pairwise(), total ** (1 / p), rtol=1e-12)


def test_chebyshev_and_squared_euclidean(people, expected_parts):
    parts = np.array(list(expected_parts(people, people).values()))
    assert_allclose(Space(people, metric="chebyshev").pairwise(), parts.max(axis=0), rtol=1e-12)
    assert_allclose(Space(people, metric="sqeuclidean").pairwise(), (parts**2).sum(axis=0), rtol=1e-12)


def test_powers_do_not_overflow():
    space = Space({"a": [0, 3e200], "b": [0, 4e200]}, metric="euclidean", scale="none")
    assert space.pairwise()[0, 2] == pytest.approx(5e200)
    assert Space({"a": [-1e300, 1e300], "b": [1e-300, 3e-300]}).pairwise()[0, 2] == pytest.approx(4)


@pytest.mark.parametrize(
    ("scale", "spread"),
    [("minmax", np.ptp), ("robust", lambda v: v.quantile(0.75) - v.quantile(0.25)), ("none", lambda v: 1)],
)
def test_linear_scales(people, expected_parts, scale, spread):
    expected = sum(expected_parts(people, people, spread).values())
    assert_allclose(Space(people, scale=scale).pairwise(), expected, rtol=1e-11)


@pytest.mark.parametrize(("scale", "reshape"), [("log", np.log1p), ("rank", lambda X: rankdata(X, axis=0))])
def test_reshaping_scales(rng, scale, reshape):
    X = rng.poisson(6, (40, 3)) ** 3
    Z = reshape(X)
    assert_allclose(Space(X, scale=scale).transform(), (Z - Z.mean(axis=0)) / Z.std(axis=0), atol=1e-12)


def test_unit_rows(rng):
    X = rng.normal(size=(20, 4))
    X[5] = 0
    lengths = np.linalg.norm(X, axis=1, keepdims=True)
    assert_allclose(Space(X, scale="unit").transform(), X / np.where(lengths, lengths, 1))


def test_robust_scaling_with_no_interquartile_range(rng):
    spend = np.where(rng.random(500) < 0.1, rng.lognormal(8, 1, 500), 0)
    space = Space({"spend": spend, "age": rng.normal(40, 9, 500)}, scale="robust")
    variances = space.transform().var(axis=0)
    assert 0.5 < variances[0] / variances[1] < 2


def test_mean_filling(people, expected_parts):
    expected = sum(expected_parts(people, people, fill="mean").values())
    assert_allclose(Space(people, missing="mean").pairwise(), expected, rtol=1e-12)


def test_knn_fills_from_the_nearest_rows_with_a_value():
    x = np.arange(30.0) ** 1.1
    y = np.where(np.arange(30) == 0, np.nan, 10 * x)
    space = Space({"x": x, "y": y}, missing="knn", scale="none")
    assert space.transform()[0, 1] == pytest.approx(y[1:6].mean())
    assert space.transform({"x": 99.0, "y": None})[0, 1] == pytest.approx(y[-5:].mean())


def shared_columns(frame, name):
    present = frame[name].notna().to_numpy()
    return present[:, None] & present


@pytest.mark.parametrize(("metric", "p"), [("manhattan", 1), ("euclidean", 2)])
def test_skipping_scales_up_the_shared_columns(people, expected_parts, metric, p):
    parts = expected_parts(people, people, penalty=0)
    counted = {name: WEIGHTS.get(name, 1) * shared_columns(people, name) for name in parts}
    total = sum(counted[name] * parts[name] ** p for name in parts) * 6.5 / sum(counted.values())
    space = Space(people, metric=metric, missing="skip", weights=WEIGHTS)
    assert_allclose(space.pairwise(), total ** (1 / p), rtol=1e-12)


def test_rows_that_share_no_column():
    table = {"a": [1, None, 3], "b": [None, 5, 7]}
    with pytest.raises(howfar.UndefinedError, match=r"row 0 .* and row 1"):
        Space(table, missing="skip").pairwise()
    assert Space(table, metric="gower").pairwise()[0, 2] == 1


def test_gaps_can_be_refused(people):
    with pytest.raises(InputError, match=r"'income' has 3 missing values, the first in the row with id 'p03'"):
        Space(people, missing="error")


def test_gower_is_the_textbook_coefficient(people, expected_parts):
    parts = expected_parts(people, people, np.ptp, penalty=0)
    counted = {name: WEIGHTS.get(name, 1) * shared_columns(people, name) for name in parts}
    expected = sum(counted[name] * parts[name] for name in parts) / sum(counted.values())
    space = Space(people, metric="Gower", weights=WEIGHTS)
    assert_allclose(space.pairwise(), expected, rtol=1e-12)
    assert_allclose(space.similarity(), 1 - expected, atol=1e-12)


@pytest.mark.parametrize("metric", ["manhattan", "euclidean", "gower"])
def test_a_category_is_one_column_of_work(rng, metric):
    space = Space({"x": rng.normal(size=3000), "shop": [f"s{n}" for n in rng.integers(0, 700, 3000)]}, metric=metric)
    assert space.view.encode(space.table).shape == (3000, 2)


def test_a_place_is_one_vote(rng):
    table = pd.DataFrame({"Lat": rng.uniform(50, 70, 30), "Lng": (rng.uniform(170, 190, 30) + 180) % 360 - 180})
    north, east = np.radians(table.to_numpy()).T
    x, y, z = np.mean([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)], axis=1)
    from_centre = haversine_distances(np.radians(table), [[np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]])
    expected = haversine_distances(np.radians(table)) / np.sqrt(np.mean(from_centre**2))
    assert_allclose(Space(table).pairwise(), expected, rtol=1e-10)


def test_sets_are_compared_by_jaccard():
    space = Space({"tags": ["a|b", "B | c|d", "", None, "a"]}, kinds={"tags": "set"})
    assert_allclose(space.pairwise().row(0)[1:], [0, 3 / 4, 1, 1, 1 / 2])
    assert space.pairwise()[2, 4] == 0
    assert space.pairwise({"tags": "a|new|newer"})[0, 1] == pytest.approx(3 / 4)


def test_an_ordinal_is_its_rank():
    space = Space({"size": ["S", "l", "M", "S"]}, kinds={"size": ["S", "M", "L", "XL"]})
    assert_allclose(space.pairwise({"size": "XL"}).row(0)[1:], np.array([3, 1, 2, 3]) / np.std([0, 2, 1, 0]))
    with pytest.raises(InputError, match=r"'XXL' .* not in its order. Did you mean 'XL'"):
        space.neighbors({"size": "XXL"}, k=1)


def test_transform_has_the_default_distance_under_manhattan(people):
    space = Space(people, weights=WEIGHTS)
    X = space.transform()
    assert len(space.feature_names) == X.shape[1] == 1 + 2 + 4 + 4 + 2 + 1
    assert_allclose(cdist(X, X, "cityblock"), space.pairwise(), atol=1e-12)


@pytest.mark.parametrize("metric", ["cosine", "correlation", lambda x, y: np.sum(np.log1p(np.abs(x - y)))])
def test_other_vector_metrics_see_the_transform(people, metric):
    X = Space(people).transform()
    assert_allclose(Space(people, metric=metric).pairwise(), cdist(X, X, metric), atol=1e-12)


def test_mahalanobis_is_fitted_on_all_rows_and_shrunk(people):
    space = Space(people, metric="mahalanobis")
    whole = space.pairwise()
    assert_array_equal(whole, howfar.pairwise(space.transform(), metric="mahalanobis", covariance="shrunk"))
    assert_array_equal(space.pairwise(ids=["p09", "p02"]), whole.loc[["p09", "p02"], ["p09", "p02"]])
    with pytest.raises(InputError, match="takes no weights"):
        Space(people, metric="mahalanobis", weights={"age": 2})


def test_distributions_see_raw_columns_constant_ones_too():
    counts = np.array([[3, 0, 5, 1], [1, 1, 5, 9], [0, 0, 5, 2]])
    table = pd.DataFrame(counts, columns=list("abcd")).assign(shop=["x", "y", "x"])
    space = Space(table, metric="jensenshannon")
    assert_allclose(space.pairwise(), cdist(counts, counts, "jensenshannon"), atol=1e-12)
    assert "cannot compare" in space.columns.reason[4]


def test_haversine_gives_kilometres_and_never_invents_a_place():
    table = {"city": ["Paris", "London", "Nowhere"], "lon": [2.3522, -0.1278, None], "lat": [48.8566, 51.5074, 3.0]}
    with pytest.raises(InputError, match="'Nowhere'"):
        Space(table, id="city", metric="haversine")
    space = Space(table, id="city").refit([0, 1], metric="haversine")
    assert_allclose(space.neighbors(ids="Paris", k=1).distances, [[343.56]], atol=0.01)
