from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import howfar
from howfar.metrics import registry

ROWS = np.random.default_rng(0).random((40, 5))
CASES = {
    "float32": (ROWS.astype("float32"), "euclidean", {"w": [1, 2, 3, 4, 0]}),
    "labelled": (pd.DataFrame(ROWS, [f"r{i}" for i in range(40)], list("abcde")), "minkowski:p=inf", {}),
    "centred": (ROWS, "cosine", {"center": "columns", "undefined": "nan"}),
    "whitened": (ROWS, "mahalanobis", {"covariance": "shrunk"}),
    "standardised": (np.where(ROWS < 0.1, np.nan, ROWS), "seuclidean", {"missing": "skip"}),
    "sparse": (sparse.csr_array(ROWS * (ROWS > 0.3)), "manhattan", {}),
    "bits": (np.packbits(ROWS > 0.5, axis=1), "jaccard", {"packed": True}),
    "sets": ([set(np.flatnonzero(row > 0.5).tolist()) for row in ROWS], "dice", {}),
    "strings": ([str(row[0])[:7] for row in ROWS], "levenshtein", {}),
    "series": ([row[: 2 + i % 4] for i, row in enumerate(ROWS)], "dtw", {}),
}


def assert_same_answers(loaded, rows, metric, params):
    got, expected = loaded.neighbors(rows[:7], k=4), howfar.neighbors(rows[:7], rows, k=4, metric=metric, **params)
    np.testing.assert_array_equal(got.ids, expected.ids)
    np.testing.assert_allclose(got.distances, expected.distances, rtol=1e-10, atol=1e-12, strict=True)


@pytest.mark.parametrize("case", CASES)
def test_round_trip(tmp_path, case):
    rows, metric, params = CASES[case]
    index = howfar.Index(rows, metric, **params)
    index.save(tmp_path / "index")
    loaded = howfar.Index.load(tmp_path / "index")
    loaded.save(tmp_path / "index")  # over the very file that it is mapped from
    assert_same_answers(loaded, rows, metric, params)
    np.testing.assert_array_equal(loaded.neighbors().distances, index.neighbors().distances)


@pytest.mark.parametrize("case", CASES)
def test_files_of_format_1_still_open(case):
    """These files must never be written again: they stand for what users have saved."""
    assert_same_answers(howfar.Index.load(Path(__file__).parent / "format_1" / f"{case}.howfar"), *CASES[case])


def test_own_functions_are_saved_by_name(tmp_path, monkeypatch):
    def first_gap(x, y):
        return abs(x[0] - y[0])

    with pytest.raises(ValueError, match="register_metric"):
        howfar.Index(ROWS, first_gap).save(tmp_path / "index")
    with monkeypatch.context() as patch:
        patch.setattr(registry, "_by_name", dict(registry._by_name))
        howfar.Index(ROWS, howfar.register_metric(first_gap)).save(tmp_path / "index")
        assert_same_answers(howfar.Index.load(tmp_path / "index"), ROWS, first_gap, {})
    with pytest.raises(ValueError, match="needs the metric 'first_gap'"):
        howfar.Index.load(tmp_path / "index")


def test_a_damaged_file_is_refused(tmp_path):
    path = tmp_path / "index"
    howfar.Index(ROWS).save(path)
    path.write_bytes(path.read_bytes().replace(ROWS[3].tobytes(), ROWS[4].tobytes()))
    with pytest.raises(ValueError, match="damaged"):
        howfar.Index.load(path)
