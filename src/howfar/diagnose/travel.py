"""Fit Minkowski's p, and a scale factor, to observed distances or travel times."""

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from howfar.api.calls import paired, pairwise
from howfar.diagnose.axioms import plane
from howfar.diagnose.result import Result
from howfar.diagnose.samples import said_sample
from howfar.engine.rows import Rows
from howfar.errors import InputError, check_choice
from howfar.inputs.sides import align, read_numbers
from howfar.metrics.registry import BUILTIN
from howfar.tables import names
from howfar.tables.column import Floats, Positions
from howfar.tables.sampling import Sample

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_POWERS = np.geomspace(0.25, 16, 13)
_FOLDS, _FEWEST_PAIRS, _MOST_TO_VALIDATE = 5, 5, 20_000
_KM_IN = {"km": 1.0, "miles": 1.609344, "m": 0.001}


class Model(NamedTuple):
    """`error` is the mean of abs(predicted - observed) / observed, and `rmse` is in the units of what was observed."""

    name: str
    p: float
    factor: float
    error: float
    rmse: float


@dataclass(frozen=True, repr=False)
class FittedP(Result):
    """observed = factor * minkowski(a, b, p). Errors are on pairs that the fit did not see."""

    p: float
    factor: float
    error: float
    # The fitted model, and then the rivals.
    models: tuple[Model, ...]
    notes: tuple[str, ...]
    # The unit of the distances between places, or None for plain coordinates.
    unit: str | None
    _curve: Floats
    _frames: str = field(default="polars")

    @property
    def _library(self) -> str:
        return self._frames

    @property
    def summary(self) -> list[str]:
        lengths = f" between places in {self.unit}" if self.unit else ""
        return [
            f"The best fit is {self.factor:.4g} times the Minkowski distance{lengths} with p = {self.p:.3g}. On "
            f"held-out pairs its mean error is {self.error:.1%}, and a scaled straight line's is "
            f"{self.models[1].error:.1%}.",
            *self.notes,
        ]

    def _table(self) -> dict[str, list[Any]]:
        return dict(zip(("model", *Model._fields[1:]), map(list, zip(*self.models, strict=True)), strict=True))

    def predict(self, A: Any, B: Any) -> Floats:
        """Return the fitted distance or time from each row of A to that row of B."""
        return self.factor * _lengths(_steps(*_ends(A, B), self.unit), self.p)

    def plot(self, kind: str = "error") -> "Figure":
        """Draw the "error" against p, or the unit "balls" of the fitted p, 1 and 2."""
        from howfar.plots.metrics import against_p, unit_balls

        check_choice("kind", kind, ("error", "balls"))
        if kind == "error":
            return against_p(_POWERS, self._curve, "root mean squared error of the fit", chosen=self.p)
        grid, points = plane()
        return unit_balls(grid, {f"p = {p:.3g}": _lengths(points, p).reshape(len(grid), -1) for p in (self.p, 1, 2)})


def fit_p(A: Any, B: Any, observed: Any, *, places: bool | None = None, unit: str = "km", seed: int = 0) -> FittedP:
    """Return the p and the factor that give `observed` from row i of A to row i of B, by least squares.

    places: whether rows are a latitude and a longitude in degrees. By default they are if frames' columns are so named.
    unit: "km", "miles" or "m", for the distance between places that the factor multiplies.
    """
    check_choice("unit", unit, _KM_IN)
    starts, ends = _ends(A, B)
    are_places = all(map(_axes, (starts, ends))) if places is None else places
    steps = _steps(starts, ends, unit if are_places else None)
    seen = _read_observed(observed, len(steps))
    moves = steps.any(axis=1) & (seen > 0)
    if moves.sum() < _FEWEST_PAIRS:
        raise InputError(
            f"Only {moves.sum()} pairs have different ends and an observed value above 0. Give {_FEWEST_PAIRS} or more."
        )
    lengths = {each: _lengths(steps, each) for each in (1.0, 2.0)}
    if np.ptp(lengths[1][moves] / lengths[2][moves]) < 1e-9:
        raise InputError(
            "Every pair runs at the same angle to the axes, so every p fits equally well. Give pairs in several "
            "directions, on two coordinates or more."
        )
    p, curve = _best_p(steps, seen)

    rows = np.random.default_rng(seed).permutation(Sample(_MOST_TO_VALIDATE, seed).positions(len(seen)))
    models = _models(steps, seen, p, lengths | {p: _lengths(steps, p)}, rows)
    notes = said_sample("The held-out errors are from", len(rows), len(seen), seed)
    if not _POWERS[0] * 1.01 < p < _POWERS[-1] / 1.01:
        notes.append("That p is at the end of the range that was searched, so no Minkowski distance suits these data.")
    if models[0].rmse > 0.9 * seen.std():
        notes.append("The fit is hardly better than one number for every pair: these values do not follow distance.")
    fitted = models[0]
    return FittedP(
        p,
        fitted.factor,
        fitted.error,
        (*models,),
        (*notes,),
        unit if are_places else None,
        curve,
        starts.library or "polars",
    )


def _ends(A: Any, B: Any) -> tuple[Rows, Rows]:
    starts, ends = read_numbers(A, "A")[0], read_numbers(B, "B")[0]
    if type(starts) is not Rows or type(ends) is not Rows or starts.values.shape != ends.values.shape:
        raise InputError(
            f"A and B must be dense and of one shape, a row for each pair, and they are {starts.values.shape} and "
            f"{ends.values.shape}."
        )
    for rows in (starts, ends):
        rows.check_cells(False)
    # The two ends of a trip usually have names of their own, such as from_x and to_x, and then go by position.
    return (align(starts, ends) if set(starts.columns or ()) == set(ends.columns or ()) else starts), ends


def _axes(rows: Rows) -> list[str]:
    found = [(names.axis(str(name)) or ("",))[0] for name in rows.columns or ()]
    return found if sorted(found) == ["latitude", "longitude"] else []


def _steps(starts: Rows, ends: Rows, unit: str | None) -> Floats:
    """Return how far each pair goes along each axis. For places, p=2 is then the great circle."""
    if unit is None:
        return np.asarray(np.abs(np.subtract(starts.values, ends.values, dtype=np.float64)))
    a, b = (
        rows.values[:, :: -1 if _axes(rows)[:1] == ["longitude"] else 1].astype(np.float64) for rows in (starts, ends)
    )
    direct = paired(a, b, BUILTIN + "haversine") / _KM_IN[unit]
    north, east = (a - b).T
    heading = np.arctan2(((east + 180) % 360 - 180) * np.cos(np.radians(a[:, 0] + b[:, 0]) / 2), north)
    return np.column_stack([direct * np.abs(np.cos(heading)), direct * np.abs(np.sin(heading))])


def _read_observed(observed: Any, count: int) -> Floats:
    try:
        seen = np.asarray(observed, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"observed must hold numbers, one for each pair: {error}") from None
    if seen.shape not in ((count,), (count, 1)):
        raise InputError(
            f"There are {count:,} pairs, and observed has the shape {seen.shape}. Give one value for each."
        )
    seen = seen.ravel()
    for row in np.flatnonzero(~(np.isfinite(seen) & (seen >= 0)))[:1]:
        raise InputError(f"The observed value of pair {row} is {seen[row]}. It must be 0 or more: drop such pairs.")
    return seen


def _lengths(steps: Floats, p: float) -> Floats:
    return np.ravel(pairwise(np.zeros((1, steps.shape[1])), steps, BUILTIN + "minkowski", p=float(p)))


def _factor(lengths: Floats, seen: Floats) -> float:
    return float(lengths @ seen / ((lengths @ lengths) or 1))


def _best_p(steps: Floats, seen: Floats) -> tuple[float, Floats]:
    """Return the best p, and the error at each of _POWERS. The grid guards against a second dip."""
    from scipy.optimize import minimize_scalar

    def rmse(p: float) -> float:
        lengths = _lengths(steps, p)
        return math.sqrt(np.mean((_factor(lengths, seen) * lengths - seen) ** 2))

    curve = np.array([rmse(p) for p in _POWERS])
    best = int(np.argmin(curve))
    bounds = _POWERS[max(best - 1, 0)], _POWERS[min(best + 1, len(_POWERS) - 1)]
    return float(minimize_scalar(rmse, bounds=bounds, options={"xatol": 1e-6}).x), curve


def _models(steps: Floats, seen: Floats, p: float, lengths: dict[float, Floats], rows: Positions) -> list[Model]:
    """Return the fit and its rivals. Each is fitted on all pairs, and has the errors of that fit on folds of `rows`."""
    folds = [(np.delete(rows, fold), rows[fold]) for fold in np.array_split(np.arange(len(rows)), _FOLDS)]
    predicted: dict[str, list[Floats]] = {"fitted": [], "scaled straight line": [], "scaled p=1": []}
    for train, test in folds:
        own_p = _best_p(steps[train], seen[train])[0]
        predicted["fitted"].append(_factor(_lengths(steps[train], own_p), seen[train]) * _lengths(steps[test], own_p))
        for name, plain in (("scaled straight line", lengths[2]), ("scaled p=1", lengths[1])):
            predicted[name].append(_factor(plain[train], seen[train]) * plain[test])
    scaled = [
        Model(name, each, _factor(lengths[each], seen), *_errors(np.concatenate(parts), seen[rows]))
        for (name, parts), each in zip(predicted.items(), (p, 2.0, 1.0), strict=True)
    ]
    return scaled + [Model(f"p={each:g}", each, 1.0, *_errors(lengths[each][rows], seen[rows])) for each in (1.0, 2.0)]


def _errors(predicted: Floats, seen: Floats) -> tuple[float, float]:
    misses = np.abs(predicted - seen)
    return float(np.mean(misses[seen > 0] / seen[seen > 0])), math.sqrt(np.mean(misses**2))
