"""Cross-validation of a neighbour vote: which k to use, and how well it will do."""

import numpy as np

from howfar.models import voting
from howfar.models.compared import copy_numbers
from howfar.models.targets import Target
from howfar.tables.column import Positions
from howfar.tables.space import Space

FOLDS = 5
_MOST_TESTED = 10_000


class Validation:
    """Each fold is scaled and filled by the other folds' statistics, and predicted from their rows.

    `best` is the (k, vote) with the least loss. `predicted` has, for each fold, the setting that the other folds chose,
    so `score` gains nothing from the choice.
    """

    def __init__(self, space: Space, target: Target, settings: list[tuple[int, str]]) -> None:
        random = np.random.default_rng(0)
        groups = _groups(space)
        distinct = np.unique(groups, return_index=True)[1]
        folds = random.permutation(len(distinct))[groups] % FOLDS
        tested = np.sort(random.permutation(distinct)[:_MOST_TESTED])
        self.truth, class_count = target.values[tested], len(target.classes)
        guesses = np.empty((len(settings), len(tested)), target.values.dtype)
        losses = np.empty(guesses.shape)
        own_folds = [folds[tested] == fold for fold in np.unique(folds[tested])]
        for here in own_folds:
            training = np.flatnonzero(folds != folds[tested[here][0]])
            most = min(max(k for k, _ in settings), len(training))
            distances, indices = space.refit(training).neighbors(space.table.take(tested[here]), k=most)
            theirs, truth = target.values[training[indices]], self.truth[here, None]
            for at, (k, vote) in enumerate(settings):
                votes, weights = theirs[:, :k], voting.vote_weights(distances[:, :k], vote)
                if class_count:
                    support = voting.class_support(votes, weights)
                    guesses[at, here] = voting.best_supported(votes, support)
                    # The squared error of the probabilities. Only the neighbours' classes have any.
                    losses[at, here] = 1 + (weights * (support - 2 * (votes == truth))).sum(axis=1)
                else:
                    guesses[at, here] = (votes * weights).sum(axis=1)
        if class_count:
            losses /= np.bincount(self.truth)[self.truth]  # so that a rare class counts as much as a common one
        else:
            losses = ((guesses - self.truth) / np.ptp(target.values)) ** 2

        self.best = settings[int(losses.sum(axis=1).argmin())]
        self.predicted = np.empty_like(self.truth)
        for here in own_folds:
            self.predicted[here] = guesses[losses[:, ~here].sum(axis=1).argmin(), here]
        self.score = voting.score(self.truth, self.predicted, is_class=class_count > 0)


def _groups(space: Space) -> Positions:
    """Number the rows so that copies stay in one fold and are tested once: a new row will have no copy to look up.

    Where rows have many copies each, the table has few possible rows, and new ones will have copies too.
    """
    groups = copy_numbers(space)
    return np.arange(len(space)) if groups.max() < max(len(space) / 5, FOLDS) else groups
