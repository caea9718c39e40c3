"""A space's rows as plain vectors, for the methods that need means and covariances."""

from typing import Any

import numpy as np

from howfar.errors import InputError
from howfar.tables.column import Floats
from howfar.tables.places import unit_vectors
from howfar.tables.space import Space

# Work on a covariance matrix grows with the cube of the columns.
MOST_COVARYING = 2000


def has_vectors(space: Space) -> bool:
    """Strings have no mean, and neither have the codes that stand for labels."""
    return space.view.metric.takes not in ("text", "labels")


def check_covariances(vectors: Floats, method: str, instead: str) -> None:
    if vectors.shape[1] > MOST_COVARYING:
        raise InputError(
            f"{method} needs the covariance of every two columns, so it takes at most {MOST_COVARYING:,}, and the "
            f"prepared rows have {vectors.shape[1]:,}. Choose method={instead!r}, or fewer columns."
        )


class Vectors:
    """`Space.transform`, with any gap at its column's mean, and places as points on a sphere.

    `rows` are the training rows, divided by `unit`: a power of two that keeps their squares in range.
    """

    def __init__(self, space: Space) -> None:
        self._space = space
        self.are_places = space.view.metric.family == "Geospatial"
        rows = self._transform(None)
        size = max(np.fmax.reduce(rows, axis=None), -np.fmin.reduce(rows, axis=None))
        self.unit = 1.0 if 1e-3 < size < 1e50 else float(2.0 ** (np.frexp(size)[1] - 1))
        rows = self._in_units(rows)
        self._fill = rows.mean(axis=0)
        if (has_gaps := np.isnan(self._fill)).any():
            self._fill[has_gaps] = np.nanmean(rows[:, has_gaps], axis=0)
            rows = self._filled(rows)
        self.rows = np.ascontiguousarray(rows)

    def of(self, new_rows: Any) -> Floats:
        return np.ascontiguousarray(self._filled(self._in_units(self._transform(new_rows))))

    def _transform(self, new_rows: Any) -> Floats:
        rows = self._space.transform(new_rows)
        return unit_vectors(*rows.T) if self.are_places else rows

    def _in_units(self, rows: Floats) -> Floats:
        return rows if self.unit == 1 else rows / self.unit

    def _filled(self, rows: Floats) -> Floats:
        return np.where(np.isnan(rows), self._fill, rows)
