"""A first row of numbers can be names or values."""

import pytest

from howfar import Space

RATINGS = "ann,5,3,1\nbob,4,2,2\ncy,1,1,5\n"


@pytest.mark.parametrize("header", ["user,1,2,3", "userId,7,3,5", "Store name,4,2,9", "who,101,205,318", ",9,8,7"])
def test_items_named_by_numbers_are_a_header(tmp_path, header):
    (tmp_path / "t.csv").write_text(f"{header}\n{RATINGS}")
    assert Space(tmp_path / "t.csv", id=header.partition(",")[0]).feature_names == header.split(",")[1:]


@pytest.mark.parametrize("first", ["david,2,3,4", "dee,10,20,30", "dee,300,200,100"])
def test_a_row_like_the_others_is_data(tmp_path, first):
    (tmp_path / "t.csv").write_text(f"{first}\n{RATINGS}")
    assert len(Space(tmp_path / "t.csv")) == 4
