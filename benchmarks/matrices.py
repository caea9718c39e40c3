"""Whole distance matrices."""

from functools import partial
from itertools import product

import numpy as np
from scipy.spatial.distance import cdist

import howfar
from benchmarks.ceiling import ideal_seconds
from benchmarks.checks import matrix_check
from benchmarks.harness import Group, Workload
from benchmarks.peers import matrix_peers

METRICS = {"euclidean": {}, "cosine": {}, "manhattan": {}, "chebyshev": {}, "canberra": {}, "minkowski": {"p": 1.31}}


def two_sets(rows, columns, dtype):
    return np.random.default_rng(0).normal(size=(2, rows, columns)).astype(dtype)


def builtins():
    for metric, dtype, (n, d) in product(METRICS, ("float32", "float64"), ((3000, 16), (2000, 128), (1000, 768))):
        X, Y = two_sets(n, d, dtype)
        blas_at_ceiling = (metric, dtype) == ("euclidean", "float32") or (
            metric in ("euclidean", "cosine") and d == 768
        )
        yield Workload(
            f"{metric} {dtype} {n}x{n}x{d}",
            partial(howfar.pairwise, X, Y, metric, **METRICS[metric]),
            matrix_peers(X, Y, metric, **METRICS[metric]),
            matrix_check(X, Y, metric, **METRICS[metric]),
            at_least=0.8 if blas_at_ceiling else 1,
            ideal_seconds=ideal_seconds(metric, dtype, n * n * d),
        )


def my_manhattan(x, y):
    return np.sum(np.abs(x - y))


def my_euclidean(x, y):
    return np.sqrt(np.sum((x - y) ** 2))


def my_lorentzian(x, y):
    return np.sum(np.log1p(np.abs(x - y)))


def own_functions():
    X, Y = two_sets(700, 16, "float64")
    for function in (my_manhattan, my_euclidean, my_lorentzian):
        ours, peer = partial(howfar.pairwise, X, Y, function), partial(cdist, X, Y, function)
        yield Workload(f"{function.__name__} 700x700x16", ours, {"SciPy": peer}, matrix_check(X, Y, function), 100)
    X, Y = two_sets(3000, 16, "float64")
    for function, name in ((my_manhattan, "manhattan"), (my_euclidean, "euclidean")):
        ours, builtin = (partial(howfar.pairwise, X, Y, metric) for metric in (function, name))
        check = matrix_check(X, Y, name)
        yield Workload(f"{function.__name__} 3000x3000x16", ours, {"the built-in": builtin}, check, 1 / 1.2)


def groups():
    yield Group("Matrices", builtins(), mean_at_least=4)
    yield Group("A user's own function", own_functions())
