"""The check for columns that only blur the neighbours of a target."""

from collections.abc import Iterator
from typing import Any

from numpy.typing import NDArray

from howfar.diagnose.evidence import Evidence
from howfar.diagnose.findings import Finding, ignoring, without
from howfar.diagnose.relevance import relevance
from howfar.diagnose.trials import USUAL_K, Labelled, Trials
from howfar.diagnose.weighting import learn_weights
from howfar.display import listed
from howfar.errors import InputError
from howfar.tables.raw import RawView
from howfar.tables.space import Space

_ROWS, _FEWEST_ROWS, _QUERIES = 2000, 60, 300
_LEAST_GAIN = 0.03
# Beside the largest weight.
_LIGHT = 0.3
# How many standard deviations above chance a column's own tie to the target must be.
_RELATED = 3.0


def noise_columns(evidence: Evidence) -> Iterator[Finding]:
    """Columns are suspected within each training fold, so that the gain from dropping them is a held-out one."""
    space, seed = evidence.space, evidence.seed
    if space.table.target is None or len(space.view.votes) < 2 or isinstance(space.view, RawView):
        return
    try:
        labelled = Labelled.of(space).at_most(_ROWS, seed)
    except InputError:  # a target that cannot be scored is still kept out of the distance, which may be all it is for
        return
    is_class = bool(labelled.class_count)
    if len(labelled.rows) < _FEWEST_ROWS:
        return
    if not (columns := _suspects(space.refit(labelled.rows), labelled.values, is_class, seed)):
        return
    trials = Trials.across(labelled, [USUAL_K], _ROWS, seed)
    (before,) = trials.run({}).values()
    (after,) = trials.run(lambda fold: without(space, _suspects(fold.space, fold.values, is_class, seed))).values()
    if after.has_skill() and after.beats(before) and after.score.value - before.score.value >= _LEAST_GAIN:
        yield Finding(
            "noise_columns",
            columns,
            f"{listed(columns)} show{'s' * (len(columns) == 1)} no tie to {space.table.target_name!r}. Without such "
            f"columns, the held-out {after.score.name} of neighbours' predictions rises from {before.score.value:.2f} "
            f"to {after.score.value:.2f} (± {after.score.error:.2f}, on {len(labelled.rows):,} rows).",
            f"Pass {ignoring(columns)}, or let `tune` weigh the columns.",
            {"score_with": before.score.value, "score_without": after.score.value, "error": after.score.error},
            without(space, columns),
        )


def _suspects(space: Space, values: NDArray[Any], is_class: bool, seed: int) -> list[str]:
    """Return the columns that say nothing of the target, either alone or together with others."""
    ties = relevance(space, values, is_class)
    unrelated = [vote for vote in space.view.votes if ties[vote[0]] <= _RELATED]
    if not unrelated:
        return []
    weights = learn_weights(space, "standard", values, is_class, ties, seed, _QUERIES)
    light = _LIGHT * max(weights.values())
    return [name for vote in unrelated if weights.get(vote[0], 0) < light for name in vote]
