"""Hamming on anything that can be equal."""

import datetime
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from kinds.replay import replay, replay_alone

import howfar


def oracle(X, Y):
    return [[np.mean([a != b for a, b in zip(x, y, strict=True)]) for y in Y] for x in X]


@pytest.mark.parametrize("form", [list, np.array, lambda rows: np.array(rows, object)])
def test_tables_of_text(rng, form):
    X = rng.choice(["red", "r", "green", "only in X"], (12, 5)).tolist()
    Y = rng.choice(["red", "r", "green", "g", "only in Y"], (40, 5)).tolist()
    replay(form(X), form(Y), "hamming", oracle(X, Y))
    replay_alone(form(X), "hamming")


def test_strings_are_rows_of_characters(rng):
    X, Y = (["".join(row) for row in rng.choice(list("ACGé😀"), (count, 9))] for count in (10, 37))
    replay(X, Y, "hamming", oracle(X, Y))
    assert (
        howfar.distance("karolin", "kathrin", "hamming")
        == howfar.distance(list("karolin"), "kathrin", "hamming")
        == 3 / 7
    )
    assert howfar.distance(b"a\0", b"b\0", "hamming") == 1 / 2


def test_labels_keep_their_types():
    day = datetime.date(2020, 1, 1)
    X, Y = [[1, "1", day, 2**63 + 1, True]], [[1.0, 1, day, 2**63, 1], ["1", "1", "2020-01-01", 2**63 + 1, "x"]]
    replay(X, Y, "hamming", [[2 / 5, 3 / 5]])
    assert howfar.pairwise([["n/a", 2], [2**60 + 1, 2]], [[2**60, 2]], "hamming").tolist() == [[1 / 2], [1 / 2]]
    assert howfar.distance(["n/a", 2], [1, 2], "hamming") == 1 / 2
    hashes = np.array([[2**60, 5], [2**60 + 1, 5]])
    assert howfar.pairwise(hashes, metric="hamming")[0, 1] == 1 / 2


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_are_aligned_by_name(frame):
    Y = frame({"colour": ["red", "blue"], "size": [1, 2], "sold": [True, False]})
    X = frame({"sold": [True], "colour": ["blue"], "size": [2]})
    assert howfar.neighbors(X, Y, k=2, metric="hamming").distances.tolist() == [[1 / 3, 2 / 3]]


def as_categories(columns):
    return pd.DataFrame(columns).astype("category")


def as_polars_categories(columns):
    return pl.DataFrame(columns).with_columns(pl.col("colour").cast(pl.Categorical))


@pytest.mark.parametrize(
    "frame",
    [pd.DataFrame, partial(pd.DataFrame, dtype=object), as_categories, pl.DataFrame, as_polars_categories, pa.table],
)
def test_a_long_frame_is_read_as_its_cells_are(rng, frame):
    levels = {"colour": ["red", "r", "red\0dish", None], "size": [1, 2, 3, 4], "sold": [True, False, True, False]}
    if frame is as_categories:
        levels["colour"][2] = "reddish"
    columns = {name: [some[i] for i in rng.integers(4, size=2100)] for name, some in levels.items()}
    rows, query = [list(row) for row in zip(*columns.values(), strict=True)], [["red", 2, True], ["new", 1.0, False]]
    found = howfar.pairwise(frame(columns), query, "hamming", missing="skip", out=np.empty((2100, 2)))
    np.testing.assert_array_equal(found, howfar.pairwise(rows, query, "hamming", missing="skip"))


def test_two_rows_of_a_pandas_frame():
    table = pd.DataFrame({"colour": ["red", "blue"], "size": [1, 1]})
    assert howfar.distance(table.iloc[0], table.iloc[1][::-1], "hamming") == 1 / 2


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA, pd.NaT])
def test_a_gap_is_named_or_skipped(gap):
    X = [["a", "bb", "c"], ["a", gap, "d"]]
    with pytest.raises(howfar.InputError, match="row 1 of X, column 1"):
        howfar.pairwise(X, metric="hamming")
    assert howfar.pairwise(X, metric="hamming", missing="skip")[0, 1] == 1 / 2


def test_weights_follow_the_columns():
    assert howfar.distance(["a", "bb"], ["a", "cc"], "hamming", w=[1, 3]) == 3 / 4


@pytest.mark.parametrize(
    ("X", "Y", "message"),
    [
        (["abc", "abcd"], None, "row 1 of X has 4.*levenshtein"),
        (["abc"], ["abcd"], "X has 3 and Y has 4.*levenshtein"),
        (["abc", None], None, "row 1 of X"),
        ([["a", "b"], ["c"]], None, "different lengths"),
        ([1, 2, 3], None, "flat list"),
        ([[1.0, np.inf]], None, "infinite"),
    ],
)
def test_refusals(X, Y, message):
    with pytest.raises(howfar.InputError, match=message):
        howfar.pairwise(X, Y, "hamming")


@pytest.mark.parametrize("kind", ["M8", "m8"])
def test_times_are_equal_in_any_unit(kind):
    X = np.array([[1, 2, "NaT"]], object).astype(f"{kind}[s]")
    assert howfar.pairwise(X, X.astype(f"{kind}[ns]"), "hamming", missing="skip") == 0
