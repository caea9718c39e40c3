import numpy as np
import pandas as pd
import polars as pl
import pytest

from howfar import InputError
from howfar.storage.writing import check_format, write_file

ORDINARY = ["-5", "@ann", "+3.5", "-1e-3", "007", "a=b", "-", 'a,"b"\nc']
FORMULAS = ["=1+1", "+cmd|' /C calc'!A0", "-2+3", "@SUM(A1)", "\t=1", "-A1", '=HYPERLINK("x")']


def test_formulas_stay_text_in_csv_and_ordinary_ids_are_unchanged(tmp_path):
    write_file(pl.DataFrame({"=id": ORDINARY + FORMULAS, "n": -1.5}), tmp_path / "t.csv")
    found = pd.read_csv(tmp_path / "t.csv", dtype=str)
    assert list(found.columns) == ["'=id", "n"]
    assert list(found["'=id"]) == ORDINARY + ["'" + text for text in FORMULAS]
    assert set(found.n) == {"-1.5"}


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("t.xlsx", lambda path: pd.read_excel(path, engine="openpyxl", dtype={"id": str, "long": str})),
        ("t.PARQUET", pd.read_parquet),
        ("t.json", lambda path: pd.read_json(path, dtype=False)),
        ("t.npy", lambda path: pd.DataFrame(np.load(path))),
    ],
)
def test_other_formats_hold_every_value_exactly(tmp_path, name, read):
    ids = ORDINARY + FORMULAS
    write_file(pl.DataFrame({"id": ids, "long": 2**60 + 1, "distance": 0.125}), tmp_path / name)
    found = read(tmp_path / name)
    assert (list(found.id), int(found.long[0]), found.distance[0]) == (ids, 2**60 + 1, 0.125)


def test_what_a_format_cannot_hold_is_refused():
    with pytest.raises(InputError, match="Excel sheet holds"):
        check_format("t.xlsx", (2_000_000, 4))
    with pytest.raises(InputError, match=r"Did you mean '\.parquet'"):
        check_format("t.parqet")
