import pickle

import numpy as np
import pytest

import howfar
from howfar.engine import memory

X = np.array([[0.0, 0], [3, 4], [6, 8]])


def test_empty_and_single_rows():
    nothing = np.empty((0, 2))
    assert howfar.pairwise(nothing, X).shape == (0, 3)
    assert howfar.pairwise(X, nothing).shape == (3, 0)
    assert howfar.pairwise([]).shape == (0, 0)
    assert howfar.paired(nothing, nothing).shape == (0,)
    assert howfar.neighbors(nothing, X, k=2).indices.shape == (0, 2)
    assert howfar.within(X, nothing, radius=1).offsets.tolist() == [0, 0, 0, 0]
    assert howfar.pairwise(X[:1]).tolist() == [[0]]
    assert howfar.within(X[:1], radius=1).offsets.tolist() == [0, 0]
    assert howfar.neighbors([3, 3], X, k=1).indices.tolist() == [[1]]


@pytest.mark.parametrize(
    ("x", "y", "result"),
    [("f4", "f4", "f4"), ("f4", "f8", "f8"), ("f2", "f2", "f8"), ("i1", "f4", "f8"), ("O", "g", "f8")],
)
def test_result_dtype(x, y, result):
    np.testing.assert_array_equal(
        howfar.pairwise(X[:1].astype(x), X.astype(y)), np.array([[0, 5, 10]], result), strict=True
    )


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: howfar.neighbors(X, k=3), ValueError, "only 2 other rows"),
        (lambda: howfar.neighbors(X, k=0), ValueError, "at least 1"),
        (lambda: howfar.neighbors(X, k=1.5), TypeError, "whole number"),
        (lambda: howfar.neighbors(X, n_neighbors=1), TypeError, "called k"),
        (lambda: howfar.Index(X).neighbors(n_neighbors=1), TypeError, "only k"),
        (lambda: howfar.pairwise(X, n_jobs=2), TypeError, "settings"),
        (lambda: howfar.pairwise(X, p=3), TypeError, "no parameter 'p'"),
        (lambda: howfar.pairwise(X, "cosine"), TypeError, "metric='cosine'"),
        (lambda: howfar.pairwise(X, metric="euclidian"), ValueError, "'euclidean'"),
        (lambda: howfar.pairwise(X, metric="minkowski:p=0"), ValueError, "above 0"),
        (lambda: howfar.pairwise(X, metric="minkowski:3"), ValueError, "minkowski:p="),
        (lambda: howfar.pairwise(X, metric="minkowski:p=3", p=2), TypeError, "twice"),
        (lambda: howfar.pairwise(X, missing="skipped"), ValueError, "'skip'"),
        (lambda: howfar.pairwise(X, w=[1, -1]), ValueError, "negative"),
        (lambda: howfar.pairwise(X, w=[1, 2, 3]), ValueError, "2 columns"),
        (lambda: howfar.pairwise(X, X[:, :1]), ValueError, "2 columns and Y has 1"),
        (lambda: howfar.pairwise([1, 2, 3]), ValueError, "one row or one column"),
        (lambda: howfar.pairwise([[1, 2], [3]]), ValueError, "different lengths"),
        (lambda: howfar.pairwise(X[:, :0]), ValueError, "no columns"),
        (lambda: howfar.pairwise(X + 1j), TypeError, "complex"),
        (lambda: howfar.pairwise(np.ma.masked_equal(X, 4)), ValueError, "row 1 of X, column 1"),
        (lambda: howfar.paired(X, X[:2]), ValueError, "as many rows"),
        (lambda: howfar.distance(X, X), ValueError, "single rows"),
        (lambda: howfar.within(X, radius=-1), ValueError, "match nothing"),
        (lambda: howfar.within(X, radius=np.nan), ValueError, "match nothing"),
        (lambda: howfar.pairwise(X, out=np.empty((2, 2))), ValueError, r"\(3, 3\)"),
        (lambda: howfar.settings(thread=1).__enter__(), TypeError, "'threads'"),
        (lambda: howfar.settings(threads=0).__enter__(), ValueError, "1 or more"),
    ],
)
def test_errors_name_the_cause(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_out(tmp_path):
    on_disk = np.lib.format.open_memmap(tmp_path / "d.npy", "w+", "f8", (3, 3))
    for out in (on_disk, np.empty((3, 3), order="F"), np.empty((3, 6))[:, ::2]):
        assert howfar.pairwise(X, out=out) is out
        assert out.tolist() == [[0, 5, 10], [5, 0, 5], [10, 5, 0]]
    square = np.eye(3)
    with pytest.raises(ValueError, match="shares memory"):
        howfar.pairwise(square, out=square)


def test_results_too_large_for_memory_are_refused(monkeypatch):
    rows = np.zeros((2_000_000, 1))
    with pytest.raises(howfar.TooLargeError, match=r"32,000\.0 GB.*neighbors.*within.*out="):
        howfar.pairwise(rows)
    with pytest.raises(howfar.TooLargeError, match="smaller k"):
        howfar.neighbors(rows, k=1_000_000)
    monkeypatch.setattr(memory, "available", lambda: 10**8)
    with pytest.raises(howfar.TooLargeError, match="smaller radius"):
        howfar.within(rows[:50_000], radius=1)


def test_an_index_keeps_its_own_rows_and_pickles():
    rows = X.astype("float32")
    index = howfar.Index(rows)
    rows[:] = 0
    for copy in (index, pickle.loads(pickle.dumps(index))):
        assert copy.pairwise(X[:1]).tolist() == [[0, 5, 10]]
        assert copy.neighbors(k=1).indices.tolist() == [[1], [0], [1]]


def test_sparse_results_keep_zeros():
    rows = [[0], [0], [2]]
    for found in (howfar.neighbors(rows, k=1), howfar.within(rows, radius=1)):
        graph = found.to_sparse()
        assert (graph.shape, graph.nnz) == ((3, 3), found.indices.size)
        assert graph.data[:2].tolist() == [0, 0]
