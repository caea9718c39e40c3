"""scikit-learn's estimators against howfar's under the same names."""

from functools import partial

import kmedoids
import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from sklearn import cluster, metrics, neighbors
from sklearn.datasets import make_blobs

from benchmarks.harness import Group, Workload
from benchmarks.processes import ROWS, peak_bytes
from howfar import sklearn as ours

COUNT = 50_000
# A density costs the same for every query, so scikit-learn's time for all is taken from its time for one in this many.
DENSITY_SHARE = 100
IMPORTED = "from howfar.sklearn import *\n" + ROWS


def gaussian(count=COUNT, columns=16, seed=0):
    return np.random.default_rng(seed).normal(size=(count, columns))


def searches(columns):
    """scikit-learn's trees lose to its brute force on 16 columns, and win on 2."""
    return {"algorithm": "brute" if columns > 8 else "kd_tree", "n_jobs": -1}


def against(name, run, mine, theirs, at_least, **more):
    """`run(estimator)` gives a result. The peer's last one is what ours must equal."""
    results = []

    def peer():
        results[:] = [run(theirs)]

    def check(found):
        peer()
        np.testing.assert_allclose(found, results[0], rtol=1e-9)

    return Workload(name, partial(run, mine), {"scikit-learn": peer}, check, at_least, **more)


def predictions():
    for columns, at_least in ((16, 5), (2, 0)):
        X, new = gaussian(columns=columns), gaussian(columns=columns, seed=1)
        classes, how = (X[:, :2] > 0) @ [1, 2], searches(columns)
        yield against(
            f"k-NN fit and predict 50000x{columns}",
            lambda model, X=X, classes=classes, new=new: model.fit(X, classes).predict(new),
            *(ours.KNeighborsClassifier(), neighbors.KNeighborsClassifier(**how), at_least),
        )
        yield against(
            f"LOF 50000x{columns}",
            lambda model, X=X: model.fit(X).negative_outlier_factor_,
            *(ours.LocalOutlierFactor(), neighbors.LocalOutlierFactor(**how), at_least),
        )


def dbscans():
    for columns, radius, kind, at_least in ((16, 2.4, "narrow", 3), (16, 4.32, "wide", 3), (2, 0.05, "narrow", 0)):
        X = gaussian(columns=columns)
        code = f"DBSCAN({radius}).fit(X[:, :{columns}])"
        yield against(
            f"DBSCAN, {kind} radius {radius}, 50000x{columns}",
            lambda model, X=X: model.fit(X).labels_,
            *(ours.DBSCAN(radius), cluster.DBSCAN(radius, **searches(columns)), at_least),
            peak_bytes=partial(peak_bytes, code, IMPORTED.format(COUNT)),
        )


def silhouettes():
    X = gaussian()
    labels = (X[:, :3] > 0) @ [1, 2, 4]

    def check(score):
        some = np.arange(0, COUNT, 500)
        sizes, own = np.bincount(labels), np.eye(8, dtype=bool)[labels[some]]
        means = cdist(X[some], X) @ np.eye(8)[labels] / (sizes - own)
        inside, outside = means[own], np.where(own, np.inf, means).min(axis=1)
        each = ours.silhouette_samples(X, labels)
        np.testing.assert_allclose(each[some], (outside - inside) / np.maximum(inside, outside), atol=1e-12)
        np.testing.assert_allclose(score, each.mean())

    # Small chunks stay in cache, and BLAS already uses every core.
    peer = partial(metrics.silhouette_score, X, labels, working_memory=16)
    yield Workload("silhouette 50000x16", partial(ours.silhouette_score, X, labels), {"scikit-learn": peer}, check, 10)


def density(name, X, queries, at_least, **params):
    def check(logs):
        exact = neighbors.KernelDensity(**params).fit(X).score_samples(queries[:20])
        if "kernel" not in params:  # scikit-learn's sum of bounds loses digits where the density is low
            exact = logsumexp(-cdist(queries[:20], X, "sqeuclidean") / 2, axis=1) - np.log(COUNT * (2 * np.pi) ** 8)
        np.testing.assert_allclose(logs[:20], exact, rtol=1e-8)

    def peer(**how):
        return neighbors.KernelDensity(**params, **how).fit(X).score_samples(queries[::DENSITY_SHARE])

    return Workload(
        f"{name} (the peer on 1% of the queries)",
        lambda: ours.KernelDensity(**params).fit(X).score_samples(queries),
        {"scikit-learn": peer, "scikit-learn, one leaf": partial(peer, leaf_size=COUNT)},
        check,
        at_least / DENSITY_SHARE,
    )


def densities():
    yield density("density of its own rows 50000x16", gaussian(), gaussian(), 40)
    yield density("density of new rows 50000x16", gaussian(), gaussian(seed=1), 40)


def medoids():
    blobs = make_blobs(10_000, 16, centers=12, cluster_std=3, random_state=0)[0]
    for name, X, k in (("Gaussian", gaussian(10_000), 10), ("blobs", blobs, 10), ("blobs", blobs, 50)):

        def peer(X=X, k=k):
            return kmedoids.fasterpam(metrics.pairwise_distances(X), k, random_state=0).loss

        def check(cost, peer=peer):
            assert cost <= peer() * (1 + 1e-9), "a worse cost than the peer's"

        yield Workload(
            f"k-medoids, k={k}, {name} 10000x16",
            lambda X=X, k=k: ours.KMedoids(k, random_state=0).fit(X).inertia_,
            {"a matrix and kmedoids": peer},
            check,
            at_least=2,
        )


def groups():
    yield Group(
        "Estimators", (workload for of in (predictions, dbscans, silhouettes, densities, medoids) for workload in of())
    )
