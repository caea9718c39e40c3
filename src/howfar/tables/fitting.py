"""Fit a table for one metric, scaling and treatment of gaps."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from howfar.engine.recipe import Recipe, make_recipe
from howfar.errors import InputError, InputTypeError, check_choice
from howfar.metrics.parameters import positive
from howfar.metrics.registry import Metric
from howfar.tables.filling import NearestFill
from howfar.tables.gower import GOWER, find_for_table
from howfar.tables.parts import Combination, PartsView
from howfar.tables.preparation import MISSING, Preparation, candidates, fit_features, read_weights, refuse_gaps
from howfar.tables.raw import PlaceView, RawView, TextView, can_take
from howfar.tables.scaling import SCALES
from howfar.tables.table import Table
from howfar.tables.vectors import VectorView
from howfar.tables.view import View

_POWERS = {"manhattan": 1, "euclidean": 2, "sqeuclidean": 2, "chebyshev": math.inf, "minkowski": 2, "gower": 1}


@dataclass(frozen=True)
class Choices:
    """What a user says about the distance. See `Space` for each."""

    metric: Any = "manhattan"
    scale: str = "standard"
    missing: str = "median"
    weights: Any = None
    params: Mapping[str, Any] = field(default_factory=dict)

    def recipe(self) -> Recipe:
        """Check the choices that need no table, and return the metric with its parameters."""
        check_choice("scale", self.scale, SCALES)
        check_choice("missing", self.missing, MISSING)
        metric, in_name = find_for_table(self.metric)
        if metric is GOWER:  # the registry does not know it by name
            return make_recipe(GOWER, in_name | dict(self.params))
        return make_recipe(self.metric, self.params)

    def undefined(self, otherwise: str) -> str:
        return str({**find_for_table(self.metric)[1], **self.params}.get("undefined", otherwise))


class Fit(NamedTuple):
    view: View
    # Why each column that could have been used is not.
    left_out: dict[str, str]


def fit(table: Table, choices: Choices) -> Fit:
    recipe = choices.recipe()
    metric, params = recipe.metric, dict(recipe.params)
    weights = read_weights(choices.weights, table)
    missing = "skip" if recipe.skips_gaps else choices.missing
    if metric.takes == "text":
        return _of_one_vote(TextView(table, metric, params, allows_blanks=missing != "error"), table)
    if metric.family == "Geospatial":
        return _of_one_vote(PlaceView(table, metric, params), table)

    is_raw = _is_raw(metric)
    scale = "none" if is_raw else "minmax" if metric is GOWER else choices.scale
    # Gower's textbook skips gaps, and a series with gaps is a shorter one.
    if missing == "median" and (metric is GOWER or metric.takes == "series"):
        missing = "skip"
    preparation, left_out = _prepare(table, metric, weights, scale, missing)
    if _adds_up_parts(metric):
        if "w" in params:
            raise InputTypeError("A table's columns are weighted by name. Pass weights= in place of w.")
        p = positive("p", params.get("p", _POWERS[metric.name]))
        undefined = choices.undefined("unrelated" if metric is GOWER else "error")
        combination = Combination(metric, p, undefined, scale == "none" and _has_extreme_units(table))
        return Fit(PartsView(preparation, combination), left_out)

    has_unrelated = metric.is_builtin or math.isfinite(recipe.unrelated)
    params["undefined"] = choices.undefined("unrelated" if has_unrelated and not is_raw else "error")
    if missing == "skip":
        params["missing"] = "skip"
    if "covariance" in (metric.parameters or ()) and not {"covariance", "VI"} & params.keys():
        params["covariance"] = "shrunk"  # one-hot columns add up to a constant, so the plain one is singular
    return Fit((RawView if is_raw else VectorView)(preparation, metric, params), left_out)


def _is_raw(metric: Metric) -> bool:
    return metric.wants_raw_columns or metric.takes != "numbers"


def _adds_up_parts(metric: Metric) -> bool:
    return metric.is_builtin and metric.name in _POWERS


def _columns_as_they_are(table: Table, metric: Metric, scale: str) -> Collection[str]:
    """Unscaled numbers get the plain formula's answer: to a cosine, a constant or a column of 0 and 1 is an amount."""
    if _is_raw(metric):
        return table.columns
    divides_by_variance = not {"V", "VI"}.isdisjoint(metric.parameters or ())
    if scale != "none" or _adds_up_parts(metric) or divides_by_variance:
        return ()
    return {each.name for each in candidates(table) if each.kind == "number" or each.is_zeros_and_ones()}


def _of_one_vote(view: View, table: Table) -> Fit:
    reason = f"{view.metric.name} compares only {', '.join(view.headings)}"
    return Fit(view, {each.name: reason for each in candidates(table) if each.name not in view.headings})


def _prepare(
    table: Table, metric: Metric, weights: dict[str, float], scale: str, missing: str
) -> tuple[Preparation, dict[str, str]]:
    features, left_out = fit_features(table, weights, scale, missing, _columns_as_they_are(table, metric, scale))
    for feature in features:
        kind = table.columns[feature.columns[0]].kind
        if _is_raw(metric) and not can_take(metric, feature, kind):
            left_out |= dict.fromkeys(feature.columns, f"a {kind}, which {metric.name} cannot compare")
        elif missing == "error" and feature.has_gaps:
            refuse_gaps(feature.columns, table, feature.gaps)
    features = [feature for feature in features if feature.columns[0] not in left_out]
    if not features:
        raise _nothing_to_compare(table, left_out)
    preparation = Preparation(features, missing)
    if missing == "knn":
        standard = Preparation(fit_features(table, weights, "standard", "median")[0], "median")
        preparation = replace(preparation, filler=NearestFill(table, standard))
    return preparation, left_out


def _nothing_to_compare(table: Table, left_out: dict[str, str]) -> InputError:
    if len(table) == 1:
        return InputError(f"There is only one row in {table.name}, so no column varies. Give two rows or more.")
    roles = {table.id_name: "the id", table.target_name: "the target"}
    why = [f"{name!r} ({roles.get(name) or left_out.get(name, each.reason)})" for name, each in table.columns.items()]
    return InputError(
        f"No column of {table.name} is left to compare: {', '.join(why[:6])}{', ...' * (len(why) > 6)}. Say what a "
        "column is with kinds=, or for names use a metric on text, such as metric='levenshtein'."
    )


def _has_extreme_units(table: Table) -> bool:
    sizes = (max(map(abs, each.extremes)) for each in candidates(table) if each.labels is None)
    return any(size > 1e30 or 0 < size < 1e-20 for size in sizes)
