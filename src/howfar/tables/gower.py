"""Gower's coefficient, as an entry like those of the metric registry. It needs a table, so only a Space has it."""

from typing import Any

import numpy as np

from howfar.errors import InputError
from howfar.metrics.registry import SYMMETRIC, Metric, find, named, no_such_metric


def _on_scaled_rows(x: np.ndarray, y: np.ndarray) -> np.floating:
    return np.mean(np.minimum(abs(x - y), 1))  # type: ignore[no-any-return]


GOWER = Metric(
    "gower",
    _on_scaled_rows,
    satisfies=SYMMETRIC,
    range=(0, 1),
    similarity="complement",
    family="Tables",
    definition="the mean, over the columns that both rows have, of abs(a - b) / range, or 0 or 1 for a category",
    use_when="A table mixes numbers and categories, and the result must match the textbook or R's daisy.",
    fails_when="One outlier stretches a range, so that its column hardly counts; categories outweigh numbers.",
)


def _is_gower(metric: str) -> bool:
    return metric.partition(":")[0].strip().casefold() == GOWER.name


def refuse_gower(metric: object) -> None:
    """Say why a metric that `howfar metrics` lists is not there for plain numbers."""
    if isinstance(metric, str) and _is_gower(metric):
        raise InputError("gower needs a table, for its columns' kinds and ranges. Give one, or choose another metric.")


def find_for_table(metric: object) -> tuple[Metric, dict[str, Any]]:
    """Do what the registry's `find` does, with gower among the names."""
    if not isinstance(metric, str):
        return find(metric)
    name, _, settings = (part.strip() for part in metric.partition(":"))
    if _is_gower(metric):
        return GOWER, find(f"manhattan:{settings}")[1]
    if named(name) is None:
        raise no_such_metric(name, GOWER.name)
    return find(metric)
