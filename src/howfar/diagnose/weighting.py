"""Learn a weight for each column, so that near rows have like targets.

Each row is predicted from its nearest others, each of which counts as exp(-distance), as in neighbourhood components
analysis. The weights go down the gradient of the squared error, and the neighbours are found afresh in each round.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from howfar.diagnose.recipes import under
from howfar.tables.column import Floats
from howfar.tables.preparation import read_weights
from howfar.tables.sampling import Sample
from howfar.tables.space import Space

_ROUNDS, _STEPS, _RATE = 4, 10, 0.12
_CANDIDATES, _CELLS, _MOST_COLUMNS = 40, 2_000_000, 500
# A column must earn this share of the error to keep an average weight.
_COST = 0.01
_NEGLIGIBLE = 0.05


def learn_weights(
    space: Space,
    scale: str,
    values: NDArray[Any],
    is_class: bool,
    ties: Mapping[str, float],
    seed: int,
    most_queries: int = 800,
) -> dict[str, float]:
    """Return weights by column, for the Manhattan distance between rows whose targets are `values`.

    `ties` is the columns' `relevance`, and past a few hundred the least relevant get 0. The others' mean is 1.
    """
    least_relevant = sorted(ties, key=lambda name: -ties[name])[_MOST_COLUMNS:]
    given = read_weights(space.choices.weights, space.table) | dict.fromkeys(least_relevant, 0.0)
    space = space.refit(**under(space, "manhattan"), scale=scale, weights=given)
    votes = space.view.votes
    k = min(_CANDIDATES, len(space) - 1)
    queries = int(np.clip(_CELLS // (k * len(space.view.owners)), 100, most_queries))
    before = np.array([given.get(vote[0], 1.0) for vote in votes])

    def by_name(weights: Floats) -> dict[str, float]:
        return {name: float(weight) for vote, weight in zip(votes, weights, strict=True) for name in vote}

    # Each round takes rows from the table, which costs time for every column in it, weighed or not.
    weighed = {name: space.table.columns[name] for vote in votes for name in vote}
    table = replace(space.table, columns=weighed, id_name=None, target_name=None)
    space = Space.of_table(table, replace(space.choices, weights=by_name(before)))
    logs = np.zeros(len(votes))
    for done in range(_ROUNDS):
        sample = Sample(queries, seed + done)
        rows = sample.positions(len(space))
        near = space.refit(weights=by_name(before * np.exp(logs))).neighbors(ids=sample, k=k).indices
        parts = np.nan_to_num(space.parts(np.repeat(rows, k), near.ravel())[0])
        if not done:
            unit = parts.max() or 1  # or the squares could overflow
            logs -= np.log(unit * (parts / unit).sum(axis=1).reshape(-1, k).std(axis=1).mean() or 1)
        logs = _descend(logs, parts, *_aims(values, is_class, rows, near))
    factors = np.exp(logs - logs.max())
    weights = np.where(factors < _NEGLIGIBLE, 0, factors * before)
    return given | by_name(np.array([float(f"{weight:.2g}") for weight in weights / weights.mean()]))


def _aims(values: NDArray[Any], is_class: bool, rows: Any, near: Any) -> tuple[Floats, Floats]:
    """Return by how much each neighbour would miss its row's target, and how much each row matters."""
    if is_class:
        return (values[near] != values[rows, None]) * 1.0, 1 / np.bincount(values)[values[rows]]
    return (values[near] - values[rows, None]) / (np.ptp(values) or 1), np.ones(len(rows))


def _descend(logs: Floats, parts: Floats, misses: Floats, importance: Floats) -> Floats:
    """Take some of Adam's steps on the logarithm of the error."""
    mean, power = np.zeros_like(logs), np.zeros_like(logs)
    for step in range(1, _STEPS + 1):
        weights = np.exp(logs)
        # BLAS would spend longer waking its threads than multiplying.
        distances = np.einsum("pv,v->p", parts, weights).reshape(misses.shape)
        say = np.exp(distances.min(axis=1, keepdims=True) - distances)
        say /= say.sum(axis=1, keepdims=True)
        miss = (say * misses).sum(axis=1, keepdims=True)
        pull = 2 * importance[:, None] * miss * say * (miss - misses) / (importance @ miss[:, 0] ** 2 + 1e-12)
        gradient = weights * np.einsum("p,pv->v", pull.ravel(), parts) + _COST * weights / weights.mean()
        mean, power = 0.7 * mean + 0.3 * gradient, 0.9 * power + 0.1 * gradient**2
        logs = logs - _RATE * mean / (1 - 0.7**step) / (np.sqrt(power / (1 - 0.9**step)) + 1e-12)
    return logs
