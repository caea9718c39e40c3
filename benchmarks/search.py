"""Nearest neighbours."""

from functools import partial
from itertools import product

import numpy as np

import howfar
from benchmarks.ceiling import ideal_seconds
from benchmarks.checks import search_check
from benchmarks.harness import Group, Workload
from benchmarks.peers import search_peers


def every_row():
    for metric, dtype in product(("euclidean", "cosine", "manhattan"), ("float32", "float64")):
        X = np.random.default_rng(0).normal(size=(49_000, 16)).astype(dtype)
        yield Workload(
            f"{metric} {dtype} 49000x16",
            partial(howfar.neighbors, X, k=10, metric=metric),
            search_peers(X, X, 11, metric),  # one more, because a peer finds the row itself
            search_check(X, None, metric),
            at_least=4,
            ideal_seconds=ideal_seconds(metric, dtype, len(X) * X.size),
        )


def groups():
    yield Group("10 neighbours for every row", every_row(), mean_at_least=8)
