import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, r2_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

import howfar
from howfar.models import voting


@pytest.mark.parametrize("vote", voting.VOTES)
def test_votes_are_scikit_learns(vote):
    random = np.random.default_rng(0)
    train, classes, numbers = random.normal(size=(80, 3)), random.integers(0, 3, 80), random.normal(size=80)
    new = np.vstack([train[:3], random.normal(size=(20, 3))])
    distances, indices = howfar.neighbors(new, train, k=5)
    weights = voting.vote_weights(distances, vote)
    expected = KNeighborsClassifier(5, weights=vote, algorithm="kd_tree").fit(train, classes).predict_proba(new)
    np.testing.assert_allclose(voting.class_probabilities(classes[indices], weights, 3), expected)
    expected = KNeighborsRegressor(5, weights=vote, algorithm="kd_tree").fit(train, numbers).predict(new)
    np.testing.assert_allclose(voting.predictions(numbers, indices, distances, 0, vote), expected)


def test_a_tie_goes_to_the_nearest():
    indices, distances = np.array([[1, 0, 0, 1]]), np.array([[1.0, 2, 3, 4]])
    assert voting.predictions(np.array([0, 1]), indices, distances, 2).tolist() == [1]


@pytest.mark.parametrize("vote", voting.VOTES)
def test_neighbours_at_no_distance_have_no_say(vote):
    weights = voting.vote_weights(np.array([[2, np.inf, np.nan], [np.nan] * 3]), vote)
    np.testing.assert_allclose(weights, [[1, 0, 0], [1 / 3] * 3])


@pytest.mark.parametrize(("is_class", "oracle"), [(True, balanced_accuracy_score), (False, r2_score)])
def test_scores_and_their_errors(is_class, oracle):
    random = np.random.default_rng(1)

    def draw():
        truth = (random.random(600) < 0.2) * 1 if is_class else random.normal(size=600)
        noisy = truth ^ (random.random(600) < 0.25) if is_class else truth + random.normal(0, 0.5, 600)
        return truth, noisy

    truth, predicted = draw()
    assert voting.score(truth, predicted, is_class).value == pytest.approx(oracle(truth, predicted))
    scores = [voting.score(*draw(), is_class) for _ in range(400)]
    assert np.mean([each.error for each in scores]) == pytest.approx(np.std([each.value for each in scores]), rel=0.12)
