import pickle

import numpy as np
import pandas as pd
import pytest

import howfar


@pytest.mark.parametrize(
    "metric", ["gower", "correlation", "seuclidean", "hellinger", "jaccard", "hamming", "geodesic", "dtw", "lcs"]
)
def test_two_groups_are_found_under_any_metric(rng, metric):
    side = np.arange(60) % 2
    table = pd.DataFrame(
        {
            "a": rng.uniform(8, 9, 60) * side,
            "b": rng.uniform(8, 9, 60) * (1 - side),
            "c": np.where(np.arange(60) % 7, 1.0, np.nan) * rng.uniform(1, 2, 60),
            "lat": 40 * side + rng.random(60),
            "lon": rng.random(60),
            "word": np.array(["north", "elsewhere"])[side],
            "side": side,
        }
    )
    space = howfar.Space(table, target="side", metric=metric)
    found = howfar.segments(space, 2, "kmedoids")
    assert np.array_equal(found.labels ^ found.labels[0], side)
    assert np.array_equal(found.assign(table[:5]), found.labels[:5])
    assert len(howfar.segments(space, 2).assign(table[:0])) == 0
    assert howfar.predict(space, table[:5]).predicted.tolist() == side[:5].tolist()
    strangest = pickle.loads(pickle.dumps(howfar.outliers(space))).top(1)
    assert set(strangest["columns"][0].split(", ")) <= set(table)
