"""Mixtures of Gaussians with full covariances, by expectation-maximisation.

All components are whitened in one matrix product, and each learns only from the rows that it has a share in. That is
several times quicker than scikit-learn, whose steps these otherwise are.
"""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from howfar.engine import schedule
from howfar.engine.collectors import Integers
from howfar.engine.sums import Doubles

# A fit ends when a step adds less than this to the mean log-likelihood.
_SETTLED, _MOST_STEPS = 1e-3, 100
# A smaller share in a row than this teaches a component nothing.
_LEAST_SHARE = 1e-9
_CELLS_AT_ONCE, _FEWEST_ROWS, _MOST_PARTS = 1 << 19, 1024, 8


class Mixture(NamedTuple):
    """Rows are taken about their mean, with a 1 after them, so that a product with `whiteners` also centres them."""

    whiteners: Doubles
    log_heights: Doubles

    @classmethod
    def of_moments(cls, moments: Doubles, floor: float) -> Self:
        """`moments` has, for each component, the weighted sum of each row's outer product with itself."""
        sizes, width = moments[:, -1, -1] + 1e-15, moments.shape[1] - 1
        means = moments[:, :-1, -1:] / sizes[:, None, None]
        covariances = moments[:, :-1, :-1] / sizes[:, None, None] - means * means.transpose(0, 2, 1)
        roots = np.linalg.cholesky(covariances + floor * np.eye(width))
        inverses = np.linalg.inv(roots)
        log_heights = np.log(sizes / sizes.sum()) - np.log(roots.diagonal(axis1=1, axis2=2)).sum(axis=1)
        return cls(np.concatenate([inverses, -inverses @ means], axis=2), log_heights)

    def logs(self, rows: Doubles) -> Doubles:
        """Return components x rows: the log of weight x density, up to a constant."""
        k, width, _ = self.whiteners.shape
        white = (self.whiteners.reshape(k * width, -1) @ rows.T).reshape(k, width, -1)
        return np.asarray(self.log_heights[:, None] - np.einsum("kcr,kcr->kr", white, white) / 2)

    def labels(self, rows: Doubles) -> Integers:
        """Return each row's likeliest component."""
        return np.concatenate([self.logs(batch).argmax(axis=0) for batch in self._batches(rows)])

    def _batches(self, rows: Doubles) -> list[Doubles]:
        size = max(_CELLS_AT_ONCE // (len(self.whiteners) * rows.shape[1]), _FEWEST_ROWS)
        return [rows[start : start + size] for start in range(0, len(rows), size)]

    def step(self, rows: Doubles) -> tuple[float, Doubles]:
        """Return the rows' mean log-likelihood, and the moments under their shares in the components."""
        batches, k = self._batches(rows), len(self.whiteners)
        parts = min(len(batches), _MOST_PARTS)
        likelihoods, moments = np.zeros(parts), np.zeros((parts, k, rows.shape[1], rows.shape[1]))

        def work(part: int) -> Iterator[float]:
            for batch in batches[part::parts]:
                logs = self.logs(batch)
                peaks = logs.max(axis=0)
                shares = np.exp(np.maximum(logs - peaks, 2 * math.log(_LEAST_SHARE)))
                totals = shares.sum(axis=0)
                likelihoods[part] += (peaks + np.log(totals)).sum()
                moments[part] += _moments(batch, shares / totals)
                yield 0

        schedule.run(range(parts), work)
        return float(likelihoods.sum() / len(rows)), moments.sum(axis=0)


def about(origin: Doubles, rows: Doubles) -> Doubles:
    """Return rows as a mixture takes them."""
    return np.column_stack([rows - origin, np.ones(len(rows))])


def of_groups(rows: Doubles, labels: Integers, floor: float) -> Mixture:
    """Return the mixture that has a component for each label. `floor` is added to every variance."""
    return Mixture.of_moments(_moments(rows, labels == np.unique(labels)[:, None]), floor)


def settled(mixture: Mixture, rows: Doubles, floor: float) -> tuple[float, Mixture]:
    """Carry on from a mixture. Return the mean log-likelihood before the last step, and the result."""
    likelihood = -math.inf
    for _ in range(_MOST_STEPS):
        before, (likelihood, moments) = likelihood, mixture.step(rows)
        mixture = Mixture.of_moments(moments, floor)
        if abs(likelihood - before) < _SETTLED:
            break
    return likelihood, mixture


def _moments(rows: Doubles, shares: Doubles) -> Doubles:
    components, members = np.divmod(np.flatnonzero(shares > _LEAST_SHARE), len(rows))
    weighted = rows.take(members, axis=0) * np.sqrt(shares[components, members], dtype=np.float64)[:, None]
    edges = components.searchsorted(np.arange(len(shares) + 1)).tolist()
    return np.array([(own := weighted[start:stop]).T @ own for start, stop in pairwise(edges)])
