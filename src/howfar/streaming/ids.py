"""The labels of stored rows. Where they are too many to hold, only those that a result names are read."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from howfar import config
from howfar.engine import memory
from howfar.once import once
from howfar.results import SomeIds, as_polars
from howfar.storage.stored import Stored
from howfar.streaming.runners import each_block, each_block_at
from howfar.streaming.scans import Scan


def all_ids(scan: Scan) -> Any:
    return (
        _joined(each_block(scan.ids, scan.decode_ids, _spans(scan.ids))) if isinstance(scan.ids, Stored) else scan.ids
    )


class Ids:
    """Gives the labels of a scan's rows as `results.Labels` takes them: as they are, or `for_files`, as Polars."""

    def __init__(self, scan: Scan, for_files: bool = False) -> None:
        self._scan, self._converted, ids = scan, _for_files if for_files else lambda ids: ids, scan.ids
        self._are_held = not isinstance(ids, Stored) or memory.fits_budget(4 * len(ids) * ids.row_bytes)

    @once
    def all(self) -> Any:
        return None if self._scan.ids is None else self._converted(all_ids(self._scan))

    def in_span(self, span: range) -> Any:
        """Return the labels of consecutive rows, which are their positions if they have no others."""
        if self._scan.ids is None:
            return np.arange(span.start, span.stop)
        if self._are_held:
            return self.all[span.start : span.stop]
        return self._converted(_joined(each_block(self._scan.ids, self._scan.decode_ids, [span])))

    def at(self, positions: NDArray[np.int64]) -> Any:
        """Return labels that can be looked up at these positions."""
        if self._are_held:
            return self.all
        stored, wanted = self._scan.ids, np.unique(positions)
        spans = [span for span in _spans(stored) if len(_within(wanted, span))] or [range(0)]
        return SomeIds(
            wanted,
            self._converted(_joined(each_block_at(stored, partial(_pick, self._scan.decode_ids, wanted), spans))),
        )


def _for_files(ids: Any) -> Any:
    """Convert labels once, so that every piece of a file has them in the same type. A file holds no tuples."""
    labels = as_polars(ids.to_flat_index().map(str) if getattr(ids, "nlevels", 1) > 1 else ids)
    return labels.cast(str) if labels.dtype.to_python() is str else labels


def _spans(stored: Stored) -> list[range]:
    return stored.spans(memory.budget() / 8 / stored.row_bytes)


def _within(wanted: NDArray[np.int64], span: range) -> NDArray[np.int64]:
    start, stop = np.searchsorted(wanted, [span.start, span.stop])
    return wanted[start:stop]


def _pick(decode: Callable[[Any], Any], wanted: NDArray[np.int64], frame: Any, span: range) -> Any:
    column = decode(frame)
    return getattr(column, "iloc", column)[_within(wanted, span) - span.start]


def _joined(pieces: Iterable[Any]) -> Any:
    """Return a Polars series, or for pandas an index."""
    with config.settings(progress=False):  # the search's own bar may be showing
        columns = list(pieces)
    if hasattr(columns[0], "iloc"):
        import pandas as pd

        return pd.Index(pd.concat(columns))
    import polars as pl

    return pl.concat(columns)
