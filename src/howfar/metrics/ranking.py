"""Ranks within rows. They are exact, so NumPy may compute them and every call still gets the same bits."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def row_ranks(rows: NDArray[Any], dtype: Any) -> NDArray[np.floating]:
    """Rank along the last axis, from 0. Ties share their mean rank, and a value that is not finite stays as it is."""
    order = np.argsort(rows, axis=-1)  # NaN comes last
    ordered = np.take_along_axis(rows, order, axis=-1).ravel()
    width = rows.shape[-1]
    starts_a_run = np.ones(ordered.size, dtype=bool)
    starts_a_run[1:] = ordered[1:] != ordered[:-1]
    starts_a_run[::width] = True
    starts = np.flatnonzero(starts_a_run)
    sizes = np.diff(starts, append=ordered.size)
    in_order = np.repeat(starts % width + (sizes - 1) / 2, sizes)
    ranks = np.empty(rows.shape, dtype)
    np.put_along_axis(ranks, order, in_order.reshape(rows.shape), axis=-1)
    np.copyto(ranks, rows, where=~np.isfinite(rows))
    return ranks


def shared_ranks(x: NDArray[np.floating], y: NDArray[np.floating]) -> NDArray[np.floating]:
    """Rank rows that are paired by position among the columns that both have."""
    both = np.stack(np.broadcast_arrays(x, y))
    both[np.isnan(both).any(axis=0) & np.isfinite(both)] = np.nan
    return row_ranks(both, both.dtype)
