import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist, pdist
from scipy.stats import spearmanr, zscore

import howfar
from howfar.diagnose import samples


def test_overlap_and_rank_correlation_match_scipys(rng):
    rows = rng.normal(size=(300, 5))
    result = howfar.compare(rows, ["cityblock", "chebyshev"])
    a, b = (np.argsort(cdist(zscore(rows), zscore(rows), name))[:, 1:11] for name in ("cityblock", "chebyshev"))
    shared = np.array([len(set(x) & set(y)) / 10 for x, y in zip(a, b, strict=True)])
    assert result.overlap[0, 1] == pytest.approx(shared.mean())
    true = spearmanr(pdist(zscore(rows), "cityblock"), pdist(zscore(rows), "chebyshev")).statistic
    assert result.rank_correlation[0, 1] == pytest.approx(true)
    assert result.changed["id"].to_list() == np.argsort(shared, kind="stable")[:10].tolist()
    assert (result.differs, result.predicts, result.best) == (True, None, None)


def test_the_same_order_is_no_difference(healthy):
    result = howfar.compare(healthy, ["euclidean", "sqeuclidean"])
    assert not result.differs
    assert "no difference" in result.verdict


def test_equally_good_recipes_are_no_difference(rng):
    y = rng.integers(0, 2, 500)
    table = pd.DataFrame(rng.normal(size=(500, 4)) + y[:, None]).assign(y=y)
    result = howfar.compare(table, ["manhattan", "euclidean"], ["standard", "minmax"], target="y")
    assert (result.predicts, result.differs, result.best) == (True, False, None)
    assert "no difference" in result.verdict
    frame = result.to_frame()
    # Classes two standard deviations apart can be told apart 84% of the time.
    assert (abs(frame.score - 0.84) < 3 * frame.standard_error).all()
    assert frame.standard_error.between(0.012, 0.022).all()
    assert (frame.baseline == 0.5).all()


def test_a_real_difference_is_found(healthy):
    space = howfar.Space(healthy.assign(y=healthy.rating > 3))
    assert howfar.compare(space, scales=["none", "standard"], target="y").best == "manhattan, standard"


@pytest.mark.parametrize("classes", [0, 2, 40])
def test_nothing_predicts_noise_even_among_copies(rng, healthy, classes):
    table = healthy[:200].assign(
        y=rng.choice([f"class {n}" for n in range(classes)], 200) if classes else rng.random(200)
    )
    result = howfar.compare(pd.concat([table] * 3, ignore_index=True), scales=["standard", "rank"], target="y")
    assert (result.predicts, result.differs) == (False, False)
    assert result.verdict.startswith("No recipe predicts 'y'")


def test_one_customers_visits_do_not_predict_each_other(rng):
    customers = rng.normal(size=(100, 4)).repeat(6, axis=0)
    visits = pd.DataFrame(customers[:, :3] + rng.normal(0, 0.01, (600, 3))).assign(y=customers[:, 3])
    assert howfar.compare(visits, "manhattan", target="y").predicts
    visits["customer"] = np.arange(600) // 6
    assert not howfar.compare(visits, "manhattan", target="y", id="customer", repeats="rows").predicts


def test_functions_and_text():
    rows = np.random.default_rng(0).random((30, 3))
    functions = [lambda x, y: np.sum(abs(x - y)), lambda x, y: np.max(abs(x - y))]
    assert len(set(howfar.compare(rows, functions).names)) == 2
    words = pd.DataFrame({"name": ["anna", "anne", "hanna", "bob", "rob", "robert"]})
    assert howfar.compare(words, ["levenshtein", "jaro_winkler"]).names == ["levenshtein", "jaro_winkler"]


def test_a_usual_recipe_that_cannot_run_is_left_out_and_a_named_one_is_an_error(healthy):
    space = howfar.Space(healthy, weights={"age": 2})
    assert "Left out mahalanobis" in howfar.compare(space).summary[-1]
    with pytest.raises(ValueError, match="takes no weights"):
        howfar.compare(space, ["manhattan", "mahalanobis"])


def test_no_recipe_predicts_the_fare_of_made_up_rides(shared):
    space = howfar.Space(shared / "data/ola_Bookings-20000-Rows.xlsx", target="Booking_Value", sample=2000)
    assert not howfar.compare(space, scales=["standard", "none"]).predicts
    tuned = howfar.tune(space, metrics="manhattan", scales=["standard", "rank"])
    assert (tuned.predicts, tuned.kept_default) == (False, True)


def test_a_rare_class_can_be_predicted(rng):
    y = rng.random(3000) < 0.04
    table = pd.DataFrame(rng.normal(size=(3000, 2)) + y[:, None]).assign(y=y)
    result = howfar.compare(table, "euclidean", target="y")
    # The classes' centres are 1.41 standard deviations apart, which allows 76%. A plain majority gets 52%.
    assert result.predicts
    assert result.scores[0].value == pytest.approx(0.76, abs=0.06)


def test_a_long_table_is_compared_within_a_sample(rng, monkeypatch):
    monkeypatch.setattr(samples, "MOST_REFERENCES", 100)
    table = pd.DataFrame(rng.normal(size=(400, 3)))
    whole, part = (
        howfar.compare(each, ["manhattan", "chebyshev"]) for each in (table, howfar.Space(table, sample=100))
    )
    assert "Neighbours are from a sample of 100 of the 400 rows" in whole.summary[-1]
    assert "1,000" not in whole.summary[-1]
    pd.testing.assert_frame_equal(whole.changed, part.changed)


def test_wide_rows_are_tried_under_cosine_unless_their_width_is_of_levels(rng):
    embeddings = howfar.compare(rng.normal(size=(30, 210)))
    assert "cosine, standard" in embeddings.names
    assert "Left out mahalanobis, for which these rows would have 210 columns" in embeddings.summary[-1]
    shops = howfar.Space({"x": rng.random(420), "shop": np.arange(420) // 2}, kinds={"shop": "category"})
    assert "Left out cosine and mahalanobis" in howfar.compare(shops).summary[-1]
