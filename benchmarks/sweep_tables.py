"""Spaces on tables of untuned shapes, from every source, and on tables that outgrow the memory budget."""

import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import howfar
from benchmarks.harness import Group, Workload
from benchmarks.processes import peak_bytes
from benchmarks.tables import mixed_table

SHAPES = [
    (10, 4),
    (301, 1),
    (301, 13),
    (3001, 37),
    (30_011, 13),
    (1_000_003, 1),
    (1_000_003, 7),
    (2003, 701),
    (101, 20_000),
]
LARGEST_WORKBOOK = 120_000
QUERIES, K = 10, 5


@cache
def table(rows, columns):
    """An id and numbers, one of them with gaps. Every fourth of the first 40 columns is a category."""
    rng = np.random.default_rng(rows + columns)
    cells = {"key_id": np.arange(rows)}
    for n in range(columns):
        if n % 4 == 3 and n < 40:
            cells[f"group_{n}"] = pl.Series(["north", "south", "east"]).gather(np.arange(rows) % 3).shuffle(n)
        else:
            values = rng.lognormal(n % 5, 0.7, rows).round(2)
            cells[f"amount_{n}"] = np.where(rng.random(rows) < 0.03, np.nan, values) if n == 1 else values
    return pl.DataFrame(cells, nan_to_null=True)


class Pipeline:
    """The default distance with pandas and scikit-learn, without the overhead of a ColumnTransformer."""

    def __init__(self, frame, algorithm):
        numbers = frame.select_dtypes("number").drop(columns="key_id")
        self.numbers, self.texts = numbers.columns, frame.select_dtypes(exclude="number").columns
        values = numbers.to_numpy()
        self.scaler, self.has_gaps = StandardScaler().fit(values), np.isnan(values).any(axis=0)
        self.fills = np.nanmedian(values, axis=0) if self.has_gaps.any() else np.median(values, axis=0)
        self.encoder = OneHotEncoder(sparse_output=False).fit(frame[self.texts]) if len(self.texts) else None
        self.search = NearestNeighbors(n_neighbors=K, metric="manhattan", algorithm=algorithm).fit(self.rows(frame))

    def rows(self, frame):
        values = frame[self.numbers].to_numpy()
        gaps = np.isnan(values)
        parts = [self.scaler.transform(np.where(gaps, self.fills, values)), gaps[:, self.has_gaps] * 0.5]
        return np.hstack(parts + ([self.encoder.transform(frame[self.texts]) * 0.5] if self.encoder else []))

    def neighbors(self, frame):
        return self.search.kneighbors(self.rows(frame))


def agrees_with(expected):
    return lambda found: np.testing.assert_allclose(found.distances, expected()[0], atol=1e-7)


def sources(frame, folder):
    """Yield each source's name, a function that makes it, and the ways in which pandas reads it."""

    def saved(write, suffix):
        path = folder / f"{frame.height}x{frame.width}{suffix}"
        return cache(lambda: (write(frame, path), path)[1])

    engines = {f"pandas ({engine})": partial(pd.read_csv, engine=engine) for engine in ("c", "pyarrow")}
    yield "CSV", saved(pl.DataFrame.write_csv, ".csv"), engines
    yield "Parquet", saved(pl.DataFrame.write_parquet, ".parquet"), {"pandas": pd.read_parquet}
    if frame.height * frame.width < LARGEST_WORKBOOK:
        read = partial(pd.read_excel, engine="calamine")
        yield "Excel", saved(pl.DataFrame.write_excel, ".xlsx"), {"pandas (calamine)": read}
    yield "pandas", cache(frame.to_pandas), {"pandas": lambda given: given}
    yield "Polars", lambda: frame, {"pandas": pl.DataFrame.to_pandas}


def fit_and_search(folder):
    for shape in SHAPES:
        new = table(*shape).head(QUERIES).to_pandas()
        for name, data, readers in sources(table(*shape), folder):

            def theirs(read, data=data, new=new):
                return Pipeline(read(data()), "brute").neighbors(new)

            def ours(data=data, new=new):
                return howfar.Space(data()).neighbors(new, k=K)

            peers = {f"{reader}, scikit-learn": partial(theirs, read) for reader, read in readers.items()}
            check = agrees_with(next(iter(peers.values())))
            yield Workload(f"{name}, {shape[0]} x {shape[1]}", ours, peers, check, at_least=1, peak_bytes=int)


def one_new_row():
    for shape in SHAPES:
        frame = table(*shape)
        row, space = frame[5].to_pandas(), cache(partial(howfar.Space, frame))
        fitted = cache(lambda algorithm, frame=frame: Pipeline(frame.to_pandas(), algorithm))
        peers = {
            f"scikit-learn {algorithm}": lambda algorithm=algorithm, row=row, fit=fitted: fit(algorithm).neighbors(row)
            for algorithm in ("brute", "kd_tree")[: 2 if shape[1] < 20 else 1]
        }

        def ours(space=space, row=row):
            return space().neighbors(row, k=K)

        check = agrees_with(peers["scikit-learn brute"])
        yield Workload(f"one row, {shape[0]} x {shape[1]}", ours, peers, check, at_least=1, peak_bytes=int)


def scanned(folder, rows=1_000_000, memory="100MB"):
    """The peak is that of a fresh process, above what it took to search a small table."""
    queries = folder / "queries.csv"
    mixed_table(100, seed=1).write_csv(queries)
    for write, path in (
        (pl.DataFrame.write_parquet, folder / "large.parquet"),
        (pl.DataFrame.write_csv, folder / "large.csv"),
    ):

        def search(memory, write=write, path=path):
            if not path.exists():
                write(mixed_table(rows), path)
            with howfar.settings(memory=memory):
                return howfar.Space(path).neighbors(queries)

        def check(found, search=search):
            np.testing.assert_array_equal(list(found), list(search("64GB")))

        job = f"with howfar.settings(memory={memory!r}): howfar.Space({str(path)!r}).neighbors({str(queries)!r})"
        before = f"import howfar, pyarrow.dataset; howfar.Space({str(queries)!r}).neighbors()"
        peers, peak = {"howfar in memory": partial(search, "64GB")}, partial(peak_bytes, job, before)
        yield Workload(
            f"scanned {path.suffix[1:]}, {rows} x 20", partial(search, memory), peers, check, peak_bytes=peak
        )


def groups():
    with tempfile.TemporaryDirectory() as name:
        yield Group(f"Fit a space, and search for {QUERIES} new rows", fit_and_search(Path(name)))
        yield Group("One new row in a fitted space", one_new_row())
        yield Group("Fit, and search for 100 new rows, under a budget of 100 MB", scanned(Path(name)))
