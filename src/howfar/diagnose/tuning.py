"""Search for the distance whose neighbours best predict a target."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from howfar.diagnose.recipes import Candidate, affordable, candidates, own_candidate, under
from howfar.diagnose.relevance import relevance
from howfar.diagnose.result import Result
from howfar.diagnose.samples import MOST_REFERENCES, affordable_rows, in_memory, said_sample
from howfar.diagnose.trials import MOST_SCORED, Changes, Fold, Labelled, Outcome, Trials
from howfar.diagnose.weighting import learn_weights
from howfar.errors import HowfarError, InputError, check_choice
from howfar.models.spaces import as_space
from howfar.models.voting import Score
from howfar.tables.preparation import read_weights
from howfar.tables.space import Space
from howfar.tables.table import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_POWERS = {"minkowski:p=0.5": 0.5, "manhattan": 1, "minkowski:p=1.5": 1.5, "euclidean": 2, "minkowski:p=3": 3}
METRICS = (*_POWERS, "chebyshev", "cosine", "mahalanobis", "gower")
SCALES = ("standard", "robust", "minmax", "rank", "log")
_PLAIN = ("manhattan", "euclidean")
KS = (1, 3, 5, 9, 15, 25, 51)
_TESTED = 10_000
_SHOWN = 8


class Entry(NamedTuple):
    """A candidate's cross-validated outcomes within the search, and the k chosen for it."""

    candidate: Candidate
    outcomes: dict[int, Outcome]
    k: int

    @classmethod
    def of(cls, candidate: Candidate, trials: Trials, changes: Changes | Callable[[Fold], Changes]) -> "Entry":
        outcomes = trials.run(changes)
        return cls(candidate, outcomes, trials.best_k(outcomes))

    @property
    def outcome(self) -> Outcome:
        return self.outcomes[self.k]

    @property
    def value(self) -> float:
        return self.outcome.score.value


def tune(
    data: Any,
    target: Any = None,
    *,
    metrics: Any = None,
    scales: Any = None,
    ks: Any = None,
    weigh: bool = True,
    seed: int = 0,
    **options: Any,
) -> "Tuning":
    """Search metrics, scalings, Minkowski p, k and column weights, and score the winner on rows that were set aside.

    data: a `Space` or anything that makes one; `options` are `Space`'s. Its own distance is the default, which is kept
        unless another beats it by more than the noise.
    metrics, scales, ks: what to try, in place of the usual ones.
    weigh: whether to learn column weights too.
    """
    ks = list(KS if ks is None else np.ravel(ks).tolist())
    if not ks or not all(type(k) is int and k > 0 for k in ks):
        raise InputError(f"ks={ks!r}, but they are numbers of neighbours. Give whole numbers, 1 or more.")
    whole = as_space(data, options | {"target": target, "seed": seed})
    space, notes = in_memory(whole, seed)
    labelled = Labelled.of(space)
    is_set_aside = labelled.deal(4, seed) == 0
    test, train = labelled.take(is_set_aside).at_most(_TESTED, seed), labelled.take(~is_set_aside)
    if (test.values == test.values[0]).all():
        raise InputError(
            f"Nearly all rows have the same {space.table.target_name!r}, so those set aside for the score cannot tell "
            "good from bad. Give more rows with its other values."
        )
    searched = train.at_most(affordable_rows(space), seed)
    trials = Trials.across(searched, ks, MOST_SCORED, seed)

    entries, left_out = _search(space, trials, metrics, scales)
    weighted, default = _weigher(seed), entries[0]
    if weigh:
        entries += [Entry.of(each, trials, partial(weighted, each)) for each in _to_weigh(trials, entries)]

    best = max(entries, key=lambda entry: entry.value)
    tries = len(entries)
    winner = best if best.outcome.has_skill(tries) and best.outcome.beats(default.outcome, tries) else default
    last = Fold.of(train.at_most(MOST_REFERENCES, seed), test)
    changes = weighted(winner.candidate, last) if winner.candidate.has_learned_weights else winner.candidate.changes
    (of_default,) = Trials([last], [default.k]).run({}).values()
    (held_out,) = [of_default] if winner is default else Trials([last], [winner.k]).run(changes).values()
    notes += [
        *said_sample("The search used", len(searched.rows), len(train.rows), seed),
        *said_sample("It scored candidates on", trials.rows_scored, len(searched.rows), seed),
        *labelled.notes,
        *left_out,
    ]
    tuned = whole.refit(**changes) if changes else whole
    return Tuning(tuned, space.table, winner, entries, held_out, of_default.score, seed, notes)


def _search(space: Space, trials: Trials, metrics: Any, scales: Any) -> tuple[list[Entry], list[str]]:
    """Return the space's own distance and then its rivals, and notes on the usual metrics that were left out."""
    own = own_candidate(space)
    wanted, left_out = affordable(space, METRICS) if metrics is None else (metrics, [])
    rivals = [each for each in candidates(space, wanted, SCALES if scales is None else scales) if each.name != own.name]
    entries = [Entry.of(own, trials, {})]

    def enter(candidate: Candidate) -> None:
        try:
            entries.append(Entry.of(candidate, trials, candidate.changes))
        except HowfarError as error:
            if metrics is not None:
                raise
            left_out.append(f"Left out {candidate.metric}: {error}")

    # A scaling that suits the plain metrics suits the others, some of which take many times as long.
    later = [each for each in rivals if metrics is None and scales is None and each.metric not in _PLAIN]
    for each in rivals:
        if each not in later:
            enter(each)
    worth_trying = (None, *_best_scales(entries))
    for each in later:
        if each.scale in worth_trying:
            enter(each)
    return entries, list(dict.fromkeys(left_out))


def _best_scales(entries: list[Entry]) -> list[str | None]:
    """Return the first scaling and the best, under the plain metrics."""
    plain = [entry for entry in entries if entry.candidate.metric in _PLAIN]
    return [each.candidate.scale for each in (plain[0], max(plain, key=lambda entry: entry.value))] if plain else []


def _to_weigh(trials: Trials, entries: list[Entry]) -> list[Candidate]:
    """Return the candidates that get learned weights."""
    scales = _best_scales(entries)
    if not scales or len(trials.folds[0].space.refit(metric="manhattan").view.votes) < 2:
        return []
    chosen = [each for each, _, _ in entries if each.metric in _PLAIN and each.scale in scales]
    return [each._replace(has_learned_weights=True) for each in chosen]


def _weigher(seed: int) -> Callable[[Candidate, Fold], Changes]:
    """Return a function that gives a candidate the weights that a fold's own training rows teach."""

    @cache
    def ties(fold: Fold) -> dict[str, float]:
        return relevance(fold.space, fold.values, bool(fold.class_count))

    @cache
    def learned(fold: Fold, scale: str) -> dict[str, float]:
        return learn_weights(fold.space, scale, fold.values, bool(fold.class_count), ties(fold), seed)

    def weighted(candidate: Candidate, fold: Fold) -> Changes:
        # A weight multiplies the part's power, so it is raised to the same power to stretch the column alike.
        power = _POWERS[candidate.metric]
        weights = {name: float(f"{weight**power:.2g}") for name, weight in learned(fold, candidate.scale).items()}
        return under(fold.space, candidate.metric) | {"scale": candidate.scale, "weights": weights}

    return weighted


@dataclass(frozen=True, repr=False)
class Tuning(Result):
    """`space` is the winner, fitted on all the rows, and `score` is from rows that the search never saw."""

    space: Space
    # The rows that were judged, which are a sample if the space does not fit in memory.
    _judged: Table
    _winner: Entry
    _entries: list[Entry]
    _held_out: Outcome
    _of_default: Score
    _seed: int
    notes: list[str]

    @property
    def _library(self) -> str:
        return self._judged.library

    @property
    def k(self) -> int:
        """How many neighbours should vote."""
        return self._winner.k

    @property
    def score(self) -> float:
        """The held-out balanced accuracy or R2."""
        return self._held_out.score.value

    @property
    def standard_error(self) -> float:
        return self._held_out.score.error

    @property
    def baseline(self) -> float:
        """The score of no skill."""
        return self._held_out.score.baseline

    @property
    def default_score(self) -> float:
        """The default distance's score on the same rows."""
        return self._of_default.value

    @property
    def kept_default(self) -> bool:
        return self._winner is self._entries[0]

    @property
    def predicts(self) -> bool:
        """Whether the score is better than chance."""
        return self._held_out.has_skill()

    @property
    def weights(self) -> dict[str, float]:
        """The winner's weights, or nothing if every column has one vote."""
        return read_weights(self.space.choices.weights, self._judged)

    @property
    def summary(self) -> list[str]:
        name, count = f"{self._winner.candidate.name!r} with k={self.k}", len(self._entries)
        sentences = [
            f"No recipe predicts {self._judged.target_name!r} better than chance, on the rows that were set aside."
        ] * (not self.predicts)
        if self.kept_default:
            why = f"of {count} candidates, none beats it by more than the noise" if count > 1 else "it has no rival"
            sentences.append(f"Kept the default, {name}: {why}.")
        else:
            sentences.append(f"The winner is {name}, of {count} candidates.")
        sentences.append(
            f"On {len(self._held_out.truth):,} rows that the search never saw (a sample, with seed {self._seed}): "
            f"{self._held_out.score}." + f" The default scores {self.default_score:.3f}." * (not self.kept_default)
        )
        if self._winner.candidate.has_learned_weights:
            heavy = sorted(self.weights.items(), key=lambda item: -item[1])
            spelled = ", ".join(f"{column!r} {weight:g}" for column, weight in heavy[:12])
            sentences.append(f"Weights: {spelled}{', ...' * (len(heavy) > 12)}.")
        legend = "The search's own scores rank the candidates, and flatter the best of them."
        return [*sentences, " ".join([legend, *self.notes])]

    def _table(self) -> dict[str, list[Any]]:
        entries = sorted(self._entries, key=lambda entry: (entry is not self._winner, -entry.value))
        return {
            "metric": [entry.candidate.metric for entry in entries],
            "scale": [entry.candidate.scale for entry in entries],
            "learned_weights": [entry.candidate.has_learned_weights for entry in entries],
            "k": [entry.k for entry in entries],
            "search_score": [entry.value for entry in entries],
            "standard_error": [entry.outcome.score.error for entry in entries],
            "chosen": [entry is self._winner for entry in entries],
        }

    def _cells(self) -> list[list[str]]:
        return super()._cells()[: _SHOWN + 1]

    def plot(self, kind: str = "p") -> "Figure":
        """Draw the score against Minkowski's "p", the best candidates' "scores", or the winner's "weights"."""
        from howfar.plots import columns, metrics

        check_choice("kind", kind, ("p", "scores", "weights"))
        if kind == "weights":
            votes = self.weights or {name: 1.0 for vote in self.space.view.votes for name in vote}
            return columns.column_bars("Weights", list(votes), list(votes.values()), np.ones(len(votes)), "one vote")
        score = self._entries[0].outcome.score
        if kind == "p":
            scale = self._winner.candidate.scale or SCALES[0]
            curve = sorted(
                (_POWERS[each.metric], outcomes[self.k].score)
                for each, outcomes, _ in self._entries
                if each.metric in _POWERS and each.scale == scale and not each.has_learned_weights
            )
            if len(curve) > 1:
                powers, values, errors = zip(*((p, own.value, own.error) for p, own in curve), strict=True)
                return metrics.against_p(powers, values, score.name, errors)
        top = sorted(self._entries, key=lambda entry: -entry.value)[:15]
        _, values, errors, _ = zip(*(entry.outcome.score for entry in top), strict=True)
        return metrics.scores([entry.candidate.name for entry in top], values, errors, score.baseline, score.name)
