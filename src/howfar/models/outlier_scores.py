"""Which rows are unlike the rest, and in what."""

from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from howfar.display import Displayed
from howfar.errors import InputError, check_choice
from howfar.metrics.parameters import positive
from howfar.models.checks import enough_rows, whole_number
from howfar.models.frames import in_library
from howfar.models.outlier_reasons import reasons
from howfar.models.outlier_signs import Sign, Signs, strongest
from howfar.models.spaces import as_space
from howfar.models.vectors import MOST_COVARYING
from howfar.tables.column import Positions

if TYPE_CHECKING:
    from matplotlib.figure import Figure

METHODS = ("auto", "knn", "lof", "mahalanobis", "density")
_USUAL_K = 20
# The metrics under which being large, or against the columns' correlations, is being far.
_OF_DIFFERENCES = (
    "manhattan",
    "euclidean",
    "sqeuclidean",
    "minkowski",
    "chebyshev",
    "gower",
    "seuclidean",
    "mahalanobis",
)
_MOST_CELLS = 1 << 27


def outliers(
    data: Any,
    method: str = "auto",
    *,
    k: int | None = None,
    share: float | None = None,
    covariance: str | None = None,
    bandwidth: float | None = None,
    **options: Any,
) -> "Outliers":
    """Score how unlike the rest each row is.

    data: a Space, or anything that makes one with `options`.
    method: "auto", "knn", "lof", "mahalanobis" or "density".
    k: how many neighbours a row is judged by: 20, or a quarter of a small table.
    share: the share of rows to flag. Without it, those whose scores are far beyond the others' are.
    covariance: for mahalanobis, "shrunk" (the default) or "robust".
    bandwidth: for density. Without it, the usual distance to the k-th neighbour.
    """
    check_choice("method", method, METHODS)
    check_choice("covariance", covariance, ("shrunk", "robust", None))
    for name, value, owner in (("covariance", covariance, "mahalanobis"), ("bandwidth", bandwidth, "density")):
        if value is not None and method != owner:
            raise InputError(f"Only {owner} has a {name}. Pass method={owner!r}, or leave it out.")
    if share is not None and not (isinstance(share, float | np.floating) and 0 < share < 1):
        raise InputError(f"The share to flag must be between 0 and 1, such as 0.01, not {share!r}.")
    bandwidth = None if bandwidth is None else positive("bandwidth", bandwidth)
    space = as_space(data, options)
    enough_rows(len(space), 3, "Finding outliers")
    k = max(min(_USUAL_K, len(space) // 4), 1) if k is None else whole_number("k", k)
    signs = Signs(space, k)
    return Outliers(signs, method, *_sign(signs, method, k, covariance or "shrunk", bandwidth), share)


def _sign(signs: Signs, method: str, k: int, covariance: str, bandwidth: float | None) -> tuple[Sign, str]:
    """Return a method's scores, and what they are."""
    space = signs.space
    metric = space.view.metric.name
    near = f"mean {metric} distance to the {k} nearest rows"
    if method == "knn":
        return signs.isolation(), f"the {near}"
    if method == "lof":
        return signs.local_factor(), f"how many times denser the {k} nearest rows are, by {metric} distance"
    if method == "density":
        return signs.sparseness(bandwidth), f"minus the log of a Gaussian kernel density, by {metric} distance"
    if method == "mahalanobis":
        instead = f", in place of the space's {metric}" * (metric != "mahalanobis")
        return signs.mahalanobis(covariance), f"the {covariance} Mahalanobis distance from the centre{instead}"
    if metric in _OF_DIFFERENCES and len(space.view.vector_owners) <= min(MOST_COVARYING, _MOST_CELLS / len(space)):
        others = [signs.extremeness(), signs.mismatch()]
        what = f"three signs: the {near}, and the Euclidean and Mahalanobis distances from the centre"
    else:
        others, what = [signs.remoteness()], f"two signs: the {near}, and the median distance to any row"
    combined = strongest([signs.isolation(), *others])
    return combined, f"the strongest of {what}; each in interquartile ranges above its median"


class Outliers(Displayed):
    """`scores` (higher is stranger), `flagged` and `ids` are in row order."""

    def __init__(self, signs: Signs, method: str, sign: Sign, meaning: str, share: float | None) -> None:
        self._signs, self._blame, self._meaning = signs, sign.blame, meaning
        self.space = signs.space
        self.method, self.scores, self.ids = method, sign.scores, signs.space.ids
        self._order = np.argsort(-self.scores, kind="stable")
        self._ranks = np.argsort(self._order) + 1
        self._is_far_out = self._ranks <= sign.far_out().sum()
        self.flagged = self._is_far_out if share is None else self._ranks <= max(round(share * len(self._order)), 1)

    @property
    def summary(self) -> list[str]:
        count, rows = int(self.flagged.sum()), len(self.scores)
        found = f"{count:,} of {rows:,} rows {'is' if count == 1 else 'are'} flagged."
        sentences = [
            found if count else f"None of the {rows:,} rows is far from the rest.",
            f"The score is {self._meaning}.",
            "An extreme row is very large or small, but keeps to the usual pattern. A strange row does not.",
        ]
        if endless := np.count_nonzero(self.scores == np.inf):
            sentences[0] = f"{found} The score is infinite for {endless:,}, which another metric may tell apart."
        return sentences

    def top(self, n: int = 10) -> Any:
        """Return the n strangest rows, each explained whether it is flagged or not. See `to_frame`."""
        rows = self._order[: whole_number("n", n)]
        return in_library(self._frame(rows, rows), self.space.table.library)

    def to_frame(self) -> Any:
        """Return every row, in order: id, score, rank, flagged and, for flagged rows, kind, columns and why."""
        frame = self._frame(np.arange(len(self.scores)), np.flatnonzero(self.flagged))
        return in_library(frame, self.space.table.library)

    def plot(self) -> "Figure":
        """Draw the scores from the highest down, with the flagged rows marked."""
        from howfar.plots.scores import ranked_scores

        return ranked_scores(self.scores[self._order], int(self.flagged.sum()), self.ids[self._order[:3]].tolist())

    def _frame(self, rows: Positions, explained: Positions) -> pl.DataFrame:
        frame = pl.DataFrame({"score": self.scores[rows], "rank": self._ranks[rows], "flagged": self.flagged[rows]})
        frame.insert_column(0, self.space.table.ids.gather(rows).alias("id"))
        texts = [pl.repeat(None, len(rows), dtype=pl.String, eager=True).alias(n) for n in ("kind", "columns", "why")]
        if len(explained):
            found = reasons(self.space, explained, self._blame(explained), self._signs.nearest[1], ~self._is_far_out)
            texts = [cells.scatter(np.flatnonzero(np.isin(rows, explained)), found[cells.name]) for cells in texts]
        return frame.with_columns(texts)

    def _table(self) -> dict[str, list[Any]]:
        rows = self._order[: min(int(self.flagged.sum()), 10)]
        return self._frame(rows, rows)["id", "score", "kind", "why"].to_dict(as_series=False) if len(rows) else {}
