"""The local outlier factor: how much denser a row's neighbours are than the row itself."""

from typing import NamedTuple

import numpy as np

from howfar.engine.collectors import Integers
from howfar.engine.source import Floats

# A row with no larger a factor is an inlier, as in scikit-learn.
OUTLYING_FACTOR = 1.5


class LocalDensities(NamedTuple):
    """For each training row: the distance to its k-th neighbour, its reachability density, and its factor."""

    radii: Floats
    densities: Floats
    factors: Floats
    floor: float

    def factors_of(self, distances: Floats, indices: Integers) -> Floats:
        """Return the factors of new rows, from their k nearest training rows."""
        return _factors(self.densities, indices, _densities(self.radii, distances, indices, self.floor))


def fit_lof(distances: Floats, indices: Integers, floor: float = 1e-10) -> LocalDensities:
    """Learn from each row's k nearest others. `floor` is added to each mean distance, so duplicates stay finite."""
    radii = distances[:, -1].copy()
    densities = _densities(radii, distances, indices, floor)
    return LocalDensities(radii, densities, _factors(densities, indices, densities), floor)


def _densities(radii: Floats, distances: Floats, indices: Integers, floor: float) -> Floats:
    return np.asarray(1 / (np.maximum(distances, radii[indices]).mean(axis=1) + floor))


def _factors(training: Floats, indices: Integers, densities: Floats) -> Floats:
    # A row that is infinitely far from a neighbour has no density, and is as strange as can be.
    around = training[indices].mean(axis=1)
    return np.asarray(np.divide(around, densities, out=np.full_like(around, np.inf), where=densities != 0))
