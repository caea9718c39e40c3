"""Changing the import keeps a program's results, except where SciPy's arithmetic is wrong."""

import inspect
import os
import subprocess
import sys
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial import distance as original

import howfar
import howfar.scipy as ours
from howfar.scipy.conventions import NAMES

METRICS = sorted(set(NAMES.values()))
YES_NO = {"dice", "hamming", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule"}


def rows_for(metric, rng, count):
    rows = rng.random((count, 7))
    return (rows < 0.5) | np.eye(7, dtype=bool)[0] if metric in YES_NO else rows


def assert_same(name, *args, **kwargs):
    with warnings.catch_warnings(action="ignore"):
        expected, found = (getattr(module, name)(*args, **kwargs) for module in (original, ours))
    np.testing.assert_allclose(found, expected, rtol=1e-10, atol=1e-14, strict=True)


@pytest.mark.parametrize("metric", METRICS)
def test_ordinary_rows_never_reach_scipy(metric, rng, monkeypatch):
    X = rows_for(metric, rng, 150)
    X = X if metric in YES_NO else X.astype(np.float32)
    params = {"seuclidean": {"V": np.arange(1.0, 8)}, "mahalanobis": {"VI": np.eye(7) + 1}}.get(metric, {})
    u, v = X[:2].astype(float)
    expected = (
        original.cdist(X[:40], X[40:], metric),
        original.pdist(X, metric),
        getattr(original, metric)(u, v, **params),
    )
    for name in ("cdist", "pdist", metric):
        monkeypatch.setattr(original, name, None)
    found = ours.cdist(X[:40], X[40:], metric), ours.pdist(X, metric), getattr(ours, metric)(u, v, **params)
    for mine, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(mine, theirs, rtol=1e-10, strict=True)


@pytest.mark.parametrize("metric", METRICS)
def test_rows_of_nan_infinity_zeros_and_negatives(metric, rng):
    X = rows_for(metric, rng, 40).astype(float)
    X[[0, 39]] = 0
    X[9, 3] = -2
    for cell in (0.5, np.nan, np.inf):
        X[20, 1] = cell
        assert_same("cdist", X[:25], X[18:], metric)
        assert_same("pdist", X, metric)


@pytest.mark.parametrize("metric", sorted(set(METRICS) - {"jensenshannon", "mahalanobis", "seuclidean"}))
def test_weights(metric, rng):
    X, w = rows_for(metric, rng, 12), np.array([1, 0, 2.5, 0.1, 7, 1, 1])
    assert_same("pdist", X, metric, w=w)
    assert_same(metric, X[0], X[1], w=w)


def test_signatures_and_aliases(rng):
    def shape(function):
        return [(p.name, p.default, p.kind) for p in inspect.signature(function).parameters.values()]

    for name in ours.__all__:
        assert shape(getattr(ours, name)) == shape(getattr(original, name))
    for spelling, metric in NAMES.items():
        assert_same("pdist", rows_for(metric, rng, 12), spelling.upper())


def test_functions_as_the_metric(rng):
    X = rng.random((40, 3))
    for metric in (original.seuclidean, lambda u, v: np.sum(u - 2 * v), lambda u, v: sorted(u - v)[1]):
        assert_same("pdist", X, metric)
        assert_same("cdist", X[:3], X, metric)
    assert_same("pdist", [["a", "b"], ["a", "c"]], lambda u, v: np.sum(u != v))


def test_jensenshannon_along_an_axis(rng):
    p, q = rng.random((2, 3, 4, 5))
    for options in ({}, {"axis": -1, "base": 2}, {"axis": 1, "keepdims": True}):
        assert_same("jensenshannon", p, q, **options)


def test_pdist_is_the_upper_triangle_and_never_makes_the_square(rng):
    X = rng.random((1500, 5))
    out = np.full(1500 * 1499 // 2, np.nan)
    ours.pdist(X[:9])
    tracemalloc.start()
    assert ours.pdist(X, out=out) is out
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < out.nbytes * 0.9
    np.testing.assert_array_equal(ours.squareform(out), howfar.pairwise(X))
    for count in (1, 2, 31, 33, 129):
        assert_same("pdist", X[:count])


def test_the_documented_differences():
    assert ours.cosine([1, 0], [1, 1e-9]) == pytest.approx(5e-19, rel=1e-12, abs=0)
    assert ours.cdist([[3e160, 0]], [[0, 4e160]])[0, 0] == pytest.approx(5e160)
    assert ours.cityblock(np.uint8([10]), np.uint8([250])) == 240
    assert np.isnan(ours.correlation([0.1] * 3, [1, 2, 4]))
    assert ours.cdist([[1, 0]], [[0, 1]], "js", base=2)[0, 0] == pytest.approx(1)
    with pytest.raises(howfar.TooLargeError):
        ours.pdist(np.zeros((3_000_000, 1)))


def test_scipys_own_tests(tmp_path):
    suite = Path(original.__file__).parent / "tests" / "test_distance.py"
    if not suite.exists():
        pytest.skip("this SciPy was installed without its tests")
    paths = os.pathsep.join([str(Path(__file__).parent), str(Path(howfar.__file__).parents[1])])
    command = [sys.executable, "-m", "pytest", "-q", "-p", "swap", "-p", "no:cacheprovider", str(suite)]
    run = subprocess.run(command, cwd=tmp_path, env={**os.environ, "PYTHONPATH": paths}, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-3000:]
