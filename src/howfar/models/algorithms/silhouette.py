"""How much nearer each row is to its own cluster than to the next."""

import numpy as np
from numpy.typing import ArrayLike

from howfar.engine.source import TileSource
from howfar.engine.sums import Doubles, Term, sums
from howfar.errors import InputError
from howfar.models.algorithms.subsets import among, between

# With more sums than this, of rows x clusters, the rows go in batches.
_MOST_SUMS = 1 << 23


def silhouettes(source: TileSource, labels: ArrayLike) -> Doubles:
    """Return each row's silhouette, from -1 to 1. A row that is alone in its cluster has 0."""
    count = source.shape[0]
    if np.shape(labels) != (count,):
        raise InputError(f"There are {count:,} rows, and labels of shape {np.shape(labels)}. Give each row one label.")
    _, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        raise InputError("A silhouette compares clusters, and these labels make fewer than 2. Give more clusters.")
    order = np.argsort(codes, kind="stable")
    source, groups, out = among(source, order), codes[order], np.empty(count)
    for batch in np.array_split(np.arange(count), -(-count * len(sizes) // _MOST_SUMS)):
        totals = sums(source if len(batch) == count else between(source, batch), Term(), groups=groups, own=batch)
        own_cluster, companions = (np.arange(len(batch)), groups[batch]), sizes[groups[batch]] - 1
        inside = totals[own_cluster] / np.maximum(companions, 1)
        totals /= sizes
        totals[own_cluster] = np.inf
        out[order[batch]] = np.where(companions > 0, _contrast(inside, totals.min(axis=1)), 0)
    return out


def _contrast(inside: Doubles, outside: Doubles) -> Doubles:
    """Return (outside - inside) / the larger; 0 where they are equal, and 1 or -1 where one is infinite."""
    with np.errstate(invalid="ignore", divide="ignore"):
        gap = np.where(inside == outside, 0, outside - inside)
        return np.where(np.isinf(gap) | (gap == 0), np.sign(gap), gap / np.maximum(abs(inside), abs(outside)))
