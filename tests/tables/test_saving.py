from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from howfar import InputError, Space


@pytest.mark.parametrize(
    "options",
    [
        {"target": "member", "kinds": {"plan": ["basic", "plus", "max"], "city": "set"}, "weights": {"age": 2}},
        {"metric": "minkowski", "p": np.float32(3), "missing": "knn", "scale": "rank"},
        {"metric": "cosine", "columns": ["age", "joined"], "center": [0.5, 0.25]},
        {"metric": "gower", "sample": 30},
    ],
    ids=str,
)
def test_a_loaded_space_gives_the_same_answers(people, tmp_path, options):
    space = Space(people, **options)
    space.save(tmp_path / "saved")
    loaded = Space.load(tmp_path / "saved")
    new = people[:5].assign(age=[np.nan, 1, 2, 3, 4], city="Lagos")
    for ask in (lambda s: s.columns, lambda s: s.pairwise(new), lambda s: s.explain(*space.ids[3:5])):
        pd.testing.assert_frame_equal(ask(loaded), ask(space), check_exact=True)


def test_what_was_left_out_is_not_in_the_file(people, tmp_path):
    table = people.assign(secret="hunter2", notes=[f"a private remark about person {n}" for n in range(60)])
    table.loc[0, "city"] = "Atlantis"
    Space(table, ignore="secret").refit(range(1, 60)).save(tmp_path / "saved")
    content = (tmp_path / "saved").read_bytes()
    assert b"Oslo" in content
    assert not any(word in content for word in (b"hunter2", b"private", b"Atlantis"))


def test_code_is_never_saved(people, tmp_path):
    with pytest.raises(InputError, match="register_metric"):
        Space(people, metric=lambda x, y: np.sum(abs(x - y))).save(tmp_path / "saved")
    assert not list(tmp_path.iterdir())


def test_a_file_of_format_1_always_opens():
    """It was fitted on format-1.csv, with Minkowski p=3, minmax and two votes for the price. Never save it again."""
    space = Space.load(Path(__file__).parent / "saved" / "format-1.space")
    assert space.ids.tolist() == ["007", "0E0", "NA"]
    kinds = "id number ordinal flag flag date place place set target ignored"
    assert space.decisions()["kind"] == kinds.split()
    # The price is a gap filled halfway; then size, colour, organic, date, place and tags.
    expected = (2 * (0.5 + 0.5) ** 3 + 1 + 1 + 1 + 0.5**3 + 0.5**3 + 0.5**3) ** (1 / 3)
    assert space.matrix()[0][0, 1] == pytest.approx(expected)
    new = {"price": "1,500", "size": "s", "colour": "Red", "organic": 1, "made": "13/01/2024", "lat": 0, "lon": 0}
    assert space.matrix(new | {"tags": "b|a"})[0][0, 0] == 0
