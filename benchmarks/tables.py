"""Tables: the main command, making a space, and searching one."""

import compileall
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

import howfar
from benchmarks import harness
from benchmarks.harness import Group, Workload
from benchmarks.processes import peak_bytes, python, run

# The default distance, written with pandas and scikit-learn.
NEIGHBOURS_JOB = """
import numpy as np, pandas as pd
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler
table = pd.read_csv({path!r}, index_col=0)
numbers = StandardScaler().fit_transform(table.select_dtypes("number"))
X = np.hstack([numbers, pd.get_dummies(table.select_dtypes(exclude="number")) * 0.5])
distances, indices = NearestNeighbors(n_neighbors=10, metric="manhattan", n_jobs=-1, {settings}).fit(X).kneighbors()
ids = table.index.to_numpy()
ranks = np.tile(np.arange(1, 11), len(ids))
found = dict(id=ids.repeat(10), rank=ranks, neighbor=ids[indices.ravel()], distance=distances.ravel())
pd.DataFrame(found).to_csv({output!r}, index=False)
"""
PREPARING_JOB = """
import pandas as pd
from sklearn.compose import ColumnTransformer, make_column_selector as select
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
table = pd.read_csv({path!r}, index_col=0, engine={engine!r})
numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
steps = [("n", numbers, select(dtype_include="number")), ("c", OneHotEncoder(), select(dtype_exclude="number"))]
X = ColumnTransformer(steps).fit_transform(table)
"""
# A space prepares its rows for the first search, so that search is part of making one.
SPACE_JOB = "import howfar; found = howfar.Space({path!r}).neighbors(ids='c7')"


def mixed_table(rows, seed=0):
    """An id, 12 numbers (two with gaps), five categories and two flags."""
    rng = np.random.default_rng(seed)
    columns = {"customer_id": "c" + pl.int_range(rows, eager=True).cast(pl.String)}
    for n in range(12):
        values = rng.lognormal(n % 5, 0.7, rows).round(2) if n % 3 else rng.poisson(5 + 9 * n, rows)
        columns[f"amount_{n}"] = np.where(rng.random(rows) < 0.03, np.nan, values) if n in (1, 2) else values
    for levels in (3, 5, 8, 12, 40):
        columns[f"group_{levels}"] = pl.Series([f"level {n}" for n in range(levels)])[rng.integers(0, levels, rows)]
    columns |= {"active": rng.integers(0, 2, rows), "member": pl.Series(["no", "yes"])[rng.integers(0, 2, rows)]}
    return pl.DataFrame(columns, nan_to_null=True)


def stones(rows=53_940):
    """A table of the shape of ggplot2's diamonds, with sizes and price that follow the weight."""
    rng = np.random.default_rng(0)
    carat = rng.lognormal(-0.4, 0.58, rows).round(2)
    size = 6.45 * carat ** (1 / 3)
    grades = {"cut": 5, "color": 7, "clarity": 8}
    return pl.DataFrame(
        {
            "id": np.arange(1, rows + 1),
            "carat": carat,
            **{name: [f"{name}{n}" for n in rng.binomial(levels - 1, 0.5, rows)] for name, levels in grades.items()},
            "depth": rng.normal(61.7, 1.4, rows).round(1),
            "table": rng.normal(57.5, 2.2, rows).round(),
            "price": (4700 * carat**1.68 * rng.lognormal(0, 0.26, rows)).astype(int),
            **{axis: (size * rng.normal(part, 0.01, rows)).round(2) for axis, part in (("x", 1), ("y", 1), ("z", 0.6))},
        }
    )


def main_command(folder):
    name, path = "diamonds.csv", (harness.DATA or folder) / "diamonds.csv"
    if not path.exists():
        name, path = "a table like diamonds.csv", folder / "stones.csv"
        stones().write_csv(path)
    ours, theirs = folder / "ours.csv", folder / "theirs.csv"
    arguments = ["neighbors", str(path), "-o", str(ours)]

    def job(settings):
        return partial(python, NEIGHBOURS_JOB.format(path=str(path), output=str(theirs), settings=settings))

    def check(_):
        job("algorithm='kd_tree'")()
        np.testing.assert_allclose(*(pl.read_csv(file)["distance"] for file in (ours, theirs)), atol=1e-9)

    command = partial(run, sys.executable, "-m", "howfar", *arguments)
    peak = partial(peak_bytes, f"from howfar.cli.app import run; run({arguments})")
    yield Workload(f"{name}, default algorithm", command, {"scikit-learn": job("")}, check, 5, peak_bytes=peak)
    trees = {f"scikit-learn {tree}": job(f"algorithm={tree!r}") for tree in ("kd_tree", "ball_tree")}
    yield Workload(f"{name}, best algorithm", command, trees, check, at_least=4, peak_bytes=peak)


def making_a_space(folder):
    for rows, at_least in ((100_000, 0), (1_000_000, 2)):
        path = str(folder / f"mixed{rows}.csv")
        ours = SPACE_JOB.format(path=path)
        jobs = {engine: PREPARING_JOB.format(path=path, engine=engine) for engine in ("c", "pyarrow")}

        def make(rows=rows, path=path, ours=ours):
            if not Path(path).exists():
                mixed_table(rows).write_csv(path)
            return python(ours + "; print(found.distances.shape)")

        def check(printed, ours=ours, jobs=jobs, at_least=at_least):
            assert printed.strip() == "(1, 10)"
            mine, least = peak_bytes(ours), min(map(peak_bytes, jobs.values()))
            assert mine <= least or not at_least, f"howfar took {mine:,} bytes, and the leanest peer {least:,}"

        peers = {f"pandas ({engine}), scikit-learn": partial(python, job) for engine, job in jobs.items()}
        yield Workload(f"CSV of {rows} x 20", make, peers, check, at_least, peak_bytes=partial(peak_bytes, ours))


def nearest_check(space, queries):
    X = space.transform()
    rows = X[:20] if queries is None else space.transform(queries)

    def check(found):
        distances = np.sort([abs(X - row).sum(axis=1) for row in rows])
        np.testing.assert_allclose(found.distances[:20], distances[:, 1:11] if queries is None else distances[:, :10])

    return check


def searching(folder):
    import gower

    table = mixed_table(50_000)
    space = howfar.Space(table)
    numbers = np.random.default_rng(0).normal(size=(len(table), table.width - 1))
    yield Workload(
        "neighbours, 50000 x 19 mixed",
        lambda: howfar.Space(table).neighbors(),
        {"howfar on 19 numbers": partial(howfar.neighbors, numbers, metric="manhattan")},
        nearest_check(space, None),
        at_least=0.5,
    )

    # The gower package has no treatment of gaps, and knows text only as objects.
    frame = table.drop("customer_id").drop_nulls().head(3000).to_pandas()
    frame = frame.astype({name: float if dtype.kind in "if" else object for name, dtype in frame.dtypes.items()})
    yield Workload(
        "Gower matrix, 3000 x 19 mixed",
        lambda: howfar.Space(frame, metric="gower").pairwise(),
        {"gower": partial(gower.gower_matrix, frame)},
        lambda found: np.testing.assert_allclose(found, gower.gower_matrix(frame), atol=1e-5),
        at_least=20,
    )

    space.save(folder / "saved")
    loaded, row = howfar.Space.load(folder / "saved"), mixed_table(1, seed=1).to_pandas()
    peer = fitted_pipeline(table.to_pandas())
    for form, given in (("frame", row), ("dict", row.iloc[0].to_dict())):
        ours = partial(loaded.neighbors, given)
        yield Workload(
            f"one new row as a {form}", ours, {"scikit-learn": partial(peer, row)}, nearest_check(space, row)
        )


def fitted_pipeline(frame: pd.DataFrame):
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.neighbors import NearestNeighbors
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    numbers = list(frame.select_dtypes("number"))
    steps = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), numbers),
        (OneHotEncoder(sparse_output=False), [name for name in frame.columns[1:] if name not in numbers]),
    )
    search = NearestNeighbors(n_neighbors=10, metric="manhattan").fit(steps.fit_transform(frame))
    return lambda row: search.kneighbors(steps.transform(row))


def groups():
    compileall.compile_dir(Path(howfar.__file__).parent, quiet=1)  # as installing does, and has done for the peers
    with tempfile.TemporaryDirectory() as name:
        yield Group("`howfar neighbors FILE -o similar.csv`, the whole process", main_command(Path(name)))
        yield Group("A space from a file, the whole process", making_a_space(Path(name)))
        yield Group("Searching a space", searching(Path(name)))
