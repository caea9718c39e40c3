"""The estimators and the one-call analyses at shapes that nothing was tuned to, against scikit-learn at its best."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse
from sklearn import cluster, metrics, mixture, model_selection, neighbors
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

import howfar
from benchmarks.harness import Group, Workload
from benchmarks.models import check_lists, purchases, with_implicit
from howfar import sklearn as ours

SHAPES = ((10, 3), (300, 7), (3001, 1), (3001, 37), (701, 20_000), (200_003, 3))


def gaussian(count, width, seed=0):
    return np.random.default_rng(seed).normal(size=(count, width))


def holds(condition):
    assert condition


def best_searches(count, width):
    """Return the settings that may be scikit-learn's quickest. Threads cost it 10 ms, and trees fail on wide rows."""
    algorithms = ["kd_tree"] * (width < 16) + ["brute"] * (count < 50_000 or width >= 16)
    return [{"algorithm": each, "n_jobs": -1 if count > 20_000 else None} for each in algorithms]


def same_call(name, call, settings=({},), instructions=None, tolerance=1e-6):
    """`call(library, **setting)` runs under both libraries, and the results must agree."""

    def mine():
        with howfar.settings(instructions=instructions):
            return call(ours)

    theirs = _ScikitLearn()
    peers = {f"scikit-learn {how.get('algorithm', '')}".strip(): partial(call, theirs, **how) for how in settings}
    expected = next(iter(peers.values()))
    return Workload(name, mine, peers, lambda found: np.testing.assert_allclose(found, expected(), atol=tolerance), 1)


class _ScikitLearn:
    def __getattr__(self, name):
        return next(getattr(of, name) for of in (neighbors, cluster, metrics, metrics.pairwise) if hasattr(of, name))


def classify(X, y, new, k, library, **how):
    return library.KNeighborsClassifier(k, **how).fit(X, y).predict(new)


def votes():
    for count, width in SHAPES:
        X, new = gaussian(count, width), gaussian(count, width, 1)
        call, how = partial(classify, X, X[:, 0] > 0, new), best_searches(count, width)
        yield same_call(f"k-NN {count}x{width}", partial(call, 5), how)
        if count == 3001:
            yield same_call(f"k-NN {count}x{width}, k=1", partial(call, 1), how)
            yield same_call(f"k-NN {count}x{width}, k=999", partial(call, 999), how)
            yield same_call(f"k-NN {count}x{width}, AVX2", partial(call, 5), how, "avx2")
    X, new, how = gaussian(10_007, 21), gaussian(3001, 21, 1), best_searches(10_007, 21)
    y = X[:, 0] > 0
    thin = partial(sparse.random, n=5000, density=0.01, format="csr")
    forms = {
        "float32": (X.astype(np.float32), y, new.astype(np.float32)),
        "pandas": (pd.DataFrame(X), pd.Series(y), pd.DataFrame(new)),
        "Polars": (pl.DataFrame(X), pl.Series(y), pl.DataFrame(new)),
        "2,000 classes": (X, np.arange(len(X)) % 2000, new),
        "fit and one query": (X, y, new[:1]),
    }
    for name, given in forms.items():
        yield same_call(f"k-NN 10007x21, {name}", partial(classify, *given, 5), how)
    yield same_call("k-NN 3001x5000, sparse", partial(classify, thin(3001), y[:3001], thin(1001), 5))
    for count, width in ((300, 7), (10_007, 21), (200_003, 3)):
        yield one_query(count, width)
    yield same_call(
        "k-NN grid search 1001x21",
        lambda library: (
            model_selection.GridSearchCV(library.KNeighborsRegressor(), {"n_neighbors": [3, 15], "p": [1, 2]})
            .fit(X[:1001], X[:1001, 0])
            .cv_results_["mean_test_score"]
        ),
    )


def one_query(count, width):
    X, fitted = gaussian(count, width), {}

    def call(library, **how):
        if (key := (library, *how.values())) not in fitted:
            fitted[key] = library.KNeighborsClassifier(**how).fit(X, X[:, 0] > 0)
        return fitted[key].predict(X[:1] + 0.1)

    return same_call(f"k-NN {count}x{width}, one query once fitted", call, best_searches(min(count, 20_000), width))


def on_own_rows(X):
    (count, width), labels = X.shape, np.arange(len(X)) % 3
    shape, how = f"{count}x{width}", best_searches(count, width)
    radius = 1.001 * float(np.median(howfar.neighbors(X, k=8).distances[:, -1]))
    yield same_call(
        f"LOF {shape}", lambda of, **how: of.LocalOutlierFactor(8, **how).fit(X).negative_outlier_factor_, how
    )
    yield same_call(f"DBSCAN {shape}", lambda of, **how: of.DBSCAN(radius, **how).fit(X).labels_, how)
    yield same_call(
        f"radius regression {shape}",
        lambda of, **how: of.RadiusNeighborsRegressor(radius, **how).fit(X, X[:, 0]).predict(X[::3]),
        how,
    )
    yield same_call(f"graph {shape}", lambda of: of.kneighbors_graph(X, 7, mode="distance").data)
    yield same_call(f"nearest of 7 centres {shape}", lambda of: of.pairwise_distances_argmin(X, X[:7]))
    if width < 100:
        yield same_call(
            f"density, Epanechnikov {shape}",
            lambda of: of.KernelDensity(bandwidth=radius, kernel="epanechnikov").fit(X).score_samples(X[::3]),
            tolerance=1e-3,  # scikit-learn's sum of bounds loses digits
        )
    if count < 5000:
        yield same_call(f"density, Gaussian {shape}", lambda of: of.KernelDensity().fit(X).score_samples(X[:200]))
        yield same_call(f"silhouette {shape}", lambda of: of.silhouette_score(X, labels))
        yield same_call(f"pairwise_distances {shape}", lambda of: of.pairwise_distances(X), tolerance=1e-5)
        yield same_call(f"cosine_similarity {shape}", lambda of: of.cosine_similarity(X))


def scaled(X):
    return (X - X.mean(axis=0)) / X.std(axis=0)


def analyses(count, width):
    X, truth = make_blobs(count, width, centers=np.arange(3.0)[:, None] * np.full(width, 9), random_state=0)
    shape, how = f"{count}x{width}", best_searches(count, width)[0]

    def finds_the_blobs(labels):
        holds(adjusted_rand_score(truth, labels) > 0.95)

    methods = {"kmeans": cluster.KMeans(3, n_init=10)}
    if width < 100:
        methods["gmm"] = mixture.GaussianMixture(3, n_init=4)
    if count < 5000:
        methods["ward"] = cluster.AgglomerativeClustering(3)
    for method, model in methods.items():
        yield Workload(
            f"segments, {method} labels {shape}",
            lambda method=method: howfar.segments(X, 3, method).labels,
            {"scikit-learn": lambda model=model: model.fit_predict(scaled(X))},
            finds_the_blobs,
            1,
        )

    def their_choice():
        rows, size = scaled(X), min(count, 5000)
        fits = (cluster.KMeans(k, n_init=3).fit_predict(rows) for k in range(2, min(count, 11)))
        return max(fits, key=partial(metrics.silhouette_score, rows, sample_size=size))

    yield Workload(
        f"segments, choosing k {shape}",
        lambda: howfar.segments(X).labels,
        {"scikit-learn, by silhouette": their_choice},
        lambda labels: holds(adjusted_rand_score(truth, labels) > 0.4),
        1,
    )
    strange, k = np.vstack([np.full(width, 99), X[1:]]), min(count // 4, 20)
    yield Workload(
        f"outliers with reasons {shape}",
        lambda: howfar.outliers(strange).to_frame(),
        {"scikit-learn LOF": lambda: neighbors.LocalOutlierFactor(k, p=1, **how).fit(scaled(strange))},
        lambda found: holds(found["rank"][0] == 1),
        1,
    )
    table, some = pl.DataFrame(X).with_columns(label=truth), slice(max(count // 10, 5))

    def their_prediction():
        rows, model = scaled(X), neighbors.KNeighborsClassifier(min(k, 15), p=1, **how)
        model_selection.cross_val_score(model, rows, truth, cv=model_selection.KFold())
        return model.fit(rows, truth).predict_proba(rows[some])

    yield Workload(
        f"predict, choosing k {shape}",
        lambda: howfar.predict(table, table[some], "label", kinds={"label": "category"}).predicted,
        {"scikit-learn, one k": their_prediction},
        lambda found: holds(np.mean(found == truth[some]) > 0.95),
        1,
    )


def recommendations():
    for count, users, items in ((3000, 50, 400), (300_000, 301, 100_003), (300_000, 10_007, 301)):
        table = purchases(count, users, items)
        yield Workload(
            f"recommend {count:,} ratings, {users:,} users, {items:,} items",
            lambda table=table: howfar.Recommender(table, "user", "item", "rating").recommend(),
            {"implicit": partial(with_implicit, table)},
            partial(check_lists, table),
            1,
        )


def groups():
    yield Group("Votes of neighbours", votes())
    yield Group("Estimators on their own rows", (each for shape in SHAPES for each in on_own_rows(gaussian(*shape))))
    yield Group("Analyses in one call", (each for shape in SHAPES for each in analyses(*shape)))
    yield Group("Recommendations", recommendations())
