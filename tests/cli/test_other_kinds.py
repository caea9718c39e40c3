"""Every metric through the commands, and neighbours among names and series."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from rapidfuzz.distance import Levenshtein
from scipy.spatial.distance import cdist

import howfar
from howfar.metrics.registry import registered

NAMES = ["Anne Smith", "Ann Smith", "Bob Jones", "anne smyth"]
NEEDS = {"periodic_euclidean": ":period=7"}


@pytest.mark.parametrize("metric", [each.name for each in registered() if each.is_builtin])
def test_every_metric_works_on_a_mixed_table(metric, rng):
    numbers = {name: rng.integers(0, 6, 12) for name in "abc"} | {"d": rng.uniform(1, 2, 12)}
    places = {"lat": rng.uniform(-60, 60, 12), "lon": rng.uniform(-170, 170, 12)}
    table = pd.DataFrame({"id": range(12), "name": NAMES * 3, **numbers, **places})
    space = howfar.Space(table, metric=metric + NEEDS.get(metric, ""))
    matrix = space.pairwise().to_numpy()
    found = space.neighbors(table[2:3], k=3)
    assert_allclose(found.distances[0], np.sort(matrix[2])[:3], rtol=0)
    assert_allclose(space.pairwise(ids=[5, 2]), matrix[np.ix_([5, 2], [5, 2])], rtol=0)
    assert space.explain(2, 5).part.sum() == pytest.approx(matrix[2, 5])


@pytest.mark.parametrize("others", [{}, {"id": [7, 8, 9, 10], "team": list("xyxy"), "age": [30, 41, 52, 63]}])
def test_a_column_of_names(howfar_command, others):
    pd.DataFrame({**others, "name": NAMES}).to_csv("names.csv", index=False)
    found = howfar_command("matrix", "names.csv", "--metric", "levenshtein").frame
    assert list(found.id) == [str(each) for each in others.get("id", NAMES)]
    assert_allclose(found.iloc[:, 1:], [[Levenshtein.distance(a, b) for b in NAMES] for a in NAMES])
    Path("new.csv").write_text("name\nBob Janes\n")
    found = howfar_command("neighbors", "names.csv", "--metric", "levenshtein", "--queries", "new.csv", "-k", 1).frame
    assert found.distance.tolist() == [1]


def test_series_of_unequal_lengths(howfar_command):
    Path("series.csv").write_text("id,t0,t1,t2,t3\na,0,1,2,2\nb,0,1,2,\nc,0,5,,\n")
    assert_allclose(howfar_command("matrix", "series.csv", "--metric", "dtw").frame.a, [0, 0, np.sqrt(1 + 4 + 9)])


def test_the_label_before_a_series_is_not_part_of_it(howfar_command, shared):
    train, test = (shared / f"data/GunPoint_{part}.txt" for part in ("TRAIN", "TEST"))
    found = howfar_command("neighbors", train, "--queries", test, "--metric", "dtw", "-k", 1).frame
    is_right = np.loadtxt(train)[found.neighbor.astype(int), 0] == np.loadtxt(test)[:, 0]
    assert is_right.mean() == pytest.approx(0.907, abs=0.001)


def test_yes_no_measures_count_flags_and_not_their_absence(howfar_command):
    Path("baskets.csv").write_text("id,milk,eggs,jam,tea\na,1,yes,0,1\nb,1,no,0,1\nc,0,yes,3,1\n")
    X = np.array([[1, 1, 0, 1], [1, 0, 0, 1], [0, 1, 1, 1]], bool)
    found = howfar_command("matrix", "baskets.csv", "--metric", "jaccard").frame
    assert_allclose(found.iloc[:, 1:], cdist(X, X, "jaccard"))


@pytest.mark.parametrize(
    ("x", "y", "metric", "expected"),
    [
        ("kitten", "sitting", "levenshtein", 3),
        ("karolin", "kathrin", "hamming", 3 / 7),
        ("red,big", "red,small", "hamming", 1 / 2),
        ("tea,jam", "tea,egg,ham", "jaccard", 3 / 4),
        ("0,1,2", "0,1,1,2", "dtw", 0),
        ("0,0", "0,-90", "haversine", 6371.0088 * np.pi / 2),
    ],
)
def test_one_distance(howfar_command, x, y, metric, expected):
    assert howfar_command("distance", x, y, "--metric", metric).frame.distance[0] == pytest.approx(expected)
