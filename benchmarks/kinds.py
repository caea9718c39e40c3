"""Flags, bits, strings, series and sparse rows."""

from functools import cache, partial

import faiss
import numpy as np
from dtaidistance import dtw
from rapidfuzz import distance as fuzz
from rapidfuzz import process
from scipy.sparse import csr_array, csr_matrix
from scipy.spatial.distance import cdist
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import pairwise_distances
from sparse_dot_topn import sp_matmul_topn

import howfar
from benchmarks.checks import close, sample
from benchmarks.harness import Group, Workload
from benchmarks.peers import THREADS, on_all_cores

YES_NO = ("hamming", "jaccard", "dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
SCORERS = {
    "levenshtein": fuzz.Levenshtein,
    "damerau_levenshtein": fuzz.DamerauLevenshtein,
    "jaro_winkler": fuzz.JaroWinkler,
    "lcs": fuzz.LCSseq,
}


def rows_check(count, true_rows):
    """`true_rows(positions)` gives those rows of the matrix."""
    rows = sample(range(count))
    return lambda result: close(result[rows], true_rows(rows))


def nearest_check(count, true_rows, leave_out_own=False):
    def check(result):
        rows = sample(range(count))
        true = np.array(true_rows(rows), float)
        if leave_out_own:
            true[np.arange(len(rows)), rows] = np.inf
        close(result.distances[rows], np.sort(true, axis=1)[:, : result.indices.shape[1]])
        close(result.distances[rows], np.take_along_axis(true, result.indices[rows], axis=1))

    return check


def against_scipy(name, X, Y, metric):
    def scipy():
        return on_all_cores(lambda rows, out: cdist(rows, Y, metric, out=out), X, Y, np.float64)

    check = rows_check(len(X), lambda rows: np.nan_to_num(cdist(X[rows], Y, metric)))
    shape = f"{len(X)}x{len(Y)}x{X.shape[1]}"
    return Workload(f"{name} {shape}", partial(howfar.pairwise, X, Y, metric), {"SciPy": scipy}, check, 2)


def flags():
    rng = np.random.default_rng(0)
    for n, d in ((3000, 16), (2000, 128), (1000, 768)):
        for metric in YES_NO:
            yield against_scipy(f"{metric} bool", *rng.random((2, n, d)) < 0.3, metric)
        yield against_scipy("hamming int64", *rng.integers(0, 5, (2, n, d)), "hamming")


def faiss_binary(X, Y):
    index = faiss.IndexBinaryFlat(8 * Y.shape[1])
    index.add(Y)
    return index.search(X, 10)


def codes():
    for n, m, bits, at_least in ((5000, 200_000, 1024, 2), (2000, 200_000, 256, 0), (2000, 200_000, 64, 0)):
        X, Y = (np.random.default_rng(count).integers(0, 256, (count, bits // 8), np.uint8) for count in (n, m))

        def counts(operation, rows, X=X, Y=Y):
            return np.array([np.bitwise_count(operation(x, Y.view(np.uint64))).sum(1) for x in X[rows].view(np.uint64)])

        true = {
            "hamming": lambda rows, counts=counts, bits=bits: counts(np.bitwise_xor, rows) / bits,
            "jaccard": lambda rows, counts=counts: counts(np.bitwise_xor, rows) / counts(np.bitwise_or, rows),
        }
        for metric, true_rows in true.items():
            yield Workload(
                f"packed {metric} {n} among {m}x{bits} bits",
                partial(howfar.neighbors, X, Y, k=10, metric=metric, packed=True),
                {"FAISS binary (Hamming)": partial(faiss_binary, X, Y)},
                nearest_check(n, true_rows),
                at_least if metric == "hamming" else 0,
            )


def random_strings(rng, count, length):
    letters = np.array(list("etaoinshrdlucmfwypvbg"))
    return ["".join(rng.choice(letters, rng.integers(length // 2, length * 3 // 2))) for _ in range(count)]


def nearest_strings(X, Y, scorer):
    matrix = process.cdist(X, Y, scorer=scorer, workers=-1)
    return np.argpartition(matrix, 10, axis=1)[:, :10]


def strings():
    rng = np.random.default_rng(0)
    for metric, module in SCORERS.items():
        for count, length in ((3000, 12), (600, 100)):
            count //= 4 if metric == "damerau_levenshtein" else 1
            X, Y = (random_strings(rng, count, length) for _ in range(2))
            direct = partial(process.cdist, scorer=module.distance, workers=-1, dtype=np.float64)
            for name, other in (("", Y), (" with itself", None)):
                yield Workload(
                    f"{metric} {count} strings of {length}{name}",
                    partial(howfar.pairwise, X, other, metric),
                    {
                        "RapidFuzz": partial(direct, X, other or X),
                        "RapidFuzz, 32 bits": partial(direct, X, other or X, dtype=None),
                    },
                    rows_check(count, lambda rows, X=X, Y=other or X, direct=direct: direct([X[i] for i in rows], Y)),
                    1 / 1.15,
                )
    X, Y = random_strings(rng, 2000, 12), random_strings(rng, 20_000, 12)
    yield Workload(
        "levenshtein 10 nearest, 2000 among 20000 strings",
        partial(howfar.neighbors, X, Y, metric="levenshtein"),
        {"RapidFuzz": partial(nearest_strings, X, Y, fuzz.Levenshtein.distance)},
        nearest_check(len(X), lambda rows: process.cdist([X[i] for i in rows], Y, scorer=fuzz.Levenshtein.distance)),
        1 / 1.15,
    )


def walks(count, length):
    return np.random.default_rng(count).normal(size=(count, length)).cumsum(axis=1)


def true_dtw(X, Y, window):
    # Its window counts the diagonal.
    options = {"window": None if window is None else window + 1, "use_pruning": False}
    return lambda rows: [[dtw.distance_fast(X[row], y, **options) for y in Y] for row in rows]


def series():
    for count, length, window, at_least in ((500, 150, None, 12), (500, 150, 15, 0), (40, 600, None, 0)):
        X = walks(count, length)
        peer = partial(dtw.distance_matrix_fast, X, window=None if window is None else window + 1, parallel=True)
        yield Workload(
            f"dtw matrix {count}x{length}, window {window}",
            partial(howfar.pairwise, X, metric="dtw", window=window),
            {
                "dtaidistance": partial(peer, use_pruning=False),
                "dtaidistance, pruning": partial(peer, use_pruning=True),
            },
            rows_check(count, true_dtw(X, X, window)),
            at_least,
        )


def every_pair(call):
    with howfar.settings(shortcuts=False):
        return call()


def series_search():
    noise = np.random.default_rng(0).normal(size=(2, 2000, 150))
    for name, X, Y in (("walks", walks(200, 150), walks(5000, 150)), ("noise", noise[0, :200], noise[1])):
        for window in (15, None):
            ours = partial(howfar.neighbors, X, Y, k=10, metric="dtw", window=window)
            yield Workload(
                f"dtw 10 nearest {name}, {len(X)} among {len(Y)}x150, window {window}",
                ours,
                {"every pair": partial(every_pair, ours)},
                lambda found, ours=ours: np.testing.assert_array_equal(found.indices, every_pair(ours).indices),
                1 / 1.3,
            )


@cache
def tfidf(documents, words, stop_words):
    """Documents of about `words` words, drawn by Zipf's law from 100,000 less the commonest `stop_words`."""
    rng, ranks = np.random.default_rng(0), np.arange(stop_words, 100_000)
    shares = 1 / (ranks + 2.7)
    rows = np.repeat(np.arange(documents), rng.integers(words // 2, words * 3 // 2, documents))
    counts = csr_array((np.ones(len(rows)), (rows, rng.choice(ranks, len(rows), p=shares / shares.sum()))))
    matrix = csr_matrix(TfidfTransformer().fit_transform(counts))
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    return matrix


def sparse_matrices():
    for words, stop_words in ((60, 200), (200, 0)):
        both = tfidf(8000, words, stop_words)
        X, Y = both[:4000], both[4000:]
        for metric in ("cosine", "manhattan", "euclidean"):
            peer = partial(pairwise_distances, X, Y, metric)
            yield Workload(
                f"sparse {metric} 4000x4000, {words} words, {stop_words} stopped",
                partial(howfar.pairwise, X, Y, metric),
                {"scikit-learn": peer, "scikit-learn, n_jobs": partial(peer, n_jobs=-1)},
                rows_check(4000, lambda rows, X=X, Y=Y, metric=metric: pairwise_distances(X[rows], Y, metric)),
                2,
            )


def top_products(X):
    return sp_matmul_topn(X, X.T.tocsr(), top_n=11, sort=True, n_threads=THREADS)  # it finds the row itself too


def sparse_search():
    for documents, words, stop_words in ((50_000, 60, 200), (50_000, 50, 20_000), (50_000, 10, 2000), (20_000, 60, 0)):
        X = tfidf(documents, words, stop_words)
        yield Workload(
            f"tfidf 10 nearest of each of {documents}, {words} words, {stop_words} stopped",
            partial(howfar.neighbors, X, k=10, metric="cosine"),
            {"sparse_dot_topn": partial(top_products, X)},
            nearest_check(documents, lambda rows, X=X: pairwise_distances(X[rows], X, "cosine"), leave_out_own=True),
            2,
        )


def groups():
    yield Group("Yes/no measures and hamming", flags(), mean_at_least=5)
    yield Group("Packed bits", codes())
    yield Group("Strings", strings())
    yield Group("Series", series())
    yield Group("Series, against computing every pair", series_search())
    yield Group("Sparse matrices", sparse_matrices())
    yield Group("Sparse search", sparse_search())
