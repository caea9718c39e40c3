"""A user's function gives what NumPy gives when it is called on each pair."""

import math

import numpy as np
import pytest
from oracles import assert_matches_match, assert_neighbors_match
from scipy.spatial.distance import cdist, cityblock

import howfar

WEIGHTS = np.arange(1.0, 7.0)
MATRIX = np.random.default_rng(0).normal(size=(6, 6))


def in_place(x, y):
    gap = x - y
    alias = gap
    gap *= WEIGHTS
    gap[gap > 1] = 1
    gap[0] = 0
    return np.abs(alias).sum()


def looped(x, y):
    total = 0
    for a, b in zip(x, y, strict=True):
        total += abs(a - b)
    return total


def great_circle(a, b):
    lat1, lon1, lat2, lon2 = map(math.radians, (a[0], a[1], b[0], b[1]))
    h = math.sin((lat2 - lat1) / 2) ** 2 + math.cos(lat1) * math.cos(lat2) * math.sin((lon2 - lon1) / 2) ** 2
    return 2 * math.asin(min(1, math.sqrt(h)))


COMPILED = {
    "lorentzian": lambda x, y: np.sum(np.log1p(np.abs(x - y))),
    "several sums": lambda x, y: np.abs(x - y).sum() / (np.abs(x).sum() + np.abs(y).sum() + np.sum(x * y) ** 2),
    "one sum feeds another": lambda x, y: np.std(x - y, ddof=1) + np.max(np.abs(x - y - np.mean(x - y))),
    "slices": lambda x, y: np.linalg.norm(x[:2] - y[:2]) + np.sum(x[2:] != y[2:]) + abs(x[-1] - y[0]),
    "steps and lists": lambda x, y: np.sum(x[::2] * y[::-2]) + np.sum((x - y)[[4, 0, 1]]) + x[WEIGHTS > 3].sum(),
    "diff": lambda x, y: np.linalg.norm(np.diff(x) - np.diff(y), 1),
    "empty slice": lambda x, y: np.sum(x[3:3] - y[3:3]) + x[0],
    "where": lambda x, y: np.sum(np.where(x > y, 2.5 * (x - y), y - x) * WEIGHTS),
    "masked log": lambda x, y: np.sum(np.where((x > 0) & (y > 0), np.log(np.abs(x)) - np.log(np.abs(y)), 0)),
    "flags": lambda x, y: np.sum((x > 0) + (y > 0)) - np.mean((x > 0) ^ ~(y > 0)) + np.any(x > y + 2),
    "cosine": lambda x, y: 1 - x @ y / (np.linalg.norm(x) * np.linalg.norm(y)),
    "whitened": lambda x, y: np.sum((MATRIX @ x - MATRIX @ y) ** 2),
    "quadratic form": lambda x, y: (x - y) @ MATRIX @ (x - y),
    "power": lambda x, y: np.sum(np.abs(x - y) ** 1.7) ** (1 / 1.7) * 3,
    "falling": lambda x, y: np.exp(-0.3 * np.sum((x - y) ** 2)),
    "periodic": lambda x, y: np.prod(1 + np.minimum((x - y) % 2, (y - x) % 2)) + np.sum(x // 0.7 * np.sign(y)),
    "clip": lambda x, y: np.average(np.clip(x - y, -1, 0.5), weights=WEIGHTS),
    "float and asarray": lambda x, y: float(np.sum(np.abs(np.asarray(x, dtype=float) - np.array(y)))),
    "built-in max": lambda x, y: max(abs(x - y)) + max(0.5, x[0] - y[0]),
    "constant": lambda x, y: 4.5,
    "in place": in_place,
    "looped": looped,
    "math": great_circle,
}


@pytest.mark.parametrize("function", COMPILED.values(), ids=COMPILED)
def test_compiled(rng, function):
    X, Y = rng.normal(size=(2, 37, 6))
    matrix = howfar.pairwise(X, Y, function)  # a warning, that it was not compiled, would fail the test
    np.testing.assert_allclose(matrix, cdist(X, Y, function), rtol=1e-11, atol=1e-13)
    np.testing.assert_array_equal(howfar.paired(X, Y, function), matrix.diagonal())
    assert_neighbors_match(howfar.neighbors(X, Y, k=3, metric=function), matrix)


def swallows_errors(x, y):
    try:
        return np.median(x - y)
    except Exception:
        return 0


def changes_a_view(x, y):
    gap = x - y
    head = gap[:2]
    head *= 2
    return gap.sum()


@pytest.mark.parametrize(
    ("function", "obstacle"),
    [
        (lambda x, y: np.median(np.abs(x - y)), "np.median"),
        (lambda x, y: x[0] if x[0] > y[0] else y[1], "`if`"),
        (lambda x, y: np.sum(x[x > y]), "indexing by a computed value"),
        (swallows_errors, "np.median"),
        (changes_a_view, "in place"),
        (cityblock, "np.asarray"),
    ],
)
def test_called_pair_by_pair_after_one_warning(rng, function, obstacle):
    X, Y = rng.normal(size=(2, 40, 6))
    with pytest.warns(howfar.HowfarWarning, match=obstacle) as warnings:
        index = howfar.Index(Y, function)
    assert [warning.filename for warning in warnings] == [__file__]
    matrix = index.pairwise(X)
    np.testing.assert_array_equal(matrix, cdist(X, Y, function))
    assert_neighbors_match(index.neighbors(X, k=4), matrix)
    assert_matches_match(index.within(X, radius=matrix[1, 1]), matrix, matrix[1, 1])


@pytest.mark.filterwarnings("ignore::howfar.HowfarWarning")
def test_a_function_cannot_change_the_rows_or_return_a_vector():
    def destructive(x, y):
        x -= y
        return x.sum()

    with pytest.raises(ValueError, match="read-only"):
        howfar.pairwise(np.ones((2, 2)), metric=destructive)
    with pytest.raises(TypeError, match="one number"):
        howfar.pairwise(np.ones((2, 2)), metric=lambda x, y: x - y)


def test_a_changed_closure_is_noticed():
    scale, w = 3.0, np.ones(2)

    def scaled(x, y):
        return scale * np.sum(w * np.abs(x - y))

    assert howfar.distance([0, 0], [1, 2], scaled) == 9
    scale, w[0] = -5.0, 8
    assert howfar.distance([0, 0], [1, 2], scaled) == -50


def test_boolean_rows_stay_boolean(rng):
    X = rng.random((20, 30)) < 0.5
    got = howfar.pairwise(X, metric=lambda x, y: 1 - np.sum(x & y) / np.sum(x | y))
    np.testing.assert_allclose(got, cdist(X, X, "jaccard"), atol=1e-15)


def test_nan_from_a_function_is_not_swallowed():
    with pytest.raises(howfar.UndefinedError, match="row 1 of X"):
        howfar.neighbors([[1, 1], [-1, 1], [2, 2]], k=1, metric=lambda x, y: np.max(np.abs(np.log(x) - np.log(y))))


def test_register_metric(monkeypatch):
    from howfar.metrics import registry

    monkeypatch.setattr(registry, "_by_name", dict(registry._by_name))

    @howfar.register_metric(satisfies=howfar.METRIC, range=(0, 10))
    def stretched(x, y, by=1):
        return by * np.sum(np.abs(x - y))

    assert [howfar.distance([0], [2], f"Stretched:by={by}") for by in (3, 30)] == [6, 10]
