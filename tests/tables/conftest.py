import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def people(rng):
    """A mixed table with gaps in a number and in a category."""
    count = 60
    frame = pd.DataFrame(
        {
            "id": [f"p{row:02}" for row in range(count)],
            "age": rng.integers(18, 80, count).astype(float),
            "income": rng.lognormal(10, 1, count).round(2),
            "city": rng.choice(["Oslo", "Lima", "Pune", "Kyiv"], count),
            "plan": rng.choice(["basic", "plus", "max"], count),
            "member": rng.choice(["yes", "no"], count),
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, count), "D"),
        }
    )
    frame.loc[[3, 7, 20], "income"] = np.nan
    frame.loc[[4, 7], "plan"] = None
    return frame


@pytest.fixture
def expected_parts():
    """The default distance's parts, from its definition: {column: rows x training rows}."""

    def parts(rows, training, spread=lambda values: values.std(ddof=0), fill="median", penalty=0.5):
        found = {}
        for name in training.columns.drop("id"):
            a, b = rows[name], training[name]
            if name == "joined":
                a, b = ((side - pd.Timestamp(0)).dt.days.astype(float) for side in (a, b))
            if b.dtype.kind == "f":
                filled = [side.fillna(getattr(b, fill)()).to_numpy() for side in (a, b)]
                one_gap = a.isna().to_numpy()[:, None] != b.isna().to_numpy()
                found[name] = abs(filled[0][:, None] - filled[1]) / spread(b.dropna()) + penalty * one_gap
            else:
                found[name] = 1.0 * (a.fillna("").to_numpy(object)[:, None] != b.fillna("").to_numpy(object))
        return found

    return parts
