"""Every shortcut gives brute force's bits, on data built to break it."""

import numpy as np
import pytest
from oracles import assert_matches_match, assert_neighbors_match

import howfar
from howfar.codegen.screens import can_screen
from howfar.codegen.target import target
from howfar.engine import blocks, dense, matrix
from howfar.engine.shortcuts import choose, opening, pruned, screened
from howfar.formula.symmetry import is_symmetric
from howfar.formula.trace import trace


def awkward_rows(rng, n, width, dtype):
    normal, info = rng.normal(size=(n, width)), np.finfo(dtype)
    huge_cell, huge_row = normal.copy(), normal.copy()
    huge_cell[7, 1], huge_row[n // 2] = info.max / 8, np.sign(huge_row[0]) * info.max / 8 / width
    sets = {
        "normal": normal,
        "all equal": np.ones((n, width)),
        "lattice": rng.integers(1, 4, size=(n, width)),
        "near-duplicates": normal[rng.integers(9, size=n)] * (1 + rng.integers(3, size=(n, width)) * info.eps),
        "one huge cell": huge_cell,
        "one huge row": huge_row,
        "offset": normal + 0.001 / info.eps,
        "sorted": np.sort(normal, axis=0),
        "heavy tails": rng.standard_cauchy(size=(n, width)),
        "tiny": normal * info.tiny * 100,
        "every scale": normal * 10.0 ** rng.integers(-30, 30, size=(n, 1)),
    }
    return {name: rows.astype(dtype) for name, rows in sets.items()}


@pytest.fixture
def sources(monkeypatch):
    """Make small inputs take the shortcuts, and record which source each search got."""
    monkeypatch.setattr(choose, "WORTH_A_SHORTCUT", 0)
    monkeypatch.setattr(blocks, "WORTH_MIRRORING", 0)
    monkeypatch.setattr(matrix, "MIRROR_SECONDS", 0)
    monkeypatch.setattr(opening, "WORTH_AN_OPENING", 0)
    monkeypatch.setattr(pruned, "FEWEST_PROBED", 64)
    monkeypatch.setattr(pruned, "ordering_pays", lambda *_: True)
    monkeypatch.setattr(pruned, "pays", lambda *_: True)
    monkeypatch.setattr(screened, "FEWEST_QUERIES", 1)
    monkeypatch.setattr(screened, "pays", lambda *_: True)
    monkeypatch.setattr(screened, "SURVIVOR_COST", 4)
    chosen, choose_source = [], dense.DenseSource.for_search

    def recorded(*args):
        chosen.append(choose_source(*args))
        return chosen[-1]

    monkeypatch.setattr(dense.DenseSource, "for_search", recorded)
    return chosen


def assert_same_as_brute_force(X, Y, metric, ks=(1, 10)):
    with howfar.settings(shortcuts=False):
        true = howfar.pairwise(X, Y, metric)
    radius = np.sort(true[0])[5]
    for k in ks:
        assert_neighbors_match(howfar.neighbors(X, Y, k=k, metric=metric), true, Y is None)
    assert_matches_match(howfar.within(X, Y, radius=radius, metric=metric), true, radius, Y is None)


def mixed(x, y):
    return np.sum([2, 0.5] * np.abs(x[:2] - y[:2])) + np.sum(np.where(x[2:] != y[2:], 0.7, 0))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "metric", ["euclidean", "manhattan:w=1,0,3", "chebyshev", "minkowski:p=1.31", "minkowski:p=0.5", "cosine", mixed]
)
def test_pruning(rng, sources, metric, dtype):
    for rows in awkward_rows(rng, 450, 3, dtype).values():
        assert_same_as_brute_force(rows, None, metric)
        assert_same_as_brute_force(rows[:70] / 2 + 100, rows, metric, ks=[3])
    assert all(isinstance(source, pruned.PrunedSource) for source in sources)


def test_a_row_of_zeros_is_pruned_like_any_other(rng, sources):
    assert_same_as_brute_force(rng.integers(0, 2, size=(300, 3)).astype(float), None, "euclidean")
    assert all(isinstance(source, pruned.PrunedSource) for source in sources)


@pytest.mark.parametrize("count", [33, 1024, 1025, 5000])
def test_trees_of_every_depth(rng, sources, count):
    rows = rng.integers(0, 30, size=(count, 2)).astype(float)
    assert_same_as_brute_force(rows[:1], rows, "euclidean", ks=(1, 33))
    assert_same_as_brute_force(rng.random((99, 2)) * 30, rows, "euclidean", ks=(1, 33, count))


@pytest.mark.parametrize("reordered", [False, True])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_symmetry(rng, sources, monkeypatch, metric, dtype, reordered):
    monkeypatch.setattr(pruned, "pays" if reordered else "ordering_pays", lambda *_: False)
    for rows in awkward_rows(rng, 700, 5, dtype).values():
        with howfar.settings(threads=3):
            assert_same_as_brute_force(rows, None, metric)
            np.testing.assert_array_equal(howfar.pairwise(rows, metric=metric), howfar.pairwise(rows, rows, metric))
    assert all(blocks.is_mirrored(source) and (source.query_order is not None) == reordered for source in sources)


def test_symmetry_with_an_opening_block_and_a_large_k(rng, sources, monkeypatch):
    monkeypatch.setattr(pruned, "pays", lambda *_: False)
    assert_same_as_brute_force(rng.integers(0, 9, size=(3300, 4)).astype("float32"), None, "manhattan", ks=(7, 50))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("count", [7, 65, 1100])
def test_few_references_are_searched_as_one_block(rng, monkeypatch, dtype, count):
    monkeypatch.setattr(opening, "WORTH_AN_OPENING", 0)
    for rows in awkward_rows(rng, count + 99, 5, dtype).values():
        assert_same_as_brute_force(rows[:99], rows[99:], "euclidean", ks=(1, 2, 7))
    rows = rng.integers(2, size=(count + 99, 2)).astype(dtype)
    assert_same_as_brute_force(rows[:99] + 1, rows[99:], "manhattan", ks=(1, 7))
    options = {"metric": "cosine", "undefined": "nan"}
    assert_neighbors_match(howfar.neighbors(rows, k=7, **options), howfar.pairwise(rows, **options), True)


@pytest.mark.parametrize("metric", ["hamming", "jaccard", "yule", "ochiai"])
def test_flags_are_compared_once_for_both_rows(rng, sources, metric):
    flags = rng.random((300, 70)) < 0.3
    with howfar.settings(threads=3):
        assert_same_as_brute_force(flags, None, metric)
    assert all(blocks.is_mirrored(source) for source in sources)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        (lambda x, y: np.sqrt(np.sum(3 * (x - y) * (x - y))), True),
        (lambda x, y: np.sum(np.abs(np.log(x) - np.log(y)) / (x + y)), True),
        (lambda x, y: np.sum((x - y) ** 3), False),
        (lambda x, y: (x[1] - y[1]) / (x[0] - y[0]), False),  # equal values give +0 either way round
        (lambda x, y: 1 / ((x[1] - y[1]) * (x[0] - y[0])), False),
        (lambda x, y: np.sum(x * np.log(x / y)), False),
        (lambda x, y: np.sum(3 * x * y), False),  # (3 x) y and (3 y) x round differently
        (lambda x, y: np.sum(np.abs(x[1:] - y[:-1])), False),
    ],
)
def test_symmetry_is_read_off_the_formula(formula, expected):
    assert is_symmetric(trace(formula, 4, {})) is expected


@pytest.mark.parametrize(
    "formula",
    [
        lambda x, y: np.sum([1, -1, 1] * np.abs(x - y)),
        lambda x, y: np.sum(np.abs(x - y[::-1])),
        lambda x, y: np.sum(np.abs(x - y)) - 2 * np.abs(x[0] - y[0]),
        lambda x, y: np.sum(np.where(x != y, 0, 1.0) + (x - y) * (y - x)),
        lambda x, y: 1 / (1 + np.sum((x - y) ** 2)),
        lambda x, y: np.sum((x - y) ** 2) + np.sum(x * y),
    ],
)
def test_a_formula_that_can_fall_as_a_gap_grows_is_not_pruned(rng, sources, formula):
    assert_same_as_brute_force(rng.normal(size=(400, 3)), None, formula, ks=[5])
    assert not any(isinstance(source, pruned.PrunedSource) for source in sources)


@pytest.mark.parametrize("instructions", ["avx512", "avx2"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "dot"])
def test_screening(rng, sources, metric, dtype, instructions):
    if not can_screen(target()) or (instructions, target().name) == ("avx512", "avx2"):
        pytest.skip(f"this CPU has no {instructions}")
    with howfar.settings(instructions=instructions):
        for rows in awkward_rows(rng, 500, 37, dtype).values():
            assert_same_as_brute_force(rows, None, metric, ks=[10])
            assert_same_as_brute_force(rows[:2] / 2 + 100, rows, metric, ks=[3])
    assert all(isinstance(source, screened.ScreenedSource) for source in sources)
    assert sources[0].record.balance > 0


def test_an_index_stops_screening_where_that_fails(rng, sources, monkeypatch):
    if not can_screen(target()):
        pytest.skip("this CPU cannot screen")
    tries = []
    monkeypatch.setattr(screened.ScreenedSource, "_survivors", lambda *_: tries.append(1))
    Y = rng.normal(size=(300, 40))
    index, true = howfar.Index(Y), howfar.pairwise(Y)
    for row in range(100):
        assert_neighbors_match(index.neighbors(Y[row]), true[row : row + 1])
    assert 2 <= len(tries) <= 5


@pytest.mark.parametrize("dtype", ["float16", "int8"])
def test_narrow_embeddings_are_not_copied_whole(rng, monkeypatch, dtype):
    import tracemalloc

    monkeypatch.setattr(dense, "LARGEST_WIDENED_COPY", 0)
    Y = (rng.normal(size=(100_000, 64)) * 20).astype(dtype)
    for metric in ("euclidean", "manhattan"):
        expected = howfar.neighbors(Y[:400].astype(float), Y.astype(float), metric=metric)
        tracemalloc.start()
        with howfar.settings(threads=2):
            found = howfar.neighbors(Y[:400], Y, metric=metric)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        np.testing.assert_array_equal(found.indices, expected.indices)
        assert peak < Y.size * 8 * 0.8


@pytest.mark.parametrize("width", [3, 40])
@pytest.mark.parametrize("side", ["X", "Y"])
def test_a_shortcut_does_not_hide_a_bad_row(rng, sources, width, side):
    rows = dict(zip("XY", rng.normal(size=(2, 600, width)), strict=True))
    rows[side][321] = 0
    with pytest.raises(howfar.UndefinedError, match=f"row 321 of {side}"):
        howfar.neighbors(**rows, metric="cosine")
    for undefined in ("nan", "unrelated"):
        assert_same_as_brute_force(rows["X"], rows["Y"], f"cosine:undefined={undefined}", ks=[4])
    rows[side][123, 2] = np.nan
    with pytest.raises(ValueError, match=f"row 123 of {side}, column 2"):
        howfar.within(**rows, radius=0.1)


def test_the_ordinary_thresholds_choose_each_shortcut(rng):
    from howfar.engine.choose import open_source
    from howfar.inputs.sides import read_call

    def chosen(n, m, width, metric="euclidean"):
        X, Y = rng.normal(size=(n, width)), rng.normal(size=(m, width))
        return type(open_source(*read_call(X, Y, metric, {})).for_search(10, None))

    assert chosen(20_000, 20_000, 3) is pruned.PrunedSource
    assert chosen(20_000, 20_000, 24, "manhattan") is chosen(100, 100, 3) is dense.DenseSource
    assert chosen(1000, 40_000, 128) is (screened.ScreenedSource if can_screen(target()) else dense.DenseSource)


@pytest.mark.parametrize("dimensions", [3, 40])
def test_a_tree_of_wide_rows_is_built_only_where_a_small_one_prunes(rng, monkeypatch, dimensions):
    Y = rng.normal(size=(140_000, dimensions)).astype(np.float32) @ rng.normal(size=(dimensions, 40)).astype(np.float32)
    sizes, build = [], pruned.kd.build
    monkeypatch.setattr(pruned.kd, "build", lambda *arguments: (sizes.append(arguments[-1]), build(*arguments))[1])
    found = howfar.Index(Y, "manhattan").neighbors(Y[:5], k=3)
    assert (len(Y) in sizes) == (dimensions == 3)
    assert np.array_equal(found.distances, np.sort(howfar.pairwise(Y[:5], Y, "manhattan"))[:, :3])
