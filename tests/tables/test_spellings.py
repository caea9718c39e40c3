from datetime import UTC, datetime

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from howfar import InputError, Space

NUMBERS = [1234.5, -7.25, 1_000_000, np.nan]
DAYS = [datetime(2024, 1, 31), datetime(1999, 2, 1), datetime(1957, 12, 5)]
MOMENTS = [datetime(2024, 1, 31, 13, 5), datetime(2023, 2, 1, 0, 30)]


def read(cells, **options):
    return Space({"x": cells}, **options).table.columns["x"].values


def seconds(moments):
    return [moment.replace(tzinfo=UTC).timestamp() for moment in moments]


@pytest.mark.parametrize(
    "cells",
    [
        ["1,234.5", "-7.25", "1,000,000", "n/a"],
        ["1.234,5", "-7,25", "1.000.000", "-"],
        ["1\N{NO-BREAK SPACE}234,5", "\N{MINUS SIGN}7,25", "1 000 000", "?"],
        ["1'234.50", "7.25-", "10,00,000", "NULL"],
        ["$1,234.50", "($7.25)", "$1,000,000.00", "#N/A"],
        ["1.234,50 €", "-7,25 €", "1.000.000,00 €", ""],
        ["USD 1234.5", "-USD 7.25", "1000000", "None"],
        ["1234.5%", "-7.25 %", "1e6%", "missing"],
        ["1234.5 kg", "-7.25 kg", "1000000kg", " "],
        [" 1234.5 ", "-\N{FULLWIDTH DIGIT SEVEN}.25", "+1E6", "NaN"],
    ],
)
def test_numbers(cells):
    assert_array_equal(read(cells), NUMBERS)


def test_two_currencies_in_one_column_are_not_one_quantity():
    with pytest.raises(InputError, match="€3"):
        read(["$1", "$2", "€3"])


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ('x,y\n"1,234",1\n987,2\n', {}, 1234),
        ("x,y\n1.234,1\n987,2\n", {}, 1.234),
        ("x;y\n1.234;1,5\n987;2\n", {}, 1234),
        ("x;y\n1,234;1,5\n987;2\n", {}, 1.234),
        ("x;y\n1,234;1.5\n987;2\n", {}, 1234),
        ("x;y\n1,234;1\n987;2\n", {"decimal": ","}, 1.234),
        ("x;y\n1.234;1\n987;2\n", {"decimal": ","}, 1234),
        ("x\ty\n52.100\t1\n987\t2\n", {}, 52100),
        ("x;y\n$1,234;1\n$987;2\n", {}, 1234),
        ("x\n1,5\n2\n3,25\n", {}, 1.5),
        ("x;y\n1,234;1\n987;2\n", {}, None),
        ("x;y\n1.234;1\n987;2\n", {}, None),
    ],
)
def test_a_separator_that_reads_both_ways_follows_the_file_or_is_asked_about(tmp_path, text, options, expected):
    (tmp_path / "t.csv").write_text(text)
    if expected is None:
        with pytest.raises(InputError, match=r"Column 'x' .* decimal=','"):
            Space(tmp_path / "t.csv")
    else:
        assert Space(tmp_path / "t.csv", **options).table.columns["x"].values[0] == expected


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%Y",
        "%d-%m-%y",
        "%d %b %Y",
        "%d-%b-%y",
        "%B %d, %Y",
        "%a, %d %B %Y",
    ],
)
def test_dates(form):
    assert_array_equal(read([*(day.strftime(form) for day in DAYS), "n/a"]), [*seconds(DAYS), np.nan])


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-01-31T13:05:00Z", "2023-02-01T00:30:00.000Z"],
        ["2024-01-31 14:05:00+01:00", "2023-01-31 19:30:00-05:00"],
        ["1/31/2024 1:05 PM", "2/1/2023 12:30 AM"],
        ["31st January 2024 13:05", "2023-02-01 00:30"],
    ],
)
def test_times(cells):
    assert_array_equal(read(cells), seconds(MOMENTS))


def test_the_decimal_mark_given_holds_for_new_rows(tmp_path):
    (tmp_path / "new.csv").write_text("x;y\n1,234;1\n")
    space = Space({"x": [1, 5], "y": [2, 3]}, decimal=",", scale="none")
    assert space.transform(tmp_path / "new.csv")[0, 0] == 1.234


def test_a_duration_may_pass_a_day():
    assert_array_equal(read(["1:02:03", "25:10:00", "0:45"]), [3723, 90600, 2700])


def test_day_or_month_first():
    cells = ["01/02/2024", "03/04/2024"]
    with pytest.raises(InputError, match=r"Column 'x' .* '01/02/2024'.* dayfirst=True"):
        read(cells)
    assert read(cells, dayfirst=True)[0] == seconds([datetime(2024, 2, 1)])[0]
    assert read(cells, kinds={"x": "date:monthfirst"})[0] == seconds([datetime(2024, 1, 2)])[0]
    assert read(cells, kinds={"x": "date:%m/%d/%Y"})[0] == seconds([datetime(2024, 1, 2)])[0]
    with pytest.raises(InputError, match="both day-first and month-first"):
        read(["13/02/2024", "02/13/2024"])
    assert Space({"x": ["01/02/2024", "13/04/2024"]}).neighbors({"x": "01/02/2024"}, k=1).distances[0, 0] == 0


def test_an_impossible_date_is_named():
    with pytest.raises(InputError, match=r"holds dates, but row 2 .* '2024-02-30'"):
        read(["2024-01-31", "2024-02-01", "2024-02-30"])


@pytest.mark.parametrize(
    ("training", "new"),
    [(["10%", "20%", "0.3"], ["5%"]), (["10%", "20%"], [0.15]), (["10%", "20%"], ["0.15"]), ([0.1, 0.2], ["15%"])],
)
def test_a_share_is_never_read_a_hundred_times_out(training, new):
    with pytest.raises(InputError, match="another scale"):
        Space({"rate": training}).transform({"rate": new})


@pytest.mark.parametrize(("training", "new"), [(["10%", "20%"], 15), (["10%", "20%"], "15 %"), ([10, 20], "15%")])
def test_a_percent_sign_may_be_left_off_where_that_is_clear(training, new):
    assert Space({"rate": training}).transform({"rate": new}).tolist() == [[0]]


@pytest.mark.parametrize("large", ["2 million", "$2 million", "2m", "2 k"])
def test_a_multiple_among_plain_numbers_is_not_taken_for_a_unit(large):
    with pytest.raises(InputError, match="row 2 of the table has '900000'"):
        Space({"sales": [large, large, "900000"]})


def test_dates_that_may_start_with_their_year_are_asked_about():
    table = {"day": ["24-01-05", "24-02-17", "23-12-30"]}
    with pytest.raises(InputError, match="'date:%y-%m-%d'"):
        Space(table)
    assert Space(table, kinds={"day": "date:%y-%m-%d"}).explain(0, 1)["a"][0] == "2024-01-05"
    assert Space(table, dayfirst=True).explain(0, 1)["a"][0] == "2005-01-24"
    assert Space({"day": ["05-01-24", "17-02-24", "30-12-23"]}).explain(0, 1)["a"][0] == "2024-01-05"
