import numpy as np
import pytest
from scipy import sparse

import howfar


def _words(rng):
    return ["".join(rng.choice(list("abc"), rng.integers(3, 9))) for _ in range(150)]


KINDS = {
    "numbers": lambda rng: (rng.normal(size=(300, 3)), "euclidean"),
    "float32": lambda rng: (rng.normal(size=(300, 5)).astype(np.float32), "cosine"),
    "fitted": lambda rng: (rng.normal(size=(200, 3)) * [1, 10, 100], "mahalanobis"),
    "ranks": lambda rng: (rng.normal(size=(150, 9)), "spearman"),
    "flags": lambda rng: (rng.random((200, 12)) < 0.4, "jaccard"),
    "sparse": lambda rng: (sparse.random_array((200, 12), density=0.4, rng=rng, format="csr"), "manhattan"),
    "sets": lambda rng: ([set(word) | {len(word)} for word in _words(rng)], "jaccard"),
    "strings": lambda rng: (_words(rng), "levenshtein"),
    "series": lambda rng: ([rng.normal(size=rng.integers(4, 9)) for _ in range(100)], "dtw"),
    "places": lambda rng: (rng.uniform(-60, 60, (70, 2)), "geodesic"),
}


@pytest.fixture(params=KINDS)
def every_kind(request, rng):
    """A source of rows among themselves, and its whole matrix."""
    index = howfar.Index(*KINDS[request.param](rng))
    return index.source(None), index.pairwise().astype(float)


@pytest.fixture
def source_of():
    return lambda Y, metric="euclidean", X=None, **params: howfar.Index(Y, metric, **params).source(X)
