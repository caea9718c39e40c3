"""The view for other metrics on vectors: scaled numbers, and categories one-hot."""

from typing import Any

import numpy as np

from howfar.engine.memory import check_fits
from howfar.errors import InputError
from howfar.metrics.registry import Metric
from howfar.tables.column import Floats
from howfar.tables.features import HALF, Feature
from howfar.tables.preparation import Preparation
from howfar.tables.table import Table
from howfar.tables.view import View


class VectorView(View):
    preparation: Preparation

    def __init__(self, preparation: Preparation, metric: Metric, params: dict[str, Any]) -> None:
        self.preparation, self.metric = preparation, metric
        names = [_names(feature, preparation) for feature in preparation.features]
        self.votes = [feature.columns for feature in preparation.features]
        self.owners = np.repeat(np.arange(len(names)), [len(each) for each in names])
        self.headings = [name for each in names for name in each]
        self.params = with_weights(metric, params, preparation, self.owners)

    def encode(self, table: Table) -> Floats:
        return vectors(self.preparation, table, weight_power=0)[0]


def vectors(preparation: Preparation, table: Table, weight_power: float) -> tuple[Floats, list[str]]:
    """Return rows whose Manhattan distance is the default one, but for places, sets and new levels, and their names."""
    names = [_names(feature, preparation) for feature in preparation.features]
    rows = allocate(len(table), names, preparation)
    start = 0
    for feature, encoded, own in zip(preparation.features, preparation.encode(table), names, strict=True):
        block, values = rows[:, start : start + len(own)], feature.vector(encoded)
        block[:, : values.shape[1]] = values
        block[:, values.shape[1] :] = encoded.gaps[:, None] * HALF
        if preparation.missing == "skip":
            block[encoded.gaps] = np.nan
        block *= feature.weight**weight_power
        start += len(own)
    return rows, [name for own in names for name in own]


def allocate(count: int, names: list[list[str]], preparation: Preparation) -> Floats:
    """Return an array with a column for each name, unless some category has so many levels that it cannot fit."""
    widest = preparation.features[int(np.argmax([len(own) for own in names]))].name
    width = sum(map(len, names))
    ways_out = (
        f"Leave out {widest!r} with ignore=, or use manhattan, euclidean or gower, where a category is one column."
    )
    check_fits(count * width * 24, f"An array of {count:,} rows with {width:,} columns, one for each level,", ways_out)
    return np.empty((count, width), order="F")


def _names(feature: Feature, preparation: Preparation) -> list[str]:
    is_marked = feature.fills_gaps and feature.has_gaps and preparation.missing != "skip"
    return feature.vector_names() + [f"{feature.name} is missing"] * is_marked


def with_weights(metric: Metric, params: dict[str, Any], preparation: Preparation, owners: Any) -> dict[str, Any]:
    """Return parameters with the columns' weights as `w`. Stretching the columns would do nothing for some metrics."""
    weights = np.array([feature.weight for feature in preparation.features])
    if (weights == 1).all():
        return params
    if "w" not in (metric.parameters or ()) or "w" in params:
        cause = "has its weights in w already" if "w" in params else "takes no weights"
        raise InputError(
            f"The metric {metric.name} {cause}. Leave weights= out, or use it only to drop columns, with 0."
        )
    return {**params, "w": weights[owners]}
