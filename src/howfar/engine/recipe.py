"""A metric with its parameters and options, checked."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from howfar.engine.rows import Rows
from howfar.errors import InputError, InputTypeError, check_choice, suggest
from howfar.metrics.by_name import in_column_order
from howfar.metrics.registry import Domain, Metric, find, named

_CELLS_AT_ONCE = 1 << 18
_THREADS = "Use `with howfar.settings(threads=...)`; every core is used by default."
_OTHER_LIBRARIES = {
    "n_neighbors": "It is called k here.",
    "top_k": "It is called k here.",
    "r": "It is called radius here.",
    "eps": "It is called radius here.",
    "n_jobs": _THREADS,
    "workers": _THREADS,
    "threads": _THREADS,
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

    def fitted(self, reference: Rows, all_values: Any = None) -> "Recipe":
        """Return the recipe with its parameters in the columns' order, and its statistics from the references alone.

        Where `reference` is only the first few of them, `all_values` gives slices of them all, checked.
        """
        self.check_domain(reference)
        params = self.params
        if params and reference.columns and self.metric.is_builtin:
            params = {name: in_column_order(name, value, reference.columns) for name, value in params.items()}
        if self.needs_fit:
            reference.check_cells(self.skips_gaps)
            params = self.metric.fitted(
                reference.values if all_values is None else all_values, params, reference.columns
            )
        return self if params is self.params else self.with_fitted(params)

    def with_fitted(self, params: Mapping[str, Any]) -> "Recipe":
        fitted = Recipe(self.metric, params, self.skips_gaps, self.undefined)
        fitted.needs_fit = False
        return fitted

    def check_domain(self, rows: Rows) -> None:
        """Refuse the first value that the metric does not accept."""
        domain = self.metric.domain
        if domain is None:
            return
        domain.check_width(self.metric.name, rows.values.shape[1])
        if cell := _first_outside(domain, rows.values):
            rows.check_cells(self.skips_gaps)
            where, value = rows.describe_cell(*cell), rows.values[cell]
            raise InputError(domain.complaint.format(metric=self.metric.name, value=value, cell=where))
        domain.check_names(self.metric.name, rows.columns)

    @property
    def unrelated(self) -> float:
        return self.metric.range[1] if self.metric.unrelated is None else self.metric.unrelated


def _first_outside(domain: Domain, values: Any) -> tuple[int, int] | None:
    if not isinstance(values, np.ndarray):  # a CSR array
        for entry in np.flatnonzero(~domain.allows(values.data))[:1]:
            return int(np.searchsorted(values.indptr, entry, side="right")) - 1, int(values.indices[entry])
        return None
    step = max(_CELLS_AT_ONCE // values.shape[1], 1)
    for start in range(0, len(values), step):
        allowed = domain.allows(values[start : start + step])
        if not allowed.all():
            row, column = np.argwhere(~allowed)[0]
            return start + int(row), int(column)
    return None


def make_recipe(metric: object, params: Mapping[str, Any]) -> Recipe:
    """Check a call's `metric` and `**params`."""
    if not params and type(metric) is str and (plain := named(metric)) and plain.is_builtin:
        return _without_parameters(plain)
    found, in_name = find(metric)
    for name in in_name.keys() & params.keys():
        raise InputTypeError(f"{name} is given twice: in {metric!r} and as a keyword. Keep one.")
    given = {**in_name, **params}
    missing, undefined = given.pop("missing", "error"), given.pop("undefined", "error")
    check_choice("missing", missing, ("error", "skip"))
    check_choice("undefined", undefined, ("error", "unrelated", "nan"))
    if given and found.parameters is not None:
        for name in given.keys() - found.parameters:
            hint = "Column weights are called w here." if name == "weights" and "w" in found.parameters else None
            hint = hint or _OTHER_LIBRARIES.get(name) or suggest(name, (*found.parameters, "missing", "undefined"))
            raise InputTypeError(f"The metric {found.name} has no parameter {name!r}. {hint}")
    if missing == "skip" and found.no_skip:
        raise InputError(
            f"missing='skip' has no meaning for {found.name}, because {found.no_skip}. Fill the gaps, or drop the rows."
        )
    return Recipe(found.given(given), given, missing == "skip", undefined)


@lru_cache(256)
def _without_parameters(builtin: Metric) -> Recipe:
    return make_recipe(builtin, {})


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
