"""Results that go to disk as they are found."""

import shutil
import signal
import subprocess
import sys
from datetime import timedelta
from functools import partial
from types import SimpleNamespace
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from tiled_cases import assert_same_bits, with_ties

import howfar
from howfar.cli.app import run
from howfar.streaming import blocks

READERS = {
    "csv": pl.read_csv,
    "tsv": lambda path: pl.read_csv(path, separator="\t"),
    "parquet": pl.read_parquet,
    "json": pl.read_json,
    "jsonl": pl.read_ndjson,
    "npy": lambda path: pl.from_numpy(np.load(path)),
    "xlsx": lambda path: pl.from_pandas(pd.read_excel(path, engine="openpyxl")),
}


@pytest.mark.parametrize("suffix", READERS)
def test_lists_and_pairs_in_every_format(rng, tmp_path, suffix):
    X = with_ties(rng, 600, 9)[:, :9] + rng.integers(8, size=(600, 1)) / 4
    for search, option in ((howfar.neighbors, {"k": 3}), (howfar.within, {"radius": 2})):
        expected = search(X, metric="manhattan", **option).to_frame()
        with howfar.settings(memory="100kB"):
            path = search(X, metric="manhattan", **option, out=tmp_path / f"found.{suffix}")
        assert_frame_equal(READERS[suffix](path), expected, check_exact=True, check_dtypes=suffix != "xlsx")


@pytest.mark.parametrize("memory", [None, "300kB", "1MB"])
def test_rows_that_fit_beside_a_result_that_does_not(rng, tmp_path, memory):
    frame = pd.DataFrame(with_ties(rng, 800, 4), index=[f"={i}" for i in range(800)])
    for search, option in ((howfar.neighbors, {"k": 50}), (howfar.within, {"radius": 1.5})):
        expected = pl.from_pandas(search(frame, **option).to_frame())
        with howfar.settings(memory=memory):
            assert_frame_equal(pl.read_parquet(search(frame, **option, out=tmp_path / "t.parquet")), expected)
    with howfar.settings(memory=memory):
        assert pl.read_csv(howfar.neighbors(frame, out=tmp_path / "t.csv"))["id"].str.starts_with("'=").all()


@pytest.mark.parametrize("memory", [None, "200kB"])
def test_matrices(rng, tmp_path, memory):
    X, Y = rng.random((70, 30), np.float32), rng.random((400, 30), np.float32)
    expected, alike = howfar.pairwise(X, Y), howfar.similarity(X, Y, "manhattan")
    with howfar.settings(memory=memory):
        assert_same_bits(howfar.pairwise(X, Y, out=str(tmp_path / "d.npy")), expected)
        assert_same_bits(howfar.similarity(X, Y, "manhattan", out=tmp_path / "s.npy"), alike)
        table = pl.read_parquet(howfar.pairwise(X, Y, out=tmp_path / "d.parquet"))
        mapped = np.lib.format.open_memmap(tmp_path / "m.npy", "w+", np.float32, expected.shape)
        assert howfar.pairwise(X, Y, out=mapped) is mapped
    assert table["id"].to_list() == list(range(70))
    assert_same_bits(table.drop("id").to_numpy(), expected)
    assert_same_bits(np.load(tmp_path / "m.npy"), expected)


def test_no_rows_and_no_matches_give_a_file_with_no_lines(rng, tmp_path):
    X = rng.random((20, 3))
    for path in (
        howfar.within(X, radius=0, out=tmp_path / "a.parquet"),
        howfar.within(X, X[:0], radius=1, out=tmp_path / "b.parquet"),
        howfar.neighbors(X[:0], X, out=tmp_path / "c.parquet"),
    ):
        assert pl.read_parquet(path).shape == (0, 4)
    assert howfar.pairwise(X[:0], X, out=tmp_path / "d.npy").shape == (0, 20)
    assert howfar.pairwise(X, X[:0], out=tmp_path / "d.npy").shape == (20, 0)


def test_outputs_that_cannot_work_are_refused_before_the_search(rng, tmp_path):
    X = rng.random((20, 3))
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    for rows, out, message in [
        (tmp_path / "X.npy", tmp_path / "X.npy", "is the input"),
        (mapped, tmp_path / "X.npy", "is the input"),
        (X, tmp_path / "no" / "t.csv", "there is no folder"),
        (X, tmp_path / "t.parqet", "Did you mean '.parquet'"),
        (X, np.empty((20, 10)), "name of a file"),
        (X, 3, "name of a file"),
    ]:
        with pytest.raises(howfar.HowfarError, match=message):
            howfar.neighbors(rows, out=out)
    assert [path.name for path in tmp_path.iterdir()] == ["X.npy"]


def test_a_result_that_the_disk_cannot_hold_is_refused_early(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**9))
    X = np.zeros((100_001, 1))
    for call, name, message in [
        (howfar.pairwise, "t.npy", "disk has 1.0 GB free"),
        (partial(howfar.neighbors, k=50_000), "t.csv", "disk has 1.0 GB free"),
        (partial(howfar.within, radius=1), "t.parquet", "more pairs.*smaller radius"),
        (partial(howfar.pairwise, X[:3]), "t.csv", "a table may have 100,000"),
    ]:
        with howfar.settings(memory="400MB"), pytest.raises(howfar.TooLargeError, match=message):
            call(X, out=tmp_path / name)
    assert not list(tmp_path.iterdir())


CALLS = {
    "t.npy": "howfar.pairwise(X, out=out)",
    "t.csv": "howfar.neighbors(X, out=out)",
    "t.parquet": "howfar.within(X, radius=0.3, out=out)",
}


@pytest.mark.parametrize("name", CALLS)
def test_an_interrupted_job_leaves_the_earlier_file(rng, tmp_path, monkeypatch, name):
    X, out, opened, count = rng.random((3000, 3)), tmp_path / name, blocks.Job.opened, iter(range(9, -1, -1))
    out.write_text("earlier")

    def interrupted(*arguments):
        if not next(count):
            assert out.read_text() == "earlier"
            raise KeyboardInterrupt
        return opened(*arguments)

    monkeypatch.setattr(blocks.Job, "opened", interrupted)
    with howfar.settings(memory="200kB"), pytest.raises(KeyboardInterrupt):
        eval(CALLS[name], {"howfar": howfar, "X": X, "out": out})
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "earlier")]


@pytest.mark.skipif(sys.platform == "win32", reason="it has no limit on a file's size")
def test_a_disk_that_fills_up_is_a_clear_error_and_loses_nothing(tmp_path):
    """A limit on the size of files makes a write fail part of the way through, as a full disk does."""
    script = f"""
import resource, numpy as np, howfar
X = np.random.default_rng(0).random((2000, 3))
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
for out, call in {CALLS}.items():
    try:
        with howfar.settings(memory="1MB"):
            eval(call)
    except howfar.InputError as error:
        print(error)
"""
    for name in CALLS:
        (tmp_path / name).write_text("earlier")
    ran = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert ran.stdout.splitlines() == [f"Cannot write {name}: File too large. Nothing was changed." for name in CALLS]
    assert ran.stderr == ""
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys(CALLS, "earlier")


@pytest.mark.skipif(sys.platform == "win32", reason="it has no such signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_command_that_is_told_to_stop_leaves_no_draft(rng, tmp_path, monkeypatch, name):
    np.save(tmp_path / "X.npy", rng.random((1000, 3)))
    stop, opened = getattr(signal, name), blocks.Job.opened

    def stopped(*arguments):
        assert list(tmp_path.glob(".howfar-*"))
        assert callable(signal.getsignal(stop))
        signal.raise_signal(stop)
        return opened(*arguments)

    monkeypatch.setattr(blocks.Job, "opened", stopped)
    before = signal.signal(stop, signal.SIG_DFL)
    try:
        assert run(["matrix", str(tmp_path / "X.npy"), "--memory", "1MB", "-o", str(tmp_path / "d.npy")]) == 128 + stop
    finally:
        assert signal.signal(stop, before) == signal.SIG_DFL
    assert [path.name for path in tmp_path.iterdir()] == ["X.npy"]


def test_an_array_of_records_has_room_for_the_longest_id(rng, tmp_path):
    frame = pd.DataFrame(rng.random((900, 2)), index=["é" * (i // 100) + str(i) for i in range(900)])
    with howfar.settings(memory="100kB"):
        path = howfar.neighbors(frame, k=2, out=tmp_path / "t.npy")
    assert np.load(path).tolist() == list(howfar.neighbors(frame, k=2).to_frame().itertuples(index=False))
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("suffix", ["csv", "json", "npy", "parquet"])
def test_ids_that_a_format_has_no_type_for_are_written_as_text(rng, tmp_path, suffix):
    kinds = [(lambda i: UUID(int=i), str), (lambda i: pd.Period(str(2000 + i), "Y"), str)]
    kinds += [(lambda i: b"k%d" % i, bytes.decode), (timedelta, str)] * (suffix != "parquet")
    for make, spell in kinds:
        ids = [make(i) for i in range(120)]
        with howfar.settings(memory="100kB"):
            path = howfar.neighbors(pd.DataFrame(rng.random((120, 2)), ids), k=1, out=tmp_path / f"t.{suffix}")
        assert READERS[suffix](path)["id"].cast(str).to_list() == list(map(spell, ids))
