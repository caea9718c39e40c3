"""A space's rows as plain vectors, for the methods that need means and covariances."""

from typing import Any

import numpy as np

from howfar.tables.column import Floats
from howfar.tables.places import unit_vectors
from howfar.tables.space import Space


def has_vectors(space: Space) -> bool:
    """Strings have no mean, and neither have the codes that stand for labels."""
    return space.view.metric.takes not in ("text", "labels")


class Vectors:
    """`Space.transform`, with any gap at its column's mean, and places as points on a sphere.

    `rows` are the training rows, divided by `unit`: a power of two that keeps their squares in range.
    """

    def __init__(self, space: Space) -> None:
        self._space = space
        self.are_places = space.view.metric.family == "Geospatial"
        rows = self._transform(None)
        size = np.nanmax(np.abs(rows))
        self.unit = 1.0 if 1e-3 < size < 1e50 else float(2.0 ** (np.frexp(size)[1] - 1))
        self._fill = np.nanmean(rows / self.unit, axis=0)
        self.rows = self._finished(rows)

    def of(self, new_rows: Any) -> Floats:
        return self._finished(self._transform(new_rows))

    def _transform(self, new_rows: Any) -> Floats:
        rows = self._space.transform(new_rows)
        return unit_vectors(*rows.T) if self.are_places else rows

    def _finished(self, rows: Floats) -> Floats:
        return np.ascontiguousarray(np.where(np.isnan(rows), self._fill, rows / self.unit))
