import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from howfar import InputError, InputTypeError, Space
from howfar.engine.matrix import matrix


def test_neighbours_are_the_sorted_matrix_with_duplicates(people):
    table = pd.concat([people, *[people.iloc[[5]]] * 6], ignore_index=True).assign(id=range(100, 166))
    space = Space(table)
    whole = space.pairwise().to_numpy(copy=True)
    np.fill_diagonal(whole, np.inf)
    nearest = np.argsort(whole, axis=1, kind="stable")[:, :3]
    assert_array_equal(space.neighbors(k=3).indices, nearest)
    picked = space.neighbors(ids=[165, "105", 101.0], k=3)
    assert_array_equal(picked.indices, nearest[[65, 5, 1]])
    assert_array_equal(picked.ids, nearest[[65, 5, 1]] + 100)
    radius = whole[1, nearest[1, 2]]
    found = space.within(ids=[165, 101], radius=radius).to_frame()
    assert found.groupby("id").size().to_dict() == {101: 3, 165: (whole[65] <= radius).sum()}


def test_new_rows_use_training_statistics_and_may_have_new_levels_and_gaps(people, expected_parts):
    training, new = people[:50], people[50:].copy()
    new.loc[51, ["city", "plan"]] = "Lagos", None
    new.loc[52, ["age", "member", "joined"]] = None
    new.loc[53, "income"] = 1e9
    expected = sum(expected_parts(new, training).values())
    shuffled = new[new.columns[::-1]].rename(columns=str.upper).assign(extra=1)
    found = Space(training).pairwise(shuffled)
    assert_allclose(found, expected, rtol=1e-12)
    assert (list(found.index), list(found.columns)) == (list(new.id), list(training.id))


@pytest.mark.parametrize("missing", ["median", "skip", "knn"])
@pytest.mark.parametrize("metric", ["manhattan", "euclidean", "minkowski:p=1.7", "chebyshev", "gower"])
def test_a_row_has_the_same_bits_whatever_is_asked_with_it(people, metric, missing):
    space = Space(people, metric=metric, missing=missing, weights={"age": 0.37, "city": 1.9})
    with_a_new_gap = pd.concat([people, people[:1].assign(age=np.nan, city=None)])
    assert_array_equal(space.pairwise(with_a_new_gap)[:-1], space.pairwise())


def test_one_row_in_every_form(people, tmp_path):
    space, row = Space(people), people.iloc[[7]]
    row.to_csv(tmp_path / "new.csv", index=False, sep=";", decimal=",")
    record = row.iloc[0].to_dict()
    forms = [row, row.iloc[0], record, [record], pl.from_pandas(row), pa.table(row), tmp_path / "new.csv"]
    for form in [*forms, row.to_numpy(), list(record.values())[1:]]:
        found = space.neighbors(form, k=1)
        assert (found.ids[0, 0], found.distances[0, 0]) == ("p07", 0)
    assert space.neighbors(people[:0]).indices.shape == (0, 10)


def test_flags_and_codes_match_across_types():
    space = Space({"zip": ["01234", "99999", "01234"], "paid": ["Yes", "No", "no"], "n": [1.0, 0.0, 1.0]})
    assert space.pairwise({"zip": 1234, "paid": True, "n": "1"}).row(0)[1:] == (0, 3, 1)


def test_bad_questions(people):
    space = Space(people)
    with pytest.raises(InputError, match=r"no column 'income' .* Did you mean 'incom'"):
        space.neighbors(people.rename(columns={"income": "incom"}))
    with pytest.raises(InputError, match=r"No row has the id 'p1'. Did you mean"):
        space.neighbors(ids=["p1"])
    with pytest.raises(InputError, match=r"'age' holds numbers, but row 0 .* 'old'"):
        space.neighbors(people[:1].assign(age="old"))
    with pytest.raises(InputError, match="only 59 other rows"):
        space.neighbors(ids="p01", k=60)
    with pytest.raises(InputTypeError, match="Did you mean 'ignore'"):
        Space(people, ignor="age")
    with pytest.raises(InputTypeError, match="not both"):
        space.neighbors(people, ids="p01")


@pytest.mark.parametrize(
    ("options", "hint"),
    [
        ({"metric": "gover"}, "'gower'"),
        ({"scale": "robustt"}, "'robust'"),
        ({"missing": "medain"}, "'median'"),
        ({"repeats": "agregate"}, "'aggregate'"),
        ({"kinds": {"age": "categry"}}, "'category'"),
        *(({option: "incme"}, "'income'") for option in ("id", "target", "columns", "ignore")),
        ({"weights": {"incme": 2}}, "'income'"),
    ],
)
def test_mistakes_name_the_nearest_valid_value(people, options, hint):
    with pytest.raises(InputError, match=f"Did you mean {hint}"):
        Space(people, **options)


def test_frames_come_back_in_the_callers_kind(people):
    expected = Space(people).neighbors().distances
    nullable = people.convert_dtypes().astype({"city": "category"})
    in_arrow = people.convert_dtypes(dtype_backend="pyarrow")
    for table in (nullable, in_arrow, people.astype(object), pl.from_pandas(people), pa.table(people)):
        space = Space(table)
        assert_array_equal(space.neighbors().distances, expected)
        for frame in (space.columns, space.explain("p01", "p02"), space.pairwise(), space.neighbors().to_frame()):
            assert type(frame) is type(table)


def test_a_pandas_index_labels_the_rows(people):
    for index in (
        pd.Index(people.id),
        pd.date_range("2024-01-01", periods=60),
        pd.MultiIndex.from_frame(people[["id", "city"]]),
    ):
        space = Space(people.drop(columns="id").set_axis(index))
        assert list(space.ids) == list(index)
        assert space.neighbors(ids=[index[4]], k=1).to_frame().id[0] == index[4]


def test_the_callers_data_is_neither_changed_nor_followed(rng):
    X = rng.normal(size=(30, 3))
    X[2, 1] = np.nan
    before = X.copy()
    spaces = [Space(X), Space(pd.DataFrame(X, copy=False))]
    spaces[0].transform()
    assert_array_equal(X, before)
    X[:] = 0
    for space in spaces:
        assert_array_equal(space.transform(), Space(before).transform())


def test_refitting_equals_starting_again(people):
    space = Space(people, target="plan").refit(np.arange(10, 50), metric="minkowski", p=3, scale="robust")
    fresh = Space(people[10:50], target="plan", metric="minkowski:p=3", scale="robust")
    pd.testing.assert_frame_equal(space.pairwise(), fresh.pairwise())
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(space)).pairwise(), fresh.pairwise())


def test_held_out_rows_pairs_and_the_engines_source(people):
    space = Space(people).refit(target="PLAN")
    whole = Space(people, target="plan").pairwise().to_numpy()
    assert_array_equal(space.paired([3, 9], [7, 1]), whole[[3, 9], [7, 1]])
    assert_array_equal(matrix(space.source()), whole)
    held_out = space.refit(range(50)).source(space.table.take(np.arange(50, 60)))
    assert_array_equal(matrix(held_out), Space(people[:50], target="plan").pairwise(people[50:]))
    with pytest.raises(InputError, match="cannot become the target"):
        space.refit(target="id")


def test_a_sample_is_reproducible_and_only_on_request(people):
    first, again, other = (list(Space(people, sample=20, seed=seed).ids) for seed in (1, 1, 2))
    assert first == again == sorted(first) != other
    assert (len(first), len(Space(people)), len(Space(people, sample=999))) == (20, 60, 60)


@pytest.mark.parametrize("metric", ["manhattan", "cosine", "hamming"])
def test_rows_that_were_read_once_serve_every_question(people, metric):
    space = Space(people, metric=metric)
    rows = space.read(pl.from_pandas(people[:3]))
    assert isinstance(space.pairwise(rows), pl.DataFrame)
    assert isinstance(space.pairwise(space.read(people[:3].to_dict("list"))), pd.DataFrame)
    assert space.neighbors(rows, k=1).ids.ravel().tolist() == ["p00", "p01", "p02"]
    owners = [space.view.votes[vote][0] for vote in space.view.vector_owners]
    assert all(name.startswith(owner) for name, owner in zip(space.feature_names, owners, strict=True))
