import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import howfar

COLUMNS = {"a": [0, 3, 6], "b": [0.0, 4.0, 8.0]}
PEOPLE = pd.DataFrame(COLUMNS, index=["ann", "bo", "cy"])


def test_pandas_labels():
    expected = pd.DataFrame([[0.0, 5, 10]], index=["ann"], columns=PEOPLE.index)
    pd.testing.assert_frame_equal(howfar.pairwise(PEOPLE[:1], PEOPLE), expected, check_dtype=False)
    assert howfar.paired(PEOPLE, PEOPLE[::-1]).to_dict() == {"ann": 10, "bo": 0, "cy": 10}
    found = howfar.neighbors(PEOPLE, k=1)
    assert found.ids.tolist() == [["bo"], ["ann"], ["bo"]]
    assert found.to_frame().iloc[2].to_dict() == {"id": "cy", "rank": 1, "neighbor": "bo", "distance": 5}


@pytest.mark.parametrize("kind", [pl.DataFrame, pa.table])
def test_frames_come_back_in_kind(kind):
    frame = kind(COLUMNS)
    matrix, pairs = howfar.pairwise(frame), howfar.within(frame, radius=5).to_frame()
    assert type(matrix) is type(pairs) is type(frame)
    assert pl.DataFrame(matrix).row(1, named=True) == {"id": 1, "0": 5, "1": 0, "2": 5}
    assert pl.DataFrame(pairs).rows() == [(0, 1, 1, 5), (1, 1, 0, 5), (1, 2, 2, 5), (2, 1, 1, 5)]


def test_arrays_give_polars():
    assert howfar.neighbors(np.eye(2), k=1).to_frame().columns == ["id", "rank", "neighbor", "distance"]


def test_columns_are_aligned_by_name():
    assert howfar.paired(pl.DataFrame(COLUMNS).select("b", "a"), PEOPLE).tolist() == [0, 0, 0]
    assert howfar.distance(PEOPLE.loc["bo"][::-1], PEOPLE.loc["bo"]) == 0
    assert howfar.Index(PEOPLE).neighbors(PEOPLE[["b", "a"]], k=1).distances.tolist() == [[0]] * 3
    with pytest.raises(ValueError, match="X has no column 'b'"):
        howfar.pairwise(PEOPLE[["a"]], PEOPLE)


def test_a_gap_is_named_by_its_labels():
    frame = PEOPLE.astype({"a": "Int64"})
    frame.loc["bo", "a"] = pd.NA
    with pytest.raises(ValueError, match=r"id 'bo'.*column 'a'"):
        howfar.pairwise(frame)
    assert howfar.pairwise(frame, missing="skip").loc["ann", "bo"] == pytest.approx(32**0.5)


def test_text_and_large_integers_are_refused():
    with pytest.raises(TypeError, match=r"'name'.*Space"):
        howfar.pairwise(PEOPLE.assign(name="x"))
    with pytest.raises(ValueError, match="too large"):
        howfar.pairwise(pl.DataFrame({"t": [2**53 + 1, None], "x": [0.5, 1]}), missing="skip")


def test_float32_frames_give_float32():
    assert howfar.neighbors(pl.DataFrame(COLUMNS).cast(pl.Float32), k=1).distances.dtype == np.float32


@pytest.mark.parametrize("other", ["float32", "float64", "int8", "int32", "int64", "uint32", "uint64", "bool"])
@pytest.mark.parametrize("first", ["float32", "int16", "int32", "int64"])
@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_columns_of_any_two_types_keep_their_values(kind, first, other):
    columns = {"a": np.array([0, 2**24 + 1]).astype(first), "b": np.array([0, 2**25 + 1]).astype(other)}
    found = howfar.neighbors(kind(columns), k=1, metric="manhattan").distances
    assert found.dtype == (np.float32 if first == other == "float32" else np.float64)
    assert found[0, 0] == sum(values[1].item() for values in columns.values())


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_a_large_integer_beside_floats_is_refused(kind):
    with pytest.raises(ValueError, match=r"9007199254740993 in row 1 of X, column 't' is too large"):
        howfar.pairwise(kind({"x": [0.5, 1], "t": [0, 2**53 + 1]}))
    assert howfar.neighbors(kind({"x": [0.0, 1e300], "t": [0, 1]}), k=1).distances[0, 0] == 1e300


def test_small_integers_with_gaps_give_float64():
    frame = pl.DataFrame({"a": [1, None], "b": [1, 2]}, {"a": pl.Int8, "b": pl.Int8})
    assert howfar.neighbors(frame, k=1, missing="skip").distances.tolist() == [[2**0.5]] * 2


def test_a_column_of_vectors_is_rows(rng):
    Y = rng.normal(size=(30, 5)).astype(np.float32)
    expected = howfar.neighbors(Y[:4], Y, k=3)
    named = pd.DataFrame({"title": "x", "embedding": list(Y)}, index=range(100, 130))
    listed = pl.DataFrame({"title": "x", "embedding": pl.Series(Y).arr.to_list()})
    for frame in (named, listed, listed.to_arrow()):
        alone = frame[["embedding"]] if frame is named else frame.select(["embedding"])
        for column in (frame["embedding"], alone, np.asarray(frame["embedding"])):
            assert np.array_equal(howfar.neighbors(Y[:4], column, k=3).distances, expected.distances)
        with pytest.raises(howfar.InputTypeError, match=r"Pass it alone, as Y\['embedding'\]"):
            howfar.neighbors(Y, frame)
    assert np.array_equal(howfar.neighbors(Y[:4], named["embedding"], k=3).ids, expected.indices + 100)
    with pytest.raises(howfar.InputError, match="different lengths"):
        howfar.neighbors(pd.Series([[1, 2], [1], None]), k=1)
