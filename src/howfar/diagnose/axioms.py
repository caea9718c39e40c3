"""Try the four axioms of a metric, and find a small counterexample to each that fails."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from howfar.api.calls import pairwise
from howfar.diagnose import probes
from howfar.diagnose.probes import Probe
from howfar.diagnose.recipes import spelled
from howfar.diagnose.result import Result
from howfar.engine.recipe import Recipe, make_recipe
from howfar.errors import HowfarError, InputError, InputTypeError
from howfar.metrics.registry import AXIOMS
from howfar.tables.column import Flags, Floats
from howfar.tables.gower import GOWER, find_for_table
from howfar.tables.sampling import Sample
from howfar.tables.space import Space

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# What rounding may do to a distance, as a share of a typical one. A user's formula may take the root or the arccosine
# of a rounded number, which halves its digits.
_BUILTIN_SLACK, _OWN_SLACK = 1e-10, 1e-6
# Rows this alike, beside a typical pair, may be at distance 0 by rounding alone.
_ALIKE = 1e-2
_CLEAR_EXCESS = 1e-2


@dataclass(frozen=True)
class Counterexample:
    """`rows` are x, y and z, as far as needed, and it unpacks as them. A table's rows are given by id.

    `distances` are d(x, x); or d(x, y); or d(x, y) and d(y, x); or d(x, z), d(x, y) and d(y, z).
    """

    rows: tuple[Any, ...]
    distances: tuple[float, ...]
    statement: str

    def __iter__(self) -> Any:
        return iter(self.rows)

    def __str__(self) -> str:
        rows = ", ".join(f"{name} = {_written(row)}" for name, row in zip("xyz", self.rows, strict=False))
        return f"{self.statement}, for {rows}"


@dataclass(frozen=True)
class Axiom:
    """`holds` means that no counterexample was found, which is evidence and not proof."""

    holds: bool
    counterexample: Counterexample | None

    def __bool__(self) -> bool:
        return self.holds


@dataclass(frozen=True, repr=False)
class Axioms(Result):
    metric: str
    identity: Axiom
    separation: Axiom
    symmetry: Axiom
    triangle: Axiom
    tried_on: str
    _recipe: Recipe | None = None

    @property
    def is_metric(self) -> bool:
        return all(getattr(self, name) for name in AXIOMS)

    @property
    def summary(self) -> list[str]:
        if self.is_metric:
            return [f"{self.metric} keeps all four axioms on {self.tried_on}. That is evidence, not proof."]
        broken = ", ".join(name for name in AXIOMS if not getattr(self, name))
        return [f"{self.metric} is not a metric: on {self.tried_on} it breaks {broken}."]

    def _table(self) -> dict[str, list[Any]]:
        axioms = [getattr(self, name) for name in AXIOMS]
        examples = [None if axiom.holds else str(axiom.counterexample) for axiom in axioms]
        return {"axiom": list(AXIOMS), "holds": [axiom.holds for axiom in axioms], "counterexample": examples}

    def plot(self) -> "Figure":
        """Draw the unit ball beside Euclid's. A dent in it shows where the triangle inequality fails."""
        from howfar.plots.metrics import unit_balls

        grid, points = plane()
        try:
            if self._recipe is None:
                raise InputError("A table's distance has no origin.")
            metric: Any = self._recipe.metric
            own = pairwise(points, np.zeros((1, 2)), metric, undefined="nan", **self._recipe.params)
        except HowfarError:
            own = np.full(1, np.nan)
        if not (own < 1).any() or not (own > 1).any():
            raise InputError(f"{self.metric} has no unit ball around (0, 0) to draw. Minkowski metrics have one.")
        fields = {self.metric: own, "straight line": np.hypot(*points.T)}
        return unit_balls(grid, {name: field.reshape(len(grid), -1) for name, field in fields.items()})


def plane() -> tuple[Floats, Floats]:
    """Return a grid's ticks, and its points row by row."""
    grid = np.linspace(-1.6, 1.6, 161)
    return grid, np.stack(np.meshgrid(grid, grid), axis=-1).reshape(-1, 2)


def check_axioms(metric: Any, X: Any = None, *, seed: int = 0, **params: Any) -> Axioms:
    """Try identity, separation, symmetry and the triangle inequality, allowing for rounding.

    metric: a name, a function of two rows, or a `Space`, which is tried on its own rows.
    X: the rows to try, or a table's path or `Space`. Without it, rows that suit the metric are made up.
    """
    if isinstance(metric, Space):
        if X is not None:
            raise InputTypeError("A Space is tried on its own rows. Leave X out.")
        return _of_space(metric.refit(**params) if params else metric, seed)
    if isinstance(X, Space):
        return _of_space(X.refit(metric=metric, **params), seed)
    if isinstance(X, str | os.PathLike) or find_for_table(metric)[0] is GOWER:
        table = np.random.default_rng(seed).random((probes.MOST_ROWS, 3)) if X is None else X
        return _of_space(Space(table, metric=metric, **params), seed)
    recipe = make_recipe(metric, params)
    if X is None:
        tried = probes.made_up(recipe, seed)
        where = f"{sum(len(probe.rows) for probe in tried):,} made-up rows (seed {seed})"
    else:
        probe, count = probes.given(recipe, X, seed)
        tried, where = [probe], _which_rows(len(probe.rows), count, seed)
    name = spelled(recipe.metric.name, recipe.params)
    slack = _BUILTIN_SLACK if recipe.metric.is_builtin else _OWN_SLACK
    return Axioms(name, *_axioms([(probe, _differ(probe.rows)) for probe in tried], slack), where, recipe)


def _of_space(whole: Space, seed: int) -> Axioms:
    space, sample = whole.in_memory(seed), Sample(probes.MOST_ROWS, seed)
    rows, metric = sample.positions(len(space)), space.view.metric
    probe = Probe(space.ids[rows].tolist(), np.asarray(space.matrix(ids=sample)[0], np.float64))
    encoded = space.view.encode(space.table.take(rows))
    differ = _differ(encoded[:, 0] if metric.takes == "text" else encoded)
    slack = _BUILTIN_SLACK if metric.is_builtin else _OWN_SLACK
    return Axioms(metric.name, *_axioms([(probe, differ)], slack), _which_rows(len(rows), len(whole), seed))


def _which_rows(tried: int, count: int, seed: int) -> str:
    return f"the {count:,} rows given" if tried == count else f"a sample of {tried} of {count:,} rows (seed {seed})"


def _axioms(tried: list[tuple[Probe, Flags]], slack: float) -> tuple[Axiom, Axiom, Axiom, Axiom]:
    def first(search: Callable[[Floats, Flags, float], tuple[int, ...] | None], say: Callable[..., Any]) -> Axiom:
        for (rows, distances), differ in tried:
            sizes = np.abs(distances[np.isfinite(distances) & differ])
            with np.errstate(invalid="ignore"):
                found = search(distances / (np.median(sizes[sizes > 0]) if sizes.any() else 1), differ, slack)
            if found is not None:
                pairs, form = say(*found)
                values = tuple(float(distances[pair]) for pair in pairs)
                statement = form.format(*(f"{value:.6g}" for value in values))
                return Axiom(False, Counterexample(tuple(rows[at] for at in found), values, statement))
        return Axiom(True, None)

    return (
        first(_not_zero, lambda x: ([(x, x)], "d(x, x) = {}, not 0")),
        first(_not_apart, lambda x, y: ([(x, y)], "d(x, y) = {} although x and y differ")),
        first(_one_sided, lambda x, y: ([(x, y), (y, x)], "d(x, y) = {} but d(y, x) = {}")),
        first(_shorter_way, lambda x, y, z: ([(x, z), (x, y), (y, z)], "d(x, z) = {} > d(x, y) + d(y, z) = {} + {}")),
    )


def _earliest(found: Flags) -> tuple[int, ...] | None:
    return tuple(map(int, np.unravel_index(np.argmax(found), found.shape))) if found.any() else None


def _not_zero(d: Floats, differ: Flags, slack: float) -> tuple[int, ...] | None:
    return _earliest(np.abs(np.diagonal(d)) > slack)


def _not_apart(d: Floats, differ: Flags, slack: float) -> tuple[int, ...] | None:
    # A formula that takes high powers makes tiny distances honestly, so only the rounding of a zero counts as one.
    floor = 2 * np.nan_to_num(np.abs(np.diagonal(d)), posinf=0).max()
    return _earliest(differ & (d <= min(max(floor, 1e-14), slack)))


def _one_sided(d: Floats, differ: Flags, slack: float) -> tuple[int, ...] | None:
    uneven = np.abs(d - d.T) > slack * (1 + np.minimum(np.abs(d), np.abs(d.T)))
    return _earliest(uneven & np.isfinite(d + d.T)) or _earliest(uneven)


def _shorter_way(d: Floats, differ: Flags, slack: float) -> tuple[int, ...] | None:
    """Return x, y and z where the way through y is shorter than the direct one. A plain excess is preferred."""
    x, y, z = np.nonzero(d[:, None] > d[:, :, None] + d)
    excess = (d[x, z] - d[x, y] - d[y, z]) / (1 + np.abs(d[x, y]) + np.abs(d[y, z]))
    found = _earliest((excess > _CLEAR_EXCESS) & np.isfinite(excess)) or _earliest(excess > 3 * slack)
    return found and (int(x[found]), int(y[found]), int(z[found]))


def _differ(rows: Sequence[Any] | Floats) -> Flags:
    """Return which pairs of rows plainly differ."""
    if not (isinstance(rows, np.ndarray) and rows.dtype.kind == "f"):
        return np.array([[not np.array_equal(x, y) for y in rows] for x in rows])
    gaps = np.nan_to_num(pairwise(np.nan_to_num(rows), metric="chebyshev"))
    return np.asarray(gaps > _ALIKE * np.median(gaps))


def _written(row: Any) -> str:
    if not isinstance(row, np.ndarray):
        return repr(set(row) if isinstance(row, frozenset) else row)
    if row.ndim > 1 or row.dtype.kind != "f":
        return str(row.tolist())
    return f"[{', '.join([f'{value:.10g}' for value in row[:12]] + ['...'] * (len(row) > 12))}]"
