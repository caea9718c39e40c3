"""A real scheduler and worker processes, on loopback."""

import gc
import os
import signal
import socket
import subprocess
import sys
import threading
import time
import weakref
from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd
import polars as pl
import pytest
from tiled_cases import CASES, assert_same_bits, assert_same_hits, with_ties

import howfar
from howfar.cli.app import run
from howfar.streaming import cluster, runners

pytestmark = pytest.mark.xdist_group("cluster")


def local_cluster(workers):
    return distributed.LocalCluster(
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0", silence_logs=50
    )


@pytest.fixture(scope="module")
def client():
    with local_cluster(2) as started, distributed.Client(started, set_as_default=False) as connected:
        yield connected


@pytest.fixture
def tasks(monkeypatch):
    """The names of the functions that are sent to workers. No tile may run in this process."""
    seen, submit = [], cluster.ClusterRunner.submit

    def noted(runner, function, *arguments, **more):
        seen.append(function.__name__)
        return submit(runner, function, *arguments, **more)

    monkeypatch.setattr(cluster.ClusterRunner, "submit", noted)
    monkeypatch.setattr(runners.Runner, "submit", None)
    return seen


@pytest.mark.parametrize("case", ["ties", "narrow", "fitted", "undefined", "strings", "sets", "sparse"])
def test_rows_in_memory(rng, client, tasks, case):
    make, options = CASES[case]
    X, Y = make(rng, 101), make(rng, 1300)
    own = howfar.neighbors(Y, **options)
    radius = np.nanmedian(own.distances[:, 2])
    matches, matrix = howfar.within(Y, radius=radius, **options), howfar.pairwise(X, Y, **options)
    with howfar.settings(client=client, memory="2MB"):
        assert_same_hits(howfar.neighbors(Y, **options), own)
        assert_same_hits(howfar.within(Y, radius=radius, **options), matches)
        assert_same_bits(howfar.pairwise(X, Y, **options), matrix)
    assert {"_search", "_finish", "_fill"} <= set(tasks)


@pytest.mark.parametrize("chunks", [(1, 700, 0, 33, 1266), 2000, (450, 4)])
def test_dask_arrays_in_any_chunks(rng, client, chunks):
    Y = with_ties(rng, 2000, 9) + rng.integers(2, size=(2000, 9))
    rows = da.from_array(Y, (chunks, -1) if np.size(chunks) == 5 else chunks)
    own, others = howfar.neighbors(Y, metric="seuclidean"), howfar.neighbors(Y[:99], Y[Y[:, 0] > 1])
    for where in (client, None):
        with howfar.settings(client=where, memory="3MB" if where else "400kB"):
            assert_same_hits(howfar.neighbors(rows, metric="seuclidean"), own)
            assert_same_hits(howfar.neighbors(rows[:99], rows[rows[:, 0] > 1]), others)


def test_collections_that_the_cluster_holds(rng, client):
    Y = rng.normal(size=(1500, 5))
    expected = howfar.neighbors(Y, metric="mahalanobis")
    with howfar.settings(client=client):
        assert_same_hits(howfar.neighbors(client.persist(da.from_array(Y, (400, 5))), metric="mahalanobis"), expected)


@pytest.mark.parametrize("is_named", [True, False])
def test_dask_frames(rng, client, tmp_path, is_named):
    frame = pd.DataFrame(with_ties(rng, 1500, 3), columns=list("abc"))
    frame = frame.set_axis(pd.Index([f"r{i:04}" for i in range(1500)], name="key")) if is_named else frame
    dd.from_pandas(frame, npartitions=11).to_parquet(tmp_path)
    expected = howfar.neighbors(frame.iloc[:40, ::-1], frame).to_frame()
    for rows in (dd.from_pandas(frame, npartitions=4), dd.read_parquet(tmp_path), tmp_path):
        with howfar.settings(client=client, memory="300kB"):
            found = howfar.neighbors(frame.iloc[:40, ::-1], rows).to_frame()
        assert found.to_dict("list") == expected.to_dict("list")


def test_the_rows_of_a_shuffled_frame_keep_their_ids(rng, client):
    left, right = (pd.DataFrame({"key": rng.permutation(900), name: rng.random(900)}) for name in "ab")
    merged = dd.from_pandas(left, npartitions=4).merge(dd.from_pandas(right, npartitions=3), broadcast=False)
    expected = howfar.neighbors(left.merge(right).set_index("key"), k=1).to_frame()
    with howfar.settings(client=client, memory="100kB"):
        found = howfar.neighbors(howfar.scan(merged, id="key"), k=1).to_frame()
    assert sorted(found.itertuples(index=False)) == sorted(expected.itertuples(index=False))


def test_a_collection_that_changes_is_refused(rng):
    frame = dd.from_pandas(pd.DataFrame(rng.random((500, 2))), npartitions=2).map_partitions(lambda f: f.sample(frac=1))
    with pytest.raises(howfar.InputError, match="no fixed positions"):
        howfar.neighbors(frame)


def test_a_chunk_is_dropped_when_its_job_ends(rng):
    rows, made = rng.random((600, 3)), []

    def noted(chunk):
        made.append(weakref.ref(chunk := chunk.copy()))
        return chunk

    gc.disable()
    try:
        with howfar.settings(memory="100kB"):
            howfar.neighbors(rows[:5], da.from_array(np.tile(rows, (4, 1)), (600, 3)).map_blocks(noted, dtype=float))
        assert len(made) >= 4
        assert not any(chunk() is not None for chunk in made)
    finally:
        gc.enable()


def test_workers_read_files_themselves(rng, client, tasks, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Y = with_ties(rng, 3000, 9)
    np.save("Y.npy", Y)
    mapped = np.load("Y.npy", mmap_mode="r")
    expected, part = howfar.neighbors(Y), howfar.neighbors(Y[::-3, 1:])
    with howfar.settings(client=client, memory="3MB"):
        assert_same_hits(howfar.neighbors("Y.npy"), expected)
        assert_same_hits(howfar.neighbors(mapped[::-3, 1:]), part)
        assert pl.read_parquet(howfar.neighbors(mapped, out="found.parquet")).equals(expected.to_frame())
        assert "portable" not in tasks
        np.save("other.npy", Y + 1)
        os.replace("other.npy", "Y.npy")  # the map still shows the old rows, and so must the workers
        assert_same_bits(howfar.pairwise(Y[:2], mapped, "dot"), -Y[:2] @ Y.T)


def test_the_command_line(rng, client, tasks, tmp_path, capsys):
    table = pd.DataFrame({"id": [f"c{i}" for i in range(900)], "age": rng.random(900), "city": ["a", "b", "c"] * 300})
    table.to_csv(tmp_path / "t.csv", index=False)
    printed = []
    for more in ([], ["--scheduler", client.scheduler.address]):
        assert run(["neighbors", str(tmp_path / "t.csv"), *more]) == 0
        printed.append(capsys.readouterr().out)
    assert printed[0] == printed[1]
    assert "_search" in tasks


def test_own_metrics_travel(rng, client, tmp_path, monkeypatch):
    (tmp_path / "not_on_workers.py").write_text(
        "import numpy as np\n"
        "def gap(x, y): return np.abs(x - y)\n"
        "def soft(x, y, power): return np.sum(np.log1p(gap(x, y)) ** power)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    from not_on_workers import soft

    X, weights = rng.normal(size=(300, 6)), rng.random(6)
    for options in ({"metric": soft, "power": 2}, {"metric": lambda x, y: np.max(weights * (x - y))}):
        expected = howfar.neighbors(X, **options)
        with howfar.settings(client=client):
            assert_same_hits(howfar.neighbors(X, **options), expected)
    alike = howfar.similarity(X, metric=soft, power=2)
    with howfar.settings(client=client):
        assert_same_bits(howfar.similarity(X, metric=soft, power=2), alike)


@pytest.mark.parametrize(
    "error", [ConnectionError("the store"), TimeoutError("the store"), OSError(2, "the store", "f")]
)
def test_a_failure_to_fetch_rows_is_blamed_on_neither_scheduler_nor_disk(rng, client, tmp_path, error):
    def fetch(chunk, block_id=None):
        if block_id[0] == 3:
            raise error
        return chunk

    rows = da.from_array(rng.random((500, 3)), (100, 3)).map_blocks(fetch, dtype=float)
    with howfar.settings(client=client), pytest.raises(type(error), match="the store"):
        howfar.pairwise(rows, out=tmp_path / "d.npy")


def test_a_bad_row_is_reported_from_a_worker_and_the_job_ends(rng, client):
    Y = rng.random((2000, 4))
    Y[1500, 2] = np.nan
    gc.collect()  # earlier tests' tracebacks and Dask's own cycles may hold futures
    with howfar.settings(client=client, memory="300kB"), pytest.raises(howfar.InputError, match="row 1500 of Y"):
        howfar.neighbors(Y[:5], da.from_array(Y, (300, 4)))
    for _ in range(200):
        if not (left := client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.tasks))):
            break
        time.sleep(0.05)
    assert not left


@pytest.mark.parametrize("is_self", [True, False])
def test_a_killed_worker_changes_nothing(rng, client, monkeypatch, is_self):
    Y = with_ties(rng, 2500, 9)
    sides = (Y,) if is_self else (Y[:50], da.from_array(Y, (150, 9)))
    expected = howfar.neighbors(*map(np.asarray, sides), k=3)
    client.wait_for_workers(2)
    pids, waits, wait = client.run(os.getpid), iter(range(1000)), cluster.ClusterRunner.wait_for_room

    def wait_and_kill(runner):
        wait(runner)
        if next(waits) == 8:
            held = client.has_what()
            os.kill(pids[max(held, key=lambda worker: len(held[worker]))], signal.SIGKILL)

    monkeypatch.setattr(cluster.ClusterRunner, "wait_for_room", wait_and_kill)
    with howfar.settings(client=client, memory="700kB" if is_self else "100kB"):
        assert_same_hits(howfar.neighbors(*sides, k=3), expected)
    client.wait_for_workers(2)
    assert set(client.run(os.getpid).values()) != set(pids.values())


def test_a_scheduler_that_stops_is_a_clear_error_and_loses_nothing(rng, tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "dask", "scheduler", "--host=127.0.0.1", f"--port={port}", "--no-dashboard"]
    command.append("--dashboard-address=127.0.0.1:0")
    out, X = Path(tmp_path / "found.csv"), rng.random((500, 3))
    out.write_text("earlier")
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as scheduler:
        try:
            with distributed.Client(f"tcp://127.0.0.1:{port}", set_as_default=False, timeout=30) as connected:
                threading.Timer(0.5, scheduler.kill).start()  # it has no workers, so the job is still waiting
                for rows in (X, X, da.from_array(X), dd.from_array(X)):  # during the first call, and before the others
                    with howfar.settings(client=connected), pytest.raises(howfar.ClusterError, match="has stopped"):
                        howfar.neighbors(rows, out=out)
        finally:
            scheduler.kill()
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("found.csv", "earlier")]
