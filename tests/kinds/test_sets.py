"""Python sets as rows."""

import numpy as np
import pandas as pd
import pytest
from kinds.replay import replay

import howfar


def test_members_that_no_reference_has_still_count(rng):
    X, Y = ([set(rng.integers(low, low + 20, 6).tolist()) for _ in range(35)] for low in (10, 0))
    expected = np.array([[1 - len(x & y) / len(x | y) for y in Y] for x in X])
    replay(X, Y, "jaccard", expected, atol=1e-15)
    replay(X, Y, "manhattan", [[len(x ^ y) for y in Y] for x in X])
    replay(X, Y, "cosine", [[1 - len(x & y) / (len(x) * len(y)) ** 0.5 for y in Y] for x in X], atol=1e-15)


@pytest.mark.parametrize("metric", ["jaccard", "dice", "overlap", "ochiai", "sokalsneath", "russellrao", "yule"])
def test_one_pair_has_the_bits_of_a_matrix(rng, metric):
    universe = set(range(30))  # as the reference, so that every member is possible
    X = [set(rng.integers(30, size=size).tolist()) for size in (0, 1, 7, 20, 60)]
    for Y in ([universe], *([[y] for y in X] if metric not in ("russellrao", "yule") else [])):
        assert [[howfar.distance(x, Y[0], metric)] for x in X] == howfar.pairwise(X, Y, metric).tolist()


def test_members_of_any_type_and_empty_sets():
    X = [frozenset({1, "1", (2, 3), None}), {"1", (2, 3)}, set()]
    replay(X, X, "dice", [[0, 1 / 3, 1], [1 / 3, 0, 1], [1, 1, 0]])
    assert howfar.distance(set(), set(), "jaccard") == 0
    assert howfar.distance({1}, set(), "jaccard") == howfar.distance({"a": 1}.keys(), {"b"}, "jaccard") == 1
    assert howfar.pairwise([{1}], [], "jaccard").shape == (1, 0)


@pytest.mark.parametrize("metric", ["hamming", "russellrao", "rogerstanimoto", "yule", "correlation", "rbf"])
def test_a_measure_that_counts_absences_needs_to_know_the_universe(metric):
    with pytest.raises(howfar.InputError, match=r"row 1 of X has one that the reference sets lack.*universe="):
        howfar.pairwise([{2}, {1, 2}], [{2, 3}, {4}], metric)
    expected = howfar.distance([0, 1, 1, 0, 0], [0, 0, 1, 1, 0], metric)
    assert howfar.distance({1, 2}, {2, 3}, metric, universe=range(5)) == pytest.approx(expected, rel=1e-14)


def test_a_statistic_says_nothing_of_a_member_that_no_reference_has():
    with pytest.raises(howfar.InputError, match="universe="):
        howfar.pairwise([{7}], [{1}, {2}], "seuclidean")


def test_weights_follow_the_universe():
    assert howfar.distance({"a", "b"}, {"b"}, "jaccard", universe=["b", "a"], w=[1, 3]) == pytest.approx(3 / 4)
    with pytest.raises(howfar.InputError, match="w needs universe="):
        howfar.distance({"a", "b"}, {"b"}, "jaccard", w=[1, 3])


def test_a_pandas_series_labels_the_result():
    tags = pd.Series([{"a", "b"}, {"b"}], index=["p", "q"])
    assert howfar.pairwise(tags, metric="jaccard").loc["p", "q"] == 1 / 2


def test_your_own_function_gets_the_sets():
    with pytest.warns(howfar.HowfarWarning, match="pair by pair"):
        assert howfar.distance({1, 2}, {2, 3, 4}, lambda a, b: 1 - len(a & b) / len(a | b)) == 3 / 4


@pytest.mark.parametrize(
    ("X", "params", "message"),
    [
        ([{1}, None], {}, "row 1 of X"),
        ([{1}, [2]], {}, "row 1 of X is not a set"),
        ([{1}, {7}], {"universe": range(3)}, "7 in row 1 of X is not in universe"),
        ([{1}], {"universe": 5}, "every possible member"),
    ],
)
def test_refusals(X, params, message):
    with pytest.raises(howfar.HowfarError, match=message):
        howfar.pairwise(X, metric="jaccard", **params)


@pytest.mark.parametrize(
    "member", [np.datetime64("2020-01-02"), np.datetime64(1, "ns"), pd.Timestamp(1), pd.Timestamp("2020-01-02 03:04Z")]
)
def test_times_are_still_themselves_once_saved(member, tmp_path):
    howfar.Index(pd.Series([{member}, {2}], index=["p", pd.NaT]), "jaccard").save(tmp_path / "index")
    assert howfar.Index.load(tmp_path / "index").neighbors({member}, k=2).distances.tolist() == [[0, 1]]
