import numpy as np
import pytest
from scipy import sparse
from scipy.spatial import distance
from sklearn import neighbors as theirs
from sklearn.cluster import DBSCAN
from sklearn.pipeline import make_pipeline

from howfar import sklearn as ours

CHOICES = [
    {},
    {"p": 1},
    {"p": 3},
    {"p": np.inf},
    {"p": 3, "metric_params": {"w": np.array([1.0, 2, 3])}},
    *({"metric": name} for name in ("l1", "l2", "cosine", "correlation", "canberra", "sqeuclidean")),
    {"metric": "braycurtis", "algorithm": "brute"},  # no metric, so its ball tree misses neighbours
    {"metric": "infinity"},
    {"metric": distance.cosine},
    {"metric": "seuclidean", "metric_params": {"V": np.array([1.0, 2, 3])}},
    {"metric": "mahalanobis", "metric_params": {"V": np.diag([1.0, 2, 3])}},
    {"metric": "mahalanobis", "metric_params": {"VI": np.diag([1.0, 2, 3])}},
]


def both(name, *args, **params):
    return [getattr(module, name)(*args, **params) for module in (ours, theirs)]


def assert_same_lists(mine, expected, atol=1e-12):
    np.testing.assert_array_equal(mine[1], expected[1])
    np.testing.assert_allclose(mine[0], expected[0], atol=atol)
    assert mine[0].dtype == expected[0].dtype


@pytest.mark.parametrize("params", CHOICES)
def test_neighbours_are_scikit_learns(params, rng):
    Y, X = rng.normal(size=(60, 3)), rng.normal(size=(20, 3))
    mine, expected = (model.fit(Y) for model in both("NearestNeighbors", **params))
    assert mine.effective_metric_ == expected.effective_metric_
    for queries in (X, None):
        assert_same_lists(mine.kneighbors(queries), expected.kneighbors(queries))
        graphs = (model.radius_neighbors_graph(queries, 0.9, "distance").toarray() for model in (mine, expected))
        np.testing.assert_allclose(*graphs, atol=1e-12)


@pytest.mark.parametrize("form", [np.float32, sparse.csr_matrix, sparse.coo_array, np.ndarray.tolist])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_other_forms_of_rows(form, metric, rng):
    Y, X = (form(rng.normal(size=(n, 20)) * (rng.random((n, 20)) < 0.7)) for n in (70, 20))
    assert_same_lists(*(model.fit(Y).kneighbors(X) for model in both("NearestNeighbors", metric=metric)), atol=1e-6)


def test_haversine_is_in_radians_even_past_the_poles(rng):
    Y = rng.uniform(-7, 7, (80, 2))
    assert_same_lists(*(model.fit(Y).kneighbors() for model in both("NearestNeighbors", metric="haversine")))


def test_gaps_under_nan_euclidean(rng):
    Y = rng.normal(size=(50, 8))
    Y[rng.random(Y.shape) < 0.1] = np.nan
    assert_same_lists(*(model.fit(Y).kneighbors() for model in both("NearestNeighbors", metric="nan_euclidean")))


def test_a_function_of_sparse_rows_gets_them_sparse(rng):
    def gap(x, y):
        return abs(x - y).toarray().sum()

    Y = sparse.csr_matrix(rng.random((12, 4)))
    mine, expected = both("NearestNeighbors", metric=gap)
    with pytest.warns(UserWarning, match="pair by pair"):
        mine.fit(Y)
    assert_same_lists(mine.kneighbors(), expected.fit(Y).kneighbors())


def test_each_query_can_have_its_own_radius(rng):
    Y, radii = rng.normal(size=(50, 2)), rng.random(50)
    mine, expected = (model.fit(Y).radius_neighbors(Y, radii, sort_results=True) for model in both("NearestNeighbors"))
    assert [row.tolist() for row in mine[1]] == [row.tolist() for row in expected[1]]


def test_too_many_neighbours_are_refused():
    with pytest.raises(ValueError, match="n_neighbors < n_samples_fit"):
        ours.NearestNeighbors(n_neighbors=3).fit(np.eye(3)).kneighbors()


@pytest.mark.parametrize("weights", ["uniform", "distance", None, lambda d: np.exp(-d)])
@pytest.mark.parametrize("outputs", [(), (2,)])
def test_predictions_are_scikit_learns(weights, outputs, rng):
    Y, X = rng.normal(size=(90, 3)), rng.normal(size=(40, 3))
    X[:5] = Y[:5]
    classes, numbers = rng.choice(["b", "a", "c"], (90, *outputs)), rng.normal(size=(90, *outputs))
    for queries in (X, Y, None):
        mine, expected = (model.fit(Y, classes) for model in both("KNeighborsClassifier", 4, weights=weights))
        np.testing.assert_array_equal(mine.predict(queries), expected.predict(queries))
        np.testing.assert_allclose(mine.predict_proba(queries), expected.predict_proba(queries))
        means = (model.fit(Y, numbers).predict(queries) for model in both("KNeighborsRegressor", weights=weights))
        np.testing.assert_allclose(*means)


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_a_unanimous_vote_is_exactly_one(weights, rng):
    model = ours.KNeighborsClassifier(9, weights=weights).fit(rng.random((30, 2)), np.zeros(30))
    assert (model.predict_proba(rng.random((50, 2))) == 1).all()


@pytest.mark.parametrize("mode", ["distance", "connectivity"])
def test_graphs_are_scikit_learns(mode, rng):
    Y = rng.normal(size=(1500, 4))
    mine, expected = (model.fit_transform(Y) for model in both("KNeighborsTransformer", mode=mode))
    assert type(mine) is type(expected)
    np.testing.assert_array_equal(mine.indices, expected.indices)
    np.testing.assert_allclose(mine.data, expected.data)


def test_a_graph_feeds_estimators_that_take_precomputed(rng):
    Y, y = rng.normal(size=(100, 2)), rng.integers(2, size=100)
    graph = ours.KNeighborsTransformer(n_neighbors=40, metric="manhattan")
    chained = make_pipeline(graph, ours.KNeighborsClassifier(metric="precomputed")).fit(Y, y)
    np.testing.assert_array_equal(chained.predict(-Y), theirs.KNeighborsClassifier(p=1).fit(Y, y).predict(-Y))
    labels = make_pipeline(graph, ours.DBSCAN(0.4, metric="precomputed")).fit_predict(Y)
    np.testing.assert_array_equal(labels, DBSCAN(0.4, metric="manhattan").fit_predict(Y))


@pytest.mark.parametrize("params", [{}, {"contamination": 0.1, "metric": "cosine"}, {"metric": "precomputed"}])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_outlier_factors_are_scikit_learns(params, dtype, rng):
    Y, X = rng.normal(size=(120, 4)), rng.normal(size=(30, 4)) * 2
    if params.get("metric") == "precomputed":
        Y, X = distance.cdist(Y, Y), distance.cdist(X, Y)
    Y, X = Y.astype(dtype), X.astype(dtype)
    np.testing.assert_array_equal(*(model.fit_predict(Y) for model in both("LocalOutlierFactor", **params)))
    mine, expected = (model.fit(Y) for model in both("LocalOutlierFactor", novelty=True, **params))
    np.testing.assert_allclose(mine.decision_function(X), expected.decision_function(X), atol=1e-5, strict=True)
    assert not hasattr(ours.LocalOutlierFactor(), "score_samples")


def test_outlier_factors_refuse_what_makes_no_density(rng):
    Y = rng.normal(size=(30, 3))
    Y[4] = 1
    for metric, cause in (("correlation", "row 4"), ("dot", "negative")):
        with pytest.raises(ValueError, match=cause):
            ours.LocalOutlierFactor(metric=metric).fit(Y)


def test_many_classes_need_no_table_of_them(rng):
    Y, X, classes = rng.normal(size=(600, 2)), rng.normal(size=(200, 2)), np.arange(600) // 3
    Y += 5 * classes[:, None] % 7
    np.testing.assert_array_equal(*(model.fit(Y, classes).predict(X) for model in both("KNeighborsClassifier", 9)))


@pytest.mark.filterwarnings("ignore:One or more samples", "ignore:Outlier label")
@pytest.mark.parametrize("weights", ["uniform", "distance", lambda d: 1 / (1 + d)])
@pytest.mark.parametrize("outputs", [(), (2,)])
@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_votes_within_a_radius_are_scikit_learns(weights, outputs, metric, rng):
    Y, X = rng.normal(size=(90, 3)), rng.normal(size=(40, 3))
    X[:5], X[5] = Y[:5], 9
    if metric == "precomputed":
        Y, X = distance.cdist(Y, Y), distance.cdist(X, Y)
    classes, numbers, how = rng.integers(3, size=(90, *outputs)), rng.normal(size=(90, *outputs)), {"metric": metric}
    for label in ("most_frequent", 1, -1):
        pair = both("RadiusNeighborsClassifier", weights=weights, outlier_label=label, **how)
        np.testing.assert_array_equal(*(model.fit(Y, classes).predict(X) for model in pair))
        np.testing.assert_allclose(*(model.predict_proba(X) for model in pair))
    pair = both("RadiusNeighborsRegressor", weights=weights, **how)
    np.testing.assert_allclose(*(model.fit(Y, numbers).predict(X) for model in pair))
    with pytest.raises(ValueError, match="No neighbors found"):
        ours.RadiusNeighborsClassifier(**how).fit(Y, classes).predict(X)


@pytest.mark.parametrize("mode", ["distance", "connectivity"])
@pytest.mark.parametrize("include_self", [True, False, "auto"])
def test_graphs_from_functions_are_scikit_learns(mode, include_self, rng):
    Y = rng.normal(size=(60, 3))
    for name, reach in (("kneighbors_graph", 4), ("radius_neighbors_graph", 1.1)):
        mine, expected = both(name, Y, reach, mode=mode, include_self=include_self, p=1)
        assert type(mine) is type(expected)
        np.testing.assert_allclose(mine.toarray(), expected.toarray())
    graphs = (model.fit_transform(Y).toarray() for model in both("RadiusNeighborsTransformer", mode=mode))
    np.testing.assert_allclose(*graphs)
