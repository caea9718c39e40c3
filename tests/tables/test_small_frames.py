"""A few rows give judgement little evidence, and frames have labels and types that files lack."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from howfar import InputError, Space

VALUES = np.array([[1, 2.0, 7], [3, 5, 4], [9, 1, 6]])


def kinds_of(table):
    decisions = Space(table).decisions()
    return dict(zip(decisions["column"], decisions["kind"], strict=True))


@pytest.mark.parametrize(
    ("fitted", "asked"),
    [([10, 20, 30], [30, 20, 10]), ([0, 1, 2], [2, 1, 0]), ([2, 1, 0], [0, 1, 2]), ([2, 0, 1], [1, 2, 0])],
)
def test_columns_named_by_numbers_are_aligned_by_name(fitted, asked):
    frame = pd.DataFrame(VALUES, columns=fitted)
    space = Space(frame)
    step = asked[1] - asked[0]
    as_range = pd.RangeIndex(asked[0], asked[-1] + step, step)
    rows = frame[asked].set_axis(as_range if list(as_range) == asked else asked, axis=1)
    assert (space.matrix(rows)[0] == space.matrix()[0]).all()
    assert (space.matrix(VALUES)[0] == space.matrix()[0]).all()


@pytest.mark.parametrize("ignore", [0, [0], np.array([0]), pd.Index([0, 0])], ids=repr)
def test_any_way_to_name_columns_leaves_them_out(ignore):
    assert Space(VALUES, ignore=ignore).feature_names == ["1", "2"]


def test_coordinates_of_0_and_1_are_a_place():
    table = {"lat": [0, 0, 1], "lon": [0, 1, 0], "long": ["yes", "no", "no"]}
    assert kinds_of(table) == {"lat": "place", "lon": "place", "long": "flag"}
    assert Space(table, metric="haversine").matrix()[0][0, 1] == pytest.approx(6371.0088 * np.pi / 180)


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("cust", ["C1", "C2", "C10"], "id"),
        ("key", ["ab", "cd", "ef"], "id"),
        ("code", ["007", "0E0", "NA", "12", "A9"], "id"),
        ("city", ["Oslo", "Lima", "Pune"], "category"),
        ("feedback", ["good", "bad", "fair"], "category"),
        ("resid", [1, -2, 4], "number"),
        ("salary", list(range(10_000_000, 10_030_000, 1000)), "number"),
    ],
)
def test_a_first_column_whose_values_all_differ(name, cells, kind):
    assert kinds_of({name: cells, "x": np.arange(len(cells)) / 7})[name] == kind


def test_an_explanation_has_the_frame_s_own_values(tmp_path):
    frame = pd.DataFrame(
        {
            "member": [True, False, True],
            "owner": [1, 0, 0],
            "zip": [10115, 20095, 10115],
            "joined": pd.to_datetime(["2024-01-31", "2023-05-06", "2020-01-01"]),
        }
    )
    Space(frame).save(tmp_path / "saved")
    for space in (Space(frame), Space.load(tmp_path / "saved")):
        found = space.explain(0, frame.iloc[[1]]).set_index("column")
        assert found["a"].to_dict() == frame.iloc[0].to_dict()
        assert found["b"].to_dict() == frame.iloc[1].to_dict()


@pytest.mark.parametrize("given", ["p03", ["p03", "p04"]])
def test_ids_given_as_rows_point_to_the_right_argument(people, given):
    with pytest.raises(InputError, match="pass ids="):
        Space(people).neighbors(given)


@pytest.mark.parametrize("metric", ["cosine", "correlation", "canberra", "euclidean"])
def test_unscaled_counts_get_the_plain_formula_s_answer(metric):
    counts = pd.DataFrame({"a": [1, 0, 1], "b": [0, 0, 0], "c": [3, 1, 2], "d": [5, 5, 5]})
    found = Space(counts, metric=metric, scale="none").matrix()[0]
    np.testing.assert_allclose(found, cdist(counts, counts, metric), atol=1e-14)


def test_a_row_without_a_place_is_named():
    table = {"name": ["Oslo", "Lima", "Pune"], "lat": [59.9, None, 18.5], "lon": [10.7, -77, 73.8]}
    with pytest.raises(InputError, match="'lat' or 'lon' is missing in the row with id 'Lima'"):
        Space(table, metric="haversine")


def test_numbering_the_rows_is_a_way_out_of_a_repeated_index():
    joined = pd.concat([pd.DataFrame(VALUES), pd.DataFrame(VALUES + 1)])
    with pytest.raises(InputError, match="id=False"):
        Space(joined)
    assert Space(joined, id=False).ids.tolist() == list(range(6))


def test_a_new_row_may_spell_sets_and_durations_another_way():
    space = Space(pd.DataFrame({"tags": [{"a"}, {"a", "b"}], "wait": pd.to_timedelta([1, 3], "h")}))
    assert space.matrix({"tags": "b|a", "wait": pd.Timedelta("3h")})[0].tolist() == [[2.5, 0]]
