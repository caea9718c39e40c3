"""Diagnosis: tuning against a grid search, and how the commands' times grow with the rows."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.compose import ColumnTransformer
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

import howfar
from benchmarks import harness
from benchmarks.harness import Group, Workload
from benchmarks.processes import peak_bytes, run
from benchmarks.tables import stones
from howfar.diagnose.trials import Labelled, Trials
from howfar.diagnose.tuning import KS

SCALERS = {"standard": StandardScaler(), "robust": RobustScaler(), "minmax": MinMaxScaler()}
POWERS = {"manhattan": 1, "euclidean": 2}


def diamonds():
    if harness.DATA and (path := harness.DATA / "diamonds.csv").exists():
        return "diamonds.csv", pl.read_csv(path)
    return "a table like diamonds.csv", stones()


def grid_search(table, scales):
    """Return scikit-learn's search over the same candidates, on the folds and the scored rows that `tune` uses."""
    space = howfar.Space(table, target="price")
    labelled = Labelled.of(space)
    searched = labelled.take(labelled.deal(4, seed=0) != 0)
    folds = Trials.across(searched, KS, most_scored=4000, seed=0).folds
    position = space.table.lookup.positions
    splits = [(position(fold.space.ids), position(fold.queries.ids.to_numpy())) for fold in folds]
    numbers = table[:, 1:].drop("price").select(pl.selectors.numeric()).to_numpy()
    levels = table.select(pl.selectors.string()).to_dummies().to_numpy()
    columns = ColumnTransformer([("numbers", "passthrough", slice(0, numbers.shape[1]))], remainder="passthrough")
    steps, prices = Pipeline([("columns", columns), ("model", KNeighborsRegressor())]), table["price"].to_numpy()

    def best_score(p):
        # One-hot at this height makes two levels differ by 1.
        X = np.hstack([numbers, levels * 0.5 ** (1 / p)])
        grid = {"columns__numbers": [SCALERS[name] for name in scales], "model__p": [p], "model__n_neighbors": KS}
        return GridSearchCV(steps, grid, cv=splits, n_jobs=-1, refit=False).fit(X, prices).best_score_

    return lambda: max(map(best_score, POWERS.values()))


def tuning():
    name, whole = diamonds()
    for rows, scales in ((5000, list(SCALERS)), (len(whole), ["standard"])):
        table = whole.sample(rows, seed=0)
        ours = partial(howfar.tune, table, target="price", metrics=list(POWERS), scales=scales, weigh=False)
        theirs = grid_search(table, scales)

        def check(tuned, theirs=theirs):
            np.testing.assert_allclose(tuned.to_frame()["search_score"].max(), theirs(), atol=0.01)

        title = f"tune {len(POWERS) * len(scales) * len(KS)} candidates on {rows:,} rows of {name}"
        yield Workload(title, ours, {"scikit-learn GridSearchCV": theirs}, check, at_least=10)


def commands(folder):
    """Each is a whole process. The peer is the same command on a tenth of the rows, so the target is 0.1."""
    name, table = diamonds()
    small, large, page = folder / "small.csv", folder / "large.csv", folder / "page.html"
    table.write_csv(small)
    stones(10 * len(table)).write_csv(large)

    def page_is_light(_):
        assert page.stat().st_size < 10e6

    def says(word):
        def check(printed):
            assert word in printed

        return check

    for command, options, check in (
        ("inspect", [], says("clarity")),
        ("report", ["-o", str(page)], page_is_light),
        ("tune", ["--target", "price"], says("true")),
    ):
        on = partial(run, sys.executable, "-m", "howfar", command, *options)
        peak = partial(peak_bytes, f"from howfar.cli.app import run; run({[command, *options, str(large)]})")
        peers = {f"the same on {name}": partial(on, small)}
        yield Workload(f"{command} on ten times the rows", partial(on, large), peers, check, 0.1, peak_bytes=peak)


def groups():
    yield Group("Tuning", tuning())
    with tempfile.TemporaryDirectory() as folder:
        yield Group("Diagnosis as the rows grow", commands(Path(folder)))
