"""Rows from .npy and Parquet files give what the same rows give from memory."""

import numpy as np
import pandas as pd
import polars as pl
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
