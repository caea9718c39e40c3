"""The view for other metrics on vectors: scaled numbers, and categories one-hot."""

from itertools import accumulate, compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from howfar.engine.memory import check_fits
from howfar.errors import InputError
from howfar.metrics.registry import Metric
from howfar.tables import wide
from howfar.tables.column import Floats
from howfar.tables.features import HALF, Feature, Quantity
from howfar.tables.preparation import Preparation
from howfar.tables.table import Table
from howfar.tables.view import View


class VectorView(View):
    preparation: Preparation

    def __init__(self, preparation: Preparation, metric: Metric, params: dict[str, Any]) -> None:
        self.preparation, self.metric = preparation, metric
        names = vector_names(preparation)
        self.votes = [feature.columns for feature in preparation.features]
        self.owners = owners_of(names)
        self.headings = [name for each in names for name in each]
        self.params = with_weights(metric, params, preparation, self.owners)

    def encode(self, table: Table) -> Floats:
        return vectors(self.preparation, table, weight_power=0)[0]


def vectors(preparation: Preparation, table: Table, weight_power: float) -> tuple[Floats, list[str]]:
    """Return rows whose Manhattan distance is the default one, but for places, sets and new levels, and their names."""
    names = vector_names(preparation)
    rows = allocate(len(table), names, preparation)
    starts = dict(zip(preparation.features, accumulate(map(len, names), initial=0), strict=False))
    widths = dict(zip(preparation.features, map(len, names), strict=True))
    # Whatever is not one plain column, of one vote and without gaps, is left to the loop.
    plain = [each for each in starts if widths[each] == each.weight == 1 and preparation.is_plain(each)]
    done = _fill_at_once(rows, plain, starts, table) if wide.is_wide(len(table), len(plain)) else set()
    others = [feature for feature in starts if feature not in done]
    for feature, encoded in zip(others, preparation.encode(table, others), strict=True):
        block, values = rows[:, starts[feature] : starts[feature] + widths[feature]], feature.vector(encoded)
        block[:, : values.shape[1]] = values
        block[:, values.shape[1] :] = encoded.gaps[:, None] * HALF
        if preparation.missing == "skip":
            block[encoded.gaps] = np.nan
        block *= feature.weight**weight_power
    return rows, [name for own in names for name in own]


def _fill_at_once(rows: Floats, features: list[Feature], starts: dict[Feature, int], table: Table) -> set[Feature]:
    """Write the scaled columns of a wide table's numbers, and return the features that are then done."""
    numbers = [each for each in features if isinstance(each, Quantity) and table.columns[each.name].labels is None]
    if not numbers:
        return set()
    values = wide.stacked([table.columns[each.name] for each in numbers])
    values -= np.array([each.scale.centre for each in numbers])[:, None]
    values /= np.array([each.spread for each in numbers])[:, None]
    rows.T[[starts[each] for each in numbers]] = values
    return set(compress(numbers, np.isfinite(values.sum(axis=1))))


def allocate(count: int, names: list[list[str]], preparation: Preparation) -> Floats:
    """Return an array with a column for each name, unless some category has so many levels that it cannot fit."""
    widest = preparation.features[int(np.argmax([len(own) for own in names]))].name
    width = sum(map(len, names))
    ways_out = (
        f"Leave out {widest!r} with ignore=, or use manhattan, euclidean or gower, where a category is one column."
    )
    check_fits(count * width * 24, f"An array of {count:,} rows with {width:,} columns, one for each level,", ways_out)
    return np.empty((count, width), order="F")


def vector_names(preparation: Preparation) -> list[list[str]]:
    """Return the names of each feature's columns. One whose gaps are filled has a last column that marks them."""
    marks_gaps = preparation.missing != "skip"
    return [
        each.vector_names() + [f"{each.name} is missing"] * (marks_gaps and each.fills_gaps and each.has_gaps)
        for each in preparation.features
    ]


def owners_of(names: list[list[str]]) -> NDArray[np.int64]:
    """Return which feature each column belongs to."""
    return np.repeat(np.arange(len(names)), [len(own) for own in names])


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
