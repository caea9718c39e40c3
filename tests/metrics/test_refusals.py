"""Rows that a metric cannot take are named, by every call."""

import numpy as np
import pytest
from metrics.exact import DISTRIBUTIONS, assert_accurate, exact

import howfar

CALLS = {
    "paired": howfar.paired,
    "pairwise": howfar.pairwise,
    "neighbors": lambda X, Y, **params: howfar.neighbors(X, Y, k=1, **params),
    "within": lambda X, Y, **params: howfar.within(X, Y, radius=0, **params),
    "Index": lambda X, Y, **params: howfar.Index(Y, **params).neighbors(X, k=1),
}
OUTSIDE = [
    *((metric, -0.5, "negative value") for metric in (*DISTRIBUTIONS, "weighted_jaccard", "chi2_kernel")),
    ("haversine", 90.000001, "may be swapped"),
]


@pytest.mark.parametrize("undefined", ["error", "unrelated"])
@pytest.mark.parametrize(("metric", "value", "cause"), OUTSIDE)
def test_a_value_outside_the_domain(metric, value, cause, undefined, rng):
    good = rng.random((50, 2))
    bad = good.copy()
    bad[37, 0] = value
    for call in CALLS.values():
        for sides, name in (((bad, good), "X"), ((good, bad), "Y")):
            with pytest.raises(howfar.InputError, match=f"(?=.*row 37 of {name}, column 0).*{cause}"):
                call(*sides, metric=metric, undefined=undefined)
    for sides, name in (((bad[37], good[0]), "x"), ((good[0], bad[37].tolist()), "y")):
        with pytest.raises(howfar.InputError, match=f"(?=.*of {name}, column 0).*{cause}"):
            howfar.distance(*sides, metric, undefined=undefined)


@pytest.mark.parametrize("metric", [*DISTRIBUTIONS, "angular", "spearman"])
def test_a_row_of_zeros(metric, rng):
    X = rng.random((50, 4))
    X[41] = 0
    for call in CALLS.values():
        with pytest.raises(howfar.UndefinedError, match=r"row 41 of Y is (all zeros|constant)"):
            call(X[::-1] + np.arange(1, 5), X, metric=metric)
    with pytest.raises(howfar.UndefinedError, match="row 0 of x"):
        howfar.distance(X[41], X[0], metric)
    np.testing.assert_array_equal(np.isnan(howfar.pairwise(X, X[:1], metric, undefined="nan"))[:, 0], ~X.any(axis=1))


@pytest.mark.parametrize("metric", DISTRIBUTIONS)
def test_smoothing_fills_empty_bins_and_excuses_no_negative(metric):
    X = [[0, 0, 0], [5, 0, 1], [0, 2, 2]]
    assert_accurate(howfar.pairwise(X, metric=metric, smoothing=0.5), exact(metric, X, X, smoothing=0.5), 1e-25)
    huge = [[1e308, 1.5e308], [1e308, 0]]
    assert_accurate(
        howfar.pairwise(huge, metric=metric, smoothing=1e308), exact(metric, huge, huge, smoothing=1e308), 1e-25
    )
    with pytest.raises(howfar.InputError, match="negative value"):
        howfar.distance([1, -0.1], [1, 1], metric, smoothing=1)


def test_empty_bins():
    assert howfar.distance([1, 1], [1, 0], "kl") == howfar.distance([1, 0], [1, 1], "jeffreys") == np.inf
    assert howfar.distance([1, 0], [1, 1], "kl") == pytest.approx(np.log(2), rel=1e-15)
    assert howfar.distance([1, 0], [0, 1], "bhattacharyya") == np.inf
    assert howfar.distance([1, 0], [0, 1], "jensenshannon", base=2) == pytest.approx(1, rel=1e-15)


def test_a_share_too_small_for_floats_is_not_an_empty_bin():
    X, Y = [[1, 1]], [[1e300, 1e-300], [4, 5e-324]]
    assert_accurate(howfar.pairwise(X, Y, "kl"), exact("kl", X, Y))
    assert howfar.distance([1e300, 1e-300], [1, 0], "kl") == np.inf


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_ranks_do_not_hide_a_bad_cell(value):
    for call in (howfar.distance, howfar.paired, howfar.pairwise):
        with pytest.raises(howfar.InputError, match=r"row 0 of [xX], column 1"):
            call(np.array([[1, value, 3]]), np.array([[1.0, 2, 3]]), "spearman")


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        ("haversine", "2 columns, latitude then longitude, and these have 3"),
        ("periodic", "needs the period"),
        ("periodic:period=1,0,1", "period of column 1"),
        ("seuclidean:V=1,0,1", r"V\[1\] is 0"),
        ("kl:smoothing=-1", "at least 0"),
        ("jensenshannon:base=1", "above 1"),
        ("rbf:gamma=0", "above 0"),
        ("mahalanobis:missing=skip", "no meaning"),
        ("wasserstein:missing=skip", "no meaning"),
        ("haversine:missing=skip", "no meaning"),
    ],
)
def test_bad_parameters(metric, message):
    for call in (howfar.distance, howfar.pairwise):
        with pytest.raises(howfar.InputError, match=message):
            call(np.ones((1, 3)), np.ones((1, 3)), metric)


@pytest.mark.parametrize(
    ("metric", "params"),
    [
        ("cosine", {"center": True}),
        ("periodic", {"period": True}),
        ("minkowski", {"p": 10**400}),
        ("minkowski:p=3,p=4", {}),
        ("euclidean", {"w": np.array([1j, 1])}),
        ("euclidean", {"w": [10**400, 1]}),
        ("mahalanobis", {"VI": np.eye(2) * 1j}),
    ],
)
def test_a_parameter_is_never_bent_into_a_number(metric, params):
    with pytest.raises(howfar.InputError):
        howfar.distance([1, 2], [3, 5], metric, **params)


@pytest.mark.parametrize(("second", "hint"), [("cosine", "metric='cosine'"), (5, "k=5"), (np.dot, "metric=dot")])
def test_an_option_in_the_place_of_y(second, hint):
    with pytest.raises(howfar.InputTypeError, match=hint):
        howfar.neighbors(np.eye(3), second)


def test_a_string_is_a_row_under_a_metric_of_text():
    assert howfar.pairwise(["cosy"], "cosine", "levenshtein").item() == 3
