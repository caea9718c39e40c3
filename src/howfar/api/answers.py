"""From a tile source to a labelled result: what the plain calls and Index share."""

import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray

from howfar.engine import matrix, nearest
from howfar.engine import radius as by_radius
from howfar.engine.source import TileSource
from howfar.errors import InputError, InputTypeError
from howfar.results import Labels, Matches, Neighbors, labelled_matrix


def pairwise(source: TileSource, out: NDArray[Any] | None) -> Any:
    if out is not None:
        check_out(out, source)
        return matrix.matrix(source, out)
    if source.queries.library is None and source.references.library is None:
        return matrix.matrix(source)
    labels = Labels.of(source.queries, source.references)
    return labelled_matrix(matrix.matrix(source, copies=1 if labels.library == "pandas" else 2), labels)


def check_out(out: Any, source: TileSource) -> None:
    if not isinstance(out, np.ndarray) or out.dtype.kind != "f" or out.itemsize < source.dtype.itemsize:
        raise InputTypeError(f"out must be a NumPy array of {source.dtype}, not {getattr(out, 'dtype', type(out))}.")
    if out.shape != source.shape or not out.flags.writeable:
        raise InputError(f"out must be a writable array of shape {source.shape}; this one has shape {out.shape}.")
    for rows in source.given:
        values = rows.values if isinstance(rows.values, np.ndarray) else rows.values.data
        if np.may_share_memory(out, values) and np.shares_memory(out, values):
            raise InputError(f"out shares memory with {rows.name}, which must not change. Give a separate array.")


def neighbors(source: TileSource, k: int) -> Neighbors:
    leave_out_own = source.queries is source.references
    candidates = max(source.shape[1] - leave_out_own, 0)
    if isinstance(k, bool) or not isinstance(k, numbers.Integral):
        raise InputTypeError(f"k must be a whole number, not {k!r}.")
    if k < 1:
        raise InputError(f"k must be at least 1, not {k}.")
    if k > candidates and source.shape[0]:
        whom = "other rows" if leave_out_own else "rows"
        advice = f"Ask for k={candidates} or fewer." if candidates else "Give more rows."
        raise InputError(f"k={k}, but there are only {candidates:,} {whom} to choose from. {advice}")
    return Neighbors(*nearest.nearest(source, int(k), leave_out_own), Labels.of(source.queries, source.references))


def within(source: TileSource, radius: float) -> Matches:
    if isinstance(radius, bool) or not isinstance(radius, numbers.Real):
        raise InputTypeError(f"radius must be a number, not {radius!r}.")
    metric = source.recipe.metric
    if not float(radius) >= metric.range[0]:
        raise InputError(f"radius={radius} can match nothing: {metric.name} distances start at {metric.range[0]}.")
    found = by_radius.within(source, float(radius), leave_out_own=source.queries is source.references)
    return Matches(*found, Labels.of(source.queries, source.references))
