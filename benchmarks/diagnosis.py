"""Diagnosis against the same work in SciPy and scikit-learn, and how its time grows with the rows and columns."""

import sys
import tempfile
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl
from scipy.optimize import curve_fit
from scipy.spatial.distance import cdist, pdist
from scipy.stats import spearmanr
from sklearn.compose import ColumnTransformer
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsRegressor, NearestNeighbors
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

import howfar
from benchmarks import harness
from benchmarks.harness import Group, Workload
from benchmarks.processes import peak_bytes, run
from benchmarks.tables import stones
from howfar.diagnose.trials import Labelled, Trials
from howfar.diagnose.tuning import KS
from howfar.tables.sampling import Sample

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


def comparing():
    for rows, columns in ((10, 3), (1000, 1), (5000, 10), (50_000, 10), (1000, 1000)):
        X = np.random.default_rng(0).normal(size=(rows, columns))
        # These are the rows that `compare` samples.
        asked, paired = (Sample(size).positions(rows) for size in (1000, 500))
        k = min(10, (rows - 1) // 2)

        def theirs(X=X, asked=asked, paired=paired, k=k):
            lists, distances = [], []
            for p in POWERS.values():
                for scaler in SCALERS.values():
                    scaled = scaler.fit_transform(X)
                    search = NearestNeighbors(n_neighbors=k + 1, p=p, n_jobs=-1).fit(scaled)
                    lists.append([set(row[1:]) for row in search.kneighbors(scaled[asked])[1].tolist()])
                    distances.append(pdist(scaled[paired], "cityblock" if p == 1 else "euclidean"))
            overlap = [[np.mean([len(x & y) for x, y in zip(a, b, strict=True)]) / k for b in lists] for a in lists]
            return overlap, spearmanr(distances, axis=1).statistic

        def check(found, theirs=theirs):
            np.testing.assert_allclose((found.overlap, found.rank_correlation), theirs(), atol=1e-6)

        ours = partial(howfar.compare, X, list(POWERS), list(SCALERS))
        yield Workload(f"compare 6 recipes on {rows:,} x {columns:,}", ours, {"scikit-learn, SciPy": theirs}, check, 1)


def fitting_p():
    def model(steps, p, factor):
        return factor * (steps**p).sum(axis=0) ** (1 / p)

    for pairs, columns in ((10, 2), (8000, 2), (1_000_000, 2), (1000, 1000)):
        rng = np.random.default_rng(0)
        A, B = rng.random((2, pairs, columns))
        observed = model(abs(A - B).T, 1.31, 2.5) * rng.normal(1, 0.02, pairs)

        def theirs(A=A, B=B, observed=observed):
            """Fit all the pairs, and then five folds of as many as `fit_p` holds out."""
            steps = np.ascontiguousarray(abs(A - B).T)
            for train, _ in KFold(5).split(observed[:20_000]):
                curve_fit(model, steps[:, train], observed[train], (2, 1))
            return curve_fit(model, steps, observed, (2, 1))[0]

        def check(fit, theirs=theirs):
            np.testing.assert_allclose((fit.p, fit.factor), theirs(), rtol=1e-3)

        ours = partial(howfar.fit_p, A, B, observed)
        yield Workload(f"fit_p on {pairs:,} pairs x {columns:,}", ours, {"SciPy curve_fit": theirs}, check, 1)


def axioms():
    for rows, columns in ((10, 3), (1_000_000, 3), (150, 20_000)):
        X = np.random.default_rng(0).normal(size=(rows, columns))

        def theirs(X=X):
            some = X[np.random.default_rng(0).choice(len(X), min(len(X), 150), replace=False)]
            d = cdist(some, some, "cityblock")
            is_apart = (d + np.eye(len(d)) > 0).all()
            return not d.diagonal().any(), is_apart, (d == d.T).all(), (d[:, None] <= d[:, :, None] + d + 1e-9).all()

        def check(found, theirs=theirs):
            assert found.is_metric == all(theirs())

        ours = partial(howfar.check_axioms, "manhattan", X)
        yield Workload(f"check_axioms on {rows:,} x {columns:,}", ours, {"SciPy cdist, NumPy": theirs}, check, 1)


def widening(folder):
    """The peer is the same call on a tenth of the columns, so the target is 0.1."""
    X = np.random.default_rng(0).normal(size=(200, 1001))
    X[:, 0] = X[:, 1] + X[:, 2] > 0
    for name, call, word in (
        ("audit", howfar.audit, "concentration"),
        ("compare", howfar.compare, "cosine"),
        ("tune", howfar.tune, "balanced accuracy"),
        ("report", partial(howfar.report, path=folder / "page.html"), "no evidence of segments"),
    ):
        peers = {"the same on 100 columns": partial(call, X[:, :101], target=0)}
        yield Workload(f"{name} on 200 x 1,000", partial(call, X, target=0), peers, says(word), 0.1)


def says(word):
    def check(result):
        assert word in str(result)

    return check


def commands(folder):
    """Each is a whole process. The peer is the same command on a tenth of the rows, so the target is 0.1."""
    name, table = diamonds()
    small, large, page = folder / "small.csv", folder / "large.csv", folder / "page.html"
    table.write_csv(small)
    stones(10 * len(table)).write_csv(large)

    def page_is_light(_):
        assert page.stat().st_size < 10e6

    for command, options, check in (
        ("inspect", [], says("clarity")),
        ("report", ["-o", str(page)], page_is_light),
        ("compare", [], says("gower")),
        ("tune", ["--target", "price"], says("true")),
    ):
        on = partial(run, sys.executable, "-m", "howfar", command, *options)
        peak = partial(peak_bytes, f"from howfar.cli.app import run; run({[command, *options, str(large)]})")
        peers = {f"the same on {name}": partial(on, small)}
        yield Workload(f"{command} on ten times the rows", partial(on, large), peers, check, 0.1, peak_bytes=peak)


def groups():
    yield Group("Tuning", tuning())
    yield Group("Comparing, fitting p and trying axioms", chain(comparing(), fitting_p(), axioms()))
    with tempfile.TemporaryDirectory() as folder:
        yield Group("Diagnosis as the rows grow", commands(Path(folder)))
        yield Group("Diagnosis as the columns grow", widening(Path(folder)))
