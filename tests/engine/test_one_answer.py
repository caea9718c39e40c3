"""A pair's distance has the same bits however it is asked for."""

import numpy as np
import pytest
from oracles import METRICS, assert_matches_match, assert_neighbors_match, true_matrix

import howfar
from howfar.codegen import jit, packing, search, tiles, trees
from howfar.codegen.target import foreign_neon, target
from howfar.engine.compiled import compile_recipe
from howfar.engine.recipe import make_recipe


def layouts(X):
    unaligned = np.zeros(X.nbytes + 1, "uint8")[1:].view(X.dtype).reshape(X.shape)
    unaligned[:] = X
    read_only = X.copy()
    read_only.flags.writeable = False
    yield from (unaligned, read_only, np.asfortranarray(X), X.astype(X.dtype.newbyteorder()))
    yield np.repeat(np.repeat(X, 2, axis=0), 3, axis=1)[::2, ::3]
    yield X[::-1, ::-1].copy()[::-1, ::-1]


@pytest.mark.parametrize(("dtype", "width"), [("float32", 300), ("float64", 19)])
@pytest.mark.parametrize(("metric", "params"), METRICS)
def test_calls_batches_and_layouts(rng, metric, params, dtype, width):
    X, Y = rng.normal(size=(2, 70, width)).astype(dtype)
    options = {"metric": metric, **params}
    matrix = howfar.pairwise(X, Y, **options)
    for x, y in zip(layouts(X), layouts(Y), strict=True):
        np.testing.assert_array_equal(howfar.pairwise(x, y, **options), matrix, strict=True)
        np.testing.assert_array_equal(howfar.paired(x, y, **options), matrix.diagonal(), strict=True)
        assert howfar.distance(x[3], y[40], **options) == matrix[3, 40]
    np.testing.assert_array_equal(howfar.pairwise(X[5:6], Y[7:], **options), matrix[5:6, 7:])
    np.testing.assert_array_equal(howfar.Index(Y, **options).pairwise(X), matrix)
    assert_neighbors_match(howfar.neighbors(X, Y, k=5, **options), matrix)
    assert_matches_match(howfar.within(X, Y, radius=matrix[9, 9], **options), matrix, matrix[9, 9])


@pytest.mark.parametrize(("n", "m"), [(1500, 900), (1, 200_000), (40, 30_000), (100_000, 12)])
def test_threads(rng, n, m):
    X, Y = rng.normal(size=(n, 24)), rng.normal(size=(m, 24))
    with howfar.settings(threads=1):
        matrix = howfar.pairwise(X, Y)
    radius = np.quantile(matrix, 0.01)
    with howfar.settings(threads=5):
        np.testing.assert_array_equal(howfar.pairwise(X, Y), matrix)
        assert_neighbors_match(howfar.neighbors(X, Y), matrix)
        assert_matches_match(howfar.within(X, Y, radius=radius), matrix, radius)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("width", [1, 7, 9, 13, 17, 23, 600])
def test_few_rows_on_either_side(rng, dtype, width):
    X, Y = rng.random((2, 333, width)).astype(dtype)
    for metric in ("euclidean", "kl"):
        matrix = howfar.pairwise(X, Y, metric)
        for few in (1, 2, 5):
            np.testing.assert_array_equal(howfar.pairwise(X[:few], Y, metric), matrix[:few])
            np.testing.assert_array_equal(howfar.pairwise(X, Y[:few], metric), matrix[:, :few])
            assert_neighbors_match(howfar.neighbors(X[:few], Y, metric=metric), matrix[:few])
    for column in range(0, width, width // 23 + 1):
        bad = Y.copy()
        bad[-1, column] = np.nan
        with pytest.raises(ValueError, match=f"row 332 of Y, column {column}\\."):
            howfar.pairwise(X[:1], bad, "chebyshev")


@pytest.mark.parametrize("instructions", [None, "generic"])
@pytest.mark.parametrize(("metric", "dtype"), [("euclidean", "float32"), ("braycurtis", "float64")])
def test_rows_too_wide_for_the_cache(rng, metric, dtype, instructions):
    X = rng.random((141, 8300)).astype(dtype)
    Y = X[::4]
    with howfar.settings(instructions=instructions, threads=1):
        matrix = np.vstack([howfar.pairwise(x, X, metric) for x in X])
        np.testing.assert_allclose(matrix[:9], true_matrix(X[:9], X, metric), rtol=1e-5)
        np.testing.assert_array_equal(howfar.pairwise(X, Y, metric), matrix[:, ::4])
        np.testing.assert_array_equal(howfar.pairwise(Y, X, metric), matrix[::4])
        assert_neighbors_match(howfar.neighbors(Y, X, metric=metric), matrix[::4])
        assert_neighbors_match(howfar.neighbors(X, metric=metric), matrix, leave_out_own=True)


@pytest.mark.parametrize("instructions", ["avx512", "avx2", "neon", "generic"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("metric", ["euclidean", "correlation", "minkowski:p=1.31"])
def test_instruction_sets(rng, instructions, dtype, metric):
    try:
        cpu = target(instructions)
    except howfar.InputError:
        pytest.skip(f"this CPU has no {instructions}")
    X, Y = rng.normal(size=(2, 77, 261)).astype(dtype)
    best = howfar.pairwise(X, Y, metric)
    with howfar.settings(instructions=instructions):
        matrix = howfar.pairwise(X, Y, metric)
        assert_neighbors_match(howfar.neighbors(X, Y, metric=metric), matrix)
    # Wherever there is FMA, the arithmetic is the same.
    np.testing.assert_allclose(matrix, best, rtol=0 if cpu.has_fma else 100 * np.finfo(dtype).eps)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_neon_compiles(dtype):
    cpu, dtype = foreign_neon(), np.dtype(dtype)
    work = compile_recipe(make_recipe("minkowski:p=1.31", {}), 8, dtype).packed.pair_code
    kernels = {tiles.matrix_kernel: (), search.scan_kernel: (True, True), trees.descend_kernel: (work.key,)}
    for emit, more in kernels.items():
        assert "fmla" in jit.assembly(emit.__wrapped__(cpu, dtype, work, tiles.tile_shape(cpu, work), *more))
    assert "ret" in jit.assembly(packing.transpose_kernel.__wrapped__(cpu, dtype))
