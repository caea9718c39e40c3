"""What scikit-learn expects of any estimator."""

import inspect
import pickle

import numpy as np
import pytest
from sklearn import cluster, metrics, neighbors
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.estimator_checks import check_estimator

import howfar
from howfar import sklearn as ours

ESTIMATORS = [getattr(ours, name) for name in ours.__all__ if name[0].isupper()]
ON_ROWS = [kind for kind in ESTIMATORS if kind is not ours.SpaceTransformer]


def lorentzian(x, y):
    return np.sum(np.log1p(np.abs(x - y)))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [
        *(kind() for kind in ESTIMATORS),
        ours.LocalOutlierFactor(novelty=True),
        ours.KNeighborsRegressor(metric="nan_euclidean", weights="distance"),
        ours.KNeighborsClassifier(metric=lorentzian),
        ours.KMedoids(3, metric="manhattan"),
        ours.SpaceTransformer(output="distances"),
        # The checks of clusterers and of outlier detectors pass rows where a matrix is due, which nothing can accept.
        *(kind(metric="precomputed") for kind in ESTIMATORS if "Neighbors" in kind.__name__),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_scikit_learns_own_checks_pass(estimator):
    assert {check["status"] for check in check_estimator(estimator)} <= {"passed", "skipped"}


@pytest.mark.parametrize("name", sorted(set(ours.__all__) - {"KMedoids", "SpaceTransformer"}))
def test_parameters_and_defaults_are_the_originals(name):
    modules = (neighbors, cluster, metrics, metrics.pairwise)
    original = next(getattr(module, name) for module in modules if hasattr(module, name))
    mine, theirs = (
        [(p.name, p.kind, p.default) for p in inspect.signature(of).parameters.values()]
        for of in (getattr(ours, name), original)
    )
    assert mine == theirs


def result(estimator, X):
    if type(estimator).__name__.startswith("Radius"):
        return estimator.radius_neighbors_graph(X, mode="distance").toarray()
    for method in ("score_samples", "predict", "kneighbors"):
        if hasattr(estimator, method):
            return getattr(estimator, method)(X)
    return estimator.labels_


@pytest.mark.parametrize("kind", ON_ROWS)
@pytest.mark.parametrize("metric", ["mahalanobis", "braycurtis", "minkowski:p=1.3", "jensenshannon", "dtw", lorentzian])
def test_a_pickle_gives_the_same_answers_whatever_becomes_of_the_rows(kind, metric, rng):
    X, y, new = rng.random((60, 4)), rng.integers(3, size=60), rng.random((9, 4))
    fitted = kind(metric=metric).fit(X, y)
    expected = result(fitted, new)
    X[:] = 0
    np.testing.assert_array_equal(result(pickle.loads(pickle.dumps(fitted)), new), expected)


@pytest.mark.parametrize("kind", ON_ROWS)
@pytest.mark.parametrize("metric", ["levenshtein", "jaccard", "dtw"])
def test_strings_sets_and_ragged_series_work_like_their_matrix(kind, metric, rng):
    items = {
        "levenshtein": lambda n: "".join(rng.choice(list("abcdef"), n)),
        "jaccard": lambda n: set(rng.integers(40, size=n).tolist()),
        "dtw": lambda n: rng.random(n),
    }
    X, y = [items[metric](n) for n in rng.integers(4, 12, 40)], rng.integers(2, size=40)
    matrix, fitted = howfar.pairwise(X, metric=metric), kind(metric=metric).fit(X, y)
    if kind is ours.KernelDensity:
        np.testing.assert_allclose(np.exp(result(fitted, X)), np.exp(-(matrix**2) / 2).mean(1) / np.sqrt(2 * np.pi))
    elif kind.__name__.startswith("Radius"):
        np.testing.assert_array_equal(result(fitted, X), np.where(matrix <= 1, matrix, 0))
    elif hasattr(fitted, "kneighbors"):
        np.testing.assert_array_equal(fitted.kneighbors(X[:7], 3)[0], np.sort(matrix[:7])[:, :3])
    else:
        seed = {"random_state": 0} if kind is ours.KMedoids else {"eps": np.quantile(matrix, 0.06)}
        labels = clone(fitted).set_params(**seed).fit_predict(X)
        np.testing.assert_array_equal(labels, kind(metric="precomputed", **seed).fit_predict(matrix))


def test_a_grid_search_chooses_among_metrics():
    X, y = load_iris(return_X_y=True)
    grid = {"kneighborsclassifier__metric": ["russellrao", "hellinger", "mahalanobis", "minkowski:p=3", lorentzian]}
    search = GridSearchCV(make_pipeline(MinMaxScaler((1, 2)), ours.KNeighborsClassifier()), grid, error_score="raise")
    scores = search.fit(X, y).cv_results_["mean_test_score"]
    assert scores[0] == pytest.approx(1 / 3)
    assert scores[1:].min() > 0.7


def test_a_precomputed_matrix_is_split_both_ways_in_cross_validation(rng):
    X, y = rng.normal(size=(80, 3)), rng.integers(2, size=80)
    on_matrix = cross_val_score(ours.KNeighborsClassifier(metric="precomputed"), howfar.pairwise(X), y)
    np.testing.assert_array_equal(on_matrix, cross_val_score(neighbors.KNeighborsClassifier(), X, y))


@pytest.mark.parametrize("kind", ON_ROWS)
def test_a_mistyped_metric_gets_a_suggestion(kind):
    with pytest.raises(ValueError, match="Did you mean 'manhattan'"):
        kind(metric="manhatan").fit(np.eye(9), np.arange(9) % 2)


@pytest.mark.parametrize("kind", ON_ROWS)
def test_every_parameter_is_checked(kind):
    for name in kind().get_params().keys() - {"outlier_label"}:
        with pytest.raises((ValueError, TypeError), match="seed" if name == "random_state" else name):
            kind(**{name: object()}).fit(np.eye(9), np.arange(9) % 2)
