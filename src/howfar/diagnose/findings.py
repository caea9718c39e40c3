"""What an audit finds."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from howfar.tables.preparation import read_weights
from howfar.tables.space import Space


@dataclass(frozen=True)
class Finding:
    """One reason to doubt a distance.

    evidence: the numbers behind the message, by name.
    options: the fix as arguments of `Space.refit`, where an option can fix it.
    is_severe: whether the neighbours may mean nothing until it is fixed.
    """

    code: str
    columns: list[str]
    message: str
    fix: str
    evidence: dict[str, float]
    options: dict[str, Any] = field(default_factory=dict)
    is_severe: bool = False

    def __str__(self) -> str:
        return f"{self.code}: {self.message} {self.fix}"


def builtin_name(space: Space) -> str:
    """Return the name of a space's metric, unless it is a user's own, which may have any name."""
    return space.view.metric.name if space.view.metric.is_builtin else ""


def without(space: Space, columns: Sequence[str]) -> dict[str, Any]:
    """Return the arguments of `Space.refit` that leave columns out."""
    return {"weights": read_weights(space.choices.weights, space.table) | dict.fromkeys(columns, 0.0)}


def ignoring(columns: Sequence[str]) -> str:
    """Return the option that leaves columns out, if it is short enough to read."""
    return f"ignore={list(columns)!r}" if len(columns) <= 12 else "ignore="
