"""Promises that hold whatever a row is."""

import copy

import numpy as np
import pytest
from scipy.sparse import csr_array

import howfar

CALLS = {
    "labels": ([["a", "bb"], ["a", "cc"], ["d", "cc"]], {"metric": "hamming"}),
    "characters": (["ab", "ac", "dc"], {"metric": "hamming"}),
    "flags": (np.array([[1.0, 0, 1], [1, 1, 1], [0, 1, 0]]), {"metric": "jaccard"}),
    "bits": (np.arange(24, dtype=np.uint8).reshape(3, 8), {"metric": "jaccard", "packed": True}),
    "sets": ([{1, 2}, {2}, {2, 3, 4}], {"metric": "dice"}),
    "strings": (["ann", "anne", "bob"], {"metric": "jaro_winkler"}),
    "series": (np.arange(18.0).reshape(3, 3, 2) ** 2, {"metric": "dtw"}),
    "samples": (np.arange(12.0).reshape(3, 4) ** 2, {"metric": "gaussian_kl"}),
    "places": (np.array([[1.0, 2], [3, 4], [50, 60]]), {"metric": "geodesic"}),
    "sparse": (csr_array([[1.0, 0, 2], [1, 1, 0], [0, 0, 3]]), {"metric": "cosine"}),
}
each_kind = pytest.mark.parametrize(("X", "options"), CALLS.values(), ids=CALLS)


@each_kind
def test_an_empty_side_gives_an_empty_result(X, options):
    assert howfar.pairwise(X, [], **options).shape == (3, 0)
    assert howfar.neighbors([], X, k=2, **options).indices.shape == (0, 2)


@each_kind
def test_an_index_keeps_its_own_copy(X, options):
    mine, expected = copy.deepcopy(X), howfar.pairwise(X, **options)
    index = howfar.Index(mine, **options)
    if isinstance(mine, list):
        for row in mine:
            getattr(row, "clear", int)()
        mine.clear()
    else:
        (mine if isinstance(mine, np.ndarray) else mine.data).fill(0)
    np.testing.assert_array_equal(index.pairwise(X), expected)


@each_kind
def test_out_may_have_any_layout(X, options):
    out = np.empty((3, 6), order="F")[:, ::2]
    assert howfar.pairwise(X, out=out, **options) is out
    np.testing.assert_array_equal(out, howfar.pairwise(X, **options))


@each_kind
def test_the_similarity_goes_with_the_distance(X, options):
    d = howfar.pairwise(X, **options)
    expected = 1 / (1 + d) if options["metric"] in ("dtw", "gaussian_kl", "geodesic") else 1 - d
    np.testing.assert_allclose(howfar.similarity(X, **options), expected, atol=1e-15)


@pytest.mark.parametrize("metric", ["jaccard", "dtw"])
def test_out_cannot_be_the_input(rng, metric):
    X = rng.random((100, 100))
    with pytest.raises(howfar.InputError, match="shares memory"):
        howfar.pairwise(X, metric=metric, out=X)
