"""DTW, Frechet and Hausdorff."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from kinds.replay import replay, replay_alone
from scipy.spatial.distance import cdist, directed_hausdorff

import howfar

METRICS = ["dtw", "frechet", "hausdorff"]


def one_pair(x, y, metric, window=np.inf):
    x, y = (np.asarray(side, float).reshape(len(side), -1) for side in (x, y))
    if metric == "hausdorff":
        return max(directed_hausdorff(x, y)[0], directed_hausdorff(y, x)[0])
    best = {(-1, -1): 0}
    for (i, j), cost in np.ndenumerate(cdist(x, y, "sqeuclidean")):
        if abs(i - j) <= window:
            before = min(best.get(cell, np.inf) for cell in ((i - 1, j), (i, j - 1), (i - 1, j - 1)))
            best[i, j] = before + cost if metric == "dtw" else max(before, cost)
    return np.sqrt(best.get((len(x) - 1, len(y) - 1), np.nan))


def oracle(X, Y, metric, **params):
    return np.array([[one_pair(x, y, metric, **params) for y in Y] for x in X])


def ragged(rng, count, channels=()):
    return [rng.normal(size=(rng.integers(1, 14), *channels)) for _ in range(count)]


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("channels", [(), (2,), (6,)])
def test_unequal_lengths_and_several_channels(rng, metric, channels):
    X, Y = ragged(rng, 5, channels), ragged(rng, 41, channels)
    replay(X, Y, metric, oracle(X, Y, metric))
    assert not replay_alone(Y, metric).diagonal().any()


@pytest.mark.parametrize("window", [0, 1, 4, 100])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_window_is_the_largest_shift(rng, window, dtype):
    X, Y = (rng.normal(size=(count, 15)).astype(dtype) for count in (4, 37))
    matrix = replay(X, Y, "dtw", oracle(X, Y, "dtw", window=window) if window else cdist(X, Y), window=window)
    assert matrix.dtype == dtype


def test_lengths_that_differ_by_more_than_the_window_have_no_distance(rng):
    X, Y = ragged(rng, 6), ragged(rng, 50)
    expected = oracle(X, Y, "dtw", window=3)
    replay(X, Y, "dtw", expected, window=3, undefined="nan")
    replay(X, Y, "dtw", np.nan_to_num(expected, nan=np.inf), window=3, undefined="unrelated")
    for call in (howfar.pairwise, howfar.neighbors):
        with pytest.raises(howfar.UndefinedError, match="steps, so no alignment stays within window=3"):
            call(X, Y, metric="dtw", window=3)


def test_every_container_gives_the_same_series(rng):
    cube = rng.integers(-5, 5, (4, 6, 2))
    expected, flat = oracle(cube, cube, "dtw"), cube[:, :, 0]
    for X in (cube, np.asfortranarray(cube), cube.tolist(), list(cube)):
        np.testing.assert_allclose(howfar.pairwise(X, metric="dtw"), expected)
    expected = oracle(flat, flat, "dtw")
    for X in (pd.DataFrame(flat), pd.Series(list(flat)), pl.Series(flat.tolist()), pl.DataFrame({"s": flat.tolist()})):
        np.testing.assert_allclose(howfar.within(X, X, radius=np.inf, metric="dtw").to_sparse().toarray(), expected)
    table = pd.DataFrame(flat)
    assert howfar.distance(table.iloc[[0]], table.iloc[1], "dtw") == pytest.approx(expected[0, 1])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_are_aligned_by_name(frame):
    route, swapped = frame({"x": [1, 2, 4], "y": [0, 0, 7]}), frame({"y": [0, 0, 7], "x": [1, 2, 4]})
    assert howfar.distance(route, swapped, "frechet") == 0
    assert not howfar.pairwise([route, swapped], [swapped], "frechet").any()
    assert not howfar.neighbors(route, swapped, k=1, metric="dtw").distances.any()  # as tables of series
    with pytest.raises(howfar.InputError, match="has the channels"):
        howfar.distance(route, frame({"x": [1, 2], "z": [0, 0]}), "dtw")


def test_skipping_leaves_out_steps_with_gaps():
    X = np.array([[1, 2, 3, np.nan], [1, np.nan, 2, 5], [np.nan] * 4])
    with pytest.raises(howfar.InputError, match="row 0 of X, step 3"):
        howfar.pairwise(X, metric="dtw")
    with pytest.raises(howfar.UndefinedError, match="row 2 of X has no values"):
        howfar.pairwise(X, metric="dtw", missing="skip")
    found = howfar.pairwise(X, metric="dtw", missing="skip", undefined="nan")
    np.testing.assert_array_equal(found[0], [0, 2, np.nan])


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("scale", [2.0**-1000, 2.0**-520, 2.0**520, 2.0**1000])
def test_nothing_overflows_or_underflows(rng, metric, scale):
    X, Y = rng.normal(size=(3, 6)), rng.normal(size=(35, 7))
    replay(X * scale, Y * scale, metric, oracle(X, Y, metric) * scale)


def test_a_tiny_gap_beside_a_huge_value():
    assert howfar.distance([1e300, 3e-200], [1e300, 0], "dtw") == 3e-200


@pytest.mark.parametrize(
    ("X", "Y", "params", "message"),
    [
        ([[1, 2], []], None, {}, "row 1 of X has no steps"),
        ([[1, 2], None], None, {}, "row 1 of X is None"),
        ([[1, 2], [1, np.inf, 3]], None, {}, "infinite value in row 1 of X, step 1"),
        ([np.ones((3, 2)), np.ones((3, 4))], None, {}, "row 1 of X has 4 channels"),
        (np.ones((2, 3, 2)), np.ones((2, 3)), {}, "X has 2 channels"),
        ([1, 2, 3], None, {}, r"pass \[X\]"),
        (["ab", "cd"], None, {}, "holds text"),
        ([[1, 2]], None, {"window": 0.1}, "whole number of steps"),
        ([[1, 2]], None, {"window": -1}, "0 or more"),
    ],
)
def test_refusals(X, Y, params, message):
    with pytest.raises(howfar.HowfarError, match=message):
        howfar.pairwise(X, Y, "dtw", **params)


@pytest.mark.parametrize(("params", "accuracy"), [({"window": 0}, 0.913), ({}, 0.907)])
def test_gunpoint_accuracy(shared, params, accuracy):
    train, test = (np.loadtxt(shared / "data" / f"GunPoint_{part}.txt") for part in ("TRAIN", "TEST"))
    nearest = howfar.neighbors(test[:, 1:], train[:, 1:], k=1, metric="dtw", **params).indices[:, 0]
    assert round(np.mean(train[nearest, 0] == test[:, 0]), 3) == accuracy


def test_an_arrow_array_is_a_column():
    assert howfar.neighbors(pa.array([[1.0, 2], [2.0], [9.0]]), k=1, metric="dtw").distances[:, 0].tolist() == [1, 1, 7]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("channels", [1, 3, 6])
def test_large_point_sets_are_searched_to_the_same_bits(rng, channels, dtype):
    sets = [rng.normal(size=(count, channels)).astype(dtype) for count in (3100, 2900, 0)]
    found = howfar.pairwise(sets[:1], sets[1:], "hausdorff", undefined="nan")
    with howfar.settings(shortcuts=False):
        np.testing.assert_array_equal(found, howfar.pairwise(sets[:1], sets[1:], "hausdorff", undefined="nan"))
    assert howfar.distance(*sets[:2], "hausdorff") == found[0, 0]


def test_an_empty_first_query_is_a_series_and_not_a_step():
    found = howfar.pairwise([np.zeros((0, 2)), np.ones((1, 2))], np.ones((1, 3, 2)), "dtw", undefined="nan")
    np.testing.assert_array_equal(found, [[np.nan], [0]])
