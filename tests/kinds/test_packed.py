"""Bits that the caller packed."""

import numpy as np
import pytest
from kinds.replay import replay
from oracles import assert_neighbors_match
from scipy.spatial.distance import cdist

import howfar
from howfar.codegen.target import target


@pytest.mark.parametrize("bits", [1, 13, 64, 166, 1024, 20_000])
def test_the_number_of_bits_leaves_out_the_padding(rng, bits):
    X, Y = rng.random((2, 35, bits)) < 0.5
    x, y = (np.packbits(side, axis=1) for side in (X, Y))
    x[:, -1] |= (1 << -bits % 8) - 1
    replay(x, y, "hamming", cdist(X, Y, "hamming"), packed=bits)


def test_words_that_read_as_nan_or_infinity_are_only_bits():
    words = np.array([[np.nan], [np.inf], [-np.inf], [-0.0], [5e-324]]).view(np.uint8)
    words = np.vstack([words, np.full(8, 255, np.uint8), np.array([1, 0, 0, 0, 0, 0, 0xF0, 0x7F], np.uint8)])
    flags = np.unpackbits(words, axis=1)
    replay(words, words, "jaccard", cdist(flags, flags, "jaccard"), packed=True)


def test_bytes_are_numbers_unless_said_to_be_packed():
    x, y = np.array([[0b1111, 1], [0b0111, 1]], np.uint8)
    assert howfar.distance(x, y, "hamming") == howfar.distance(x, y, "hamming", packed=np.False_) == 1 / 2
    assert (
        howfar.distance(x, y, "hamming", packed=True)
        == howfar.distance([15, 1], [7, 1], "hamming:packed=true")
        == 1 / 16
    )


def first_flag_counts_double(x, y):
    return np.sum(x != y) + (x[0] != y[0])


@pytest.mark.parametrize(
    "metric",
    [
        "euclidean",
        "chebyshev",
        "cosine",
        "correlation",
        "seuclidean",
        "spearman",
        "hellinger",
        first_flag_counts_double,
    ],
)
def test_any_metric_sees_the_bits(rng, metric):
    X = rng.random((30, 40)) < 0.5
    found = howfar.pairwise(np.asfortranarray(np.packbits(X, axis=1)), metric=metric, packed=True)
    np.testing.assert_allclose(found, howfar.pairwise(X, metric=metric), rtol=1e-12)


@pytest.mark.parametrize("instructions", sorted({target().name, "generic"}))
@pytest.mark.parametrize("metric", ["hamming", "jaccard"])
def test_search_among_many_ties(rng, metric, instructions):
    X = rng.integers(0, 4, (700, 9), dtype=np.uint8) * (rng.random((700, 9)) < 0.3)
    flags = np.unpackbits(X, axis=1)
    with howfar.settings(instructions=instructions):
        found = howfar.neighbors(X, k=12, metric=metric, packed=True)
    assert_neighbors_match(found, cdist(flags, flags, metric), leave_out_own=True)


@pytest.mark.parametrize(
    ("X", "Y", "packed", "message"),
    [
        ([[1, 256]], None, True, "column 1 is 256"),
        (np.ones((2, 3), bool), None, True, "np.packbits"),
        (np.ones((2, 3), np.uint8), np.ones((2, 4), np.uint8), True, "3 bytes in a row, but 32 bits take 4"),
        (np.ones((2, 3), np.uint8), None, 9, "9 bits take 2"),
        (np.ones((2, 3), np.uint8), None, "yes", "number of bits"),
        (np.ones((2, 3), np.uint64), None, True, "holds uint64"),
        ([{1}, {2}], None, True, "dense array of bytes"),
    ],
)
def test_what_is_not_bytes_is_refused(X, Y, packed, message):
    with pytest.raises(howfar.HowfarError, match=message):
        howfar.pairwise(X, Y, "jaccard", packed=packed)
