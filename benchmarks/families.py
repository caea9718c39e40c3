"""Matrices for the rest of SciPy's metrics, for places and for rows with gaps; and SciPy's `pdist`."""

from functools import partial
from itertools import product

import faiss
import numpy as np
from scipy.spatial import distance
from sklearn.metrics import DistanceMetric, pairwise_distances
from sklearn.metrics.pairwise import haversine_distances, nan_euclidean_distances

import howfar
import howfar.scipy
from benchmarks.checks import close, matrix_check, sample
from benchmarks.harness import Group, Workload
from benchmarks.matrices import two_sets
from benchmarks.peers import matrix_peers, on_all_cores

SHAPES = ((3000, 16), (1500, 128))
# SciPy takes a logarithm for each term of one, and multiplies by a matrix for each pair of the other.
SMALLER = {"jensenshannon": 2, "mahalanobis": 3}
FAISS_METRICS = {"braycurtis": faiss.METRIC_BrayCurtis, "sqeuclidean": faiss.METRIC_L2}


def rows_and_parameters(metric, n, d, dtype):
    X, Y = two_sets(n // SMALLER.get(metric, 1), d, dtype)
    if metric in ("braycurtis", "jensenshannon"):
        return abs(X), abs(Y), {}
    fitted = {
        "seuclidean": {"V": Y.var(axis=0, ddof=1, dtype=float)},
        "mahalanobis": {"VI": np.linalg.inv(np.cov(Y.T))},
    }
    return X, Y, fitted.get(metric, {})


def peers_for(metric, X, Y, params):
    peers = {"SciPy": matrix_peers(X, Y, metric, **params)["SciPy"]}
    if metric in ("seuclidean", "mahalanobis", "braycurtis"):
        compiled = DistanceMetric.get_metric(metric, dtype=X.dtype.type, **params)
        peers["scikit-learn"] = lambda: compiled.pairwise(X, Y)
    if metric == "sqeuclidean":
        peers["scikit-learn"] = lambda: pairwise_distances(X, Y, "euclidean", squared=True)
    if metric in FAISS_METRICS and X.dtype == np.float32:
        peers["FAISS"] = lambda: faiss.pairwise_distances(X, Y, FAISS_METRICS[metric])
    return peers


def rest_of_scipy():
    metrics = ("sqeuclidean", "seuclidean", "correlation", "braycurtis", "mahalanobis", "jensenshannon")
    for metric, dtype, (n, d) in product(metrics, ("float32", "float64"), SHAPES):
        X, Y, params = rows_and_parameters(metric, n, d, dtype)
        yield Workload(
            f"{metric} {dtype} {len(X)}x{len(Y)}x{d}",
            partial(howfar.pairwise, X, Y, metric, **params),
            peers_for(metric, X, Y, params),
            matrix_check(X, Y, metric, **params),
            at_least=2,
        )


def yes_and_no():
    metrics = ("hamming", "jaccard", "dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
    for metric, (n, d) in product(metrics, ((2000, 32), (1000, 512))):
        X, Y = two_sets(n, d, "float64") > 0.3
        peers = {"SciPy": matrix_peers(X, Y, metric)["SciPy"]}
        ours, check = partial(howfar.pairwise, X, Y, metric), matrix_check(X, Y, metric)
        yield Workload(f"{metric} bool {n}x{n}x{d}", ours, peers, check, at_least=2)


def check_against(peer, X, Y):
    return lambda result: close(result[sample(X)], peer(X[sample(X)].astype(float), Y.astype(float)))


def threaded(peer, X, Y):
    return lambda: on_all_cores(lambda rows, out: np.copyto(out, peer(rows, Y)), X, Y, X.dtype)


def places():
    def in_km(X, Y):
        return haversine_distances(np.radians(X), np.radians(Y)) * 6371.0088

    for name, low, high in (("the globe", (-90, -180), (90, 180)), ("one city", (51.4, -0.3), (51.6, 0.1))):
        X, Y = np.random.default_rng(0).uniform(low, high, (2, 2000, 2))
        x, y = np.radians(X), np.radians(Y)
        peers = {
            "scikit-learn": partial(haversine_distances, x, y),
            "scikit-learn, threads": threaded(haversine_distances, x, y),
        }
        ours = partial(howfar.pairwise, X, Y, "haversine")
        yield Workload(f"haversine 2000x2000, {name}", ours, peers, check_against(in_km, X, Y), at_least=2)


def gaps():
    for dtype, (n, d) in product(("float32", "float64"), SHAPES):
        X, Y = both = two_sets(n, d, dtype)
        both[np.random.default_rng(1).random(both.shape) < 0.1] = np.nan
        peers = {
            "scikit-learn": partial(nan_euclidean_distances, X, Y),
            "scikit-learn, n_jobs": partial(pairwise_distances, X, Y, "nan_euclidean", n_jobs=-1),
        }
        ours, check = partial(howfar.pairwise, X, Y, missing="skip"), check_against(nan_euclidean_distances, X, Y)
        yield Workload(f"skip-missing euclidean {dtype} {n}x{n}x{d}", ours, peers, check, at_least=2)


def condensed():
    for metric, (n, d) in product(("euclidean", "cityblock", "cosine"), ((300, 16), (4000, 16), (2000, 128))):
        X = two_sets(n, d, "float64")[0]
        ours, peer = partial(howfar.scipy.pdist, X, metric), partial(distance.pdist, X, metric)
        yield Workload(f"pdist {metric} {n}x{d}", ours, {"SciPy": peer}, partial(close, expected=peer()), at_least=2)


def groups():
    yield Group(
        "More metrics", (workload for kind in (rest_of_scipy, yes_and_no, places, gaps) for workload in kind()), 5
    )
    yield Group("Condensed matrices", condensed())
