"""The views for metrics that need columns as they are: counts, yes and no, series, places and text."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from howfar.errors import InputError
from howfar.metrics.registry import Metric
from howfar.tables import names
from howfar.tables.column import Column, Flags, Floats
from howfar.tables.features import HALF, Encoded, Feature, Items, Levels
from howfar.tables.places import check_degrees
from howfar.tables.preparation import Preparation, candidates, refuse_gaps
from howfar.tables.table import Table
from howfar.tables.vectors import allocate, owners_of, with_weights
from howfar.tables.view import View


def can_take(metric: Metric, feature: Feature, kind: str) -> bool:
    """Return whether a feature, unscaled, means anything to a metric."""
    if metric.takes == "labels":
        return kind != "place"
    if isinstance(feature, Levels):
        return metric.takes == "flags"
    return kind in ("number", "flag") or (kind == "set" and metric.takes != "series")


class RawView(View):
    """Numbers in their own units. A set, and a category under a yes/no measure, is a 0 or 1 for each item or level."""

    preparation: Preparation

    def __init__(self, preparation: Preparation, metric: Metric, params: dict[str, Any]) -> None:
        self.preparation, self.metric = preparation, metric
        self._names = [self._names_of(feature) for feature in preparation.features]
        self.votes = [feature.columns for feature in preparation.features]
        self.owners = owners_of(self._names)
        self.headings = [name for own in self._names for name in own]
        self.params = with_weights(metric, params, preparation, self.owners)

    def _is_one_hot(self, feature: Feature) -> bool:
        return isinstance(feature, Levels) and self.metric.takes == "flags"

    def _names_of(self, feature: Feature) -> list[str]:
        return feature.vector_names() if isinstance(feature, Items) or self._is_one_hot(feature) else [feature.name]

    def _values(self, feature: Feature, encoded: Encoded) -> Floats:
        if isinstance(feature, Items):
            return encoded.values[:, :-1]
        return feature.vector(encoded) / HALF if self._is_one_hot(feature) else encoded.values

    def encode(self, table: Table) -> Floats:
        preparation, start = self.preparation, 0
        rows = allocate(len(table), self._names, preparation)
        for feature, encoded, own in zip(preparation.features, preparation.encode(table), self._names, strict=True):
            block, start = rows[:, start : start + len(own)], start + len(own)
            block[...] = self._values(feature, encoded)
            if preparation.missing == "skip":
                block[encoded.gaps] = np.nan
        return rows


class PlaceView(View):
    """A latitude and a longitude in degrees. A place is never made up for a row that has none."""

    def __init__(self, table: Table, metric: Metric, params: dict[str, Any]) -> None:
        usable = candidates(table)
        pairs = [[each.name, each.spelling.longitude] for each in usable if each.spelling.longitude]
        numeric = [each.name for each in usable if each.kind in ("number", "flag")]
        if not pairs and len(numeric) == 2:
            pairs = [numeric[::-1] if (names.axis(numeric[0]) or ("",))[0] == "longitude" else numeric]
        if len(pairs) != 1:
            found = f"there are {len(pairs)} places" if pairs else "no pair of columns is named so and in range"
            raise InputError(
                f"The metric {metric.name} compares one latitude and longitude, and {found}. Name the two, latitude "
                "first, with columns=."
            )
        self.metric, self.params, self.votes, self.headings = metric, params, pairs, pairs[0]
        self.owners = np.zeros(2, np.int64)
        self._check(table)

    def encode(self, table: Table) -> Floats:
        self._check(table)
        return np.column_stack([table.columns[name].numbers() for name in self.headings])

    def _check(self, table: Table) -> None:
        check_degrees(*(table.columns[name] for name in self.headings))
        if self._gaps(table).any():
            count, first = table.find_rows(self._gaps, self.headings)
            either = " or ".join(map(repr, self.headings))
            others = f" ({count:,} such rows in all)" * (count > 1)
            raise InputError(
                f"The metric {self.metric.name} needs a place for every row, and {either} is missing in {first} of "
                f"{table.name}{others}. Fill or drop such rows, or leave metric= out: the default distance allows for "
                "gaps."
            )

    def _gaps(self, table: Table) -> Flags:
        latitude, longitude = (table.columns[name].numbers() for name in self.headings)
        return np.isnan(latitude + longitude)


class TextView(View):
    """The text column with the most different values. It is the id column only if there is no other."""

    def __init__(self, table: Table, metric: Metric, params: dict[str, Any], allows_blanks: bool) -> None:
        self._allows_blanks = allows_blanks
        labelled = (each for each in table.columns.values() if each is not table.target)
        texts = [each for each in labelled if each.labels is not None and each.labels.texts.dtype == pl.String]
        if not texts:
            raise InputError(
                f"The metric {metric.name} compares text, and no column is text. To read a column as text, give it "
                "the kind 'category' in kinds=."
            )
        self.headings = [max(texts, key=_promise).name]
        self.metric, self.params, self.votes, self.owners = metric, params, [self.headings], np.zeros(1, np.int64)
        self._check(table)

    def encode(self, table: Table) -> NDArray[Any]:
        self._check(table)
        return self._texts(table).to_numpy()[:, None]

    def _check(self, table: Table) -> None:
        if not self._allows_blanks:
            refuse_gaps(self.headings, table, self._blanks, "leave missing= out to compare them as no letters")

    def _texts(self, table: Table) -> pl.Series:
        column = table.columns[self.headings[0]]
        assert column.labels is not None
        return column.labels.texts.gather(column.values).str.strip_chars()

    def _blanks(self, table: Table) -> Flags:
        return (self._texts(table) == "").to_numpy()


def _promise(column: Column) -> tuple[bool, bool, int]:
    assert column.labels is not None
    is_code = names.says_id(column.name) or names.says_row_number(column.name)
    return not is_code, names.says_name(column.name), len(column.labels.texts) - (column.kind == "id")
