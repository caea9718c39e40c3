"""Past memory, against howfar itself with the rows in memory; and on a Dask cluster of two one-thread workers."""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

import howfar
from benchmarks.checks import search_check
from benchmarks.harness import Group, Workload
from benchmarks.processes import peak_bytes

BUDGET = "500MB"
FILE_BYTES = 4e9
ROWS_AT_ONCE = 1 << 20


def under(settings, call, *arguments, **options):
    with howfar.settings(**settings):
        return call(*arguments, **options)


def same_as(call):
    def check(found):
        expected = call()
        assert np.array_equal(found.indices, expected.indices)
        assert np.array_equal(found.distances, expected.distances)

    return check


def write_parquet(rows, path):
    """With row groups of the size that pandas writes."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    schema = pa.schema({"embedding": pa.list_(pa.from_numpy_dtype(rows.dtype))})
    with pq.ParquetWriter(path, schema) as writer:
        for start in range(0, len(rows), ROWS_AT_ONCE):
            part = rows[start : start + ROWS_AT_ONCE]
            offsets = np.arange(len(part) + 1, dtype=np.int32) * part.shape[1]
            writer.write_table(pa.table([pa.ListArray.from_arrays(offsets, part.ravel())], schema))


def out_of_core():
    rng = np.random.default_rng(0)
    for width, dtype, metric, suffix in (
        (384, np.float32, "cosine", "npy"),
        (384, np.float32, "cosine", "parquet"),
        (128, np.float32, "manhattan", "npy"),
        (16, np.float64, "euclidean", "npy"),
    ):
        with tempfile.TemporaryDirectory() as folder:
            X = rng.standard_normal((2000, width), dtype)
            Y = rng.standard_normal((int(FILE_BYTES / X[0].nbytes), width), dtype)
            queries, path = Path(folder) / "queries.npy", Path(folder) / f"rows.{suffix}"
            np.save(queries, X)
            np.save(path, Y) if suffix == "npy" else write_parquet(Y, path)
            in_memory = partial(under, {"memory": "1TB"}, howfar.neighbors, X, Y, metric=metric)
            script = f"import howfar\nwith howfar.settings(memory={BUDGET!r}): "
            script += f"howfar.neighbors({str(queries)!r}, {str(path)!r}, metric={metric!r})"
            yield Workload(
                f"{len(Y):,} x {width} {dtype.__name__}, {metric}, .{suffix}",
                partial(under, {"memory": BUDGET}, howfar.neighbors, X, path, metric=metric),
                {"in memory": in_memory},
                same_as(in_memory),
                at_least=0.7,
                peak_bytes=partial(peak_bytes, script),
            )
            del Y, in_memory


def by_dask_array(X, rows, k):
    """Each query's differences from a chunk are reduced as they are made, which is the quickest form found."""
    import dask.array as da

    distances = da.stack([abs(rows - query).sum(axis=1) for query in X])
    return da.argtopk(distances, -k, axis=1).compute()


def by_dask_ml(X, rows, k):
    from dask_ml.metrics import pairwise_distances

    return pairwise_distances(rows, X, metric="manhattan").argtopk(-k, axis=0).compute()


def on_a_cluster():
    import dask.array as da
    import distributed

    rng = np.random.default_rng(0)
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.Client(**options) as client, tempfile.TemporaryDirectory() as folder:
        on_workers = partial(under, {"client": client}, howfar.neighbors)
        for name, n, m, width, dtype, metric in (
            ("30,000 queries among 1,000,000", 30_000, 1_000_000, 96, np.float32, "manhattan"),
            ("40,000 queries among 1,000,000", 40_000, 1_000_000, 384, np.float32, "cosine"),
            ("all of 300,000", 0, 300_000, 32, np.float64, "manhattan"),
        ):
            Y, path = rng.standard_normal((m, width), dtype), Path(folder) / f"{width}.npy"
            np.save(path, Y)
            queries = [rng.standard_normal((n, width), dtype)] if n else []
            yield Workload(
                f"{name} x {width} {dtype.__name__}, {metric}",
                partial(on_workers, *queries, path, metric=metric),
                {"two local threads": partial(under, {"threads": 2}, howfar.neighbors, *queries, Y, metric=metric)},
                search_check(queries[0] if n else Y, Y if n else None, metric),
                at_least=0.8,
                peak_bytes=int,
            )
        X, Y = rng.standard_normal((1000, 64), np.float32), rng.standard_normal((400_000, 64), np.float32)
        rows = da.from_array(Y, (25_000, 64)).persist()
        yield Workload(
            "1,000 queries among a Dask array of 400,000 x 64 float32, manhattan",
            partial(on_workers, X, rows, metric="manhattan"),
            {"dask-ml": partial(by_dask_ml, X, rows, 10), "dask.array": partial(by_dask_array, X, rows, 10)},
            search_check(X, Y, "manhattan"),
            at_least=10,
            peak_bytes=int,
        )
        print(f"\nThe first tile of 100,000,000 x 128 among themselves is sent after {seconds_to_start(client):.2f} s.")


def seconds_to_start(client):
    """Tasks are made as they are needed, so this is all the time that planning takes."""
    from unittest import mock

    import dask.array as da

    from howfar.streaming.cluster import ClusterRunner

    started = time.perf_counter()
    rows = da.random.default_rng(0).random((100_000_000, 128), np.float32, chunks=(100_000, 128))
    with mock.patch.object(ClusterRunner, "wait_for_room", side_effect=InterruptedError):
        try:
            under({"client": client}, howfar.neighbors, rows, out=lambda frames: next(frames))
        except InterruptedError:
            return time.perf_counter() - started
    raise AssertionError("no tile was sent")


def groups():
    yield Group(f"2,000 queries among 4 GB of rows in a cached file, with a budget of {BUDGET}", out_of_core())
    yield Group("Two one-thread Dask workers", on_a_cluster())
