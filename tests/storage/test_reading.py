"""A table saved another way gives the clean file's result, or a message that names the cause."""

import gzip

import pandas as pd
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

from howfar import InputError, Space

CLEAN = """id,age,spend,city
007,31,1200.5,Zürich
A2,45,,São Paulo
NA,28,310.25,Zürich
B4,52,87,Málaga
B5,39,1990,Málaga
"""
HEADER, *ROWS = CLEAN.splitlines(keepends=True)
BODY = "".join(ROWS)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def load(tmp_path):
    def load(content, name="t.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return Space(tmp_path / name, **options)

    return load


SAME = {
    "semicolons and decimal commas": EUROPEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "a hint for Excel": "sep=;\n" + EUROPEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "gzip": gzip.compress(CLEAN.encode()),
    "no final line end": CLEAN.rstrip(),
    "titles": "Customers, 2024\n\n" + CLEAN,
    "padded titles": "Customers,,,\nExported,2024-01-31,,\n,,,\n" + CLEAN,
    "group names": ",Person,Money,\n" + CLEAN,
    "units": HEADER + ",years,EUR,\n" + BODY,
    "a rule": HEADER + "-,--,,-\n" + BODY,
    "empty rows": HEADER + ROWS[0] + "\n  \n,,,\n" + "".join(ROWS[1:]) + ",,,\n\n",
    "totals": CLEAN + "Total,195,3587.75,\n",
    "padding": CLEAN.replace(",", " , "),
    "padded quotes": "".join('"' + line.replace(",", '" , "') + '"\n' for line in CLEAN.splitlines()),
    "a separator after each row": CLEAN.replace("\n", ",\n"),
    "a separator after the header": HEADER.replace("\n", ",\n") + BODY,
    "a separator after the data": HEADER + BODY.replace("\n", ",\n"),
    "letter case": HEADER.upper() + BODY.replace("Zürich", "ZÜRICH", 1).replace("Málaga", "Ma\u0301laga", 1),
    "a line break in a cell": CLEAN.replace("São Paulo", '"São,\nPaulo"'),
    "a quote in a cell": CLEAN.replace("São Paulo", 'São 5" Paulo'),
    "spaces": "# a comment\n" + CLEAN.replace(",,", ",NA,").replace("São Paulo", '"São Paulo"').replace(",", "   "),
    "row names, as R writes them": CLEAN.removeprefix("id,").replace(",", "\t"),
}


@pytest.mark.parametrize("variant", SAME)
def test_text_files(load, variant):
    assert_frame_equal(load(SAME[variant]).pairwise(), load(CLEAN).pairwise(), check_exact=True)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("t.parquet", pd.DataFrame.to_parquet),
        ("t.feather", pd.DataFrame.to_feather),
        ("t.jsonl", lambda frame, path: frame.to_json(path, orient="records", lines=True)),
        ("t.json", lambda frame, path: frame.to_json(path, orient="records")),
        ("t.xlsx", lambda frame, path: frame.to_excel(path, index=False, startrow=2, startcol=1)),
    ],
)
def test_other_formats(load, tmp_path, name, write):
    expected = load(CLEAN).pairwise()
    write(pd.read_csv(tmp_path / "t.csv", keep_default_na=False, na_values=[""]), tmp_path / name)
    assert_frame_equal(Space(tmp_path / name).pairwise(), expected, check_exact=True)
    with pytest.raises(InputError, match="Cannot read"):
        load((tmp_path / name).read_bytes()[:-25], name)


def test_json_lines_as_python_writes_them(load):
    assert load('{"a": 1.5}\n{"a": NaN}\n{"a": 4}\n').decisions()["missing"] == [1]
    with pytest.raises(InputError, match="line 2 is not JSON"):
        load('{"a": 1.5}\n{"a": 2,}\n')


def test_doubtful_text_in_a_sheet_is_asked_about(tmp_path):
    pd.DataFrame({"income": ["58.138", "987"]}).to_excel(tmp_path / "t.xlsx", index=False)
    with pytest.raises(InputError, match="decimals or thousands"):
        Space(tmp_path / "t.xlsx")


def test_sheets_keep_every_digit_and_can_be_chosen(tmp_path):
    values = [1.234567890123e-12, 2.5e-12, 7e-12]
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"a": [2, 3]}).to_excel(book, sheet_name="Cover", index=False)
        pd.DataFrame({"b": values}).to_excel(book, sheet_name="Data", index=False)
    space = Space(tmp_path / "t.xlsx")
    assert list(space.table.columns["b"].values) == values
    assert "'Cover'" in space.notes[0]
    assert len(Space(tmp_path / "t.xlsx", sheet="cover")) == len(Space(tmp_path / "t.xlsx", sheet=0)) == 2
    with pytest.raises(InputError, match="Did you mean 'Data'"):
        Space(tmp_path / "t.xlsx", sheet="Dat")


@pytest.mark.parametrize(
    ("text", "columns", "rows"),
    [
        ("1,2,3\n4,5,9\n7,1,2\n", ["0", "1", "2"], 3),
        ("5.1,3.5,setosa\n4.9,3.0,setosa\n6.2,2.2,other\n", ["0", "1", "2"], 3),
        ("0,1\n0.5,0.25\n0.1,0.75\n", ["0", "1"], 2),
        ("country,2019,2020\nPeru,5,6\nChad,7,9\n", ["country", "2019", "2020"], 2),
        (",a,b\nbob,NA,NA\nann,1,2\ncy,3,5\ndi,4,9\n", ["Unnamed: 0", "a", "b"], 4),
        ("a,b\nNA,NA\n1,2\n3,5\n4,9\n", ["a", "b"], 4),
        ("Report,Sales\nRows,2\n\nname,x\nann,1\nbob,3\n", ["name", "x"], 2),
        ("colour,colour\nred,blue\nred,red\nblue,red\n", ["colour", "colour.1"], 3),
        ("home town\nNew York\nLa Paz\nNew York\n", ["home town"], 3),
        ("name,sales\nShell,5\nBP,7\nTotal,4\n", ["name", "sales"], 3),
    ],
)
def test_headers_are_found_and_no_row_is_lost(load, text, columns, rows):
    space = load(text)
    assert (list(space.table.columns), len(space)) == (columns, rows)


@pytest.mark.parametrize("rows_before", [1, 400])
@pytest.mark.parametrize(
    ("line", "complaint"),
    [("x,1,2,3\n", "has 4 cells"), ("x,1\n", "has 2 cells"), ("x\n", "has 1 cell"), ('x,1,"2\n', "opens a quote")],
)
def test_a_ragged_row_is_named(load, rows_before, line, complaint):
    rows = [f"r{row},{row},{row % 7}\n" for row in range(rows_before + 3)]
    with pytest.raises(InputError, match=f"Line {rows_before + 2} of .* {complaint}"):
        load("".join(["id,a,b\n", *rows[:rows_before], line, *rows[rows_before:]]))


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("", "is empty"),
        (HEADER, "no rows"),
        ("a,b\n1,2,3\n4,5,6\n", "Line 2 .* has 3 cells"),
        ("name\nSmith, John\nDoe, Jane\n", "Line 2 .* Put quotes"),
        ("name,a\nann,1\nbob,2\n\ncy,oops\ndi,3\ned,4\nfa,7\n", "line 5 .* 'oops'"),
        (gzip.compress(CLEAN.encode())[:-9], "cut short"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4, "not a table"),
        (CLEAN.replace("45", "forty"), r"line 3 of .* 'forty'"),
    ],
)
def test_unusable_files(load, content, complaint):
    with pytest.raises(InputError, match=complaint):
        load(content)


def test_a_mistyped_file_name(load, tmp_path):
    load(CLEAN, "customers.csv")
    with pytest.raises(InputError, match=r"Did you mean 'customers\.csv'"):
        Space(tmp_path / "custmers.csv")


@pytest.mark.parametrize("text", ['{"a": [1, 2], "b": [3, 5]}', '{"a": {"0": 1, "1": 2}, "b": {"0": 3, "1": 5}}'])
def test_json_of_whole_columns_is_not_taken_for_one_row(tmp_path, text):
    (tmp_path / "t.json").write_text(text)
    with pytest.raises(InputError, match="a record for each row"):
        Space(tmp_path / "t.json")


def test_a_sheet_s_durations_may_pass_a_day(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "worked")
        sheet.write_column(1, 0, [0.25, 1.25, 2.5], book.add_format({"num_format": "[h]:mm:ss"}))
    assert Space(tmp_path / "t.xlsx", scale="none").matrix()[0][0].tolist() == [0, 1, 2.25]


@pytest.mark.parametrize("first", ["// exported today", "# exported today", "```json"])
def test_a_line_above_json_is_named(tmp_path, first):
    (tmp_path / "t.jsonl").write_text(first + '\n{"a": 1, "b": "x"}\n{"a": 2, "b": "y"}\n')
    with pytest.raises(InputError, match="line 1 is not JSON"):
        Space(tmp_path / "t.jsonl")
