from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

import howfar
from howfar.sklearn import KNeighborsClassifier, SpaceTransformer

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"


@pytest.fixture(params=["pandas", "polars"])
def penguins(request):
    frame = pd.read_csv(PENGUINS)
    X = frame.drop(columns="Species")
    return X if request.param == "pandas" else pl.from_pandas(X), frame["Species"].to_numpy()


def test_each_output_is_the_spaces_own(penguins):
    X = penguins[0]
    space = howfar.Space(X[:300])
    expected = {
        "features": space.transform(X[300:]),
        "distances": space.matrix(X[300:])[0],
        "similarities": 1 / (1 + space.matrix(X[300:])[0]),
    }
    for output, values in expected.items():
        transformer = SpaceTransformer(output=output).fit(X[:300])
        np.testing.assert_allclose(transformer.transform(X[300:]), values)
        assert len(transformer.get_feature_names_out()) == values.shape[1]


def test_a_raw_frame_goes_through_a_search(penguins):
    pipeline = make_pipeline(SpaceTransformer(), KNeighborsClassifier(p=1))
    search = GridSearchCV(pipeline, {"spacetransformer__scale": ["none", "standard"]}, error_score="raise")
    assert search.fit(*penguins).best_params_ == {"spacetransformer__scale": "standard"}
    exact = make_pipeline(SpaceTransformer(output="distances"), KNeighborsClassifier(metric="precomputed"))
    assert cross_val_score(exact, *penguins).mean() > 0.95


def test_every_row_stays_even_if_repeated_or_blank(rng):
    frame = pd.DataFrame(
        {"customer_id": ["a", "a", "b", None, "Total"], "x": [1, 1, 2, None, 4]}, index=[7, 7, 1, 2, 3]
    )
    transformer = SpaceTransformer().set_output(transform="pandas")
    assert transformer.fit_transform(frame).index.tolist() == [7, 7, 1, 2, 3]
    assert SpaceTransformer(output="distances").fit_transform(frame).shape == (5, 5)
