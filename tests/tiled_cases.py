"""Rows of every kind, and the checks that a tiled result equals the one from a single call of the engine."""

import numpy as np
from scipy import sparse


def with_ties(rng, count, width, dtype=np.float64):
    """Few distinct values, and many equal rows, so that most lists end in a tie."""
    rows = rng.integers(1, 4, (count, width)).astype(dtype)
    rows[rng.integers(count, size=count // 3)] = rows[:3].repeat(count, axis=0)[::3][: count // 3]
    return rows


def with_gaps(rng, count):
    rows = rng.normal(size=(count, 9))
    rows[rng.random(rows.shape) < 0.6] = np.nan
    return rows


def own_formula(x, y):
    return np.sum(np.log1p(np.abs(x - 2 * y)))


CASES = {
    "ties": (lambda rng, n: with_ties(rng, n, 9), {"metric": "manhattan"}),
    "narrow": (lambda rng, n: with_ties(rng, n, 2, np.float32), {}),
    "embeddings": (lambda rng, n: rng.normal(size=(n, 48)).astype(np.float32), {"metric": "cosine"}),
    "negative": (lambda rng, n: rng.normal(size=(n, 12)), {"metric": "dot"}),
    "fitted": (lambda rng, n: rng.normal(5, 2, size=(n, 10)), {"metric": "mahalanobis"}),
    "deviations": (lambda rng, n: rng.integers(99, size=(n, 10)), {"metric": "seuclidean"}),
    "ranks": (lambda rng, n: rng.normal(size=(n, 10)), {"metric": "spearman"}),
    "undefined": (with_gaps, {"missing": "skip", "undefined": "nan"}),
    "asymmetric": (lambda rng, n: rng.normal(size=(n, 9)), {"metric": own_formula}),
    "flags": (lambda rng, n: rng.random((n, 40)) < 0.3, {"metric": "jaccard"}),
    "bits": (lambda rng, n: rng.integers(256, size=(n, 64), dtype=np.uint8), {"metric": "hamming", "packed": True}),
    "places": (lambda rng, n: rng.uniform(-80, 80, (n, 2)), {"metric": "haversine"}),
    "series": (lambda rng, n: [rng.normal(size=rng.integers(8, 14)) for _ in range(n)], {"metric": "dtw"}),
    "strings": (lambda rng, n: ["".join(rng.choice(list("abc"), 6)) for _ in range(n)], {"metric": "levenshtein"}),
    "sets": (lambda rng, n: [set(rng.integers(60, size=12).tolist()) for _ in range(n)], {"metric": "jaccard"}),
    "labels": (lambda rng, n: rng.choice(["red", "green", "blue"], (n, 9)), {"metric": "hamming"}),
    "sparse": (
        lambda rng, n: sparse.csr_array(rng.random((n, 90)) * (rng.random((n, 90)) < 0.15) + np.eye(90)[n % 90]),
        {"metric": "cosine"},
    ),
}


def assert_same_bits(found, expected):
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    assert np.array_equal(found, expected, equal_nan=found.dtype.kind == "f")


def assert_same_hits(found, expected):
    assert type(found) is type(expected)
    for name in ("indices", "distances", "ids", *(["offsets"] if hasattr(expected, "offsets") else [])):
        assert_same_bits(getattr(found, name), getattr(expected, name))
