"""What the registry declares is complete, true, and what the manual says."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from metrics.exact import rows_for

import howfar
from howfar.engine.recipe import make_recipe
from howfar.metrics.registry import registered

BUILTINS = [metric for metric in registered() if metric.is_builtin]
VARIANTS = ["minkowski:p=1", "minkowski:p=0.5", "minkowski:p=30", "jensenshannon:base=2", "kl:smoothing=0.1"]


def trial_rows(metric, rng):
    """Return distinct rows on a coarse grid, where ties, multiples and rows in line are common."""
    if metric.takes == "text":
        return sorted({"".join(rng.choice(list("abc"), rng.integers(0, 6))) for _ in range(90)}), {}
    if metric.name.startswith("gaussian_"):
        return rng.normal(size=(40, 4, 2)) * rng.uniform(0.5, 2, (40, 1, 2)), {}
    if metric.takes == "series":
        return [list(row) for row in {tuple(rng.integers(0, 3, rng.integers(1, 5)).tolist()) for _ in range(70)}], {}
    rows, params = rows_for(metric.name, rng, 90, width=4)
    rows = np.round(rows / 45) * 45 if metric.family == "Geospatial" else np.round(rows * 1.5)
    rows = np.unique(rows != 0 if metric.takes == "flags" else rows + 0, axis=0)
    return (rows[np.ptp(rows * 1, axis=1) > 0] if metric.undefined_for else rows), params


@pytest.mark.parametrize("name", [metric.name for metric in BUILTINS] + VARIANTS)
def test_declared_axioms_and_range_hold(name, rng):
    metric = make_recipe(name, {}).metric
    rows, params = trial_rows(metric, rng)
    d = howfar.pairwise(rows, metric=name, **params)
    holds = {
        "identity": not d.diagonal().any(),
        "separation": d[~np.eye(len(d), dtype=bool)].min() > 1e-9,
        "symmetry": np.array_equal(d, d.T),
        "triangle": (d[:, None, :] <= (d[:, :, None] + d[None]) * (1 + 1e-12) + 1e-15).all(),
    }
    assert metric.satisfies <= {axiom for axiom, is_true in holds.items() if is_true}
    assert metric.range[0] <= d.min() <= d.max() <= metric.range[1]


def test_minkowski_declares_the_triangle_inequality_from_p_of_1():
    assert ["triangle" in make_recipe("minkowski", {"p": p}).metric.satisfies for p in (0.99, 1)] == [False, True]


def test_the_catalogue_describes_every_builtin():
    rows = {row["name"]: row for row in howfar.catalog().to_dicts()}
    for metric in BUILTINS:
        assert all(rows[metric.name][column] for column in ("formula", "use_when", "fails_when")), metric.name
    assert "cityblock" in rows["manhattan"]["aliases"]
    assert (rows["cosine"]["range"], rows["cosine"]["axioms"]) == ([0, 2], ["identity", "symmetry"])


def test_the_manual_is_current():
    folder = Path(__file__).parents[2] / "docs" / "metrics"
    written = {page.name: page.read_text(encoding="utf-8") for page in folder.glob("*.md")}
    assert written == runpy.run_path(str(folder / "generate.py"))["pages"](), "run python docs/metrics/generate.py"
