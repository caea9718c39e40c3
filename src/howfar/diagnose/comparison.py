"""Metrics and scalings side by side."""

from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from howfar.diagnose.recipes import Candidate, affordable, candidates, own_candidate
from howfar.diagnose.result import Result
from howfar.diagnose.samples import affordable_rows, at_most, in_memory, said_sample
from howfar.diagnose.trials import MOST_SCORED, Labelled, Outcome, Trials
from howfar.display import listed
from howfar.errors import HowfarError, InputError, check_choice
from howfar.models.spaces import as_space
from howfar.tables.column import Floats, Positions
from howfar.tables.explanation import as_frame
from howfar.tables.sampling import Sample
from howfar.tables.space import Space

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_METRICS = ("manhattan", "euclidean", "chebyshev", "cosine", "mahalanobis", "gower")
_SCALES = ("standard", "robust", "minmax", "rank", "none")
_QUERIES, _PAIRED = 1000, 500
_VOTERS = (1, 5, 15, 51)
_SAME_OVERLAP = 0.95
_MOST_CHANGED = 10


def compare(
    data: Any,
    metrics: Any = None,
    scales: Any = None,
    target: Any = None,
    *,
    k: int = 10,
    seed: int = 0,
    **options: Any,
) -> "Comparison":
    """Say how far the choice of metric and scaling changes the neighbours and, with a target, which predicts best.

    data: a `Space` or anything that makes one; `options` are `Space`'s.
    metrics, scales: each metric is tried with each scale. Without either, common ones are tried one change at a time.
    k: how many neighbours the overlap is of.
    """
    if isinstance(k, bool) or not isinstance(k, int | np.integer) or k < 1:
        raise InputError(f"k={k!r}, but it is a number of neighbours. Give a whole number, 1 or more.")
    if metrics is not None and not isinstance(data, Space) and "metric" not in options:
        # The table is read for the first metric, since one on text may have nothing for the default to compare.
        metrics = [metrics] if isinstance(metrics, str) or callable(metrics) else list(metrics)
        options |= {"metric": metrics[0]} if metrics else {}
    space, notes = in_memory(as_space(data, options | {"target": target, "seed": seed}), seed)
    if len(space) < 3:
        raise InputError(f"There are only {len(space)} rows, so every distance finds the same neighbours. Give more.")
    is_default = metrics is None and scales is None
    wanted, left_out = _usual(space) if is_default else (candidates(space, metrics, scales), [])
    most = affordable_rows(space)
    rows, searched = Sample(most, seed).positions(len(space)), at_most(space, most, seed)
    k = min(int(k), max((len(rows) - 1) // 2, 1))
    sample, pairs = Sample(_QUERIES, seed), np.triu_indices(min(_PAIRED, len(rows)), 1)
    notes += said_sample("Neighbours are from", len(rows), len(space), seed)
    notes += said_sample("The overlap is for", min(_QUERIES, len(rows)), len(space), seed)
    notes += said_sample("The rank correlation is within", _PAIRED, len(space), seed)
    trials = None
    if space.table.target is not None:
        labelled = Labelled.of(space)
        trials = Trials.across(labelled.at_most(most, seed), _VOTERS, MOST_SCORED, seed)
        notes += said_sample("The scores are for", trials.rows_scored, len(labelled.rows), seed)
        notes += labelled.notes

    tried: list[Candidate] = []
    lists, distances, outcomes = [], [], []
    for candidate in wanted:
        try:
            own = searched.refit(**candidate.changes) if candidate.changes else searched
            found = own.neighbors(ids=sample, k=k).indices, own.matrix(ids=Sample(_PAIRED, seed))[0][pairs]
            outcomes += [trials.run(candidate.changes)] if trials else []
        except HowfarError as error:
            if not is_default or not tried:
                raise
            left_out.append(f"Left out {candidate.name}: {error}")
            continue
        tried.append(candidate)
        lists.append(found[0])
        distances.append(found[1])
    # One k serves them all, or a difference in k would pass for one between distances.
    voters = trials.best_k(max(outcomes, key=_best_value)) if trials else None
    scored = [each[voters] for each in outcomes if voters]
    queries = rows[sample.positions(len(rows))]
    return Comparison(space, tried, queries, np.array(lists), distances, scored, voters, notes + left_out)


def _usual(space: Space) -> tuple[list[Candidate], list[str]]:
    """Return the space's own recipe and those that are one change away, and a note on any that are too slow."""
    own, (metrics, left_out) = own_candidate(space), affordable(space, _METRICS)
    others = [*candidates(space, metrics, None), *candidates(space, None, _SCALES)]
    return [own, *{each.name: each for each in others if each.name != own.name}.values()], left_out


def _best_value(outcomes: dict[int, Outcome]) -> float:
    return max(outcome.score.value for outcome in outcomes.values())


class Comparison(Result):
    """`names` are the recipes, in the order of every array here.

    overlap: recipes x recipes, the mean share of a row's neighbours that two have in common.
    rank_correlation: recipes x recipes, Spearman's between their distances.
    scores: with a target, each one's held-out `.value`, `.error` and `.baseline`, from `voters` neighbours.
    differs: whether the choice makes a difference: to the score if there is a target, and else to the neighbours.
    predicts: whether any recipe does better than no skill. None without a target.
    best: the name of the recipe with the highest score, if they differ.
    """

    def __init__(
        self,
        space: Space,
        tried: list[Candidate],
        rows: Positions,
        lists: Positions,
        distances: list[NDArray[Any]],
        outcomes: list[Outcome],
        voters: int | None,
        notes: list[str],
    ) -> None:
        self.space, self.voters, self.notes = space, voters, notes
        self._tried, self._rows, self._k = tried, rows, lists.shape[2]
        self.names = [candidate.name for candidate in tried]
        self._shared = np.array([[_shared(a, b) for b in lists] for a in lists])
        self.overlap = self._shared.mean(axis=2)
        self.rank_correlation = _rank_correlation(distances)
        self.scores = [outcome.score for outcome in outcomes]
        self.predicts = any(outcome.has_skill(len(tried)) for outcome in outcomes) if outcomes else None
        self._top = int(np.argmax([score.value for score in self.scores])) if outcomes else 0
        pairs = len(tried) * (len(tried) - 1) // 2
        self._is_worse = [bool(self.predicts) and outcomes[self._top].beats(each, pairs) for each in outcomes]
        self.differs = any(self._is_worse) if outcomes else bool(self.overlap.min() < _SAME_OVERLAP)
        self.best = self.names[self._top] if outcomes and self.differs else None

    @property
    def _library(self) -> str:
        return self.space.table.library

    @property
    def verdict(self) -> str:
        if not self.scores:
            return self._about_neighbours
        target, top = self.space.table.target_name, self.scores[self._top]
        if not self.predicts:
            return (
                f"No recipe predicts {target!r} better than chance, so there is no difference between them. The best "
                f"reaches {top}."
            )
        if len(self.names) == 1:
            return f"{self.names[0]!r} predicts {target!r} with {top}."
        if not self.differs:
            return (
                f"There is no difference beyond the noise in how well {len(self.names)} recipes of metric and scaling "
                f"predict {target!r}. The best reaches {top}."
            )
        level = [name for name, is_worse in zip(self.names, self._is_worse, strict=True) if not is_worse]
        level.remove(self.names[self._top])
        return (
            f"{self.best!r} predicts {target!r} best, with {top}. "
            + f"Within the noise of it: {listed(level, 4)}. " * bool(level)
            + f"So {self.names[0]!r} will do. " * (self.names[0] in level)
            + f"The lowest score is {min(score.value for score in self.scores):.3f}."
        )

    @property
    def _about_neighbours(self) -> str:
        if len(self.names) == 1:
            return "There is only one recipe, so there is nothing to set beside it."
        if (least := self.overlap.min()) >= _SAME_OVERLAP:
            return f"There is no difference in the neighbours: any two share at least {least:.0%}."
        others = sorted(zip(self.overlap[0, 1:], self.names[1:], strict=True))
        ends = " to ".join(f"{share:.0%} ({name!r})" for share, name in dict.fromkeys((others[0], others[-1])))
        keep = "the other recipe keeps" if len(others) == 1 else "the other recipes keep from"
        return f"The choice changes the neighbours: {keep} {ends} of a row's {self._k} nearest under {self.names[0]!r}."

    @property
    def summary(self) -> list[str]:
        sentences = [self.verdict, *[self._about_neighbours] * bool(self.scores and len(self.names) > 1)]
        if self.overlap.min() < _SAME_OVERLAP:
            ids = self.space.ids[self._rows[self._unsteady[0][:5]]].tolist()
            sentences.append(f"The rows whose neighbours change most are {listed(ids)}.")
            sentences += ["Only a target can say which is better: name one with target=."] * (not self.scores)
        legend = f"Overlap and rank correlation are with {self.names[0]!r}."
        legend += f" Scores are held out, with k={self.voters}." * bool(self.scores)
        return [*sentences, " ".join([legend, *self.notes])]

    def _table(self) -> dict[str, list[Any]]:
        table = {
            "metric": [candidate.metric for candidate in self._tried],
            "scale": [candidate.scale for candidate in self._tried],
            "overlap": self.overlap[0].tolist(),
            "rank_correlation": self.rank_correlation[0].tolist(),
        }
        if self.scores:
            _, values, errors, baselines = map(list, zip(*self.scores, strict=True))
            table |= {"score": values, "standard_error": errors, "baseline": baselines}
        return table

    @property
    def _unsteady(self) -> tuple[Positions, Floats]:
        """The sampled rows, from the least steady, and each one's mean overlap between two different recipes."""
        count = len(self.names)
        steadiness = self._shared[~np.eye(count, dtype=bool) | (count == 1)].mean(axis=0)
        return np.argsort(steadiness, kind="stable"), steadiness

    @property
    def changed(self) -> Any:
        """A frame of the rows whose neighbours change most: id, and the mean overlap between two recipes."""
        order, steadiness = self._unsteady
        top = order[:_MOST_CHANGED]
        return as_frame({"id": self.space.ids[self._rows[top]].tolist(), "overlap": steadiness[top]}, self._library)

    def plot(self, kind: str = "overlap") -> "Figure":
        """Draw the agreement between recipes, as "overlap" or "rank_correlation", or their "scores"."""
        from howfar.plots.metrics import agreement, scores

        check_choice("kind", kind, ("overlap", "rank_correlation", "scores"))
        if kind == "overlap":
            return agreement(self.names, self.overlap, f"Share of the {self._k} nearest that two have in common")
        if kind == "rank_correlation":
            return agreement(self.names, self.rank_correlation, "Rank correlation between distances")
        if not self.scores:
            raise InputError("There are no scores without a target. Name one with target=.")
        measures, values, errors, baselines = zip(*self.scores, strict=True)
        return scores(self.names, values, errors, baselines[0], measures[0])


def _shared(a: Positions, b: Positions) -> Floats:
    """Return for each row the share of its list in `a` that is also in `b`."""
    both = np.sort(np.hstack([a, b]), axis=1)
    return np.asarray((both[:, 1:] == both[:, :-1]).sum(axis=1) / a.shape[1])


def _rank_correlation(distances: list[NDArray[Any]]) -> Floats:
    """A recipe whose distances are all equal has none."""
    ranks = np.array([pl.Series(each).rank().to_numpy() for each in distances], np.float64)
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.atleast_2d(np.corrcoef(ranks))
