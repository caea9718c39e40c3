"""DBSCAN in three searches that keep no neighbourhood: find the cores, join them, and hand out the border rows."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from howfar.engine import linking
from howfar.engine.collectors import Integers
from howfar.engine.source import TileSource
from howfar.models.algorithms.subsets import among, between

NOISE = -1
_WEIGHT_BITS = 61


class Clusters(NamedTuple):
    labels: Integers
    is_core: NDArray[np.bool_]


def dbscan(
    source: TileSource, radius: float, min_samples: int = 5, weights: NDArray[np.float64] | None = None
) -> Clusters:
    """Cluster rows among themselves. A core has `min_samples` rows, or that much weight, in reach, itself included.

    Clusters are numbered by their first core, and a border row joins the first cluster that reaches it. Under a metric
    that is not symmetric, two cores are joined if either reaches the other.
    """
    count = source.shape[0]
    labels = np.full(count, NOISE)
    if not count:
        return Clusters(labels, labels == 0)
    is_core = linking.reaches(
        source, radius, *_as_integers(np.ones(count) if weights is None else weights, min_samples)
    )
    cores, others = np.flatnonzero(is_core), np.flatnonzero(~is_core)
    if len(cores):
        roots = linking.components(among(source, cores) if len(others) else source, radius)
        labels[cores] = (np.cumsum(roots == np.arange(len(roots))) - 1)[roots]
    if len(cores) and len(others):
        labels[others] = linking.lowest_claims(between(source, cores, others), radius, labels[cores], NOISE)
    return Clusters(labels, is_core)


def _as_integers(weights: NDArray[np.float64], enough: int) -> tuple[Integers, int]:
    """Return both in fixed point, where a sum is the same in any order."""
    places = _WEIGHT_BITS - math.frexp(max(float(np.abs(weights).sum()), enough))[1]
    return np.ceil(np.ldexp(weights, places)).astype(np.int64), math.ceil(math.ldexp(enough, places))
