import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import howfar
from howfar.diagnose.trials import Labelled, Trials

FEW = {"metrics": ["manhattan", "euclidean"], "scales": ["standard", "rank"]}


def test_weights_find_the_columns_that_matter(planted):
    result = howfar.tune(planted, target="y", **FEW)
    assert isinstance(result.space, howfar.Space)
    assert len(result.space) == len(planted)
    assert result.score > 0.9 > 0.7 > result.default_score
    assert set(sorted(result.weights, key=result.weights.get)[-2:]) == {"a", "b"}
    assert result.to_frame().chosen.tolist()[:2] == [True, False]


def test_the_default_is_kept_where_nothing_is_better(rng):
    y = rng.integers(0, 2, 400)
    result = howfar.tune(pd.DataFrame(rng.normal(size=(400, 4)) + y[:, None]).assign(y=y), target="y")
    assert (result.kept_default, result.predicts) == (True, True)
    assert (result.space.choices.metric, result.space.choices.scale, result.weights) == ("manhattan", "standard", {})


def test_a_better_scaling_is_found(rng):
    logs = rng.normal(0, 3, (600, 3))
    table = pd.DataFrame(np.exp(logs)).assign(y=logs.sum(axis=1))
    assert howfar.tune(table, target="y", weigh=False, **FEW).space.choices.scale == "rank"


@pytest.mark.parametrize("is_class", [False, True])
def test_shuffled_targets_score_chance(rng, planted, is_class):
    y = rng.permutation(planted.y)
    result = howfar.tune(planted.assign(y=y > 0 if is_class else y), target="y", **FEW)
    assert (result.predicts, result.kept_default) == (False, True)
    assert result.score < result.baseline + 2.5 * result.standard_error
    assert "chance" in result.summary[0]


def test_the_search_never_sees_the_rows_that_give_the_score(planted):
    set_aside = Labelled.of(howfar.Space(planted, target="y")).deal(4, seed=0) == 0
    spoiled = planted.copy()
    spoiled.loc[set_aside, ["a", "y"]] *= -50
    before, after = (
        howfar.tune(table, target="y", metrics="manhattan", scales="standard") for table in (planted, spoiled)
    )
    pd.testing.assert_frame_equal(before.to_frame(), after.to_frame())
    assert before.weights == after.weights
    assert after.score < 0.5 < before.score


def test_each_fold_predicts_as_a_scikit_learn_pipeline_does(planted):
    labelled = Labelled.of(howfar.Space(planted, target="y"))
    hands, X = labelled.deal(5, seed=1), planted.drop(columns="y")
    model = make_pipeline(StandardScaler(), KNeighborsRegressor(7, p=1))
    expected = [model.fit(X[hands != n], planted.y[hands != n]).predict(X[hands == n]) for n in range(5)]
    found = Trials.across(labelled, [7], 10_000, seed=1).run({})[7]
    np.testing.assert_allclose(found.predicted, np.concatenate(expected))


def test_rows_without_a_target_stay_in_the_space(healthy):
    table = healthy.assign(y=healthy.rating.where(healthy.index % 3 > 0))
    assert len(howfar.tune(table, target="y", metrics="manhattan", scales="standard", ks=5).space) == len(table)


def test_bad_input(healthy):
    for table, options, message in [
        (healthy, {}, "target="),
        (healthy[:12], {"target": "age"}, "20 or more"),
        (healthy.assign(y=healthy.index == 5), {"target": "y"}, "Nearly all rows have the same 'y'"),
        (healthy, {"target": "age", "ks": [0]}, "1 or more"),
        (healthy, {"target": "age", "scales": []}, "empty"),
        (healthy, {"target": "age", "metrics": ["manhatan"]}, "Did you mean"),
    ]:
        with pytest.raises(ValueError, match=message):
            howfar.tune(table, **options)


def test_a_few_columns_are_found_among_hundreds(rng):
    y = rng.integers(0, 2, 200)
    table = pd.DataFrame(rng.normal(size=(200, 700)) + 2 * y[:, None] * (np.arange(700) >= 697)).assign(y=y)
    result = howfar.tune(table, target="y", metrics="manhattan", scales="standard")
    assert set(sorted(result.weights, key=result.weights.get)[-3:]) == {"697", "698", "699"}
    # Classes 3.5 standard deviations apart can be told apart 96% of the time.
    assert result.score > 0.88 > result.default_score


def test_pairs_without_a_distance_are_ranked_last_under_every_candidate(rng, planted):
    table = planted[["a", "b"]].mask(rng.random((600, 2)) < 0.1).assign(y=planted.y)[:200]
    space = howfar.Space(table, target="y", missing="skip", undefined="nan")
    result = howfar.tune(space, **FEW)
    assert result.predicts
    assert set(result.to_frame().metric) == {"manhattan", "euclidean"}


def test_huge_units_give_the_weights_of_ordinary_ones(planted):
    plain, huge = (
        howfar.tune(howfar.Space(planted * unit, target="y", scale="none"), metrics="manhattan", scales="none")
        for unit in (1, 2.0**600)
    )
    assert huge.weights == plain.weights != {}
