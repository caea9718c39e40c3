"""The measurements that an audit's checks and pictures share. Each is made once, on a seeded sample."""

import numpy as np

from howfar.diagnose.findings import builtin_name
from howfar.once import once
from howfar.tables.column import Floats, Positions
from howfar.tables.explanation import typical_pairs
from howfar.tables.sampling import Sample
from howfar.tables.space import Space

K = 10
_ROWS, _QUERIES, _PAIRS = 1000, 300, 5000
# These behave like the square of a length.
_SQUARED = ("sqeuclidean", "cosine", "correlation", "spearman", "kl", "jeffreys", "chi2", "bhattacharyya")


class Evidence:
    def __init__(self, space: Space, seed: int) -> None:
        self.space, self.seed = space, seed
        self.rows = Sample(_ROWS, seed).positions(len(space))

    @once
    def parts(self) -> Floats:
        """Pairs x votes, for random pairs."""
        return self.space.parts(*typical_pairs(len(self.space), min(self.space.view.affordable_pairs(), _PAIRS)))[0]

    @once
    def matrix(self) -> Floats:
        """The distances among `rows`."""
        return np.asarray(self.space.matrix(ids=Sample(_ROWS, self.seed))[0], np.float64)

    @once
    def others(self) -> Floats:
        """`matrix`, with NaN on the diagonal."""
        return np.where(np.eye(len(self.rows), dtype=bool), np.nan, self.matrix)

    @once
    def ranked(self) -> tuple[Floats, Positions]:
        """For each of `rows`, its distances to the others in rising order, and which those are."""
        order = np.argsort(self.others, axis=1)[:, :-1]
        return np.take_along_axis(self.others, order, axis=1), order

    @once
    def nearest(self) -> Floats:
        """Some rows' distances to their nearest in the whole table."""
        return self.space.neighbors(ids=Sample(_QUERIES, self.seed), k=min(K, len(self.space) - 1)).distances  # type: ignore[return-value]

    @once
    def _lengths(self) -> Floats:
        """For each row with enough different others, their sorted distances. Equal rows go to the end, as NaN."""
        distances = self.ranked[0]
        if (distances < 0).any():
            return distances[:0]
        lengths = np.sort(np.where((distances > 0) & np.isfinite(distances), distances, np.nan), axis=1)
        lengths = lengths[np.isfinite(lengths[:, min(K, lengths.shape[1] - 1)])]
        return np.asarray(np.sqrt(lengths) if builtin_name(self.space) in _SQUARED else lengths)

    @once
    def contrast(self) -> float:
        """For the median row, its mean distance over its nearest one. NaN where distances are not lengths."""
        return contrast(self._lengths) if len(self._lengths) else np.nan

    @once
    def dimension(self) -> float:
        """Levina and Bickel's estimate of the intrinsic dimension, from how fast the nearest distances grow."""
        near = self._lengths[:, : K + 1]
        growth = np.log(near[:, -1:] / near[:, :-1]).mean() if near[:, 1:].size else 0
        return float(1 / growth) if growth else np.nan


def contrast(lengths: Floats) -> float:
    return float(np.median(np.nanmean(lengths, axis=1) / np.nanmin(lengths, axis=1)))
