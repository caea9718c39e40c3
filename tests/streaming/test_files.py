"""Rows from .npy and Parquet files give what the same rows give from memory."""

import os

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import psutil
import pytest
from tiled_cases import CASES, assert_same_bits, assert_same_hits, with_ties

import howfar
from howfar import InputError

# With no budget a small file is read whole.
BUDGETS = pytest.mark.parametrize("memory", [None, "200kB"])


@BUDGETS
@pytest.mark.parametrize("case", ["ties", "embeddings", "fitted", "deviations", "flags", "bits", "strings"])
def test_npy_files_on_either_side(rng, tmp_path, case, memory):
    make, options = CASES[case]
    X, Y = make(rng, 200), make(rng, 2500)
    np.save(tmp_path / "X.npy", X)
    np.save(tmp_path / "Y.npy", Y)
    expected, own = howfar.neighbors(X, Y, **options), howfar.neighbors(Y, **options)
    with howfar.settings(memory=memory):
        assert_same_hits(howfar.neighbors(X, tmp_path / "Y.npy", **options), expected)
        assert_same_hits(howfar.neighbors(tmp_path / "X.npy", Y, **options), expected)
        assert_same_hits(howfar.neighbors(tmp_path / "Y.npy", **options), own)


@BUDGETS
@pytest.mark.parametrize("view", [lambda a: a, np.asarray, lambda a: a[::-2, 1:], lambda a: a.T.T[100:]])
@pytest.mark.parametrize(("mode", "order"), [("r", "C"), ("r+", "F"), ("c", "C")])
def test_mapped_arrays_as_they_are_now(rng, tmp_path, memory, view, mode, order):
    np.save(tmp_path / "Y.npy", np.array(with_ties(rng, 3000, 9), order=order))
    mapped = np.load(tmp_path / "Y.npy", mmap_mode=mode)
    if mode != "r":
        mapped[::3] += 0.5
    Y = np.array(view(mapped))
    expected = howfar.neighbors(Y[:40], Y)
    with howfar.settings(memory=memory):
        assert_same_hits(howfar.neighbors(Y[:40], view(mapped)), expected)
    assert_same_bits(np.array(view(mapped)), Y)


@pytest.mark.parametrize("options", [{"covariance": "robust"}, {"covariance": "shrunk"}])
def test_every_covariance_is_fitted_from_a_file(rng, tmp_path, options):
    Y = rng.standard_t(3, size=(3000, 4))
    np.save(tmp_path / "Y.npy", Y)
    expected = howfar.pairwise(Y[:3], Y, "mahalanobis", **options)
    with howfar.settings(memory="100kB"):
        assert_same_bits(howfar.pairwise(Y[:3], tmp_path / "Y.npy", "mahalanobis", **options), expected)


@BUDGETS
@pytest.mark.parametrize("suffix", [".npy", ".parquet"])
def test_a_folder_is_read_in_the_order_of_its_numbers(rng, tmp_path, memory, suffix):
    Y = with_ties(rng, 3000, 5)
    for number, part in enumerate(np.split(Y, [0, 1, 1, 7, 90, 100, 200, 300, 400, 2000, 2999])):
        path = tmp_path / f"part.{number}{suffix}"
        np.save(path, part) if suffix == ".npy" else pl.DataFrame(part, list("abcde"), orient="row").write_parquet(path)
    (tmp_path / f"_metadata{suffix}").write_text("not rows")
    expected = howfar.neighbors(Y[:30], Y)
    listed = howfar.scan([tmp_path / f"part.{number}{suffix}" for number in range(12)])
    with howfar.settings(memory=memory):
        for rows in (tmp_path, str(tmp_path), str(tmp_path / f"part.*{suffix}"), listed):
            assert_same_hits(howfar.neighbors(Y[:30], rows), expected)


@BUDGETS
@pytest.mark.parametrize("index", [None, "name"])
def test_a_pandas_index_names_the_rows_and_is_no_column(rng, tmp_path, memory, index):
    frame = pd.DataFrame(rng.normal(size=(6000, 3)), rng.permutation(6000) + 10, list("abc")).rename_axis(index)
    frame.to_parquet(tmp_path / "t.parquet", row_group_size=2500)
    queries = frame.iloc[:9, ::-1]
    expected, matrix = howfar.within(queries, frame, radius=0.4), howfar.pairwise(queries, frame)
    with howfar.settings(memory=memory):
        found = howfar.within(queries, tmp_path / "t.parquet", radius=0.4)
        assert_same_hits(found, expected)
        pd.testing.assert_frame_equal(found.to_frame(), expected.to_frame())
        pd.testing.assert_frame_equal(howfar.pairwise(queries, tmp_path / "t.parquet"), matrix, check_names=False)


@BUDGETS
@pytest.mark.parametrize("dtype", [pl.List(pl.Float32), pl.Array(pl.Float32, 16)])
def test_a_column_of_vectors_beside_ids_and_text(rng, tmp_path, memory, dtype):
    Y, ids = rng.normal(size=(4000, 16)).astype(np.float32), [f"doc {i}" for i in range(4000)]
    table = pl.DataFrame({"id": ids, "title": ids[::-1], "year": 2000, "embedding": pl.Series(Y).cast(dtype)})
    table.write_parquet(tmp_path / "t.parquet")
    expected = howfar.neighbors(Y[:20], Y, metric="cosine")
    with howfar.settings(memory=memory):
        found = howfar.neighbors(Y[:20], tmp_path / "t.parquet", metric="cosine")
        titled = howfar.neighbors(Y[:20], howfar.scan(tmp_path / "t.parquet", id="title"), metric="cosine")
    (tmp_path / "t.parquet").unlink()
    assert_same_bits(found.distances, expected.distances)
    assert found.ids.tolist() == np.array(ids)[expected.indices].tolist()
    assert titled.to_frame()["neighbor"].to_list() == np.array(ids[::-1])[expected.indices].ravel().tolist()


@BUDGETS
@pytest.mark.parametrize("case", ["series", "strings"])
def test_series_and_strings_in_parquet(rng, tmp_path, memory, case):
    make, options = CASES[case]
    rows = make(rng, 3000)
    pl.DataFrame({"row": rows, "key": range(5, 3005)}).write_parquet(tmp_path / "t.parquet")
    expected = howfar.neighbors(rows[:9], rows, **options)
    with howfar.settings(memory=memory):
        found = howfar.neighbors(rows[:9], howfar.scan(tmp_path / "t.parquet", columns="row", id="key"), **options)
    assert_same_bits(found.distances, expected.distances)
    assert_same_bits(found.ids, expected.indices + 5)


@BUDGETS
def test_files_are_matched_by_column_name_and_folders_may_be_columns(rng, tmp_path, memory):
    whole = pl.DataFrame({"a": rng.integers(9, size=4000), "b": rng.random(4000), "year": [2025, 2026] * 2000})
    whole = whole.sort("year", maintain_order=True)
    for year, columns in ((2025, [pl.col("a").cast(pl.Int8), "b"]), (2026, ["b", "a"])):
        (tmp_path / f"year={year}").mkdir()
        whole.filter(year=year).select(columns).write_parquet(tmp_path / f"year={year}" / "0.parquet")
    expected = howfar.neighbors(whole[::99], whole)
    with howfar.settings(memory=memory):
        assert_same_hits(howfar.neighbors(whole[::99], tmp_path), expected)


def test_an_index_reads_a_file(rng, tmp_path):
    Y = rng.normal(size=(50, 4))
    pl.DataFrame({"id": range(100, 150), "v": Y}).write_parquet(tmp_path / "t.parquet")
    np.save(tmp_path / "X.npy", Y[:5])
    assert howfar.Index(tmp_path / "t.parquet").neighbors(tmp_path / "X.npy", k=1).ids.ravel().tolist() == [
        *range(100, 105)
    ]


def test_under_a_metric_of_text_a_file_name_is_a_row():
    assert howfar.pairwise("a.npy", "b.npy", "levenshtein").tolist() == [[1]]


def test_files_that_cannot_be_used_say_why(rng, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("rows.npy", rng.random((3000, 4)))
    np.save("rows2.npy", rng.random((9, 5)))
    pl.DataFrame({"a": 1.0, "colour": ["red", "blue"] * 3000}).write_parquet("one.parquet")
    pl.DataFrame({"b": [1.0]}).write_parquet("two.parquet")
    pl.DataFrame({"u": [[1.0]], "v": [[2.0]]}).write_parquet("vectors.pq")
    for suffix in ("npy", "parquet"):
        source = tmp_path / ("rows.npy" if suffix == "npy" else "one.parquet")
        (tmp_path / f"cut.{suffix}").write_bytes(source.read_bytes()[:300])
    for rows, message in [
        ("row.npy", "no file row.npy. Did you mean 'rows.npy'"),
        ("cut.npy", "Cannot read .*cut.npy"),
        ("cut.parquet", "Cannot read .*cut.parquet.*cut short"),
        ("rows*.npy", "same dtype and columns"),
        ("[ot]*.parquet", "has the column"),
        (tmp_path, "both .npy and Parquet"),
        ("vectors.pq", r"columns='u'"),
        ("one.parquet", "Column 'colour' of one.parquet holds String.*Space"),
    ]:
        with pytest.raises(howfar.HowfarError, match=message):
            howfar.neighbors(rows, k=1)
    with howfar.settings(memory="100kB"), pytest.raises(InputError, match="labels, which cannot be read a block"):
        howfar.neighbors("one.parquet", metric="hamming")
    with pytest.raises(InputError, match=r"no column 'color'\. Did you mean 'colour'"):
        howfar.scan("one.parquet", columns=["color"])
    scanned = howfar.scan("rows.npy")
    np.save("rows.npy", rng.random((3000, 4)))
    with pytest.raises(InputError, match="has changed since it was opened"):
        howfar.neighbors(scanned)


@BUDGETS
@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(100, 3100),
        pd.RangeIndex(6000, 0, -2),
        pd.RangeIndex(3000, name="key"),
        pd.MultiIndex.from_product([range(1000), list("xyz")]),
    ],
)
def test_any_saved_index_names_the_rows_and_is_not_compared(rng, tmp_path, memory, index):
    frame = pd.DataFrame(rng.random((3000, 3)), index, list("abc"))
    frame.to_parquet(tmp_path / "t.parquet", row_group_size=700)
    expected = howfar.neighbors(frame.values[:50], frame.values)
    with howfar.settings(memory=memory):
        found = howfar.neighbors(frame.values[:50], tmp_path / "t.parquet")
    assert_same_bits(found.distances, expected.distances)
    assert list(map(str, found.ids.ravel())) == list(map(str, index[expected.indices.ravel()]))


@pytest.mark.parametrize("dropped", [[], [3], [70]])
def test_pandas_may_write_the_index_of_only_some_files_as_a_column(rng, tmp_path, dropped):
    frame = pd.DataFrame(rng.random((100, 3)), range(5, 105), list("abc"))
    parts = [part.drop(part.index.intersection([5 + at for at in dropped])) for part in (frame[:50], frame[50:])]
    for number, (part, whole) in enumerate(zip(parts, (frame[:50], frame[50:]), strict=True)):
        (whole if len(part) == 50 else part).to_parquet(tmp_path / f"{number}.parquet")
    assert_same_hits(howfar.neighbors(tmp_path), howfar.neighbors(pd.concat(parts)))


def test_a_column_called_id_comes_before_what_filtering_left_of_an_index(rng, tmp_path):
    frame = pd.DataFrame({"id": list("abcd"), "v": list(rng.random((4, 3)))})
    frame.iloc[[0, 1, 3]].to_parquet(tmp_path / "t.parquet")
    assert howfar.neighbors(tmp_path / "t.parquet", k=1).to_frame()["id"].to_list() == list("abd")


def lists_with_gaps(rng):
    rows = rng.integers(256, size=(1500, 6)).astype(float)
    rows[1200, 2] = np.nan
    column = pl.Series(rows).cast(pl.List(pl.Float64)).list.eval(pl.element().fill_nan(None).cast(pl.UInt8))
    return rows, column, {"missing": "skip"}


def absent_vectors(rng):
    rows = rng.random((1500, 6), np.float32)
    rows[[0, 1200]] = np.nan
    column = pl.Series([None if np.isnan(row[0]) else row.tolist() for row in rows], dtype=pl.List(pl.Float32))
    return rows, column, {"missing": "skip", "undefined": "nan"}


def float32_series(rng):
    rows = [rng.random(rng.integers(3, 6), np.float32) for _ in range(900)]
    return rows, pl.Series([row.tolist() for row in rows], dtype=pl.List(pl.Float32)), {"metric": "dtw"}


def series_of_two_channels(rng):
    rows = [rng.random((rng.integers(3, 6), 2)) for _ in range(700)]
    return rows, pl.Series([row.tolist() for row in rows]), {"metric": "dtw"}


def sets_of_words(rng):
    rows = [set(rng.choice(list("abcdefgh"), rng.integers(4)).tolist()) for _ in range(1500)]
    return rows, pl.Series(list(map(list, rows)), dtype=pl.List(str)), {"metric": "jaccard", "universe": [*"abcdefgh"]}


@pytest.mark.parametrize(
    "make", [lists_with_gaps, absent_vectors, float32_series, series_of_two_channels, sets_of_words]
)
def test_a_column_of_lists_gives_what_its_rows_do_in_memory(rng, tmp_path, make):
    rows, column, options = make(rng)
    pl.DataFrame({"v": column}).write_parquet(path := tmp_path / "t.parquet")
    expected, own = howfar.neighbors(rows[1:30], rows, **options), howfar.neighbors(rows, **options)
    assert_same_hits(howfar.Index(path, **options).neighbors(rows[1:30]), expected)
    for stored in (path, dd.read_parquet(path)):
        with howfar.settings(memory="200kB"):
            assert_same_hits(howfar.neighbors(stored, **options), own)


def test_a_file_may_hold_one_flat_row(rng, tmp_path):
    Y = rng.random((300, 100))
    np.save(tmp_path / "x.npy", Y[7])
    with howfar.settings(memory="100kB"):
        assert_same_hits(howfar.neighbors(tmp_path / "x.npy", Y), howfar.neighbors(Y[7], Y))


def test_a_linked_folder_is_read_once(rng, tmp_path):
    Y = rng.random((40, 3))
    for folder, rows in (("all", Y[:20]), ("elsewhere", Y[20:])):
        (tmp_path / folder).mkdir()
        np.save(tmp_path / folder / "0.npy", rows)
    for link, folder in (("all/more", "elsewhere"), ("all/more_again", "elsewhere"), ("elsewhere/back", "all")):
        (tmp_path / link).symlink_to(tmp_path / folder)
    assert_same_hits(howfar.neighbors(tmp_path / "all"), howfar.neighbors(Y))


def test_a_change_in_the_middle_of_a_file_is_noticed(rng, tmp_path):
    np.save(path := tmp_path / "Y.npy", rng.random((3000, 4)))
    os.utime(path, (0, 0))  # a file's clock is coarse
    scanned = howfar.scan(path)
    np.load(path, mmap_mode="r+")[1500] = 9
    with pytest.raises(InputError, match="has changed since it was opened"):
        howfar.neighbors(scanned)


def test_text_is_a_path_only_where_it_cannot_be_a_row(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    (tmp_path / "t.csv").touch()
    assert howfar.similarity("data", "date", "hamming") == 0.75
    for text, message in [("dta/", "no file dta/"), ("t.csv", "use howfar.Space"), ("s3://b/t.parquet", "with Dask")]:
        with pytest.raises(InputError, match=message):
            howfar.neighbors(np.eye(2), text)


def test_a_folder_may_have_more_files_than_can_be_open(rng, tmp_path):
    resource, Y = pytest.importorskip("resource"), rng.random((200, 3))
    for number, row in enumerate(Y):
        np.save(tmp_path / f"{number}.npy", row[None])
    expected, limits = howfar.neighbors(Y), resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (psutil.Process().num_fds() + 100, limits[1]))
    try:
        assert_same_hits(howfar.neighbors(tmp_path), expected)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_files_of_one_table_may_be_empty_or_differ_in_their_categories(rng, tmp_path):
    frame = pd.DataFrame(rng.random((60, 3)), pd.Index([f"k{i}" for i in range(60)], name="key"), list("abc"))
    coded = frame[:20].set_axis(pd.CategoricalIndex(frame.index[:20]))
    for number, part in enumerate([pd.DataFrame(columns=list("abc")), coded, pd.DataFrame(), frame[20:]]):
        part.to_parquet(tmp_path / f"{number}.parquet")
    assert howfar.neighbors(tmp_path).ids.tolist() == howfar.neighbors(frame).ids.tolist()


@BUDGETS
def test_numbered_columns_are_the_same_after_a_file_has_made_text_of_them(rng, tmp_path, memory):
    frame = pd.DataFrame(rng.random((3000, 3)))
    frame.to_parquet(tmp_path / "t.parquet")
    expected = howfar.neighbors(frame[:9], frame)
    with howfar.settings(memory=memory):
        assert_same_hits(howfar.neighbors(frame.iloc[:9, ::-1], tmp_path / "t.parquet"), expected)
