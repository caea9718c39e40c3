"""Any cut into tiles gives the bits of one call of the engine."""

import numpy as np
import pandas as pd
import pytest
from tiled_cases import CASES, assert_same_bits, assert_same_hits, with_ties

import howfar
from howfar.streaming import blocks


@pytest.fixture
def tiles(monkeypatch):
    """The spans of the tiles that are opened."""
    seen, opened = [], blocks.Job.opened
    monkeypatch.setattr(blocks.Job, "opened", lambda job, q, r: (seen.append((q.span, r.span)), opened(job, q, r))[1])
    return seen


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("is_self", [True, False])
def test_every_kind_of_data(rng, tiles, case, is_self):
    make, options = CASES[case]
    sides = (make(rng, 2000),) if is_self else (make(rng, 301), make(rng, 2000))
    expected = howfar.neighbors(*sides, k=7, **options)
    radius = np.nanmedian(expected.distances[:, 2])
    matches, matrix = howfar.within(*sides, radius=radius, **options), howfar.pairwise(*sides, **options)
    assert not tiles
    needed = howfar.Index(sides[-1], **options).source().given[1].working_bytes()
    with howfar.settings(memory=max(needed * 0.9, 100_000)):
        assert_same_hits(howfar.neighbors(*sides, k=7, **options), expected)
        assert len(tiles) > 1
        assert_same_hits(howfar.within(*sides, radius=radius, **options), matches)
        assert_same_bits(howfar.pairwise(*sides, **options), matrix)


@pytest.mark.parametrize("k", [1, 41, 300, 699])
@pytest.mark.parametrize("width", [3, 30])
def test_lists_longer_than_a_block(rng, k, width):
    X = with_ties(rng, 700, width * 4)[:, :width] if width > 3 else with_ties(rng, 1100, width)
    matrix = howfar.pairwise(X)
    np.fill_diagonal(matrix, np.inf)
    with howfar.settings(memory="100kB" if k < 300 or width == 3 else "450kB"):
        found = howfar.neighbors(X, k=k)
    assert_same_bits(found.indices, np.argsort(matrix, kind="stable")[:, :k])
    assert_same_bits(found.distances, np.sort(matrix)[:, :k])


@pytest.mark.parametrize(("shape", "metric"), [((60_000, 3), "euclidean"), ((12_000, 96), "cosine")])
def test_trees_and_screens_search_within_earlier_bounds(rng, shape, metric):
    X = rng.normal(size=shape).astype(np.float32)
    X[::7] = X[1::7]
    X = X[np.argsort(X[:, 0])]
    expected = howfar.neighbors(X, metric=metric), howfar.neighbors(X[::5], X, metric=metric)
    with howfar.settings(memory=X.nbytes * 2.5):
        assert_same_hits(howfar.neighbors(X, metric=metric, k=10), expected[0])
        assert_same_hits(howfar.neighbors(X[::5], X, metric=metric), expected[1])


def test_each_pair_is_met_once_under_a_symmetric_metric(rng, tiles):
    X = rng.normal(size=(2000, 12))
    with howfar.settings(memory="500kB"):
        howfar.neighbors(X, k=2, metric="manhattan")
    assert all(rows.start <= columns.start for rows, columns in tiles)


def test_paired_and_similarity(rng):
    X, Y = rng.normal(size=(2, 1500, 6))
    X[700] = 0
    calls = [
        lambda: howfar.paired(X, Y, "seuclidean"),
        lambda: howfar.similarity(X, Y[:90], undefined="unrelated"),
        lambda: howfar.similarity(X[:90], Y, "manhattan"),
    ]
    expected = [call() for call in calls]
    with howfar.settings(memory="100kB"):
        for call, values in zip(calls, expected, strict=True):
            assert_same_bits(call(), values)


def test_frames_keep_their_labels_and_are_aligned_by_name(rng):
    Y = pd.DataFrame(rng.normal(size=(2000, 3)), index=[f"r{i}" for i in range(2000)], columns=list("abc"))
    X, weights = Y.iloc[:50, ::-1], {"a": 1, "b": 2, "c": 3}
    expected = howfar.neighbors(X, Y, w=weights).to_frame(), howfar.pairwise(X, Y)
    with howfar.settings(memory="100kB"):
        pd.testing.assert_frame_equal(howfar.neighbors(X, Y, w=weights).to_frame(), expected[0])
        pd.testing.assert_frame_equal(howfar.pairwise(X, Y), expected[1])


@pytest.mark.parametrize(
    ("value", "metric", "message"),
    [
        (np.nan, "euclidean", r"NaN\) in row 2500 of .*, column 0"),
        (np.inf, "seuclidean", r"infinite value in row 2500 of"),
        (0, "cosine", r"undefined: row 2500 of"),
        (-1, "jensenshannon", r"row 2500 of"),
    ],
)
def test_messages_count_rows_from_the_start_of_the_whole(rng, tmp_path, value, metric, message):
    Y = rng.random((3000, 8))
    Y[2500] = value
    np.save(tmp_path / "Y.npy", Y)
    for sides in ((Y[:5], Y), (Y[:5], tmp_path / "Y.npy"), (tmp_path / "Y.npy", Y[:50]), (tmp_path / "Y.npy",)):
        with howfar.settings(memory="200kB"), pytest.raises(howfar.InputError, match=message):
            howfar.neighbors(*sides, k=2, metric=metric)


def test_a_budget_that_holds_no_row_says_what_is_needed(rng):
    with howfar.settings(memory="100kB"), pytest.raises(howfar.TooLargeError, match=r"need 1\.\d MB.*memory="):
        howfar.neighbors(rng.random((3, 20_000)), rng.random((3, 20_000)), k=1)


def test_strips_grow_again_after_rows_with_many_matches(rng, tiles, tmp_path):
    X = rng.random((4000, 3))
    X[:150] = 0.5
    with howfar.settings(memory="200kB"):
        path = howfar.within(X, radius=0.01, out=tmp_path / "pairs.parquet")
    assert pd.read_parquet(path).to_dict("list") == howfar.within(X, radius=0.01).to_frame().to_dict(as_series=False)
    lengths = [len(rows) for rows, _ in tiles]
    assert min(lengths) < 10
    assert max(lengths[len(lengths) // 2 :]) > 100
