"""Nearest neighbours, with preparation included unless a workload says that it is prepared."""

from functools import partial
from itertools import product

import faiss
import numpy as np
from pykdtree.kdtree import KDTree
from scipy.spatial import cKDTree
from sklearn.neighbors import BallTree

import howfar
from benchmarks import harness
from benchmarks.checks import radius_check, search_check
from benchmarks.harness import Group, Workload
from benchmarks.peers import POOL, THREADS, search_peers, unit_rows
from howfar.codegen.target import target

EARTH_RADIUS = 6371.0088


def every_row():
    for metric, dtype in product(("euclidean", "cosine", "manhattan"), ("float32", "float64")):
        X = np.random.default_rng(0).normal(size=(49_000, 16)).astype(dtype)
        yield Workload(
            f"{metric} {dtype} 49000x16",
            partial(howfar.neighbors, X, k=10, metric=metric),
            search_peers(X, X, 11, metric),  # one more, because a peer finds the row itself
            search_check(X, None, metric),
            at_least=8,
        )


def embedding_sets():
    yield "Gaussian", np.random.default_rng(0).normal(size=(105_000, 384)).astype("float32")
    if harness.DATA and (harness.DATA / "minilm.npy").exists():  # see embed.py
        yield "MiniLM", np.load(harness.DATA / "minilm.npy")


def embeddings():
    for (name, rows), metric in product(embedding_sets(), ("euclidean", "cosine", "dot")):
        X, Y = rows[:5000], rows[5000:]
        yield Workload(
            f"{metric}, 5000 among {len(Y)} {name} x384",
            partial(howfar.neighbors, X, Y, metric=metric),
            {"FAISS": search_peers(X, Y, 10, metric)["FAISS"]},
            search_check(X, Y, metric),
            at_least=2.5 if target().has_vnni else 1,
        )
        flat = (faiss.IndexFlatL2 if metric == "euclidean" else faiss.IndexFlatIP)(Y.shape[1])
        flat.add(unit_rows(Y) if metric == "cosine" else Y)
        yield Workload(
            f"{metric}, one among {len(Y)} {name} x384, prepared",
            partial(howfar.Index(Y, metric).neighbors, X[:1]),
            {"FAISS": partial(flat.search, X[:1], 10)},
            search_check(X[:1], Y, metric),
            at_least=2,
        )


def tree_peers(X):
    return {
        "cKDTree": lambda: cKDTree(X, balanced_tree=False).query(X, k=11, workers=-1),
        "pykdtree": lambda: KDTree(X).query(X, k=11),
    }


def few_columns():
    rng = np.random.default_rng(0)
    for X, radius in ((rng.random((1_000_000, 3)), 0.0135), (rng.random((200_000, 8)), 0.27)):
        size = "x".join(map(str, X.shape))
        ours, check = partial(howfar.neighbors, X), search_check(X, None, "euclidean")
        yield Workload(f"10 nearest, {size} uniform", ours, tree_peers(X), check, at_least=3)
        ours, check = partial(howfar.within, X, radius=radius), radius_check(X, radius)
        for form, peer in (("lists", ball_lists), ("bare pairs", bare_pairs)):
            peers = {f"cKDTree, {form}": partial(peer, X, radius)}
            yield Workload(f"radius {radius}, {size} uniform, {form}", ours, peers, check, at_least=3)


def ball_lists(X, radius):
    return cKDTree(X, balanced_tree=False).query_ball_point(X, radius, workers=-1)


def bare_pairs(X, radius):
    """Each pair once, in no order and with no distance: less than `within` gives, and the quickest that SciPy has."""
    return cKDTree(X, balanced_tree=False).query_pairs(radius, output_type="ndarray")


def unit_vectors(places):
    latitude, longitude = np.radians(places).T
    return np.stack([np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)], 1)


def places():
    rng = np.random.default_rng(0)
    towns = rng.uniform((-55, -175), (70, 175), size=(2000, 2))
    X = towns[rng.integers(len(towns), size=500_000)] + rng.normal(size=(500_000, 2)) * 0.5
    ours = partial(howfar.neighbors, X, metric="haversine")

    def check(found):
        chords = cKDTree(unit_vectors(X)).query(unit_vectors(X[:50]), k=11)[0][:, 1:]
        np.testing.assert_allclose(found.distances[:50], 2 * EARTH_RADIUS * np.arcsin(chords / 2), rtol=1e-8)

    def ball_tree():
        tree = BallTree(np.radians(X), metric="haversine")
        return list(POOL.map(lambda part: tree.query(part, k=11), np.array_split(np.radians(X), THREADS)))

    yield Workload("500000 places, ball tree", ours, {"BallTree": ball_tree}, check, at_least=10)
    peer = {"cKDTree": lambda: tree_peers(unit_vectors(X))["cKDTree"]()}
    yield Workload("500000 places, unit vectors", ours, peer, check, at_least=2)


def large_k():
    Y = np.random.default_rng(0).normal(size=(50_000, 32)).astype("float32")
    for k in (1000, 5000):
        X = Y[:2000] + 0.5
        ours, peers = partial(howfar.neighbors, X, Y, k=k), search_peers(X, Y, k, "euclidean")
        yield Workload(f"k={k}, 2000 among 50000x32", ours, peers, search_check(X, Y, "euclidean"), at_least=2)


def hostile_rows(rng, n, width):
    normal = rng.normal(size=(n, width))
    huge = normal.copy()
    huge[:, 0] *= 1e6
    huge[n // 2] = 1e15
    yield "all equal", np.ones((n, width))
    yield "lattice", rng.integers(2, size=(n, width))
    yield "near-duplicates", normal[rng.integers(5, size=n)] + 1e-5 * rng.normal(size=(n, width))
    yield "a huge column and row", huge
    yield "offset", normal + 1e4
    yield "sorted", np.sort(normal, axis=0)
    yield "heavy tails", rng.standard_cauchy(size=(n, width))
    yield "far queries", normal + 1000 * (np.arange(n) < n // 4)[:, None]


def hostile():
    def brute_force(X, Y):
        with howfar.settings(shortcuts=False):
            return howfar.neighbors(X, Y)

    for n, width in ((24_000, 3), (24_000, 16), (24_000, 128)):
        for name, rows in hostile_rows(np.random.default_rng(0), n, width):
            X, Y = np.split(rows.astype("float32"), [n // 4])
            peer = partial(brute_force, X, Y)

            def check(found, peer=peer):
                np.testing.assert_array_equal(found.indices, peer().indices)

            ours = partial(howfar.neighbors, X, Y)
            yield Workload(f"{name}, {len(X)} among {len(Y)}x{width}", ours, {"no shortcuts": peer}, check, 1 / 1.3)


def groups():
    yield Group("10 neighbours for every row", every_row(), mean_at_least=15)
    yield Group("Embeddings", embeddings())
    yield Group("Few columns", few_columns())
    yield Group("Places", places())
    yield Group("Many neighbours", large_k())
    yield Group("Data built to defeat the shortcuts", hostile())
