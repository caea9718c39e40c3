"""Edit distances."""

from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from kinds.replay import replay, replay_alone
from oracles import assert_matches_match, assert_neighbors_match
from rapidfuzz import distance as fuzz

import howfar

SCORERS = {
    "levenshtein": fuzz.Levenshtein,
    "damerau_levenshtein": fuzz.DamerauLevenshtein,
    "jaro_winkler": fuzz.JaroWinkler,
    "lcs": fuzz.LCSseq,
}


def words(rng, count, longest=12):
    return ["".join(rng.choice(list("abcé😀 "), rng.integers(longest))) for _ in range(count)]


@cache
def edits(a, b):
    if not (a and b):
        return len(a + b)
    return min(edits(a[1:], b) + 1, edits(a, b[1:]) + 1, edits(a[1:], b[1:]) + (a[0] != b[0]))


@pytest.mark.parametrize("metric", SCORERS)
@pytest.mark.parametrize("longest", [12, 150])
def test_every_call_agrees_with_one_pair_at_a_time(rng, metric, longest):
    X, Y = words(rng, 40, longest), [*words(rng, 70, longest), ""]
    replay(X, Y, metric, [[SCORERS[metric].distance(x, y) for y in Y] for x in X], atol=1e-15)
    assert not replay_alone(Y, metric).diagonal().any()


def test_a_few_long_strings(rng):
    X = words(rng, 6, 3000)
    assert howfar.pairwise(X, metric="lcs").tolist() == [[fuzz.LCSseq.distance(a, b) for b in X] for a in X]


def test_levenshtein_is_its_definition(rng):
    X = words(rng, 20, 8)
    assert howfar.pairwise(X, metric="levenshtein").tolist() == [[edits(a, b) for b in X] for a in X]


def test_textbook_values():
    assert howfar.distance("ca", "abc", "damerau_levenshtein") == 2  # 3 if a stretch could be edited only once
    assert howfar.distance("abcde", "axce", "lcs") == 2
    assert howfar.distance("MARTHA", "MARHTA", "jaro_winkler") == pytest.approx(0.7 / 18)
    assert howfar.distance("MARTHA", "MARHTA", "jaro_winkler", prefix_weight=0) == pytest.approx(1 / 18)


@pytest.mark.parametrize("metric", SCORERS)
def test_cutoffs_change_no_answer(rng, metric):
    X, Y = words(rng, 300, 9), words(rng, 5000, 9)
    matrix = howfar.pairwise(X, Y, metric)
    assert_neighbors_match(howfar.neighbors(X, Y, k=7, metric=metric), matrix)
    for radius in (0, 1.5, *np.unique(matrix[:9])[[2, 3, 5]]):
        assert_matches_match(howfar.within(X, Y, radius=radius, metric=metric), matrix, radius)


@pytest.mark.parametrize(
    "form",
    [
        tuple,
        np.array,
        pd.Index,
        pd.array,
        pd.Categorical,
        lambda s: dict(enumerate(s)).values(),
        pd.Series,
        pl.Series,
        lambda s: pa.chunked_array([s]),
        lambda s: pl.DataFrame({"name": s}),
    ],
)
def test_a_column_in_any_container(form):
    found = howfar.neighbors(form(["kitten", "sitting", "mitten"]), k=1, metric="levenshtein")
    assert (found.indices.tolist(), found.distances.tolist()) == ([[2], [0], [0]], [[1], [3], [1]])


def test_a_pandas_index_labels_the_result():
    names = pd.Series(["ann", "anne"], index=["p", "q"])
    assert howfar.pairwise(names, metric="levenshtein").loc["p", "q"] == 1
    assert howfar.neighbors("anna", names, k=1, metric="levenshtein").ids.tolist() == [["p"]]


def test_no_strings_give_an_empty_result():
    assert howfar.pairwise([], ["a"], "lcs").shape == (0, 1)
    assert howfar.pairwise(["a"], [], "lcs").shape == (1, 0)


@pytest.mark.parametrize(
    ("X", "params", "message"),
    [
        (["a", None], {}, r"missing value \(None\) in row 1 of X"),
        (pd.Series(["a", None], index=["p", "q"]), {}, r"row 1 \(id 'q'\)"),
        (["a", 5], {}, "5 in row 1 of X is not a string"),
        (np.ones((2, 2)), {}, "one column of strings"),
        (["a"], {"missing": "skip"}, "no meaning"),
        (["a"], {"prefix_weight": 0.3}, "0 to 0.25"),
    ],
)
def test_refusals(X, params, message):
    with pytest.raises(howfar.HowfarError, match=message):
        howfar.pairwise(X, metric="jaro_winkler", **params)


def test_strings_under_a_metric_of_numbers_point_to_the_right_one():
    with pytest.raises(howfar.InputTypeError, match="levenshtein"):
        howfar.pairwise(["ann", "anne"])


def test_your_own_function_gets_the_strings():
    with pytest.warns(howfar.HowfarWarning, match="pair by pair"):
        assert howfar.pairwise(["a", "abc"], ["ab"], lambda a, b: len(a) - len(b)).tolist() == [[-1], [1]]
