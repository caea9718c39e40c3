import numpy as np
import pytest
from oracles import METRICS, TOLERANCE, true_matrix

import howfar

EDGES = [1, 2, 3, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 130]


def assert_close(got, X, Y, metric, **params):
    expected, tolerance = true_matrix(X, Y, metric, **params), TOLERANCE[got.dtype]
    if metric == "chord":  # SciPy's cosine is accurate only in absolute terms
        got, expected = got**2, expected**2
    scale = {"dot": np.abs(X) @ np.abs(Y).T, "cosine": 1, "chord": 2, "correlation": 1}.get(metric, expected)
    assert got.shape == expected.shape
    assert (np.abs(got - expected) <= tolerance * scale).all()


@pytest.mark.parametrize(
    ("x", "y", "metric", "expected"),
    [
        ((1, 2), (4, 6), "euclidean", 5),
        ((1, 2), (4, 6), "L1", 7),
        ((1, 2), (4, 6), "minkowski:p=3", 4.4979),
        ((1, 2), (4, 6), "minkowski:p=inf", 4),
        ((1, 2), (4, 6), "Chebyshev", 4),
        ((1, 2), (4, 6), "euclidean:w=4,0.25", 40**0.5),
        ((1, 2, 3), (4, 5, 6), "cosine", 0.0254),
        ((1, 0, 3), (2, 0, 1), "canberra", 0.8333),
        ((5, 5), (1, 1), "cosine:center=3", 2),
        ((1, 2), (4, 6), "dot", -16),
    ],
)
def test_worked_values(x, y, metric, expected):
    assert howfar.distance(x, y, metric) == pytest.approx(expected, abs=5e-5)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("metric", "params"), METRICS)
def test_sizes_around_every_tile_edge(rng, metric, params, dtype):
    widths = [*EDGES[2:], 255, 256, 257, 513]
    for width in widths:
        X, Y = (rng.normal(size=(rng.choice(EDGES), width)).astype(dtype) for _ in range(2))
        got = howfar.pairwise(X, Y, metric, **params)
        assert got.dtype == dtype
        assert_close(got, X, Y, metric, **params)


def test_every_pair_of_edge_sizes(rng):
    X, Y = rng.normal(size=(2, max(EDGES), 1)).astype("float32")
    for n in EDGES:
        for m in EDGES:
            np.testing.assert_array_equal(howfar.pairwise(X[:n], Y[:m], "manhattan"), np.abs(X[:n] - Y[:m].T))


@pytest.mark.parametrize(("metric", "params"), METRICS)
def test_weights(rng, metric, params):
    X, Y = rng.normal(size=(2, 20, 9))
    w = rng.random(9) * (np.arange(9) != 4)
    assert_close(howfar.pairwise(X, Y, metric, w=w, **params), X, Y, metric, w=w, **params)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("p", [0.1, 0.5, 1, 2, 3, 7.5, 12])
def test_minkowski_powers(rng, p, dtype):
    X, Y = rng.normal(size=(2, 20, 5)).astype(dtype)
    assert_close(howfar.pairwise(X, Y, "minkowski", p=p), X, Y, "minkowski", p=p)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "dot"])
def test_100000_columns_of_equal_terms(metric):
    X = np.full((2, 100_000), 0.1, "float32")
    X[1, ::2] = 0.7
    assert_close(howfar.pairwise(X[:1], X[1:], metric), X[:1], X[1:], metric)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_centring_survives_a_large_offset(rng, dtype):
    small = rng.integers(-9, 9, size=(2, 30, 4)).astype(dtype)
    X, Y = small + (2**20 if dtype == "float32" else 2**48)
    mean = small[1].mean(axis=0, dtype=float)
    assert_close(howfar.pairwise(X, Y, "cosine", center="columns"), small[0] - mean, small[1] - mean, "cosine")


def test_nothing_is_learned_from_a_query(rng):
    X, Y = rng.normal(size=(2, 30, 4))
    together = howfar.pairwise(X + 5, Y, "cosine", center="columns")
    np.testing.assert_array_equal(howfar.pairwise(X[:1] + 5, Y, "cosine", center="columns"), together[:1])


def test_a_changed_weight_array_is_noticed():
    w = np.ones(2)
    assert howfar.distance([0, 0], [1, 2], "manhattan", w=w) == 3
    w[1] = 10
    assert howfar.distance([0, 0], [1, 2], "manhattan", w=w) == 21
