"""Rows on which to try a metric, with the distances between them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from howfar.api.calls import pairwise
from howfar.engine.recipe import Recipe
from howfar.errors import HowfarError, InputError
from howfar.inputs.items import is_sparse, may_be_frame
from howfar.inputs.sides import read_numbers
from howfar.tables.column import Floats
from howfar.tables.sampling import Sample

MOST_ROWS = 150
_MADE_UP_ROWS = 40
# Parameters with a value for each column.
_BY_COLUMN = ("w", "V", "VI", "period", "center")


class Probe(NamedTuple):
    """`distances` is rows x rows, with NaN where there is none."""

    rows: Sequence[Any]
    distances: Floats


def made_up(recipe: Recipe, seed: int) -> list[Probe]:
    """Return probes that suit the metric, those with the plainest rows first."""
    metric, generator = recipe.metric, np.random.default_rng(seed)
    if metric.takes == "text":
        choices: list[list[Any]] = [[_words()]]
    elif metric.family == "Geospatial":
        places = np.array(list(product((0, 45, 90, -60), (0, 90, 180, -180, -30))), np.float64)
        choices = [[places, generator.uniform((-90, -180), (90, 180), (_MADE_UP_ROWS, 2))]]
    else:
        choices = [list(_numbers(_widths(recipe.params), not metric.wants_raw_columns, generator))]
        if not metric.is_builtin:
            choices += [[_words()], [[frozenset(word) for word in ("a", "b", "c", "ab", "ac", "bc", "abc")]]]
    failures: list[Exception] = []
    for kind in choices:
        probes = []
        for rows in kind:
            try:
                probes.append(Probe(rows, _distances(recipe, rows)))
            except Exception as error:  # a user's function may fail in any way on rows that it was not meant for
                failures.append(error)
        if any(not np.isnan(probe.distances).all() for probe in probes):
            return probes
    if failures and isinstance(failures[0], HowfarError):
        raise failures[0]
    cause = f" ({failures[0]!r})" if failures else ""
    raise InputError(
        f"{metric.name} has no value on made-up numbers, words or sets{cause}. Give rows that suit it: X=."
    )


def given(recipe: Recipe, X: Any, seed: int) -> tuple[Probe, int]:
    """Return a probe on at most MOST_ROWS of a user's rows, and how many rows there were."""
    if is_sparse(X):
        return given(recipe, X.tocsr()[Sample(MOST_ROWS, seed).positions(X.shape[0])].toarray(), seed)[0], X.shape[0]
    if may_be_frame(X) and len(getattr(X, "shape", ())) == 2:
        X = read_numbers(X, "X")[0].values
    items = X if isinstance(X, np.ndarray) else list(X)
    if len(items) < 2 or isinstance(items[0], int | float | np.number):
        raise InputError("X needs two or more rows, each a list of numbers, a string, a set or a series.")
    rows: Any = [items[row] for row in Sample(MOST_ROWS, seed).positions(len(items))]
    if not isinstance(rows[0], str | bytes | set | frozenset) and recipe.metric.takes not in ("series", "labels"):
        # Rounding in single precision would look like a broken axiom.
        rows = read_numbers(rows, "X")[0].values.astype(np.float64)
    return Probe(rows, _distances(recipe, rows)), len(items)


def _distances(recipe: Recipe, rows: Any) -> Floats:
    metric = recipe.metric
    if metric.is_builtin or recipe.skips_gaps:
        options: dict[str, Any] = {"undefined": "nan"} | ({"missing": "skip"} if recipe.skips_gaps else {})
        return np.asarray(pairwise(rows, rows.copy(), metric, **recipe.params, **options), np.float64)  # type: ignore[arg-type]
    # A function is called as it is written, since the engine would clamp it to what it declares.
    found = np.full((len(rows), len(rows)), np.nan)
    with np.errstate(all="ignore"):
        for i, j in np.ndindex(found.shape):
            try:
                found[i, j] = metric.formula(rows[i], rows[j], **recipe.params)
            except ZeroDivisionError:
                continue
    return found


def _widths(params: Mapping[str, Any]) -> tuple[int, ...]:
    fixed = [len(params[name]) for name in _BY_COLUMN if np.ndim(params.get(name, 0))]
    return (fixed[0],) if fixed else (2, 3, 4, 8)


def _numbers(widths: tuple[int, ...], may_be_negative: bool, generator: np.random.Generator) -> Iterator[Floats]:
    """Yield whole numbers, which make counterexamples easy to read, and then numbers of many sizes."""
    for values in ((0, 1, 2), (1, 2, 5, 9), *[(-2, -1, 0, 1, 2)] * may_be_negative):
        for width in widths:
            if width * math.log(len(values)) <= math.log(_MADE_UP_ROWS):
                yield np.array(list(product(values, repeat=width)), np.float64)
            else:
                yield np.unique(generator.choice(values, (_MADE_UP_ROWS, width)), axis=0).astype(np.float64)
    for width, size in product(widths[:2], (1, 0.1, 100)):
        yield np.round(generator.uniform(-1 if may_be_negative else 0, 1, (_MADE_UP_ROWS, width)), 2) * size


def _words() -> list[str]:
    short = ["".join(letters) for length in (1, 2, 3) for letters in product("abc", repeat=length)]
    return [*short, "abcd", "bacd", "dcba", "abdc", "abcda"]
