"""Choose the features of a table, fit them on its rows, and apply them to any rows."""

import math
import numbers
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from howfar.errors import InputError, InputTypeError
from howfar.once import once
from howfar.tables import names
from howfar.tables.column import TRUTH, Column, Flags, Floats
from howfar.tables.features import Encoded, Feature, Items, Levels, Measured, Place, Quantity
from howfar.tables.table import Table

MISSING = ("median", "mean", "knn", "skip", "error")
_ALLOW_GAPS = "pass missing='median' or missing='skip'"


@dataclass(frozen=True)
class Preparation:
    features: list[Feature]
    missing: str
    # Returns a value for each of a feature's gaps in some rows, in place of the training average.
    filler: Callable[[Quantity, Table, Flags], Floats] | None = None

    def encode(self, table: Table, features: list[Feature] | None = None) -> Iterator[Encoded]:
        """Yield each feature's values in turn, so that only one at a time need be in memory."""
        lengths = self._lengths(table)
        for feature in self.features if features is None else features:
            values, gaps = self._encode(feature, table)
            yield Encoded(
                values / lengths if isinstance(feature, Quantity) and feature.is_in_unit_row else values, gaps
            )

    def is_plain(self, feature: Feature) -> bool:
        """Return whether encoding a feature only fills its gaps with one value."""
        is_reshaped = (
            not isinstance(feature, Quantity) or feature.is_in_unit_row or feature.scale.reshape is not np.asarray
        )
        return not is_reshaped and self.missing not in ("error", "knn")

    def _lengths(self, table: Table) -> Floats | float:
        lengths: Any = 0.0
        for feature in self._in_unit_row:
            values, gaps = self._encode(feature, table)
            lengths = np.hypot(lengths, np.where(gaps[:, None], 0, values) if self.missing == "skip" else values)
        return np.where(lengths, lengths, 1)

    @once
    def _in_unit_row(self) -> list[Quantity]:
        return [feature for feature in self.features if isinstance(feature, Quantity) and feature.is_in_unit_row]

    def _encode(self, feature: Feature, table: Table) -> Encoded:
        encoded = feature.encode(table)
        if self.missing == "error" and encoded.gaps.any():
            refuse_gaps(feature.columns, table, feature.gaps)
        if self.filler and isinstance(feature, Quantity) and encoded.gaps.any():
            return feature.encode(table, self.filler(feature, table, encoded.gaps))
        return encoded


def refuse_gaps(columns: list[str], table: Table, gaps: Callable[[Table], Flags], way_out: str = _ALLOW_GAPS) -> None:
    count, first = table.find_rows(gaps, columns)
    if count:
        raise InputError(
            f"Column {', '.join(columns)!r} has {count:,} missing value{'s' * (count > 1)}, the first in {first}. Fill "
            f"or drop such rows, or {way_out}."
        )


def candidates(table: Table) -> list[Column]:
    """Return the columns that a distance may use."""
    return [each for each in table.columns.values() if each.kind not in ("id", "ignored") and each is not table.target]


def read_weights(weights: Any, table: Table) -> dict[str, float]:
    """Return weights by column name. A list has one for each column that may be used, or for every column."""
    if weights is None:
        return {}
    usable = dict.fromkeys(column.name for column in candidates(table))
    if hasattr(weights, "items"):
        given = {names.find(name, table.columns, "weights"): weight for name, weight in weights.items()}
    elif isinstance(weights, str) or np.ndim(weights) != 1:
        raise InputTypeError(f"weights must map columns to numbers, as in {{'age': 2}}, not {weights!r}.")
    elif len(weights) in (len(usable), len(table.columns)):
        order = usable if len(weights) == len(usable) else table.columns
        given = {name: weight for name, weight in zip(order, weights, strict=True) if name in usable}
    else:
        raise InputError(f"There are {len(weights)} weights for {len(usable)} columns. Give them by column name.")
    for name, weight in given.items():
        if not isinstance(weight, numbers.Real) or not 0 <= float(weight) < math.inf:
            raise InputError(f"The weight of {name!r} is {weight!r}. Give a number, 0 or more; 0 leaves it out.")
        if weight and name not in usable:
            column = table.columns[name]
            why = "the target" if column is table.target else f"{column.kind} ({column.reason})"
            raise InputError(f"Column {name!r} has a weight, but it is {why}. Drop the weight, or use kinds=.")
    return {name: float(weight) for name, weight in given.items()}


def fit_features(
    table: Table, weights: Mapping[str, float], scale: str, missing: str, as_they_are: Collection[str] = ()
) -> tuple[list[Feature], dict[str, str]]:
    """Return the features, and the reason for each usable column that is left out.

    The columns in `as_they_are` count even if they are constant, and their yes and no are the numbers 1 and 0.
    """
    features: list[Feature] = []
    left_out: dict[str, str] = {}
    table.survey()
    for column in candidates(table):
        group, is_as_it_is = [column], column.name in as_they_are
        if column.kind == "place":
            if column.spelling.longitude is None:
                continue
            group.append(table.columns[column.spelling.longitude])
        given = [weights[each.name] for each in group if each.name in weights] if weights else ()
        weight = sum(given) / len(given) if given else 1.0
        reason = _emptiness(group, is_as_it_is, missing) if weight else "its weight is 0"
        if reason:
            left_out |= {each.name: reason for each in group}
        elif column.kind == "place":
            features.append(Place(column, group[1], weight, by_range=scale == "minmax"))
        elif column.kind == "set":
            features.append(Items(column, weight))
        elif column.labels is None or (is_as_it_is and TRUTH.keys() >= set(column.levels())):
            features.append(Quantity(column, weight, scale, missing))
        else:
            features.append(Levels(column, weight))
    table.teach([each for each in features if isinstance(each, Measured)])
    return features, left_out


def _emptiness(group: list[Column], keep_constants: bool, missing: str) -> str | None:
    """Return why some columns tell no two rows apart, if so."""
    column = group[0]
    if len(group) == 1 and column.labels is None and column.extremes[0] < column.extremes[1]:
        return None
    gaps = np.logical_or.reduce([each.gaps() for each in group])
    if gaps.all():
        return "empty"
    if keep_constants:
        return None
    if column.labels is None:
        varies = any(each.extremes[0] < each.extremes[1] for each in group)
    else:
        # A tick box has one level and gaps, which are then the other level.
        varies = len(column.levels()) > 1 or (bool(gaps.any()) and missing != "skip")
    return None if varies else f"constant: always {column.original(int(np.argmin(gaps)))!r}"
