import numpy as np
import pandas as pd
import pytest

from howfar import InputError, Space

RIDES = pd.DataFrame(
    {
        "customer_id": ["b", "a", "b", "c", "b", "d"],
        "fare": [10, 5, 20, 7, np.nan, 9],
        "car": ["Mini", "Bike", "suv", "Mini", "SUV", None],
        "lat": [0.0, 1, 0, 2, 0, 3],
        "lon": [179.0, 5, -179, 6, 180, 7],
        "extras": ["wifi", "seat", "seat|wifi", "", "water", "seat"],
    }
)


@pytest.mark.parametrize("options", [{}, {"id": "customer_id"}])
def test_repeated_ids_are_refused_with_the_ways_out(options):
    with pytest.raises(InputError, match=r"'b' is on 3 rows.*repeats='rows'.*repeats='aggregate'"):
        Space(RIDES, **options)


def test_rows_can_be_kept_apart():
    space = Space(RIDES, repeats="rows")
    assert list(space.ids) == list(RIDES.customer_id)
    assert len(space.neighbors(ids="b", k=2).indices) == 3
    with pytest.raises(InputError, match="3 rows have the id 'b'"):
        space.explain("a", "b")


def test_rides_combine_into_customers():
    space = Space(RIDES, repeats="aggregate", kinds={"extras": "set"})
    assert list(space.ids) == ["b", "a", "c", "d"]
    b = space.explain("b", "a").set_index("column").a
    assert (b["fare"], b["car"], set(b["extras"].split("|"))) == (15, "suv", {"wifi", "seat", "water"})
    assert abs(space.table.columns["lon"].values[0]) == pytest.approx(180)
    np.testing.assert_array_equal(space.pairwise(RIDES), space.pairwise())


def test_a_blank_id_is_named():
    with pytest.raises(InputError, match="is the id, and is empty in row 1"):
        Space({"who": ["a", " ", "c"], "x": [1, 2, 4]}, id="who")
