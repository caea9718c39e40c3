"""The things that each get one vote in a distance, with what they have learned from the training rows."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from howfar.engine.memory import check_fits
from howfar.tables import statistics, wide
from howfar.tables.column import DAY, TRUTH, Column, Flags, Floats, level_key
from howfar.tables.places import angle, check_degrees, unit_vectors
from howfar.tables.questions import Asking, Seen, about, together
from howfar.tables.scaling import Scale, fit_scale
from howfar.tables.table import Table

# What a gap against a value adds to a part, and what each of two one-hot cells does.
HALF = 0.5


class Encoded(NamedTuple):
    """`values` is rows x the feature's width, with every gap filled."""

    values: Floats
    gaps: Flags


class Feature(ABC):
    width = 1
    # A difference is divided by this to make a part.
    spread = 1.0
    # Whether a gap is given a value. If not, it is a level of its own, or an empty set.
    fills_gaps = False

    def __init__(self, columns: list[Column], weight: float) -> None:
        self.columns = [column.name for column in columns]
        self.name, self.weight = ", ".join(self.columns), weight
        self.has_gaps = columns[0].has_gaps or columns[-1].has_gaps

    @abstractmethod
    def encode(self, table: Table) -> Encoded: ...

    def gaps(self, table: Table) -> Flags:
        return self.encode(table).gaps

    @abstractmethod
    def vector(self, encoded: Encoded) -> Floats:
        """Return the columns that `Space.transform` has for this feature."""

    @abstractmethod
    def vector_names(self) -> list[str]: ...


class Measured(Feature):
    """A feature with statistics of the training rows. `Table.teach` makes it learn them."""

    fills_gaps = True
    # Equal for features that learn the same from one table.
    lesson: tuple[object, ...]

    @abstractmethod
    def present(self, table: Table) -> Floats:
        """Return the values of the rows that have one."""

    @abstractmethod
    def learn(self, seen: Seen) -> Asking[Any]:
        """Return the statistics. The questions are about `present`."""

    @abstractmethod
    def adopt(self, statistics: Any) -> None: ...


class Quantity(Measured):
    """A number, a date or an ordinal."""

    def __init__(self, column: Column, weight: float, scale: str, missing: str) -> None:
        super().__init__([column], weight)
        # Logs and unit rows mean nothing for a date or a rank.
        self._scaling = "standard" if scale in ("log", "unit") and column.kind != "number" else scale
        self._is_date, self._fills_with_mean = column.kind == "date", missing == "mean"
        self.is_in_unit_row, self.lesson = self._scaling == "unit", (self.name, self._scaling, self._fills_with_mean)

    def present(self, table: Table) -> Floats:
        values = table.columns[self.name].numbers()
        return values[~np.isnan(values)] if self.has_gaps else values

    def learn(self, seen: Seen) -> Asking[tuple[Scale, float]]:
        average = statistics.mean(seen) if self._fills_with_mean else statistics.quantile(seen, 0.5)
        if seen.is_all:  # there are no passes to save
            return (yield from fit_scale(self._scaling, seen)), (yield from average)
        return tuple((yield from together([fit_scale(self._scaling, seen), average])))

    @staticmethod
    def learn_at_once(features: Sequence[Measured], table: Table) -> dict[object, tuple[Scale, float]]:
        """Return the lessons of a wide table's features that have the standard scale."""
        pairs = [(each, table.columns[each.name]) for each in features if isinstance(each, Quantity)]
        pairs = [
            (each, column)
            for each, column in pairs
            if each._scaling == "standard" and column.labels is None and statistics.is_moderate(*column.extremes)
        ]
        if not wide.is_wide(len(table), len(pairs)):
            return {}
        found = (each.tolist() for each in statistics.of_each_row(wide.stacked([column for _, column in pairs])))
        return {
            each.lesson: (Scale(mean, deviation or 1.0), mean if each._fills_with_mean else median)
            for (each, _), mean, deviation, median in zip(pairs, *found, strict=True)
        }

    def adopt(self, statistics: tuple[Scale, float]) -> None:
        scale, self.fill = statistics
        self.scale = Scale(spread=DAY) if self._is_date and self._scaling == "none" else scale
        self.spread = self.scale.spread

    def encode(self, table: Table, fills: Floats | None = None) -> Encoded:
        """`fills` has a value for each gap, in place of the training average."""
        values = table.columns[self.name].numbers()
        gaps = np.isnan(values)
        if gaps.any():
            values = values.copy()
            values[gaps] = self.fill if fills is None else fills
        return Encoded(self.scale.reshape(values)[:, None], gaps)

    def vector(self, encoded: Encoded) -> Floats:
        return (encoded.values - self.scale.centre) / self.spread

    def vector_names(self) -> list[str]:
        return [self.name]


class Levels(Feature):
    """A category or a flag, as one code for each row. A level that training did not see has the code -1."""

    def __init__(self, column: Column, weight: float) -> None:
        super().__init__([column], weight)
        self.levels = column.levels()
        if TRUTH.keys() >= set(self.levels) and len({TRUTH[level] for level in self.levels}) == 2:
            self.levels, self._codes = ["no", "yes"], dict(TRUTH)
        else:
            self._codes = {level: code for code, level in enumerate(self.levels)}
            # A spreadsheet may have taken the zeros off a new row's postcode.
            self._codes = {key.lstrip("0"): code for key, code in self._codes.items() if key.isdecimal()} | self._codes
        self._codes[""] = len(self.levels)

    def encode(self, table: Table) -> Encoded:
        column = table.columns[self.name]
        assert column.labels is not None
        codes = column.through([self._codes.get(key, -1) for key in column.labels.keys])
        return Encoded(codes[:, None], codes == len(self.levels))

    def vector(self, encoded: Encoded) -> Floats:
        return np.where(encoded.values == np.arange(len(self.levels) + self.has_gaps), HALF, 0.0)

    def vector_names(self) -> list[str]:
        return [f"{self.name}={level}" for level in self.levels] + [f"{self.name} is missing"] * self.has_gaps


class Place(Measured):
    """A latitude and a longitude, as a point on the unit sphere."""

    width = 3

    def __init__(self, latitude: Column, longitude: Column, weight: float, by_range: bool) -> None:
        super().__init__([latitude, longitude], weight)
        self._by_range, self.lesson = by_range, (*self.columns, by_range)

    def present(self, table: Table) -> Floats:
        points = unit_vectors(*(table.columns[name].values for name in self.columns))
        return np.ascontiguousarray(points[~np.isnan(points[:, 0])].T)

    def learn(self, seen: Seen) -> Asking[tuple[Floats, Floats, float]]:
        axes = [(itemgetter(axis), seen._replace(values=values)) for axis, values in enumerate(seen.values)]
        means = [about(pick, statistics.mean()) for pick, _ in axes]
        found = yield from together(means + [about(pick, statistics.quantile(axis, 0.5)) for pick, axis in axes])
        centre, fill = (_on_sphere(point, seen.values[:, 0]) for point in np.reshape(found, (2, 3)))
        spread = _diameter() if self._by_range else about(np.square, statistics.mean())
        size = yield from about(partial(angle, centre[:, None]), spread)
        return centre, fill, (size if self._by_range else size**0.5) or 1.0

    def adopt(self, statistics: tuple[Floats, Floats, float]) -> None:
        self._centre, self._fill, self.spread = statistics

    def encode(self, table: Table) -> Encoded:
        latitude, longitude = (table.columns[name] for name in self.columns)
        check_degrees(latitude, longitude)
        points = unit_vectors(latitude.values, longitude.values)
        gaps = np.isnan(points[:, 0])
        points[gaps] = self._fill
        return Encoded(points, gaps)

    def vector(self, encoded: Encoded) -> Floats:
        return (encoded.values - self._centre) / self.spread

    def vector_names(self) -> list[str]:
        return [f"{self.name}: {axis}" for axis in "xyz"]


def _diameter() -> Asking[float]:
    """Return how far apart two places can be, from the angles between the places and their centre."""
    return float(min(2 * max((yield _largest)), np.pi))


def _largest(values: Floats) -> list[float]:
    return [values.max(initial=0)]


def _on_sphere(point: Floats, otherwise: Floats) -> Floats:
    length = np.linalg.norm(point)
    return point / length if length > 1e-12 else otherwise.copy()


class Items(Feature):
    """A set, as a 0 or 1 for each training item, and a last count of the items that training did not see."""

    def __init__(self, column: Column, weight: float) -> None:
        super().__init__([column], weight)
        sets = _sets(column)
        items = sorted(set().union(*(sets[code] for code in np.unique(column.values))))
        self._positions = {item: position for position, item in enumerate(items)}
        self.width = len(items) + 1
        ways_out = "Keep only its common items, or leave it out with ignore=."
        check_fits(
            len(column.values) * self.width * 24, f"The set column {self.name!r}, with {len(items):,} items,", ways_out
        )

    def encode(self, table: Table) -> Encoded:
        column = table.columns[self.name]
        codes, rows = np.unique(column.values, return_inverse=True)
        sets, marks = _sets(column), np.zeros((len(codes), self.width))
        for row, code in enumerate(codes):
            for item in sets[code]:
                marks[row, self._positions.get(item, -1)] += 1
        return Encoded(marks[rows], column.gaps())

    def vector(self, encoded: Encoded) -> Floats:
        return encoded.values[:, :-1] * HALF / np.maximum(encoded.values.sum(axis=1, keepdims=True), 1)  # type: ignore[no-any-return]

    def vector_names(self) -> list[str]:
        return [f"{self.name} has {item}" for item in self._positions]


def _sets(column: Column) -> list[set[str]]:
    assert column.labels is not None
    return [set(map(level_key, text.split(column.spelling.separator))) - {""} for text in column.labels.texts]
