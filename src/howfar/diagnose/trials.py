"""Cross-validation of neighbour prediction, with all preparation fitted inside each training fold."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from howfar.diagnose.twins import find_twins
from howfar.engine.nearest import nearest
from howfar.errors import InputError
from howfar.models import voting
from howfar.models.targets import read_target
from howfar.tables.column import Positions
from howfar.tables.space import Space
from howfar.tables.table import Table

USUAL_K = 15
FEWEST_ROWS = 20
_FOLDS = 5
# How often noise may pass for a difference.
_FALSE_ALARMS = 0.005
MOST_SCORED = 4000


class Labelled(NamedTuple):
    """Rows of a space that have a target. Rows of one group are related, and stay on one side of any split."""

    space: Space
    rows: Positions
    values: NDArray[Any]
    groups: Positions
    class_count: int

    @classmethod
    def of(cls, space: Space) -> "Labelled":
        target = read_target(space.table)
        if len(target.rows) < FEWEST_ROWS:
            raise InputError(
                f"Only {len(target.rows)} rows have a {target.name!r}, too few to score. Give {FEWEST_ROWS} or more."
            )
        if len(target.classes) > len(target.rows) / 2:
            raise InputError(
                f"The target {target.name!r} has {len(target.classes):,} classes in {len(target.rows):,} rows, so most "
                "are never seen twice. Choose another column."
            )
        groups = _related(space)[target.rows]
        groups = groups if np.count_nonzero(np.bincount(groups)) >= FEWEST_ROWS else np.arange(len(groups))
        return cls(space, target.rows, target.values, groups, len(target.classes))

    @property
    def notes(self) -> list[str]:
        are_grouped = bool(np.bincount(self.groups).max() > 1)
        return ["Rows that are equal or share an id were kept in one fold, so that none predicts itself."] * are_grouped

    def take(self, which: Any) -> "Labelled":
        return self._replace(rows=self.rows[which], values=self.values[which], groups=self.groups[which])

    def deal(self, hands: int, seed: int) -> Positions:
        """Return a hand for each row, at random, with every class spread evenly."""
        _, firsts, group = np.unique(self.groups, return_index=True, return_inverse=True)
        luck = np.random.default_rng(seed).permutation(len(firsts))
        order = np.lexsort((luck, self.values[firsts])) if self.class_count else luck
        hand = np.empty(len(order), np.int64)
        hand[order] = np.arange(len(order)) % hands
        return hand[group]

    def at_most(self, count: int, seed: int) -> "Labelled":
        if len(self.rows) <= count:
            return self
        return self.take(np.sort(np.random.default_rng(seed).permutation(len(self.rows))[:count]))


def _related(space: Space) -> Positions:
    """Return a group for each row. Copies of a row are in its group, and so are rows with its id."""
    twins, ids, rows = find_twins(space), space.table.ids, np.arange(len(space))
    copies = twins.groups if twins.are_copies else rows
    if ids.n_unique() == len(ids):
        return copies
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    owners = len(rows) - 1 + ids.rank("dense").to_numpy().astype(np.int64)
    links = coo_array((np.ones(len(rows)), (copies, owners)), shape=(2 * len(rows), 2 * len(rows)))
    return np.asarray(connected_components(links, directed=False)[1][copies], np.int64)


class Outcome(NamedTuple):
    """Predictions for rows that were held out."""

    truth: NDArray[Any]
    predicted: NDArray[Any]
    is_class: bool

    @property
    def score(self) -> voting.Score:
        return voting.score(*self)

    def has_skill(self, tries: int = 1) -> bool:
        """Return whether the score is above that of no skill by more than the luck of the best of `tries`."""
        score = self.score
        error = score.error
        if self.is_class:
            # A rare class whose few rows all happen to be right shows no spread, so chance's own error counts too.
            classes, counts = np.unique(self.truth, return_counts=True)
            rates = np.bincount(self.predicted, minlength=classes[-1] + 1)[classes] / len(self.truth)
            error = max(error, math.sqrt(np.sum(rates * (1 - rates) / counts)) / len(classes))
        return score.value - score.baseline > _margin(tries) * error + 1e-12

    def beats(self, other: "Outcome", tries: int = 1) -> bool:
        """Return whether this is better, on the same rows, by more than the luck of the best of `tries`."""
        differences = voting.row_scores(*self) - voting.row_scores(*other)
        error = voting.standard_error(differences)
        if self.is_class:
            counts = np.bincount(self.truth)
            disagree = (self.predicted == self.truth) != (other.predicted == self.truth)
            error = max(error, math.sqrt(np.sum(disagree / counts[self.truth] ** 2.0)) / np.count_nonzero(counts))
        # A gain within the score's own error is too small to act on, however sure.
        return bool(differences.mean() > max(_margin(tries) * error, self.score.error) + 1e-12)


def _margin(tries: int) -> float:
    return NormalDist().inv_cdf(1 - _FALSE_ALARMS / max(tries, 1))


@dataclass(frozen=True, eq=False)
class Fold:
    """`space` is fitted on the training rows alone, whose targets are `values`."""

    space: Space
    values: NDArray[Any]
    class_count: int
    queries: Table
    truth: NDArray[Any]

    @classmethod
    def of(cls, train: Labelled, test: Labelled) -> "Fold":
        space = train.space.refit(train.rows)
        return cls(space, train.values, train.class_count, test.space.table.take(test.rows), test.values)

    def predict(self, indices: Positions, distances: NDArray[Any]) -> NDArray[Any]:
        """Return the mean of each query's neighbours, or the class that is commonest among them for its size.

        Balanced accuracy counts all classes alike, and by a plain majority a rare one would hardly ever win.
        """
        if not self.class_count:
            return voting.predictions(self.values, indices, distances, 0)
        classes = self.values[indices]
        # One stray row of a tiny class must not outvote all the others.
        sizes = np.maximum(np.bincount(self.values), indices.shape[1])
        votes = voting.vote_weights(distances) / sizes[classes]
        return voting.likeliest(voting.class_probabilities(classes, votes, self.class_count), classes)


Changes = Mapping[str, Any]


class Trials:
    """Folds on which any number of choices can be scored, each on the same rows."""

    def __init__(self, folds: Sequence[Fold], ks: Iterable[int]) -> None:
        self.folds = folds
        self.rows_scored = sum(len(fold.truth) for fold in folds)
        fewest, wanted = min(len(fold.values) for fold in folds), sorted(set(ks))
        self.ks = [k for k in wanted if k <= fewest // 2] or [min(wanted[0], fewest)]
        self.usual_k = min(self.ks, key=lambda k: abs(k - USUAL_K))

    @classmethod
    def across(cls, labelled: Labelled, ks: Iterable[int], most_scored: int, seed: int) -> "Trials":
        """Make as many of five folds as it takes to score `most_scored` rows."""
        hands, folds, left = labelled.deal(_FOLDS, seed), [], most_scored
        for hand in range(_FOLDS):
            test = labelled.take(hands == hand).at_most(left, seed)
            folds.append(Fold.of(labelled.take(hands != hand), test))
            if not (left := left - len(test.rows)):
                break
        return cls(folds, ks)

    def run(self, changes: Changes | Callable[[Fold], Changes]) -> dict[int, Outcome]:
        """Return the outcome for each k, from one search in each fold. `changes` are arguments of `Space.refit`."""
        predicted: dict[int, list[NDArray[Any]]] = {k: [] for k in self.ks}
        for fold in self.folds:
            own = changes(fold) if callable(changes) else changes
            space = fold.space.refit(**own) if own else fold.space
            # A fold is asked once, so an index would not repay its making.
            distances, indices = nearest(space.source(fold.queries), self.ks[-1], leave_out_own=False)
            for k, parts in predicted.items():
                parts.append(fold.predict(indices[:, :k], distances[:, :k]))
        truth, is_class = np.concatenate([fold.truth for fold in self.folds]), bool(self.folds[0].class_count)
        return {k: Outcome(truth, np.concatenate(parts), is_class) for k, parts in predicted.items()}

    def best_k(self, outcomes: Mapping[int, Outcome]) -> int:
        """Return the usual k, unless another beats it by more than the noise."""
        best = max(outcomes, key=lambda k: outcomes[k].score.value)
        return best if outcomes[best].beats(outcomes[self.usual_k], len(outcomes)) else self.usual_k
