"""A metric with its parameters and options, checked."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from howfar.engine.rows import Rows
from howfar.errors import InputTypeError, check_choice, suggest
from howfar.metrics.registry import Metric, find

_THREADS = "Use `with howfar.settings(threads=...)`; every core is used by default."
_OTHER_LIBRARIES = {
    "n_neighbors": "It is called k here.",
    "top_k": "It is called k here.",
    "r": "It is called radius here.",
    "eps": "It is called radius here.",
    "n_jobs": _THREADS,
    "workers": _THREADS,
    "threads": _THREADS,
    "weights": "Column weights are called w here.",
    "metric_params": "Pass the metric's parameters as keywords, such as p=3.",
    "algorithm": "The search is chosen for you, and is always exact.",
    "leaf_size": "The search is chosen for you, and is always exact.",
    "return_distance": "The result always has both .distances and .indices.",
}


class Recipe:
    """`key` is equal for recipes that give the same formula, and None where only tracing can tell."""

    __slots__ = ("key", "metric", "needs_fit", "params", "skips_gaps", "undefined")

    def __init__(self, metric: Metric, params: Mapping[str, Any], skips_gaps: bool, undefined: str) -> None:
        self.metric, self.params, self.skips_gaps, self.undefined = metric, params, skips_gaps, undefined
        self.needs_fit = metric.fit is not None and metric.needs_fit(**params)
        self.key = (metric, _frozen(tuple(params.items())), skips_gaps, undefined) if metric.is_builtin else None

    def fitted(self, reference: Rows) -> "Recipe":
        """Return the recipe with every statistic that it asks for computed, from the reference rows alone."""
        if not self.needs_fit:
            return self
        reference.check_cells(self.skips_gaps)
        fitted = Recipe(self.metric, self.metric.fitted(reference.values, self.params), self.skips_gaps, self.undefined)
        fitted.needs_fit = False
        return fitted

    @property
    def unrelated(self) -> float:
        return self.metric.range[1] if self.metric.unrelated is None else self.metric.unrelated


def make_recipe(metric: object, params: Mapping[str, Any]) -> Recipe:
    """Check a call's `metric` and `**params`."""
    if not params and type(metric) is str and (builtin := _builtin_without_parameters(metric)):
        return builtin
    found, in_name = find(metric)
    for name in in_name.keys() & params.keys():
        raise InputTypeError(f"{name} is given twice: in {metric!r} and as a keyword. Keep one.")
    given = {**in_name, **params}
    missing, undefined = given.pop("missing", "error"), given.pop("undefined", "error")
    check_choice("missing", missing, ("error", "skip"))
    check_choice("undefined", undefined, ("error", "unrelated", "nan"))
    if given and found.parameters is not None:
        for name in given.keys() - found.parameters:
            hint = _OTHER_LIBRARIES.get(name) or suggest(name, (*found.parameters, "missing", "undefined"))
            raise InputTypeError(f"The metric {found.name} has no parameter {name!r}. {hint}")
    return Recipe(found, given, missing == "skip", undefined)


@lru_cache(256)
def _builtin_without_parameters(name: str) -> Recipe | None:
    return make_recipe(name, {"missing": "error"}) if ":" not in name and find(name)[0].is_builtin else None


def _frozen(value: Any) -> object:
    """Return a parameter's present content as a key: the caller may change an array between calls."""
    if isinstance(value, tuple):
        return (type(value), *map(_frozen, value))
    if value is None or isinstance(value, str | int | float):
        return (type(value), value)
    try:
        array = np.asarray(value)
    except ValueError:
        return object()
    return object() if array.dtype.hasobject else (array.dtype, array.shape, array.tobytes())
