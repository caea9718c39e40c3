"""Other libraries' ways to do a job, each on all cores."""

from concurrent.futures import ThreadPoolExecutor

import faiss
import numkong
import numpy as np
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import NearestNeighbors

from howfar import config

SCIPY_NAMES = {"manhattan": "cityblock"}
FAISS_METRICS = {
    "manhattan": faiss.METRIC_L1,
    "chebyshev": faiss.METRIC_Linf,
    "canberra": faiss.METRIC_Canberra,
    "minkowski": faiss.METRIC_Lp,
}
THREADS = config.thread_count()
POOL = ThreadPoolExecutor(THREADS)


def on_all_cores(fill, X, Y, dtype):
    """Run a one-thread function that releases the GIL on a slice of the rows for each core."""
    out = np.empty((len(X), len(Y)), dtype)
    edges = np.linspace(0, len(X), THREADS + 1).astype(int)
    list(POOL.map(lambda start, stop: fill(X[start:stop], out[start:stop]), edges[:-1], edges[1:]))
    return out


def unit_rows(X):
    X = X.copy()
    faiss.normalize_L2(X)
    return X


def faiss_matrix(X, Y, metric, p=0):
    if metric == "cosine":
        out = faiss.pairwise_distances(unit_rows(X), unit_rows(Y), faiss.METRIC_INNER_PRODUCT)
        return np.subtract(1, out, out=out)
    if metric == "euclidean":
        out = faiss.pairwise_distances(X, Y)
        return np.sqrt(np.maximum(out, 0, out=out), out=out)
    out = faiss.pairwise_distances(X, Y, FAISS_METRICS[metric], p)
    return np.power(out, 1 / p, out=out) if p else out


def numkong_matrix(X, Y, metric):
    packed = numkong.dots_pack(Y, dtype=X.dtype.name)
    function = numkong.euclideans_packed if metric == "euclidean" else numkong.angulars_packed
    return on_all_cores(lambda rows, out: function(rows, packed, out=numkong.from_dlpack(out)), X, Y, np.float64)


def matrix_peers(X, Y, metric, **params):
    name = SCIPY_NAMES.get(metric, metric)
    peers = {
        "SciPy": lambda: on_all_cores(lambda rows, out: cdist(rows, Y, name, out=out, **params), X, Y, np.float64),
    }
    if metric in ("euclidean", "cosine", "manhattan"):  # for the rest it calls SciPy
        peers["scikit-learn"] = lambda: pairwise_distances(X, Y, metric)
        peers["scikit-learn, n_jobs"] = lambda: pairwise_distances(X, Y, metric, n_jobs=-1)
    if X.dtype == np.float32:
        peers["FAISS"] = lambda: faiss_matrix(X, Y, metric, **params)
    if metric in ("euclidean", "cosine"):
        peers["NumKong"] = lambda: numkong_matrix(X, Y, metric)
    return peers


def faiss_search(X, Y, k, metric):
    if metric == "cosine":
        X, Y = unit_rows(X), unit_rows(Y)
    kinds = {"euclidean": faiss.METRIC_L2, **FAISS_METRICS}
    return faiss.knn(X, Y, k, kinds.get(metric, faiss.METRIC_INNER_PRODUCT))


def sklearn_search(X, Y, k, metric):
    if metric == "cosine":  # its Euclidean search is much faster than its cosine one, and ranks unit rows alike
        X, Y = (rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (X, Y))
        metric = "euclidean"
    return NearestNeighbors(n_neighbors=k, metric=metric, algorithm="brute", n_jobs=-1).fit(Y).kneighbors(X)


def search_peers(X, Y, k, metric):
    peers = {"scikit-learn": lambda: sklearn_search(X, Y, k, metric)} if metric != "dot" else {}
    if X.dtype == np.float32:
        peers["FAISS"] = lambda: faiss_search(X, Y, k, metric)
    return peers
