"""Fit a metric's statistics on stored references. They go through the in-memory code, and so get the same bits."""

from bisect import bisect_right
from typing import Any

import numpy as np
from numpy.typing import NDArray

from howfar.engine.kinds import BitRows
from howfar.engine.recipe import Recipe
from howfar.inputs.sides import fitted
from howfar.storage.stored import Stored
from howfar.streaming.blocks import Block, Reading
from howfar.streaming.runners import open_runner
from howfar.streaming.scans import Scan


def fitted_on_scan(recipe: Recipe, scan: Scan, reading: Reading) -> Recipe:
    if not recipe.needs_fit:
        return fitted(recipe, reading.model)
    with open_runner() as runner:
        values = _Values(recipe, scan.stored, reading, runner.budget)
        params = runner.result(runner.submit(_fit, runner.share(values), work=1))
    return recipe.with_fitted(params)


def _fit(values: "_Values") -> Any:
    return values.recipe.fitted(values.model, values).params


class _Values:
    """As much of an array as fitting uses: its shape and dtype, and rows by slice or by ascending positions."""

    def __init__(self, recipe: Recipe, stored: Stored, reading: Reading, budget: int) -> None:
        self.recipe, self._stored, self._reading = recipe, stored, reading
        self.model = reading.model.unpacked() if isinstance(reading.model, BitRows) else reading.model
        self.shape, self.dtype = (len(stored), self.model.values.shape[1]), self.model.values.dtype
        self._spans = stored.spans(budget / 2 / (stored.row_bytes + 8 * self.shape[1]))
        self._starts = [span.start for span in self._spans]
        self._block: Block | None = None
        self._values: NDArray[Any] = self.model.values

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, wanted: slice | NDArray[np.integer]) -> NDArray[Any]:
        positions = np.arange(*wanted.indices(len(self))) if isinstance(wanted, slice) else wanted
        pieces = [self.model.values[:0]]
        while len(positions):
            span = self._spans[bisect_right(self._starts, positions[0]) - 1]
            here, positions = np.split(positions, [np.searchsorted(positions, span.stop)])
            pieces.append(self._read(span)[here - span.start])
        return np.concatenate(pieces)

    def _read(self, span: range) -> NDArray[Any]:
        if self._block is None or self._block.span != span:
            if self._block is not None:
                self._block.release()
            self._block, self._values = Block(self._reading, span, self._stored.parts_in(span)), self.model.values
            rows = self._block.rows
            rows = rows.unpacked() if isinstance(rows, BitRows) else rows
            self.recipe.check_domain(rows)
            rows.check_cells(self.recipe.skips_gaps)
            self._values = rows.values
        return self._values
