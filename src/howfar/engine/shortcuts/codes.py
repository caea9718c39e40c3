"""Rows as 8-bit codes. codegen/screens.py has the arithmetic and its proof."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from howfar.codegen import screens
from howfar.engine import schedule
from howfar.engine.panels import Panels, new_buffer, padded
from howfar.engine.rows import SINGLE
from howfar.engine.source import Floats
from howfar.formula.bounds import Product

_SAMPLE = 256


class Coder:
    """Rounds rows around a centre, which distances do not depend on and which keeps an offset out of the codes."""

    def __init__(self, panels: Panels, product: Product, references: NDArray[Any], check: Callable[[int], None]):
        self.panels, self.product, self.width = panels, product, screens.code_width(product.width)
        self._centre = np.zeros(product.width, panels.dtype)
        if product.squares:
            sample = references[:: -(-len(references) // _SAMPLE)]
            features = panels.read(panels.pack(sample, check), np.arange(len(sample)))
            middle = np.partition(features[product.start : product.start + product.width], len(sample) // 2)
            self._centre[:] = np.nan_to_num(middle[:, len(sample) // 2], posinf=0, neginf=0)
        # Sums of `width` float32 terms here, the ordinary arithmetic's blocks, and a few more roundings, twice over.
        self._slack = (product.width + 512) * 2.0**-22

    def encode(self, values: NDArray[Any], check: Callable[[int], None], are_queries: bool) -> Floats:
        """Return the rows' codes. Only a block of them at a time is ever widened to floats."""
        panels, product = self.panels, self.product
        codes = new_buffer(len(values), self.width, SINGLE)
        quantise = screens.quantise_kernel(panels.compiled.target, panels.dtype, are_queries, product.squares)

        def work(rows: range) -> Iterator[float]:
            packed = new_buffer(min(panels.block, len(rows)), panels.width, panels.dtype)
            scratch = new_buffer(1, product.width + 3, SINGLE)
            for first in rows[:: panels.block]:
                block = values[first : min(first + panels.block, rows.stop)]
                source = (panels.pack(block, check, packed), panels.width, product.start)
                quantise(*source, self._centre, self._slack, padded(len(block)), codes, first, scratch)
            yield 0

        tasks = schedule.split_rows(len(values), 2 * panels.row_seconds, 64 * panels.block)
        schedule.run(tasks, work, threads=1 if are_queries else None)  # queries are coded within a task
        return codes
