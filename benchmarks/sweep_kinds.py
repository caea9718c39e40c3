"""Every kind of data, at sizes that nothing was tuned to. Where no library does the job, the peer is plain NumPy."""

import sys
import tempfile
from functools import cache, partial

import faiss
import numpy as np
import pandas as pd
import polars as pl
from dtaidistance import dtw, dtw_ndim
from pyproj import Geod
from rapidfuzz import distance as fuzz
from rapidfuzz import process
from scipy.sparse import csr_array
from scipy.spatial import cKDTree, distance
from sklearn.metrics import pairwise, pairwise_distances
from sklearn.neighbors import BallTree, NearestNeighbors
from sklearn.preprocessing import MultiLabelBinarizer, normalize
from sparse_dot_topn import sp_matmul_topn

import howfar
from benchmarks.harness import Group, Workload
from benchmarks.kinds import SCORERS, tfidf, walks
from benchmarks.peers import POOL, THREADS, on_all_cores
from benchmarks.processes import python, run

RADIUS_KM = 6371.0088
WGS84 = Geod(ellps="WGS84")


def job(name, ours, **peers):
    """The first peer is also the oracle. It gives a matrix, each query's nearest distances, or a count of matches."""

    def check(result):
        if isinstance(result, howfar.Matches):
            result = len(result.indices)
        found, expected = np.asarray(getattr(result, "distances", result)), next(iter(peers.values()))()
        if isinstance(result, pl.DataFrame):
            found = found[:, 1:].astype(float)
        np.testing.assert_allclose(found.ravel(), np.ravel(expected), rtol=1e-6, atol=1e-6)

    return Workload(name, ours, {library.replace("_", " "): call for library, call in peers.items()}, check, 1)


def smallest(matrix, k):
    rows = np.argpartition(matrix, k - 1, axis=1)[:, :k]
    return np.sort(np.take_along_axis(matrix, rows, axis=1), axis=1)


def narrow(call):
    def run():
        with howfar.settings(instructions="avx2"):
            return call()

    return run


def in_slices(call, rows):
    return np.concatenate(list(POOL.map(call, np.array_split(rows, min(THREADS, len(rows))))))


@cache
def baskets(count, size, universe, seed=0):
    rng = np.random.default_rng([count, seed])
    members = (rng.random((count, size)) ** 2 * universe).astype(int)
    return [set(row) for row in members.tolist()]


def python_jaccard(X, Y):
    return [[1 - (common := len(x & y)) / (len(x) + len(y) - common) for y in Y] for x in X]


def sparse_jaccard(X, Y):
    both = csr_array(MultiLabelBinarizer(sparse_output=True).fit_transform([*X, *Y]))
    common, sizes = (both[: len(X)] @ both[len(X) :].T).toarray(), np.diff(both.indptr)
    return 1 - common / (sizes[: len(X), None] + sizes[len(X) :] - common)


def sets():
    for size in (5, 1000):
        x, y = baskets(2, size, 3 * size)
        ours = partial(howfar.distance, x, y, "jaccard")
        yield job(f"sets, one pair of {size}", ours, Python=partial(python_jaccard, [x], [y]))
    for n, m, size, universe in ((10, 10, 8, 50), (301, 703, 8, 50), (1501, 1501, 40, 20_000), (1, 200_003, 8, 9000)):
        X, Y = baskets(n, size, universe, 1), baskets(m, size, universe)
        peers = {"SciPy": partial(sparse_jaccard, X, Y)}
        if min(n, m) <= 10:
            peers["Python"] = partial(python_jaccard, X, Y)
        yield job(f"sets {n}x{m}, {size} of {universe}", partial(howfar.pairwise, X, Y, "jaccard"), **peers)
    yield job("sets, one query of an Index", partial(howfar.Index(Y, "jaccard").pairwise, X), **peers)
    X, Y = baskets(1003, 12, 5000, 1), baskets(20_011, 12, 5000)
    for k in (1, 1000):
        ours = partial(howfar.neighbors, pd.Series(X), pd.Series(Y), k=k, metric="jaccard")
        yield job(f"sets k={k}, 1003 among 20011, pandas", ours, SciPy=lambda k=k: smallest(sparse_jaccard(X, Y), k))
    A, B = baskets(50_000, 12, 5000, 1), baskets(50_000, 12, 5000)
    yield job(
        "sets, 50000 paired",
        partial(howfar.paired, A, B, "jaccard"),
        Python=lambda: [1 - len(a & b) / len(a | b) for a, b in zip(A, B, strict=True)],
    )


def binary_index(Y):
    index = faiss.IndexBinaryFlat(8 * Y.shape[1])
    index.add(Y)
    return index


def faiss_hamming(X, Y, k):
    return faiss.knn_hamming(X, Y, k)[0] / (8 * Y.shape[1])


def scipy_matrix(X, Y, metric):
    if len(X) < 100:
        return distance.cdist(X, Y, metric)
    return on_all_cores(lambda rows, out: distance.cdist(rows, Y, metric, out=out), X, Y, np.float64)


def bits():
    rng = np.random.default_rng(0)
    for n, m, width, k in (
        (10, 10, 64, 3),
        (1, 1_000_003, 256, 10),
        (37, 100_003, 168, 1),
        (503, 100_003, 8, 10),
        (503, 50_021, 2048, 1000),
        (203, 5003, 20_000, 10),
    ):
        X, Y = (rng.integers(0, 256, (count, width // 8), np.uint8) for count in (n, m))
        ours, peer = (
            partial(howfar.neighbors, X, Y, k=k, metric="hamming", packed=True),
            partial(faiss_hamming, X, Y, k),
        )
        yield job(f"bits k={k}, {n} among {m}x{width}", ours, FAISS=peer)
        if n == 1:
            ours = partial(howfar.Index(Y, "hamming", packed=True).neighbors, X, k=k)
            yield job(f"bits k={k}, {n} among {m}x{width}, Index", ours, FAISS=peer)
        if width > 1000:
            yield job(f"bits k={k}, {n} among {m}x{width}, AVX2", narrow(ours), FAISS=peer)
    X, Y = (rng.integers(0, 256, (count, 8), np.uint8) for count in (1003, 200_003))
    yield job(
        "bits within 16 of 64, 1003 among 200003",
        partial(howfar.within, X, Y, radius=0.25, metric="hamming", packed=True),
        FAISS=lambda: len(binary_index(Y).range_search(X, 17)[2]),
    )
    x, y = rng.random((2, 100)) < 0.3
    yield job("flags, one pair", partial(howfar.distance, x, y, "jaccard"), SciPy=partial(distance.jaccard, x, y))
    for n, m, width in ((10, 10, 30), (101, 103, 30), (1, 300_007, 50), (1003, 1009, 1), (53, 59, 20_000)):
        X, Y = (rng.random((count, width)) < 0.3 for count in (n, m))
        for metric in ("hamming", "jaccard"):
            ours, peer = partial(howfar.pairwise, X, Y, metric), partial(scipy_matrix, X, Y, metric)
            yield job(f"flags {metric} {n}x{m}x{width}", ours, SciPy=peer)


def coded_hamming(X, Y):
    codes = np.column_stack([pd.factorize(pd.concat([X[name], Y[name]]))[0] for name in X]).astype(float)
    return scipy_matrix(codes[: len(X)], codes[len(X) :], "hamming")


def labels():
    rng, levels = np.random.default_rng(0), np.array([f"level {i}" for i in range(9)], object)
    for n, m, width in ((10, 10, 6), (1003, 2003, 12), (1, 100_003, 12)):
        X, Y = (pd.DataFrame(rng.choice(levels, (count, width))).add_prefix("c") for count in (n, m))
        categories = pd.CategoricalDtype(levels)
        forms = {"pandas": (X, Y), "categories": (X.astype(categories), Y.astype(categories))}
        for form, sides in (*forms.items(), ("Polars", map(pl.from_pandas, (X, Y)))):
            ours, peer = partial(howfar.pairwise, *sides, "hamming"), partial(coded_hamming, *forms.get(form, (X, Y)))
            yield job(f"labels {n}x{m}x{width}, {form}", ours, pandas_and_SciPy=peer)
    ours = partial(howfar.neighbors, *map(pl.from_pandas, (X, Y)), metric="hamming")
    yield job("labels, one among 100003x12, Polars", ours, pandas_and_SciPy=lambda: smallest(coded_hamming(X, Y), 10))
    for n, m, length in ((1003, 2003, 20), (1, 200_003, 20), (101, 103, 20_000)):
        X, Y = (texts(count, length, length + 1, "ACGT") for count in (n, m))
        peer = partial(process.cdist, X, Y, scorer=fuzz.Hamming.normalized_distance, workers=-1)
        yield job(f"characters {n}x{m}x{length}", partial(howfar.pairwise, X, Y, "hamming"), RapidFuzz=peer)


@cache
def texts(count, shortest, beyond, alphabet="etaoinshrdlucmfwypvbg"):
    rng = np.random.default_rng(count)
    ends = np.cumsum(rng.integers(shortest, beyond, count)).tolist()
    joined = rng.choice(np.array(list(alphabet)), ends[-1]).tobytes().decode("utf-32-le")
    return [joined[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def fuzz_peers(X, Y, metric, reduce=np.asarray, **options):
    matrix = partial(process.cdist, X, Y, scorer=SCORERS[metric].distance, **options)
    return {"RapidFuzz": lambda: reduce(matrix(workers=-1)), "RapidFuzz,_one_thread": lambda: reduce(matrix())}


def extracted(x, Y, metric, k):
    return [found for _, found, _ in process.extract(x, Y, scorer=SCORERS[metric].distance, limit=k)]


def strings():
    pair = ("Katherine Smith", "Kathryn Smyth")
    ours = partial(howfar.distance, *pair, "levenshtein")
    yield job("levenshtein, one pair", ours, RapidFuzz=partial(fuzz.Levenshtein.distance, *pair))
    for n, m, length in ((10, 11, 12), (101, 103, 12), (50_021, 7, 12), (7, 50_021, 12), (23, 29, 3000)):
        X, Y = (texts(count, length // 2, length * 3 // 2) for count in (n, m))
        ours = partial(howfar.pairwise, X, Y, "levenshtein")
        yield job(f"levenshtein {n}x{m} of {length}", ours, **fuzz_peers(X, Y, "levenshtein"))
    X, Y = texts(1, 12, 13), texts(500_009, 6, 18)
    for metric in ("levenshtein", "jaro_winkler"):
        peer = partial(extracted, X[0], Y, metric, 10)
        for form, call in {
            "list": partial(howfar.neighbors, X, Y, metric=metric),
            "Index": partial(howfar.Index(Y, metric).neighbors, X),
        }.items():
            yield job(f"{metric}, one among 500009, {form}", call, RapidFuzz=peer)
    for column in (pd.Series(Y), pl.Series(Y)):
        yield job(
            f"levenshtein, one among 500009, {type(column).__module__.partition('.')[0]}",
            partial(howfar.neighbors, X, column, metric="levenshtein"),
            RapidFuzz=lambda column=column: extracted(X[0], column.to_list(), "levenshtein", 10),
        )
    for metric, n, m, length, radius in (
        ("levenshtein", 503, 20_011, 12, 2),
        ("levenshtein", 101, 3001, 150, 10),
        ("damerau_levenshtein", 101, 5003, 12, 2),
        ("jaro_winkler", 503, 10_007, 12, 0.15),
        ("lcs", 503, 20_011, 30, 5),
    ):
        X, Y = (texts(count, length // 2, length * 3 // 2) for count in (n, m))
        where = f"{n} among {m} of {length}"
        for k in (1, 1000):
            ours = partial(howfar.neighbors, X, Y, k=k, metric=metric)
            yield job(f"{metric} k={k}, {where}", ours, **fuzz_peers(X, Y, metric, partial(smallest, k=k)))
        peers = fuzz_peers(X, Y, metric, lambda d, radius=radius: len(np.nonzero(d <= radius)[0]), score_cutoff=radius)
        yield job(
            f"{metric} within {radius}, {where}", partial(howfar.within, X, Y, radius=radius, metric=metric), **peers
        )
    A, B = texts(200_003, 6, 18), texts(200_004, 6, 18)[1:]
    peer = partial(process.cpdist, A, B, scorer=fuzz.Levenshtein.distance, workers=-1)
    yield job("levenshtein, 200003 paired", partial(howfar.paired, A, B, "levenshtein"), RapidFuzz=peer)


def dtw_block(X, Y, window=None):
    module = dtw_ndim if X[0].ndim > 1 else dtw
    both, block = [*X, *Y], ((0, len(X)), (len(X), len(X) + len(Y)))
    options = {"window": window and window + 1, "block": block, "compact": True, "use_pruning": False}
    return np.reshape(module.distance_matrix(both, use_c=True, parallel=True, **options), (len(X), len(Y)))


def scipy_hausdorff(X, Y):
    return [[max(distance.directed_hausdorff(x, y)[0], distance.directed_hausdorff(y, x)[0]) for y in Y] for x in X]


def series():
    for length, window in ((20, None), (150, None), (5000, None), (20_000, 50)):
        x, y = walks(2, length)
        peer = partial(dtw.distance_fast, x, y, window=window and window + 1, use_pruning=False)
        ours = partial(howfar.distance, x, y, "dtw", window=window)
        yield job(f"dtw, one pair of {length}, window {window}", ours, dtaidistance=peer)
    for n, m, length in ((10, 11, 30), (301, 307, 3), (2, 3, 2000), (1, 5003, 100), (5003, 1, 100), (2003, 2, 100)):
        X, Y = walks(n, length), walks(m, length)
        yield job(f"dtw {n}x{m}x{length}", partial(howfar.pairwise, X, Y, "dtw"), dtaidistance=partial(dtw_block, X, Y))
    rng = np.random.default_rng(0)
    X, Y = ([rng.normal(size=(rng.integers(10, 200), 3)).cumsum(0) for _ in range(count)] for count in (23, 101))
    ours = partial(howfar.pairwise, X, Y, "dtw")
    for name, call in (("", ours), (", AVX2", narrow(ours))):
        yield job(f"dtw 23x101, unequal lengths, 3 channels{name}", call, dtaidistance=partial(dtw_block, X, Y))
    X, Y = walks(1, 50), walks(50_021, 50)
    for k in (1, 1000):
        ours = partial(howfar.neighbors, X, Y, k=k, metric="dtw", window=5)
        yield job(f"dtw k={k}, one among 50021x50", ours, dtaidistance=lambda k=k: smallest(dtw_block(X, Y, 5), k))
    for n, m, points in ((1, 1, 100), (23, 29, 100), (5, 7, 2000), (1, 1, 30_000)):
        A, B = (rng.random((count, points, 2)) for count in (n, m))
        ours = partial(howfar.pairwise, A, B, "hausdorff")
        yield job(f"hausdorff {n}x{m}, {points} points", ours, SciPy=partial(scipy_hausdorff, A, B))


def moments(samples):
    means = samples.mean(axis=1)
    centred = samples - means[:, None]
    return means, centred.swapaxes(1, 2) @ centred / (samples.shape[1] - 1)


def numpy_gaussians(X, Y, metric):
    """The textbook forms, which cancel for samples that are alike."""
    (a, A), (b, B) = moments(X), moments(Y)
    gaps = a[:, None] - b
    if metric == "wasserstein":
        roots = np.linalg.cholesky(B)
        shared = np.sqrt(np.linalg.eigvalsh(roots.swapaxes(1, 2) @ A[:, None] @ roots)).sum(axis=2)
        return np.sqrt((gaps**2).sum(axis=2) + np.einsum("nii->n", A)[:, None] + np.einsum("mii->m", B) - 2 * shared)
    log_a, log_b = np.linalg.slogdet(A)[1][:, None], np.linalg.slogdet(B)[1]
    if metric == "kl":
        inverses = np.linalg.inv(B)
        squares = ((gaps.swapaxes(0, 1) @ inverses) * gaps.swapaxes(0, 1)).sum(axis=2).T
        return (A.reshape(len(A), -1) @ inverses.reshape(len(B), -1).T - a.shape[1] + squares + log_b - log_a) / 2
    mean = (A[:, None] + B) / 2
    squares = (gaps * np.linalg.solve(mean, gaps[..., None])[..., 0]).sum(axis=2)
    return squares / 8 + (np.linalg.slogdet(mean)[1] - (log_a + log_b) / 2) / 2


def samples():
    rng = np.random.default_rng(0)
    for n, m, points, width in (
        (1, 1, 200, 5),
        (101, 307, 50, 1),
        (101, 103, 60, 5),
        (1, 1009, 60, 5),
        (13, 17, 500, 60),
    ):
        X, Y = (rng.normal(size=(count, points, width)) * rng.uniform(1, 2, (count, 1, width)) for count in (n, m))
        for metric in ("kl", "bhattacharyya", "wasserstein"):
            ours = partial(howfar.pairwise, X, Y, f"gaussian_{metric}")
            yield job(f"{metric} {n}x{m}, {points}x{width} points", ours, NumPy=partial(numpy_gaussians, X, Y, metric))


def top_cosines(X, Y, k):
    """Queries that meet fewer than k references get shorter lists, so this is a peer and no oracle."""
    return sp_matmul_topn(normalize(X), normalize(Y).T.tocsr(), top_n=k, sort=True, n_threads=THREADS)


def sklearn_nearest(X, Y, k, metric):
    return NearestNeighbors(n_neighbors=k, metric=metric).fit(Y).kneighbors(X)[0]


def sparse():
    documents = tfidf(100_000, 30, 500)
    x, y = documents[0], documents[1]
    ours, peer = partial(howfar.distance, x, y, "cosine"), partial(pairwise.cosine_distances, x, y)
    yield job("sparse cosine, one pair", ours, scikit_learn=peer, SciPy=lambda: 1 - x.multiply(y).sum())
    for n, m in ((10, 11), (301, 307), (1, 99_000), (99_000, 3)):
        X, Y = documents[:n], documents[-m:]
        for metric in ("cosine", "euclidean", "manhattan"):
            ours = partial(howfar.pairwise, X, Y, metric)
            yield job(f"sparse {metric} {n}x{m}", ours, scikit_learn=partial(pairwise_distances, X, Y, metric))
    for n, m, k in ((1, 99_000, 10), (503, 20_011, 1), (503, 20_011, 1000)):
        X, Y = documents[:n], documents[-m:]
        ours, peer = partial(howfar.neighbors, X, Y, k=k, metric="cosine"), partial(sklearn_nearest, X, Y, k, "cosine")
        name = f"sparse cosine k={k}, {n} among {m}"
        yield job(name, ours, scikit_learn=peer, sparse_dot_topn=partial(top_cosines, X, Y, k))
        if n == 1:
            turned, ours = Y.T.tocsr(), partial(howfar.Index(Y, "cosine").neighbors, X, k=k)
            prepared = partial(sp_matmul_topn, X, turned, top_n=k, sort=True)
            yield job(f"{name}, Index", ours, scikit_learn=peer, sparse_dot_topn=prepared)
    A, B = documents[:50_000], documents[50_000:]
    ours, peer = partial(howfar.paired, A, B, "cosine"), partial(pairwise.paired_cosine_distances, A, B)
    yield job("sparse cosine, 50000 paired", ours, scikit_learn=peer)
    rng = np.random.default_rng(0)
    for width, share in ((3, 0.7), (300, 0.3), (20_000, 0.05)):
        X, Y = (csr_array(rng.random((count, width)) * (rng.random((count, width)) < share)) for count in (503, 509))
        ours, peer = partial(howfar.pairwise, X, Y), partial(pairwise_distances, X, Y)
        for name, call in (("", ours), (", AVX2", narrow(ours))):
            yield job(f"sparse euclidean 503x509x{width}, {share:.0%} stored{name}", call, scikit_learn=peer)


def unit_vectors(places):
    latitude, longitude = np.radians(places).T
    return np.column_stack(
        [np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)]
    )


def tree_haversine(X, Y, k):
    chords = cKDTree(unit_vectors(Y), balanced_tree=False).query(unit_vectors(X), k, workers=-1)[0]
    return 2 * RADIUS_KM * np.arcsin(chords / 2)


def pyproj_pairs(X, Y):
    x, y = (side.reshape(-1, 2) for side in np.broadcast_arrays(X, Y))
    return WGS84.inv(x[:, 1], x[:, 0], y[:, 1], y[:, 0])[2].reshape(np.broadcast_shapes(X.shape, Y.shape)[:-1]) / 1000


def tree_geodesic(X, Y, k):
    """Take twice as many on the sphere, and rank those. That is nearly always right."""
    near = cKDTree(unit_vectors(Y), balanced_tree=False).query(unit_vectors(X), 2 * k + 2, workers=-1)[1]
    return smallest(in_slices(lambda rows: pyproj_pairs(X[rows, None], Y[near[rows]]), np.arange(len(X))), k)


def scattered(count):
    return np.random.default_rng(count).uniform((25, -125), (50, -65), (count, 2))


def places():
    def sklearn_haversine(X, Y):
        return pairwise.haversine_distances(np.radians(X), np.radians(Y)) * RADIUS_KM

    x, y = scattered(2).tolist()
    ours = partial(howfar.distance, x, y, "geodesic")
    yield job("geodesic, one pair", ours, pyproj=lambda: WGS84.inv(x[1], x[0], y[1], y[0])[2] / 1000)
    ours = partial(howfar.distance, x, y, "haversine")
    yield job("haversine, one pair", ours, scikit_learn=partial(sklearn_haversine, [x], [y]))
    for n, m in ((10, 11), (301, 307), (1, 100_003)):
        X, Y = scattered(n), scattered(m)
        ours = partial(howfar.pairwise, X, Y, "haversine")
        yield job(f"haversine {n}x{m}", ours, scikit_learn=partial(sklearn_haversine, X, Y))
        peer = partial(in_slices, lambda rows, X=X: pyproj_pairs(rows[:, None], X), Y)
        ours = partial(howfar.pairwise, Y, X, "geodesic")
        yield job(
            f"geodesic {m}x{n}", ours, pyproj=peer, **{"pyproj,_one_thread": partial(pyproj_pairs, Y[:, None], X)}
        )
    for n, m, k in ((1, 300_007, 10), (100_003, 11, 1), (503, 3001, 1), (5003, 50_021, 10), (101, 10_007, 1000)):
        X, Y = scattered(n), scattered(m)
        ours = partial(howfar.neighbors, X, Y, k=k, metric="haversine")
        yield job(f"haversine k={k}, {n} among {m}", ours, cKDTree=partial(tree_haversine, X, Y, k))
        ours = partial(howfar.neighbors, X, Y, k=k, metric="geodesic")
        yield job(f"geodesic k={k}, {n} among {m}", ours, cKDTree_and_pyproj=partial(tree_geodesic, X, Y, k))
    X, Y = scattered(5003), scattered(50_021)
    yield job(
        "haversine within 30 km, 5003 among 50021",
        partial(howfar.within, X, Y, radius=30, metric="haversine"),
        BallTree=lambda: sum(
            map(len, BallTree(np.radians(Y), metric="haversine").query_radius(np.radians(X), 30 / RADIUS_KM))
        ),
    )


# Each job reads `table`, and leaves every row's nearest, itself among them, as `distances` and `indices`.
SCRIPT = """
import numpy as np, pandas as pd
table = pd.read_csv({path!r}, index_col=0)
{job}
ids = table.index.to_numpy()
found = dict(id=ids.repeat(10), neighbor=ids[indices[:, 1:].ravel()], distance=distances[:, 1:].ravel())
pd.DataFrame(found).to_csv({output!r}, index=False)
"""
FROM_MATRIX = """
indices = np.argpartition(matrix, 10, axis=1)[:, :11]
indices = np.take_along_axis(indices, np.take_along_axis(matrix, indices, axis=1).argsort(axis=1), axis=1)
distances = np.take_along_axis(matrix, indices, axis=1)
"""
JOBS = {
    "levenshtein": (
        "RapidFuzz",
        "from rapidfuzz import distance, process; names = table.name.tolist()\n"
        "matrix = process.cdist(names, names, scorer=distance.Levenshtein.distance, workers=-1)" + FROM_MATRIX,
    ),
    "dtw": (
        "dtaidistance",
        "from dtaidistance import dtw\nmatrix = dtw.distance_matrix_fast(table.to_numpy().copy())" + FROM_MATRIX,
    ),
    "jaccard": (
        "SciPy",
        "from scipy.spatial import distance\n"
        "matrix = distance.squareform(distance.pdist(table.to_numpy(bool), 'jaccard'))" + FROM_MATRIX,
    ),
    "haversine": (
        "BallTree",
        "from sklearn.neighbors import BallTree; X = np.radians(table.to_numpy())\n"
        f"distances, indices = BallTree(X, metric='haversine').query(X, 11); distances *= {RADIUS_KM}",
    ),
}


def commands():
    rng = np.random.default_rng(0)
    tables = {
        "levenshtein": pl.DataFrame({"name": texts(10_007, 6, 18)}),
        "dtw": pl.DataFrame(walks(307, 100)),
        "jaccard": pl.DataFrame((rng.random((5003, 60)) < 0.2).astype(int)),
        "haversine": pl.DataFrame(scattered(30_011), schema=["latitude", "longitude"]),
    }
    with tempfile.TemporaryDirectory() as folder:
        path, ours, theirs = (f"{folder}/{name}.csv" for name in ("rows", "ours", "theirs"))
        for metric, table in tables.items():
            table.with_row_index("id").write_csv(path)
            library, lines = JOBS[metric]
            peer = partial(python, SCRIPT.format(path=path, job=lines, output=theirs))

            def check(_, peer=peer):
                peer()
                np.testing.assert_allclose(*(pl.read_csv(name)["distance"] for name in (ours, theirs)), rtol=1e-6)

            command = partial(run, sys.executable, "-m", "howfar", "neighbors", path, "--metric", metric, "-o", ours)
            name = f"howfar neighbors --metric {metric}, {len(table)} rows"
            yield Workload(name, command, {f"pandas and {library}": peer}, check, 1, peak_bytes=lambda: 0)


def groups():
    yield Group("Sets", sets())
    yield Group("Bits and flags", bits())
    yield Group("Labels", labels())
    yield Group("Strings", strings())
    yield Group("Series", series())
    yield Group("Samples", samples())
    yield Group("Sparse rows", sparse())
    yield Group("Places", places())
    yield Group("Whole commands", commands())
