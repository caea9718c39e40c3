"""A traced function gives what NumPy would have given, or is not compiled."""

import math

import numpy as np
import pytest
from scipy.spatial.distance import cdist, cityblock

import howfar
from howfar.scipy import euclidean

X, Y = np.round(np.random.default_rng(0).normal(size=(2, 9, 6)), 1)
MASK = np.random.default_rng(1).random((6, 6)) < 0.5


def guarded_root(x, y):
    try:
        return math.sqrt(np.sum((x - y) ** 2))
    except:  # noqa: E722
        return np.inf


def guarded_library(x, y):
    try:
        return cityblock(x, y)
    except:  # noqa: E722
        return 1.0


def half_into(make):
    def function(x, y):
        marks = make(x, y)
        marks[x > 0] = 0.5
        return np.sum(marks + y)

    return function


@pytest.mark.parametrize(
    "function",
    [
        guarded_root,
        lambda x, y: np.sum(abs(x - y)) if isinstance(x, np.ndarray) else 0,
        lambda x, y: x[0] if np.isscalar(x @ y) and not np.isscalar(x) else y[0],
        lambda x, y: np.sum(np.diff(x > y)),
        lambda x, y: np.sum(MASK @ (x > y)) + np.sum((x > 0) @ MASK),
        lambda x, y: np.max(x > 0) + np.min(y > -1),
        lambda x, y: np.sum(np.abs(x > 0) + np.abs(y > 0)),
        lambda x, y: np.sum(np.arctan((x + 0.05) // np.maximum(y, 0))),
        lambda x, y: np.sum(np.copysign(1, (x - y) % 1.0)),
        lambda x, y: np.sum(np.round(x * y * 100, -1)),
        half_into(lambda x, y: np.zeros_like(x)),
        half_into(lambda x, y: (x > y).astype(float)),
    ],
)
def test_compiled(function):
    with np.errstate(divide="ignore", invalid="ignore"):
        expected = cdist(X, Y, function)
    np.testing.assert_allclose(howfar.pairwise(X, Y, function), expected, atol=1e-13)


@pytest.mark.parametrize(
    "function",
    [
        guarded_library,
        half_into(lambda x, y: np.where(x > y, 1, 0)),
        half_into(lambda x, y: np.zeros_like(x, dtype=int)),
        lambda x, y: np.sum(np.full_like((x > y) * 2, 2.5)),
        lambda x, y: np.sum((x > 0).astype(np.uint8) - (y > 0).astype(np.uint8)),
        lambda x, y: np.sum(x > y) // (np.sum(x > 0) + 1),
    ],
)
def test_not_compiled(function):
    with pytest.warns(howfar.HowfarWarning, match="cannot be compiled"):
        np.testing.assert_array_equal(howfar.pairwise(X, Y, function), cdist(X, Y, function))


@pytest.mark.parametrize("dtype", [np.float32, bool])
def test_an_index_keeps_one_trace_for_queries_of_every_dtype(dtype):
    scale = [3]
    index = howfar.Index(np.ones((1, 2), dtype), lambda x, y: scale[0] * np.sum(x != y))
    scale[0] = 5
    assert [index.pairwise(np.zeros((1, 2), each)).item() for each in (bool, np.float32, float)] == [6, 6, 6]


def test_skipping_names_what_stopped_the_compiler():
    with pytest.raises(howfar.InputError, match=r"IndexError.*missing='skip'"):
        howfar.pairwise(X, metric=lambda x, y: x[99], missing="skip")


@pytest.mark.parametrize("function", [howfar.distance, euclidean])
def test_a_public_function_serves_as_a_metric(function):
    with pytest.warns(howfar.HowfarWarning, match="pair by pair"):
        assert howfar.distance([0, 0], [3, 4], function) == 5
