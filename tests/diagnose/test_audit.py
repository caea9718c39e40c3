"""Each finding appears where its problem is planted, and nowhere else; and its fix cures it."""

import numpy as np
import pandas as pd
import pytest

import howfar


def found(data, code, **options):
    return [finding for finding in howfar.audit(data, **options).findings if finding.code == code]


def the_one(data, code, is_curable=True, **options):
    space = howfar.Space(data, **options)
    (finding,) = found(space, code)
    assert finding.evidence
    assert finding.fix
    assert any(map(str.isdigit, finding.message))
    if is_curable:
        assert finding.options
        assert not found(space.refit(**finding.options), code)
    return finding


def test_a_healthy_table_has_no_findings(healthy):
    audit = howfar.audit(healthy)
    assert audit.findings == []
    assert repr(audit).startswith("No findings")
    assert list(audit.to_frame()) == ["code", "severe", "columns", "message", "fix"]


@pytest.mark.parametrize("shape", [(2, 2), (5, 3), (12, 8), (40, 20), (300, 2), (300, 25), (20_000, 6)])
@pytest.mark.parametrize("law", ["normal", "uniform", "exponential"])
def test_no_false_alarms_at_any_size(rng, shape, law):
    assert howfar.audit(getattr(rng, law)(size=shape)).findings == []


def test_dominant_column(healthy):
    finding = the_one(healthy, "dominant_column", scale="none")
    assert (finding.columns, finding.is_severe) == (["income"], True)
    assert finding.evidence["share"] > 0.99
    assert the_one(healthy, "dominant_column", weights={"age": 40}).columns == ["age"]
    both = healthy.assign(debt=healthy.income.to_numpy()[::-1])
    assert sorted(the_one(both, "dominant_column", scale="none").columns) == ["debt", "income"]


def test_a_number_beside_rare_flags_does_not_dominate(rng):
    table = pd.DataFrame({"x": rng.normal(size=500), "a": rng.random(500) < 0.04, "b": rng.random(500) < 0.04})
    assert not found(table, "dominant_column", scale="robust")


def test_concentration_and_hubs(rng):
    wide = rng.normal(size=(600, 200))
    evidence = the_one(wide, "concentration", is_curable=False).evidence
    assert evidence["relative_contrast"] < 0.2
    assert evidence["intrinsic_dimension"] > 40
    assert the_one(wide, "hubs").evidence["skewness"] > 2.5


def test_many_columns_of_few_dimensions_are_not_concentrated(rng):
    audit = howfar.audit(rng.uniform(size=(800, 3)) @ rng.normal(size=(3, 200)), metric="euclidean")
    assert not {"concentration", "hubs"} & {finding.code for finding in audit.findings}
    assert audit.intrinsic_dimension == pytest.approx(3, abs=0.5)


def test_ties(rng, healthy):
    table = pd.DataFrame({f"c{n}": rng.choice(list("abcde"), 400) for n in range(6)}).assign(x=rng.normal(size=400))
    assert the_one(table, "ties", metric="chebyshev").evidence["distance"] == 1
    assert not the_one(table.drop(columns="x"), "ties", is_curable=False, metric="chebyshev").options
    assert not found(healthy[["age", "income", "rating"]], "ties", metric="chebyshev")


def test_duplicates(rng, healthy):
    table = pd.concat([healthy, healthy[:25].assign(city=healthy.city[:25].str.upper())], ignore_index=True)
    assert the_one(table, "duplicates", is_curable=False).evidence["count"] == 25
    coincidences = pd.DataFrame(rng.integers(0, 20, (500, 3)))
    assert coincidences.duplicated().any()
    assert not found(coincidences, "duplicates")
    healthy.loc[healthy.city == "Lima", ["income", "height", "rating"]] = np.nan
    assert healthy.duplicated().sum() > 30
    assert not found(healthy, "duplicates")


def test_redundant_columns(rng, healthy):
    table = healthy.assign(inches=healthy.height * 39.37, months=healthy.age + rng.normal(0, 15, len(healthy)))
    assert the_one(table, "redundant_columns").columns == ["height", "inches"]
    assert not found(table, "redundant_columns", metric="mahalanobis")
    country = healthy.city.map({"Oslo": "Norway", "Lima": "Peru", "Pune": "India", "Kobe": "Japan"})
    assert the_one(healthy.assign(country=country), "redundant_columns").columns == ["city", "country"]


@pytest.mark.parametrize("value", [5e6, -5e6, 1e250])
def test_extreme_values(healthy, value):
    healthy.loc[17, "income"] = value
    finding = the_one(healthy, "extreme_values")
    assert (finding.columns, finding.evidence["row"], finding.is_severe) == (["income"], 17, True)


def test_a_long_smooth_tail_or_many_zeros_are_not_extreme(rng):
    table = pd.DataFrame({"x": rng.lognormal(0, 0.8, 30_000), "y": rng.exponential(size=30_000)})
    table.loc[rng.random(30_000) < 0.9, "y"] = 0
    assert not found(table, "extreme_values")


def test_structural_gaps(rng, healthy):
    together, apart = healthy.copy(), healthy.copy()
    together.loc[healthy.city == "Lima", ["income", "rating"]] = np.nan
    finding = the_one(together, "structural_gaps")
    assert (finding.columns, finding.evidence["count"]) == (["income", "rating"], (healthy.city == "Lima").sum())
    assert "'city'" in finding.message
    for name in ("income", "rating"):
        apart.loc[rng.random(len(apart)) < 0.3, name] = np.nan
    assert not found(apart, "structural_gaps")


def test_noise_columns(rng, planted):
    finding = the_one(planted, "noise_columns", target="y")
    assert len(finding.columns) >= 8
    assert all(name.startswith("noise") for name in finding.columns)
    assert not found(planted.assign(y=planted.drop(columns="y").sum(axis=1)), "noise_columns", target="y")
    assert not found(planted.assign(y=rng.permutation(planted.y)), "noise_columns", target="y")


def test_columns_that_matter_only_together_are_not_noise(planted):
    table = planted.assign(y=planted.a * planted.b > 0)
    assert not {"a", "b"} & set(found(table, "noise_columns", target="y")[0].columns)


def test_near_zero(rng):
    amounts = pd.DataFrame(rng.uniform(10, 20, (300, 3)), columns=["a", "b", "c"])
    assert not found(amounts, "near_zero", metric="canberra", scale="none")
    table = amounts.assign(drift=rng.normal(0, 1e-3, 300))
    assert the_one(table, "near_zero", metric="canberra", scale="none").columns == ["drift"]


@pytest.mark.parametrize("scale", ["none", "standard"])
def test_magnitude_ignored(rng, scale):
    directions = rng.normal(size=(400, 8))
    assert not found(directions, "magnitude_ignored", metric="cosine", scale=scale)
    sized = directions * rng.lognormal(0, 1, (400, 1))
    assert the_one(sized, "magnitude_ignored", metric="cosine", scale=scale).evidence["size_ratio"] > 10


@pytest.mark.parametrize("metric", ["cosine", "sqeuclidean", "minkowski:p=0.9", lambda x, y: np.sum((x - y) ** 4)])
def test_not_a_metric(healthy, metric):
    direct, first, second = the_one(healthy, "not_a_metric", metric=metric).evidence.values()
    assert direct > first + second


@pytest.mark.parametrize("metric", ["chord", "gower", "mahalanobis", lambda x, y: np.sum(np.log1p(np.abs(x - y)))])
def test_true_metrics_pass(healthy, metric):
    assert not found(healthy.dropna(), "not_a_metric", metric=metric)


def test_a_sample_is_seeded_and_says_so(rng):
    table = rng.normal(size=(3000, 4))
    first, again, other = (howfar.audit(table, seed=seed) for seed in (3, 3, 4))
    assert first.relative_contrast == again.relative_contrast != other.relative_contrast
    assert "a sample of 1,000 of the 3,000 rows, with seed 3" in first.summary[-1]


@pytest.mark.parametrize(
    ("name", "code", "column"),
    [
        ("diamonds.csv", "extreme_values", "y"),
        ("diamonds.csv", "redundant_columns", "carat"),
        ("marketing_campaign.csv", "extreme_values", "Income"),
        ("Telco-Customer-Churn.csv", "redundant_columns", "TechSupport"),
        ("ola_Bookings-20000-Rows.xlsx", "structural_gaps", "Driver_Ratings"),
    ],
)
def test_real_tables(shared, name, code, column):
    assert any(column in finding.columns for finding in found(shared / "data" / name, code))


def test_a_wide_table_of_gaps_and_copies(rng):
    values = rng.normal(size=(300, 600))
    values[:, 599] = -values[:, 2]
    values[:, 0] = rng.integers(0, 4, 300)
    gaps = (rng.random(values.shape) < 0.1) & (np.arange(600) > 1)
    gaps[:, 1] = values[:, 0] == 3
    findings = howfar.audit(np.where(gaps, np.nan, values)).findings
    by_code = {
        code: [each for each in findings if each.code == code] for code in ("redundant_columns", "structural_gaps")
    }
    assert [[each.columns for each in own] for own in by_code.values()] == [[["2", "599"]], [["1"]]]
    assert "'0' says which" in by_code["structural_gaps"][0].message
