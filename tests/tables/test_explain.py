import numpy as np
import pytest
from numpy.testing import assert_allclose

from howfar import Space


def test_parts_values_and_typical_parts(people, expected_parts):
    parts = expected_parts(people, people)
    frame = Space(people).explain("p03", "p04")
    assert list(frame.columns) == ["column", "a", "b", "part", "share", "typical"]
    assert frame.part.is_monotonic_decreasing
    found = frame.set_index("column")
    for name, part in parts.items():
        assert found.part[name] == pytest.approx(part[3, 4])
        assert found.typical[name] == pytest.approx(part[np.triu_indices(60, 1)].mean())
    assert (found.a["income"], found.b["income"], found.a["city"]) == (None, people.income[4], people.city[3])
    assert found.b["joined"] == people.joined[4]


@pytest.mark.parametrize(
    "options",
    [
        *({"metric": name} for name in ("euclidean", "chebyshev", "gower", "cosine", "mahalanobis", "dot")),
        {"missing": "skip", "weights": {"age": 3}},
        {"missing": "knn", "scale": "rank"},
    ],
    ids=str,
)
def test_parts_add_up_to_the_distance(people, options):
    space = Space(people, **options)
    frame = space.explain("p03", "p11")
    assert frame.part.sum() == pytest.approx(space.pairwise().loc["p03", "p11"], rel=1e-12)
    assert frame.share.sum() == pytest.approx(1)
    assert space.columns.share.sum() == pytest.approx(1)


def test_places_sets_and_new_rows():
    table = {"lat": [1.0, 2.0, None], "lon": [3.0, 5.0, 4.0], "tags": ["a;b", "b", "c"]}
    space = Space(table, kinds={"tags": "set"})
    new = {"lat": 1.5, "lon": 3.0, "tags": "a;z"}
    for row in (0, 2):
        assert space.explain(new, row)["part"].sum() == pytest.approx(space.pairwise(new)[0, row + 1])
    assert space.explain(0, 1).row(0)[:3] == ("lat, lon", "1, 3", "2, 5")
    assert space.explain(1, 1)["share"].to_list() == [0, 0]


def test_every_column_is_listed_with_its_gaps_and_share(people):
    frame = Space(people.assign(same=1.5), target="member", ignore="city").columns.set_index("column")
    assert list(frame.kind) == ["id", "number", "number", "ignored", "category", "target", "date", "ignored"]
    assert list(frame.missing) == [0, 0, 3, 0, 2, 0, 0, 0]
    assert_allclose(frame.share[["id", "city", "member", "same"]], 0)
    assert frame.reason["same"] == "constant: always 1.5"


def test_means_are_shown_without_their_noise():
    rides = {
        "id": [1, 1, 1, 2],
        "fare": [0.1, 0.2, 0.7, 9],
        "on": ["2024-01-01 00:00:01", *["2024-01-01"] * 2, "2025-01-01"],
    }
    shown = Space(rides, repeats="aggregate").explain(1, 2)
    assert set(shown["a"]) == {"0.3333333", "2024-01-01 00:00:00"}
