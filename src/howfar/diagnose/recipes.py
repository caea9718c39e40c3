"""The choices that `compare` and `tune` set side by side."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

from howfar.errors import InputError, check_choice
from howfar.tables.gower import find_for_table
from howfar.tables.scaling import SCALES
from howfar.tables.space import Space

_MOST_COLUMNS = 200
_ON_VECTORS = ("cosine", "mahalanobis")


class Candidate(NamedTuple):
    """`changes` are the arguments of `Space.refit`. `scale` is None where the metric ignores it."""

    metric: str
    scale: str | None
    changes: dict[str, Any]
    has_learned_weights: bool = False

    @property
    def name(self) -> str:
        return ", ".join(filter(None, (self.metric, self.scale, "weighted" * self.has_learned_weights)))


def under(space: Space, metric: Any) -> dict[str, Any]:
    """Return the arguments of `Space.refit` for another metric. Pairs with no distance are treated as before."""
    return {"metric": metric} | {name: value for name, value in space.choices.params.items() if name == "undefined"}


def own_candidate(space: Space) -> Candidate:
    choices = space.choices
    return _candidate(choices.metric, choices.params, choices.scale, {})


def candidates(space: Space, metrics: Any, scales: Any) -> list[Candidate]:
    """Return every metric with every scale. None stands for the space's own."""
    choices, found = space.choices, {}
    for metric in [None] if metrics is None else _several(metrics, "metrics"):
        for scale in [choices.scale] if scales is None else _several(scales, "scales"):
            check_choice("scale", scale, SCALES)
            if metric is None:
                each = _candidate(choices.metric, choices.params, scale, {"scale": scale})
            else:
                each = _candidate(metric, {}, scale, under(space, metric) | {"scale": scale})
            # Two functions may have one name, as all lambdas do.
            found[each.name, metric if callable(metric) else None] = each
    names = [each.name for each in found.values()]
    return [
        each._replace(metric=f"{each.metric} {at + 1}") if names.count(each.name) > 1 else each
        for at, each in enumerate(found.values())
    ]


def affordable(space: Space, metrics: Sequence[str]) -> tuple[list[str], list[str]]:
    """Return the metrics that are quick on this table, and a note on the others."""
    if (preparation := space.view.preparation) is None:
        return [metric for metric in metrics if metric not in _ON_VECTORS], []
    width = sum(len(feature.vector_names()) for feature in preparation.features)
    # Cosine pays for each level of a category, and Mahalanobis for each pair of columns.
    costs = {"cosine": width - len(preparation.features), "mahalanobis": width}
    slow = [metric for metric in metrics if costs.get(metric, 0) > _MOST_COLUMNS]
    note = f"Left out {' and '.join(slow)}, for which these rows would have {width:,} columns."
    return [metric for metric in metrics if metric not in slow], [note] * bool(slow)


def spelled(metric: str, params: Mapping[str, Any]) -> str:
    """Return a metric's name with its parameters, as in "minkowski:p=3". Arrays are left out."""
    settings = ",".join(f"{name}={value}" for name, value in params.items() if isinstance(value, str | Real))
    return metric + f":{settings}" * bool(settings)


def _several(given: Any, option: str) -> list[Any]:
    several = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not several:
        raise InputError(f"The list of {option} is empty. Name some, or leave it out.")
    return several


def _candidate(metric: Any, params: Any, scale: str, changes: dict[str, Any]) -> Candidate:
    found, in_name = find_for_table(metric)
    is_scaled = found.takes == "numbers" and not found.wants_raw_columns and found.name != "gower"
    own = {name: value for name, value in {**in_name, **params}.items() if name != "undefined"}
    return Candidate(spelled(found.name, own), scale if is_scaled else None, changes)
