import numpy as np
import pandas as pd
import polars as pl
import pytest

import howfar
from howfar import HowfarWarning, InputError, Space

COUNT = 48
ROWS = range(COUNT)
OTHER = np.sin(np.arange(COUNT))
SHUFFLED = [(row * 29) % COUNT for row in ROWS]


def cycle(*values):
    return [values[row % len(values)] for row in ROWS]


def kinds(table, **options):
    decisions = Space(table, **options).decisions()
    return dict(zip(decisions["column"], decisions["kind"], strict=True))


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        *(
            (name, [1000 + 7 * n for n in SHUFFLED], "id")
            for name in ("ID", "custId", "userid", "Order No", "customer")
        ),
        ("", list(ROWS), "id"),
        ("Kunde", [n + 1 for n in ROWS], "id"),
        ("CLIENTNUM", [768_805_383 + 977 * n for n in SHUFFLED], "id"),
        ("country", [f"Land of {chr(65 + n)}x{n}" for n in ROWS], "id"),
        *((name, [1000 + 7 * n for n in SHUFFLED], "number") for name in ("price", "amount_paid", "unpaid", "max_bid")),
        *((name, list(ROWS), "number") for name in ("x", "day", "body_mass_index")),
        *((name, cycle(3, 8, 21), "number") for name in ("NO", "index", "visits_mobile")),
        ("citric acid", OTHER * 2, "number"),
        ("number_of_orders", cycle(1, 2, 3), "number"),
        ("timestamp", [1_700_000_000 + 61 * n for n in ROWS], "number"),
        ("zip", cycle(10115, 80331, 20095), "category"),
        ("Postal Code", cycle(10115.0, 80331.0, np.nan), "category"),
        ("store_id", cycle(1, 2, 3), "category"),
        ("branch", cycle("007", "120", "315"), "category"),
        ("seat", cycle("12A", "14C", "3F"), "category"),
        ("version", cycle("1.2.10", "1.3.11", "2.0.12"), "category"),
        ("discount", cycle("None", "Low", "High"), "category"),
        *(
            ("ok", cycle(*pair), "flag")
            for pair in ((0, 1), (True, False), ("M", "f "), ("x", None), ("Y", "yes", "no"))
        ),
        ("class", pd.Categorical(cycle(1, 2, 3)), "category"),
        ("level", cycle(1, 2), "number"),
        ("when", cycle("2024-01-31", "2023-05-01"), "date"),
        ("order_date", cycle(20240131, 20230501), "date"),
        ("start", cycle("09:30", "14:00"), "date"),
        ("grade", pd.Categorical(cycle("lo", "mid", "hi"), ["lo", "mid", "hi"], ordered=True), "ordinal"),
        ("tags", cycle(["a"], ["a", "b"]), "set"),
        ("reason", cycle("Driver is not moving towards pickup", "Changed my plans", "Wrong address given"), "category"),
        ("Comments", cycle("Not enough blood for isotopes.", "Nest never observed.", None), "ignored"),
        ("story", [f"it rained for {n} days and then it stopped at last" for n in ROWS], "ignored"),
        ("same", cycle("a", "A"), "ignored"),
        ("nothing", cycle(None, "NA", " "), "ignored"),
    ],
)
def test_a_first_column(name, cells, kind):
    assert next(iter(kinds({name: cells, "other": OTHER}).values())) == kind


def test_second_ids_are_left_out():
    table = {"": ROWS, "ride_id": SHUFFLED, "customer_id": [n // 2 for n in ROWS], "phone": [5550000 + n for n in ROWS]}
    assert list(kinds(table | {"x": OTHER}).values()) == ["ignored", "id", "ignored", "ignored", "number"]


def test_every_decision_can_be_overridden():
    table = {"id": ROWS, "zip": cycle(1, 2, 9), "n": cycle(1, 2, 3), "a": OTHER, "b": OTHER[::-1], "y": cycle(0, 1)}
    given = {"id": "number", "zip": "number", "n": "category", "a": "place", "b": "place", "y": "target"}
    assert kinds(table, kinds=given) == given
    assert list(kinds(table, columns=["N", "a"]).values()) == [
        "id",
        "ignored",
        "number",
        "number",
        "ignored",
        "ignored",
    ]
    assert list(Space(table, id=False, ignore="id").ids) == list(ROWS)


def test_coordinates_are_paired_by_name_and_range():
    table = {f"{end}_{axis}": OTHER * size for end in ("from", "to") for axis, size in (("lat", 80), ("lon", 170))}
    assert set(kinds(table).values()) == {"place"}
    assert len(Space(table).explain(0, 1)) == 2
    assert set(kinds({"latitude": OTHER * 170, "longitude": OTHER * 80}).values()) == {"number"}


def test_a_stray_word_among_numbers_is_an_error_with_two_ways_out():
    table = {"amount": [*map(str, SHUFFLED[1:]), "approx 12"], "other": OTHER}
    with pytest.raises(InputError, match=r"'amount' holds numbers, but row 47 .* 'approx 12'.*'number'.*'category'"):
        Space(table)
    with pytest.warns(HowfarWarning, match="read as a gap"):
        assert Space(table, kinds={"amount": "number"}).decisions()["missing"] == [1, 0]
    with pytest.raises(InputError, match="'two'"):
        Space({"rooms": [*cycle("1", "2", "3")[1:], "two"]})
    with pytest.raises(InputError, match="infinite in row 1"):
        Space({"x": ["1", "inf", "3"]})


def test_recurring_words_among_few_numbers_are_levels_and_said_so():
    with pytest.warns(HowfarWarning, match=r"mixes numbers with text such as '3\+'"):
        assert kinds({"children": cycle("0", "1", "2", "3+")}) == {"children": "category"}


@pytest.mark.parametrize("ids", [["0E0", "007", "NA", "7", "-5"], ["1.0", "1.00", "1", "01", "1e0"]])
def test_ids_stay_as_written(tmp_path, ids):
    (tmp_path / "t.csv").write_text("id,x\n" + "".join(f"{each},{row**2}\n" for row, each in enumerate(ids)))
    space = Space(tmp_path / "t.csv")
    assert list(space.ids) == ids
    assert space.neighbors(ids=ids[2], k=1).ids[0, 0] == ids[1]


def test_nothing_to_compare_says_why():
    with pytest.raises(InputError, match=r"'id' \(the id\), 'a' \(constant"):
        Space({"id": [1, 2], "a": [5, 5]})
    with pytest.raises(InputError, match="only one row"):
        Space({"a": [5], "b": [6]})


@pytest.mark.parametrize(
    ("name", "kind"),
    [("Name", "ignored"), ("First name", "ignored"), ("customer_surname", "ignored"), ("city_name", "category")],
)
def test_namesakes_are_not_alike(rng, name, kind):
    table = {"id": range(300), name: [f"N{n}" for n in rng.integers(0, 30, 300)], "age": rng.normal(size=300)}
    assert Space(table).decisions()["kind"] == ["id", kind, "number"]


def test_nan_is_a_gap_in_every_library(rng):
    whole = np.append(np.arange(29.0), np.nan)
    table = {"n": whole, "zip": whole % 3, "x": rng.normal(size=30)}
    for given in (table, pd.DataFrame(table), pl.DataFrame(table)):
        decisions = Space(given).decisions()
        assert (decisions["kind"], decisions["missing"]) == (["number", "category", "number"], [1, 1, 0])


@pytest.mark.parametrize("memory", [None, "300kB"])
@pytest.mark.parametrize("levels", [["store"], ["store", "week"], []])
def test_an_index_that_pandas_saved_is_not_compared(rng, tmp_path, levels, memory):
    frame = pd.DataFrame({"store": rng.permutation(10**6)[:3000], "week": rng.integers(52, size=3000)})
    frame = frame.assign(a=rng.random(3000), b=rng.random(3000))
    frame = frame.set_index(levels) if levels else frame.set_axis(np.arange(3000) % 70)
    frame.to_parquet(tmp_path / "t.parquet")
    expected = Space(frame.reset_index(drop=True)).neighbors(k=2)
    with howfar.settings(memory=memory):
        found = Space(tmp_path / "t.parquet").neighbors(k=2)
    assert np.array_equal(found.distances, expected.distances)
    if levels == ["store"]:
        assert np.array_equal(found.ids, frame.index.to_numpy()[expected.indices])
        assert "store" in Space(tmp_path / "t.parquet", kinds={"store": "number"}).explain(0, 1)["column"].to_list()
