"""Inputs on which the usual shortcuts give wrong answers that look right."""

import json

import mpmath
import numpy as np
import pytest
from oracles import METRICS, TOLERANCE

import howfar


def by_every_call(x, y, metric, **params):
    """Return a pair's distance, once every call has agreed on it."""
    value = howfar.distance(x, y, metric, **params)
    X, Y = np.tile(x, (5, 1)), np.tile(y, (5, 1))
    assert (howfar.pairwise(X, Y, metric, **params) == value).all()
    assert (howfar.paired(X, Y, metric, **params) == value).all()
    assert (howfar.neighbors(X, Y, k=2, metric=metric, **params).distances == value).all()
    assert len(howfar.within(X, Y, radius=value, metric=metric, **params).indices) == 25
    return value


def exact_minkowski(x, y, p, w=None):
    with mpmath.workdps(50):
        terms = zip(x.tolist(), y.tolist(), w or [1] * len(x), strict=True)
        return float(mpmath.fsum(c * abs(mpmath.mpf(a) - b) ** p for a, b, c in terms) ** (1 / mpmath.mpf(p)))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("p", [1.31, 2, 3, 100, 1e6])
def test_no_overflow_or_underflow_at_any_scale(rng, p, dtype):
    info = np.finfo(dtype)
    for exponent in np.linspace(info.minexp + 8, info.maxexp - 5, 15):
        x, y = (rng.normal(size=(2, 4)) * 2.0**exponent).astype(dtype)
        x[0] = y[0] = info.max / 2  # so that scaling the rows, and not their gaps, would not do
        got = by_every_call(x, y, "minkowski", p=p)
        assert got == pytest.approx(exact_minkowski(x, y, p), rel=TOLERANCE[x.dtype], abs=0)


@pytest.mark.parametrize("p", [0.5, 1, 2, 20])
def test_a_gap_that_overflows_under_a_small_weight(p):
    x, y, w = np.array([1.5e308, 1, 1.5e308]), np.array([-1.5e308, 2, -1.5e308]), [1e-10, 1, 0]
    assert by_every_call(x, y, "minkowski", p=p, w=w) == pytest.approx(exact_minkowski(x, y, p, w), rel=1e-12)


def test_weights_outside_the_range_of_float32():
    x, y = np.array([[0, 0], [3e30, 4e30]], "float32")
    assert by_every_call(x, y, "euclidean", w=[1e-60, 1e-60]) == pytest.approx(5, rel=1e-6)


@pytest.mark.parametrize(
    ("x", "y", "dtype", "metric", "expected"),
    [
        ([5000.5, 7], [5000.5 + 2**-10, 7], "float32", "euclidean", 2**-10),
        ([1.6e9, 1], [1.6e9 + 8, 16], "float64", "euclidean", 17),
        ([1, 0], [1, 2**-32], "float64", "cosine", 2**-65),
        ([6e-30, 8e-30], [4, 3], "float32", "cosine", 0.04),
        ([6e300, 8e300], [4e-310, 3e-310], "float64", "cosine", 0.04),
        ([1, 2, 3], [7, 14, 21], "float64", "cosine", 0),
        ([2**52, 2**52 + 1, 2**52 + 3], [0, 2, 6], "float64", "correlation", 0),
        ([1.7e308, 1.7e308, -1.7e308], [0, 0, 1], "float64", "correlation", 2),
        ([0, 1.5e308, 5e-324], [0, 0.5e308, 0], "float64", "canberra", 1.5),
        ([1e200, 1e200], [1e200, -1e200], "float64", "dot", 0),
        ([3e38, 3e38, 3e38], [1, 1, -1], "float32", "dot", -3e38),
        ([1e308], [-1e308], "float64", "euclidean", np.inf),
        ([5, 250], [245, 180], "uint8", "euclidean", 250),
        ([-128], [127], "int8", "manhattan", 255),
        ([2**60], [2**60 + 1024], "int64", "manhattan", 1024),
    ],
)
def test_known_traps(x, y, dtype, metric, expected):
    got = by_every_call(np.array(x, dtype), np.array(y, dtype), metric)
    slack = 1e-30 if metric == "correlation" else 0
    assert got == pytest.approx(expected, rel=1e-5 if dtype == "float32" else 1e-12, abs=slack)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("metric", "params"), METRICS)
def test_exact_symmetry_and_zeros(rng, metric, params, dtype):
    X = rng.normal(100, 30, size=(70, 11)).astype(dtype)
    matrix = howfar.pairwise(X, X.copy(), metric, **params)
    np.testing.assert_array_equal(matrix, matrix.T)
    assert metric == "dot" or not matrix.diagonal().any()


def test_opposite_rows_stay_in_range(rng):
    X = rng.normal(size=(500, 7)).astype("float32")
    assert howfar.paired(X, -X, "cosine").max() == 2


@pytest.mark.parametrize("rows", [np.array([[2**53 + 1]]), np.array([[2**64 - 1]], "uint64"), [[2**53 + 1, 0.5]]])
def test_integers_that_float64_cannot_hold(rows):
    with pytest.raises(ValueError, match="too large for float64"):
        howfar.pairwise(rows)


def test_the_published_cases(shared):
    def numbers(value):
        return (
            [numbers(item) for item in value]
            if isinstance(value, list)
            else float(value)
            if value in ("nan", "inf")
            else value
        )

    for case in json.loads((shared / "cases/hard_inputs.json").read_text()):
        x, y = (side and np.array(numbers(side), case["dtype"]) for side in (case["x"], case["y"]))
        params = {name: numbers(value) for name, value in case["params"].items()}
        try:
            got = howfar.pairwise(x, y, case["metric"], **params)
        except ValueError as error:
            got = error
        if isinstance(got, ValueError):
            assert case["expected"] == "error" or case.get("or_error"), (case, got)
            assert "no metric" not in str(got)
        else:
            np.testing.assert_allclose(got, case["expected"], rtol=case["rtol"], err_msg=str(case))
