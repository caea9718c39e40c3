"""Opening: start empty lists from a plain block of distances, so that few pairs are hits. See codegen/opening.py."""

from typing import TYPE_CHECKING

import numpy as np

from howfar import config
from howfar.codegen.opening import GROUPS, opening_kernel
from howfar.codegen.tiles import ROW_MULTIPLE, matrix_kernel
from howfar.engine import memory
from howfar.engine.collectors import Best

if TYPE_CHECKING:
    from howfar.engine.dense import DenseSource

# Doubling the block saves 0.7 k hits, which is worth this long for each of the k.
HIT_SECONDS = 1e-7
# A smaller saving, in seconds, does not repay compiling the kernel.
WORTH_AN_OPENING = 2e-3


def start_lists(dense: "DenseSource", rows: range, columns: range, best: Best) -> range:
    """Search the first references, where that pays, and return the rest. The references must be packed already."""
    if dense.shape[0] * best.k * HIT_SECONDS <= WORTH_AN_OPENING or not config.current().shortcuts:
        return columns
    count = _block_width(dense, len(columns), best.k)
    if not (count and best.is_sorted and best.is_empty()):
        return columns
    panels = dense.panels
    room = memory.aligned(np.empty, (ROW_MULTIPLE, count + -count % GROUPS), panels.dtype)
    room[:, count:] = np.inf
    queries, first = dense.side(dense.queries, rows)
    packed = (panels.pack(queries, dense.check), 0) if first is None else (queries, first)
    needed = best.k + (dense.queries is dense.references)  # a row may find itself
    opening_kernel(panels.compiled.target, panels.dtype, dense.order is not None)(
        *panels.sides(packed, dense.side(dense.references, columns), panels.block),
        *(panels.kernel(matrix_kernel, False).address, panels.block, room[:, :count], len(rows)),
        *(best.fields, dense.order, columns.start, needed),
    )
    return columns[count:]


def _block_width(dense: "DenseSource", references: int, k: int) -> int:
    """Return how many references to take: all of them if they are few, and none if too few would pay."""
    best = int(k * HIT_SECONDS / dense.pair_seconds)
    if references <= 2 * best:
        return references
    count = min(best, dense.shape[1] // 10) // GROUPS * GROUPS
    return count if count >= 4 * GROUPS else 0
