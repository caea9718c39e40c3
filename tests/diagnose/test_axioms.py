import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from scipy.spatial import distance

import howfar
from howfar.metrics.registry import AXIOMS, registered


def broken(*arguments, **params):
    result = howfar.check_axioms(*arguments, **params)
    return {name for name in AXIOMS if not getattr(result, name).holds}


@pytest.mark.parametrize("metric", [each for each in registered() if each.is_builtin], ids=lambda each: each.name)
def test_every_metric_breaks_just_what_it_declares(metric):
    params = {"periodic_euclidean": {"period": 4}, "jaro_winkler": {"prefix_weight": 0.25}}.get(metric.name, {})
    assert broken(metric.name, **params) == set(AXIOMS) - metric.satisfies


@pytest.mark.parametrize(("name", "params"), [("cosine", {}), ("sqeuclidean", {}), ("minkowski", {"p": 0.5})])
def test_a_counterexample_is_small_and_true(name, params):
    x, y, z = howfar.check_axioms(name, **params).triangle.counterexample
    oracle = getattr(distance, name)
    assert len(x) == 2
    assert oracle(x, z, **params) > oracle(x, y, **params) + oracle(y, z, **params) + 0.01


def test_kl_is_one_sided():
    example = howfar.check_axioms("kl").symmetry.counterexample
    x, y = (row / row.sum() for row in example)
    assert example.distances == pytest.approx((np.sum(x * np.log(x / y)), np.sum(y * np.log(y / x))))
    assert howfar.check_axioms("chord").triangle.counterexample is None


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda x, y: np.sqrt(abs(x @ x - 2 * x @ y + y @ y)), set()),
        (lambda x, y: np.arccos(np.clip(x @ y / np.linalg.norm(x) / np.linalg.norm(y), -1, 1)), {"separation"}),
        (lambda x, y: np.sum(abs(x - y)) + 1, {"identity"}),
        (lambda x, y: abs(x[2] - y[2]), {"separation"}),
        (lambda x, y: np.sum(np.where(x > y, 2, 1) * abs(x - y)), {"symmetry"}),
        (lambda x, y: np.sum(abs(x - y) ** 1.01), {"triangle"}),
        (lambda x, y: np.sum((x - y) ** 8), {"triangle"}),
        (lambda x, y: len(x ^ y), set()),
        (lambda x, y: float(x.upper() != y.upper()), set()),
    ],
)
def test_functions(function, expected):
    assert broken(function) == expected


@pytest.mark.parametrize("size", [1e-150, 1, 1e150])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", distance.cityblock])
def test_rounding_raises_no_alarm(rng, metric, size):
    on_a_line = (1e4 + rng.random((60, 1)) * [1, 3, 7]) * size
    assert not broken(metric, np.vstack([on_a_line, on_a_line[:5], np.nextafter(on_a_line[:5], 0)]))


def test_every_kind_of_rows(rng, healthy):
    rows = rng.random((400, 3)).astype(np.float32)
    for X in (rows, rows.tolist(), pd.DataFrame(rows), csr_array(rows)):
        assert broken("sqeuclidean", X) == {"triangle"}
    assert "a sample of 150 of 400 rows" in howfar.check_axioms("euclidean", rows).tried_on
    assert not broken("levenshtein", ["cat", "cart", "dog"])
    assert not broken("jaccard", [{1, 2}, {2}, {3}])
    assert not broken(howfar.Space(healthy))
    assert not broken("gower", healthy.dropna())
    assert not broken("minkowski", p=3, w=[1, 2, 3, 4, 5])


def test_bad_input():
    with pytest.raises(ValueError, match="Give rows that suit it"):
        howfar.check_axioms(lambda x, y: x.no_such_thing)
    with pytest.raises(ValueError, match="two or more rows"):
        howfar.check_axioms("euclidean", [1, 2, 3])
    with pytest.raises(TypeError, match="no parameter 'q'"):
        howfar.check_axioms("minkowski", q=1)
