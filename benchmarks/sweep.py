"""Rows of numbers in shapes that nothing was tuned to, through every plain call and from every kind of input."""

from functools import partial
from itertools import product

import faiss
import numpy as np
import pandas as pd
import polars as pl
from pykdtree.kdtree import KDTree
from scipy.spatial import cKDTree, distance
from sklearn.metrics.pairwise import cosine_similarity, paired_distances, rbf_kernel
from sklearn.neighbors import NearestNeighbors

import howfar
import howfar.scipy
from benchmarks.checks import close, matrix_check, sample, search_check, true_rows
from benchmarks.harness import Group, Workload
from benchmarks.peers import SCIPY_NAMES, matrix_peers, search_peers

FLOATS = ("float32", "float64")
# Above this many columns, a tree is slower than brute force.
WIDEST_TREE = 10


def rows(n, m, d, dtype="float64"):
    both = np.random.default_rng(0).standard_normal((n + m, d), dtype=np.float32).astype(dtype, copy=False)
    return both[:n], both[n:]


def all_matrix_peers(X, Y, metric):
    """A small job is quicker on one thread."""
    alone = partial(distance.cdist, X, Y, SCIPY_NAMES.get(metric, metric))
    return {**matrix_peers(X, Y, metric), "SciPy, one thread": alone}


def matrices():
    shapes = (
        *((1, 1000, 16), (1, 1_000_000, 3), (1, 100_000, 100), (1, 301, 20_000), (100_001, 1, 16), (5, 50_001, 33)),
        *((10, 10, 3), (1001, 1003, 1), (333, 777, 37), (11, 13, 20_000), (301, 303, 20_000)),
    )
    for (n, m, d), metric, dtype in product(shapes, ("euclidean", "cosine", "manhattan"), FLOATS):
        X, Y = rows(n, m, d, dtype)
        ours, peers = partial(howfar.pairwise, X, Y, metric), all_matrix_peers(X, Y, metric)
        yield Workload(f"matrix {metric} {dtype} {n}x{m}x{d}", ours, peers, matrix_check(X, Y, metric), 1)


def by_sorting(X, Y, k, metric):
    found = distance.cdist(X, Y, SCIPY_NAMES.get(metric, metric))
    nearest = np.argpartition(found, k - 1)[:, :k]
    return np.take_along_axis(nearest, np.take_along_axis(found, nearest, 1).argsort(), 1)


def all_search_peers(X, Y, k, metric):
    peers = search_peers(X, Y, k, metric)
    if len(X) * len(Y) <= 1e7:
        peers["SciPy and a sort"] = partial(by_sorting, X, Y, k, metric)
    if X.shape[1] <= WIDEST_TREE and metric == "euclidean":
        if len(X) * len(Y) > 1e9:  # brute force would take minutes
            peers = {}
        peers["cKDTree"] = lambda: cKDTree(Y, balanced_tree=False).query(X, k, workers=-1)
        peers["pykdtree"] = lambda: KDTree(Y).query(X, k)
    return peers


def searches():
    shapes = (
        *((1, 1000, 16, 5), (1, 1_000_000, 3, 10), (1, 100_000, 100, 1), (1, 100_000, 100, 1000), (1, 301, 20_000, 10)),
        *((10, 10, 3, 3), (100, 1000, 2, 1), (100_001, 7, 16, 1), (100_001, 257, 37, 1), (200_001, 1001, 2, 1)),
        *((33, 100_003, 50, 100), (1001, 10_007, 5, 1000), (100_001, 100_003, 1, 10), (301, 1003, 20_000, 10)),
    )
    for (n, m, d, k), metric, dtype in product(shapes, ("euclidean", "cosine"), FLOATS):
        if d > 1 or metric != "cosine":
            X, Y = rows(n, m, d, dtype)
            ours, peers = partial(howfar.neighbors, X, Y, k=k, metric=metric), all_search_peers(X, Y, k, metric)
            yield Workload(f"search {metric} {dtype} {n}x{m}x{d}, k={k}", ours, peers, search_check(X, Y, metric), 1)


def prepared():
    shapes = ((1000, 16), (1_000_000, 3), (100_003, 33), (1003, 20_000))
    for (m, d), (n, k) in product(shapes, ((1, 1), (1, 10), (1, 1000), (37, 10))):
        X, Y = rows(n, m, d, "float32")
        flat = faiss.IndexFlatL2(d)
        flat.add(Y)
        peers = {"FAISS": partial(flat.search, X, k)}
        if d <= WIDEST_TREE:
            peers |= {"cKDTree": partial(cKDTree(Y).query, X, k), "pykdtree": partial(KDTree(Y).query, X, k)}
        ours = partial(howfar.Index(Y).neighbors, X, k=k)
        yield Workload(f"Index float32 {n}x{m}x{d}, k={k}", ours, peers, search_check(X, Y, "euclidean"), 1)


def within_check(X, Y, radius):
    def check(result):
        for row, true in zip(sample(X), true_rows(X[sample(X)], Y, "euclidean"), strict=True):
            found = result.indices[result.offsets[row] : result.offsets[row + 1]]
            assert set(found) == set(np.flatnonzero(true <= radius))

    return check


def radii():
    shapes = (
        (1, 1000, 16),
        (1, 1_000_000, 3),
        (10, 10, 3),
        (1001, 10_007, 37),
        (50_001, 50_003, 1),
        (101, 303, 20_000),
    )
    for n, m, d in shapes:
        X, Y = rows(n, m, d)
        radius = np.quantile(distance.cdist(X[:20], Y), min(20 / m, 0.3))
        brute = NearestNeighbors(radius=radius, algorithm="brute", n_jobs=-1)
        peers = {}
        if n * m < 1e8:
            peers["scikit-learn"] = lambda X=X, Y=Y, brute=brute: brute.fit(Y).radius_neighbors(X, sort_results=True)
            peers["SciPy, unsorted"] = lambda X=X, Y=Y, radius=radius: np.nonzero(distance.cdist(X, Y) <= radius)
        if d <= WIDEST_TREE:
            peers["cKDTree, unsorted"] = lambda X=X, Y=Y, radius=radius: cKDTree(Y).query_ball_point(X, radius)
        ours = partial(howfar.within, X, Y, radius=radius)
        yield Workload(f"radius {n}x{m}x{d}", ours, peers, within_check(X, Y, radius), 1)


def named(values):
    return {f"c{column}": values[:, column].copy() for column in range(values.shape[1])}


FORMS = {
    "Fortran order": np.asfortranarray,
    "int64": lambda values: (values * 20).astype(np.int64),
    "uint8": lambda values: (abs(values) * 20).astype(np.uint8),
    "lists": np.ndarray.tolist,
    "pandas": lambda values: pd.DataFrame(named(values)),
    "pandas, mixed": lambda values: pd.DataFrame(named(values)).astype({"c0": int}),
    "Polars": lambda values: pl.DataFrame(named(values)),
}


def labelled_cdist(X, Y):
    """What a user of SciPy writes to get the same kind of result."""
    found = distance.cdist(X, Y)
    if isinstance(X, pd.DataFrame):
        return pd.DataFrame(found, X.index, Y.index, copy=False)
    return pl.from_numpy(found) if isinstance(X, pl.DataFrame) else found


def forms():
    for (form, convert), (n, m, d) in product(FORMS.items(), ((10, 10, 3), (1, 50_001, 33), (501, 503, 2001))):
        X, Y = map(convert, rows(n, m, d))
        x, y = np.asarray(X), np.asarray(Y)
        ours, check = partial(howfar.pairwise, X, Y), matrix_check(x, y, "euclidean")
        peers = {"SciPy": partial(labelled_cdist, X, Y)}
        yield Workload(
            f"matrix from {form} {n}x{m}x{d}", ours, peers, lambda got, c=check, m=m: c(np.asarray(got)[:, -m:]), 1
        )
        peers = {
            "scikit-learn": lambda X=X, Y=Y: NearestNeighbors(n_neighbors=5, n_jobs=-1).fit(Y).kneighbors(X),
            "SciPy and a sort": partial(by_sorting, X, Y, 5, "euclidean"),
        }
        ours = partial(howfar.neighbors, X, Y, k=5)
        yield Workload(f"search from {form} {n}x{m}x{d}", ours, peers, search_check(x, y, "euclidean"), 1)


def like(name, ours, peer_name, peer):
    return Workload(name, ours, {peer_name: peer}, lambda got: close(np.asarray(got), np.asarray(peer())), 1)


def other_calls():
    for d, metric in product((3, 20_000), ("euclidean", "cosine")):
        (x,), (y,) = rows(1, 1, d)
        peer = partial(getattr(distance, metric), x, y)
        yield like(f"distance {metric} {d}", partial(howfar.distance, x, y, metric), "SciPy", peer)
        yield like(f"scipy.{metric} {d}", partial(getattr(howfar.scipy, metric), x, y), "SciPy", peer)
    for (n, d), metric in product(((10, 3), (1_000_000, 3), (301, 20_000)), ("euclidean", "cosine")):
        X, Y = rows(n, n, d)
        peer = partial(paired_distances, X, Y, metric=metric)
        yield like(f"paired {metric} {n}x{d}", partial(howfar.paired, X, Y, metric), "scikit-learn", peer)
    for n, m, d in ((1, 100_000, 100), (10, 10, 3), (1001, 1003, 37)):
        X, Y = rows(n, m, d)
        size, similarity = f"{n}x{m}x{d}", partial(howfar.similarity, X, Y)
        yield like(f"similarity cosine {size}", similarity, "scikit-learn", partial(cosine_similarity, X, Y))
        ours = partial(similarity, "rbf", gamma=1 / d)
        yield like(f"similarity rbf {size}", ours, "scikit-learn", partial(rbf_kernel, X, Y))
        yield like(f"similarity dot {size}", partial(similarity, "dot"), "NumPy", partial(np.matmul, X, Y.T))
        ours = partial(similarity, "euclidean")
        yield like(f"similarity euclidean {size}", ours, "SciPy", lambda X=X, Y=Y: 1 / (1 + distance.cdist(X, Y)))


def scipy_names():
    metrics = ("euclidean", "cosine", "cityblock")
    for (n, m, d), metric in product(((10, 10, 3), (100, 100, 16), (1, 1000, 16), (1, 100_000, 100)), metrics):
        ours, peer = (partial(module.cdist, *rows(n, m, d), metric) for module in (howfar.scipy, distance))
        yield like(f"cdist {metric} {n}x{m}x{d}", ours, "SciPy", peer)
    for (n, d), metric in product(((10, 3), (100, 16), (300, 16), (1001, 1), (101, 20_000)), metrics):
        ours, peer = (partial(module.pdist, rows(n, 0, d)[0], metric) for module in (howfar.scipy, distance))
        yield like(f"pdist {metric} {n}x{d}", ours, "SciPy", peer)


def fitted():
    """Each call has new rows, and so new statistics."""
    for (n, d), metric in product(((100, 4), (100, 16), (1001, 37)), ("seuclidean", "mahalanobis")):
        X = rows(n, 0, d)[0]

        def on_new_rows(call, X=X):
            X[0, 0] += 1e-9
            return call(X)

        ours = partial(on_new_rows, partial(howfar.pairwise, metric=metric))
        peer = partial(on_new_rows, lambda X, metric=metric: distance.squareform(distance.pdist(X, metric)))

        def check(got, X=X, metric=metric):
            close(got, distance.squareform(distance.pdist(X, metric)))

        yield Workload(f"fitted {metric} {n}x{n}x{d}", ours, {"SciPy": peer}, check, 1)
    for metric in ("seuclidean", "mahalanobis"):
        X, Y = rows(1, 200_000, 16)
        given = {"V": Y.var(axis=0, ddof=1)} if metric == "seuclidean" else {"VI": np.linalg.inv(np.cov(Y.T))}
        ours, peer = (partial(call, X, Y, metric) for call in (howfar.pairwise, distance.cdist))
        yield Workload(f"fitted {metric} 1x200000x16", ours, {"SciPy": peer}, matrix_check(X, Y, metric, **given), 1)


def ratings():
    n, d = 301, 2001
    for share in (0.5, 0.9, 0.98):
        X = rows(n, 0, d)[0]
        X[np.random.default_rng(1).random(X.shape) < share] = np.nan
        ours, peer = partial(howfar.similarity, X, metric="pearson", missing="skip", undefined="nan"), pd.DataFrame(X.T)
        yield like(f"skip-missing Pearson {n}x{n}x{d}, {share:.0%} gaps", ours, "pandas", peer.corr)


def with_avx2(call):
    with howfar.settings(instructions="avx2"):
        return call()


def narrower():
    """The peers keep the widest instructions that the CPU has."""
    wanted = ("1x100000x100", "333x777x37", "301x303x20000", "33x100003x50", "100001x257x37", "100001x100003x1,")
    for workload in (w for kind in (matrices, searches) for w in kind()):
        if any(size in workload.name for size in wanted):
            ours = partial(with_avx2, workload.ours)
            yield Workload(f"AVX2 {workload.name}", ours, workload.peers, workload.check)


def groups():
    yield Group("Matrices of odd shapes", matrices())
    yield Group("Searches of odd shapes", searches())
    yield Group("A prepared Index", prepared())
    yield Group("Within a radius", radii())
    yield Group("Other forms of input", forms())
    yield Group("Pairs and similarities", other_calls())
    yield Group("SciPy's names", scipy_names())
    yield Group("Fitted statistics", fitted())
    yield Group("Rows that are mostly gaps", ratings())
    yield Group("AVX2", narrower())
