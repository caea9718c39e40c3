"""The ways in which a row can stand out. Each gives every row a score, and can say which columns raised it."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from howfar.engine.matrix import matrix
from howfar.errors import InputError
from howfar.metrics import covariances
from howfar.models.algorithms.density import log_kernel_sums
from howfar.models.algorithms.lof import OUTLYING_FACTOR, fit_lof
from howfar.models.algorithms.subsets import between, some_rows
from howfar.models.vectors import Vectors, check_covariances, has_vectors
from howfar.once import once
from howfar.tables.column import Flags, Floats, Positions
from howfar.tables.space import Space

# Without it, two columns that agree but for rounding would make the rounding look like news.
_LEAST_SHRINKAGE = 0.02
_COMPANIONS, _USUAL_ROWS, _LANDMARKS = 5, 200, 64
# An outlier factor is a ratio of lengths. It flags a row only if that makes the neighbours this many times denser.
_THINNER = 10


class Sign(NamedTuple):
    """`blame` takes positions, and returns rows x votes."""

    scores: Floats
    blame: Callable[[Positions], Floats]
    # Which rows are beyond the fence, where the scores themselves have too long a tail to tell.
    beyond: Flags | None = None

    def far_out(self) -> Flags:
        return _past_the_fence(self.scores) if self.beyond is None else self.beyond


def _past_the_fence(scores: Floats) -> Flags:
    """Tukey's fence for "far out" is 3 interquartile ranges above the upper quartile, which may be infinite."""
    return np.asarray((in_spreads(scores, 0.75) > 3) & (np.mean(scores == np.inf) <= 0.25))


def shrunk_precision(centred: Floats, variance: float) -> Floats:
    """Return the inverse of a covariance that is drawn towards `variance`, the more so the fewer rows there are."""
    count, width = centred.shape
    shrinkage = max(_LEAST_SHRINKAGE, width / (count + width))
    return np.linalg.inv((1 - shrinkage) / count * (centred.T @ centred) + shrinkage * (variance or 1) * np.eye(width))


class Signs:
    def __init__(self, space: Space, k: int) -> None:
        self.space, self._k = space, k

    @once
    def nearest(self) -> tuple[Floats, Positions]:
        distances, indices = self.space.neighbors(k=self._k)
        return np.where(np.isnan(distances), np.inf, distances), indices

    def isolation(self) -> Sign:
        """Spacings have a long tail even in a healthy cloud, so the fence is on logs."""
        scores = self.nearest[0].mean(axis=1)
        middle = np.quantile(scores, 0.5, method="lower")
        has_logs = scores.min() >= 0 and 0 < middle < np.inf
        tempered = np.log(scores / middle + 0.1) if has_logs else scores
        return Sign(scores, self._unlike_neighbours, _past_the_fence(tempered) & self._is_detached)

    def local_factor(self) -> Sign:
        distances, indices = self.nearest
        spacing = self._spacing("lof")
        # Beside more than k equal rows, any other row would be infinitely sparse.
        floor = spacing if (distances[:, -1] == 0).any() else 0
        factors = np.asarray(fit_lof(distances, indices, floor).factors, np.float64)
        is_thin = factors > max(_THINNER ** (1 / self._dimensions), OUTLYING_FACTOR)
        return Sign(factors, self._unlike_neighbours, _past_the_fence(factors) & (is_thin | self._is_detached))

    def sparseness(self, bandwidth: float | None) -> Sign:
        sums = log_kernel_sums(self.space.source(), bandwidth or self._spacing("density"), leave_out_own=True)
        scores = np.log(len(self.space) - 1) - sums
        return Sign(scores, self._unlike_neighbours, _past_the_fence(scores) & self._is_detached)

    @once
    def _dimensions(self) -> float:
        """Return how many dimensions the rows fill, from how fast their neighbours recede (Levina and Bickel, 2004)."""
        distances, view = self.nearest[0][self._some_rows(_USUAL_ROWS)], self.space.view
        with np.errstate(all="ignore"):
            logs = np.log(distances[:, -1:] / distances[:, :-1])
        logs = logs[np.isfinite(logs)]
        found = len(logs) / logs.sum() if logs.sum() > 0 else np.inf
        return float(min(found, len(view.vector_owners)) if has_vectors(self.space) else found)

    @once
    def _is_detached(self) -> Flags:
        """Return which rows are further from their neighbours than rows usually are from each other.

        In few dimensions the edge of a healthy cloud is hundreds of times sparser than its middle, but not that far
        out. So that gaps between groups do not count, the limit is at most the width that the rows fill when packed.
        """
        gaps = self.nearest[0].mean(axis=1)
        usual, some = float(np.quantile(gaps, 0.5, method="lower")), self._some_rows(_LANDMARKS)
        packed = usual * (len(gaps) / self._k) ** (1 / self._dimensions) if usual > 0 else np.inf
        return np.asarray(gaps >= min(packed, np.quantile(self._distances(some, some), 0.5, method="lower")))

    def _distances(self, rows: Positions | None, others: Positions) -> Floats:
        distances = matrix(between(self.space.source(), rows, others))
        return np.where(np.isnan(distances), np.inf, distances)

    def remoteness(self) -> Sign:
        """Under any metric: the median distance to some rows taken at random."""
        distances = self._distances(None, self._some_rows(_LANDMARKS))
        return Sign(np.quantile(distances, 0.5, axis=1, method="higher"), self._unlike_neighbours)

    def extremeness(self) -> Sign:
        return Sign(np.linalg.norm(self._centred, axis=1), self._squares)

    def mismatch(self) -> Sign:
        """Mahalanobis distance, shrunk in the space's own units: a rare level or a light column stays a small thing."""
        centred = self._centred
        return self._quadratic(
            centred, shrunk_precision(centred, centred.var(axis=0).sum() / len(self.space.view.votes))
        )

    def mahalanobis(self, covariance: str) -> Sign:
        if not has_vectors(self.space):
            raise InputError(
                f"Rows under {self.space.view.metric.name} have no covariance. Choose method='auto', 'knn' or 'lof'."
            )
        check_covariances(self._centred, "mahalanobis", "auto")
        rows = self._centred
        whitening = covariances.robust(rows) if covariance == "robust" else covariances.Spread(rows).shrunk()
        assert whitening.centre is not None
        return self._quadratic(whitening.centre.subtracted_from(rows), whitening.matrix.T @ whitening.matrix)

    @once
    def _centred(self) -> Floats:
        rows = Vectors(self.space).rows
        return np.asarray(rows - rows.mean(axis=0))

    def _quadratic(self, centred: Floats, precision: Floats) -> Sign:
        squares = np.einsum("ij,ij->i", centred @ precision, centred)
        return Sign(np.sqrt(np.maximum(squares, 0)), partial(self._drops, centred, precision))

    def _drops(self, centred: Floats, precision: Floats, rows: Positions) -> Floats:
        """Return how much of the squared distance would go if one vote took the value that the others suggest."""
        pulls = centred[rows] @ precision
        drops = (pulls[:, own] @ np.linalg.pinv(precision[np.ix_(own, own)]) * pulls[:, own] for own in self._owned())
        return np.column_stack([each.sum(axis=1) for each in drops])

    def _owned(self) -> list[Positions]:
        view = self.space.view
        if len(view.votes) == 1:
            return [np.arange(self._centred.shape[1])]
        return [np.flatnonzero(view.vector_owners == vote) for vote in range(len(view.votes))]

    def _squares(self, rows: Positions) -> Floats:
        amounts = self._centred[rows] ** 2
        return np.column_stack([amounts[:, own].sum(axis=1) for own in self._owned()])

    def _spacing(self, method: str) -> float:
        """Return the usual distance to the k-th neighbour, which puts a method on the data's own scale."""
        distances = self.nearest[0]
        if distances.min() < 0:
            raise InputError(
                f"{self.space.view.metric.name} gives negative values, and {method} needs lengths. Choose "
                "method='auto' or 'knn', or another metric."
            )
        radii = distances[:, -1][(distances[:, -1] > 0) & np.isfinite(distances[:, -1])]
        return float(np.median(radii)) if len(radii) else 1.0

    def _some_rows(self, most: int) -> Positions:
        return some_rows(len(self.space), most, np.random.default_rng(0))

    def _unlike_neighbours(self, rows: Positions) -> Floats:
        """Return each vote's part in the distance to the nearest rows, beyond what is usual between neighbours."""
        parts = self._near_parts(rows)
        excess = np.maximum(parts - self._usual_parts, 0)
        return np.where(excess.any(axis=1, keepdims=True), excess, parts)

    @once
    def _usual_parts(self) -> Floats:
        rows = self._some_rows(min(_USUAL_ROWS, self.space.view.affordable_pairs()))
        return np.asarray(np.median(self._near_parts(rows), axis=0))

    def _near_parts(self, rows: Positions) -> Floats:
        others = self.nearest[1][rows, :_COMPANIONS]
        pairs = np.column_stack([np.repeat(rows, others.shape[1]), others.ravel()])
        batches = np.array_split(pairs, -(-len(pairs) // self.space.view.affordable_pairs()))
        parts = np.vstack([self.space.parts(*batch.T)[0] for batch in batches])
        return np.asarray(np.nan_to_num(parts, posinf=1e300, neginf=0).reshape(*others.shape, -1).mean(axis=1))


def in_spreads(scores: Floats, quantile: float = 0.5) -> Floats:
    """Return how many interquartile ranges each score is above a quantile of them all."""
    finite = scores[np.isfinite(scores)]
    if not len(finite):
        return np.zeros(len(scores))
    low, middle, high, start = np.quantile(finite, (0.25, 0.5, 0.75, quantile))
    # Scores that all but tie must not magnify their last digits.
    spread = max(high - low, np.abs(finite - middle).mean() * (high == low), abs(middle) / 50)
    return np.asarray((scores - start) / (spread or 1))


def strongest(signs: list[Sign]) -> Sign:
    """Put the signs on one scale, and give each row the highest."""
    scaled = np.array([in_spreads(sign.scores) for sign in signs])
    beyond = np.logical_or.reduce([sign.far_out() for sign in signs])
    return Sign(scaled.max(axis=0), partial(_by_leader, signs, scaled.argmax(axis=0)), beyond)


def _by_leader(signs: list[Sign], leaders: Positions, rows: Positions) -> Floats:
    blames = [signs[leader].blame(rows[leaders[rows] == leader]) for leader in np.unique(leaders[rows])]
    return np.vstack(blames)[np.argsort(np.argsort(leaders[rows], kind="stable"))]
