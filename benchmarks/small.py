"""Calls so small that overhead is all there is."""

from functools import partial

import numpy as np
from scipy.spatial import distance
from sklearn.metrics import pairwise_distances

import howfar
from benchmarks.checks import matrix_check
from benchmarks.harness import Group, Workload

METRICS = ("euclidean", "cityblock", "cosine")


def workloads():
    X, Y = np.random.default_rng(0).normal(size=(2, 100, 16))
    for metric in METRICS:
        ours, peer = partial(howfar.distance, X[0], Y[0], metric), partial(getattr(distance, metric), X[0], Y[0])
        check = partial(np.testing.assert_allclose, desired=peer())
        yield Workload(f"{metric}, one pair", ours, {"SciPy": peer}, check, at_least=1 / 3)
    for n, library, peer, at_least in ((10, "scikit-learn", pairwise_distances, 3), (100, "SciPy", distance.cdist, 1)):
        for metric in METRICS:
            call = (X[:n], Y[:n], metric)
            ours, peers = partial(howfar.pairwise, *call), {library: partial(peer, *call)}
            yield Workload(f"{metric} {n}x{n}x16", ours, peers, matrix_check(*call), at_least)


def groups():
    yield Group("Small calls", workloads())
