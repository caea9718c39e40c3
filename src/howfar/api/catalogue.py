"""The list of metrics, from the registry."""

import inspect
from typing import Any

from howfar.metrics.registry import AXIOMS, Metric, registered

# The order of the manual. Any other family follows these.
FAMILIES = (
    "Continuous",
    "Angular",
    "Shape-aware",
    "Distributions",
    "Categorical and sets",
    "Sequences",
    "Geospatial",
    "Kernels",
)
_CONVERTED = {"inverse": "1 / (1 + d)", "complement": "1 - d", "exponential": "exp(-d)", "negative": "-d"}


def catalog() -> Any:
    """Return a Polars frame with a row for each metric, your registered ones included.

    Its columns are name, aliases, family, formula, parameters, range, axioms, similarity, takes, skips_missing,
    use_when and fails_when. The range and the axioms are those of the default parameters.
    """
    import polars as pl

    lists = dict.fromkeys(("aliases", "parameters", "axioms"), pl.List(pl.String))
    return pl.DataFrame(entries(), schema_overrides=lists)


def entries() -> list[dict[str, Any]]:
    """Return the rows of `catalog()` as plain dictionaries."""
    order = {family: position for position, family in enumerate(FAMILIES)}
    return [describe(metric) for metric in sorted(registered(), key=lambda of: order.get(of.family, len(order)))]


def describe(metric: Metric) -> dict[str, Any]:
    low, high = metric.range
    return {
        "name": metric.name,
        "aliases": list(metric.aliases),
        "family": metric.family,
        "formula": metric.definition or (inspect.getdoc(metric.formula) or "").partition("\n")[0],
        "parameters": list(metric.parameters or ()),
        "range": [float(low), float(high)],
        "axioms": [axiom for axiom in AXIOMS if axiom in metric.satisfies],
        "similarity": _CONVERTED[metric.conversion],
        "takes": metric.takes,
        "skips_missing": metric.no_skip is None,
        "use_when": metric.use_when,
        "fails_when": metric.fails_when,
    }
