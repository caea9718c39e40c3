import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def healthy(rng):
    """Independent columns of several kinds and units, with a few gaps at random."""
    count = 600
    return pd.DataFrame(
        {
            "age": rng.integers(18, 80, count),
            "income": rng.lognormal(10.5, 0.4, count),
            "height": np.where(rng.random(count) < 0.05, np.nan, rng.normal(1.7, 0.1, count)),
            "rating": rng.uniform(1, 5, count),
            "city": rng.choice(["Oslo", "Lima", "Pune", "Kobe"], count),
            "member": rng.random(count) < 0.3,
        }
    )


@pytest.fixture
def planted(rng):
    """A target that depends on two columns of twelve."""
    table = pd.DataFrame(rng.normal(size=(600, 12)), columns=["a", "b", *(f"noise{n}" for n in range(10))])
    return table.assign(y=np.sin(2 * table.a) + table.b + rng.normal(0, 0.1, 600))
