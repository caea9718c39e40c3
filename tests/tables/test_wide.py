"""A wide table's columns are taken together. Each must come out as it does alone."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from howfar import InputError, Space
from howfar.tables import wide


@pytest.fixture
def frame(rng):
    columns = {f"x{n}": rng.normal(size=41) * 10.0 ** (3 * n - 15) + n % 2 for n in range(12)}
    columns |= {f"count {n}": rng.poisson(3, 41) for n in range(6)}
    columns |= {
        "huge": rng.normal(size=41) * 1e200,
        "flag": rng.integers(0, 2, 41) * 1.0,
        "zip": rng.integers(1, 4, 41),
    }
    columns |= {"lat": rng.uniform(0, 9, 41), "lon": rng.uniform(0, 9, 41), "city": rng.choice(list("abc"), 41)}
    table = pd.DataFrame({**columns, "half": np.float32(rng.random(41)), "constant": 0.1, "id": rng.random(41)})
    table.loc[[0, 5, 9], "x3"] = np.nan
    return table


@pytest.mark.parametrize("form", ["pandas", "polars", "csv"])
@pytest.mark.parametrize("missing", ["median", "mean"])
def test_together_or_alone(frame, tmp_path, monkeypatch, form, missing):
    frame.to_csv(tmp_path / "t.csv", index=False)
    data = {"pandas": frame, "polars": pl.from_pandas(frame), "csv": tmp_path / "t.csv"}[form]
    new = frame[:4].assign(x1=np.nan).iloc[:, ::-1]

    def answers():
        space = Space(data, missing=missing)
        return (
            space.decisions(),
            space.transform(),
            space.transform(new),
            space.matrix(new)[0],
            space.matrix(pl.from_pandas(new))[0],
        )

    together = answers()
    monkeypatch.setattr(wide, "is_wide", lambda rows, columns: False)
    for found, expected in zip(together, answers(), strict=True):
        assert_array_equal(found, expected)


def test_bad_cells_are_still_named(frame, tmp_path):
    infinite = frame.assign(x2=np.where(frame.index == 7, np.inf, frame.x2))
    for ask in (lambda: Space(infinite), lambda: Space(frame).neighbors(infinite)):
        with pytest.raises(InputError, match="'x2' is infinite in row 7"):
            ask()
    frame.assign(x6=[*frame.x6[:40], "oops"]).to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(InputError, match="'x6' holds numbers, but line 42"):
        Space(tmp_path / "t.csv")
