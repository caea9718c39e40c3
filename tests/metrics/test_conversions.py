import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import howfar

AT_A_HALF = {"inverse": 2 / 3, "complement": 0.5, "exponential": np.exp(-0.5), "gaussian": np.exp(-0.125)}


@pytest.mark.parametrize("how", AT_A_HALF)
def test_values_and_round_trips(how, rng):
    assert howfar.to_similarity(0.5, how) == howfar.to_similarity(2, how, scale=4) == pytest.approx(AT_A_HALF[how])
    d = np.append(rng.uniform(0.1, 9, 50), [0, np.inf, np.nan])
    for scale in (1, 2.5):
        np.testing.assert_allclose(howfar.to_distance(howfar.to_similarity(d, how, scale), how, scale), d, rtol=1e-12)
    assert howfar.to_similarity(np.float32([1]), how).dtype == np.float32
    assert type(howfar.to_distance(1, how)) is float


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_labelled_matrix_keeps_its_labels(make):
    table = make({"a": [0.0, 3.0], "b": [0.0, 0.0]})
    if make is pd.DataFrame:
        table.index = ["p", "q"]
    distances = howfar.pairwise(table)
    found = howfar.to_similarity(distances)
    np.testing.assert_array_equal(np.asarray(found)[:, -2:], [[1, 0.25], [0.25, 1]])
    assert howfar.to_distance(found).equals(distances)


def test_a_sparse_graph_keeps_its_edges():
    graph = howfar.neighbors([[0], [0], [3]], k=1).to_sparse()
    np.testing.assert_array_equal(howfar.to_similarity(graph).toarray(), [[0, 1, 0], [1, 0, 0], [0.25, 0, 0]])
    assert graph.data.tolist() == [0, 0, 3]


def test_refusals():
    with pytest.raises(howfar.InputError, match=r"-2.0 at \[0, 1\] is negative"):
        howfar.to_similarity([[1, -2]])
    with pytest.raises(howfar.InputError, match="outside 0 to 1"):
        howfar.to_distance(-0.5, "gaussian")
    with pytest.raises(howfar.InputError, match="Did you mean 'exponential'"):
        howfar.to_distance(1, "exponent")
    with pytest.raises(howfar.InputTypeError, match="'distance' column"):
        howfar.to_similarity(howfar.neighbors([[0], [1]], k=1).to_frame())


def test_other_containers():
    assert howfar.to_similarity(np.ma.array([1, -1], mask=[False, True])).tolist() == [0.5, None]
    assert howfar.to_similarity(pd.Index([1, 3])).tolist() == [0.5, 0.25]
    with pytest.raises(howfar.InputTypeError, match=r"\.distances"):
        howfar.to_similarity(howfar.neighbors([[0], [1]], k=1))
