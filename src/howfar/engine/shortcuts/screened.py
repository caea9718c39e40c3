"""Screening: rule pairs out by a cheap lower bound of their key, and compute only the survivors."""

import threading
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import NDArray

from howfar.codegen import screens, search
from howfar.codegen.tiles import ROW_MULTIPLE
from howfar.engine import blocks, schedule
from howfar.engine.collectors import Best, Collector, Integers, Pile
from howfar.engine.panels import INSTRUCTIONS, Panels
from howfar.engine.rows import SINGLE
from howfar.engine.shortcuts.codes import Coder
from howfar.engine.source import Floats, TileSource

if TYPE_CHECKING:
    from howfar.engine.dense import DenseSource

# Queries' numbers within a block, references' indices, and their distances.
Pairs: TypeAlias = tuple[Integers, Integers, NDArray[np.float64]]

# Narrower rows are as quick in floats, and the products of wider ones could overflow 32 bits.
_NARROWEST, _WIDEST = 32, 65_536
# Coding a reference costs about as much as comparing it with a fifth of this many queries.
FEWEST_QUERIES = 384
# With fewer queries the first block is trial enough, and a trial on one thread would be felt.
FEWEST_TRIED = 4096
# A survivor is gathered from memory and computed alone, at the price of about this many pairs of a tile.
SURVIVOR_COST = 200
# Bytes that one core reads from memory in a second, the Python around one block, and one place on a shortlist.
_BYTES, _BLOCK_SECONDS, _SHORTLIST_SECONDS, _SHORTLIST_COLUMN_SECONDS = 2e10, 2e-4, 3.5e-7, 1.2e-9
_SURVIVOR_CELLS = 1 << 16
_MOST_GENEROUS = 3
_MOST_CREDIT, _SKIPPED_AFTER_FAILING = 8, 32
_LONGEST_TRIAL = 1 << 19
# So few queries wait on memory, and a second pass over the codes is still quicker than one over the floats.
_FEW_QUERIES = 16


def _shortlist_length(k: int) -> int:
    return 2 * k + 20


def attempt(dense: "DenseSource", k: int | None, radius: float | None, queries: int) -> TileSource | None:
    """Return a screening source if the key is a product, and there is enough work to repay coding the references."""
    panels = dense.panels
    product = panels.product
    if product is None or not _NARROWEST <= product.width <= _WIDEST or not screens.can_screen(panels.compiled.target):
        return None
    if queries < FEWEST_QUERIES or not pays(dense, product.width, k):
        return None
    kept = {} if dense.kept is None else dense.kept
    if (ScreenedSource, panels) not in kept:
        coder = Coder(panels, product, dense.references.values, dense.check)
        codes = coder.encode(dense.references.values, dense.check, are_queries=False)
        kept[ScreenedSource, panels] = coder, codes, Record()
    source = ScreenedSource(dense, *kept[ScreenedSource, panels])
    return source if dense.shape[0] < FEWEST_TRIED or source.passes_trial(k, radius) else None


def pays(dense: "DenseSource", width: int, k: int | None) -> bool:
    """Return whether a screen that rules most pairs out would beat brute force."""
    (n, m), panels, codes = dense.shape, dense.panels, screens.code_width(width)
    shortlist_seconds = _shortlist_length(k or 0) * (_SHORTLIST_SECONDS + width * _SHORTLIST_COLUMN_SECONDS)
    seconds = _BLOCK_SECONDS + m * codes * 4 / _BYTES + n * (m * _pair_seconds(panels, codes) + shortlist_seconds)
    return seconds < m * panels.row_bytes / _BYTES + 1.25 * n * m * dense.pair_seconds * blocks.share_computed(dense)


def _pair_seconds(panels: Panels, code_width: int) -> float:
    cpu = panels.compiled.target
    return (code_width * (1 if cpu.has_vnni else 3) + 6) * 3.5 / (cpu.lanes(SINGLE) * INSTRUCTIONS)


class ScreenedSource(TileSource):
    """Falls back to the dense source where too many pairs survive."""

    def __init__(self, dense: "DenseSource", coder: Coder, codes: Floats, record: "Record") -> None:
        super().__init__(dense.recipe, dense.queries, dense.references)
        self._dense, self._coder, self._codes = dense, coder, codes
        self.record, self._preparing, self._is_dense_prepared = record, threading.Lock(), False
        self.most_rows, self._generosity = 128, 1.0
        self.pair_seconds = _pair_seconds(dense.panels, coder.width)
        self.row_seconds = coder.width * 4 / _BYTES

    def fill(self, rows: range, columns: range, out: Floats) -> bool:
        return self._dense.fill(rows, columns, out)

    def found_undefined(self, query: int, reference: int) -> None:
        self._dense.found_undefined(query, reference)

    def scan(self, rows: range, columns: range, collector: Collector) -> None:
        queries, k = self.queries.values[rows.start : rows.stop], collector.k if isinstance(collector, Best) else None
        found = None
        if self.record.is_worth_trying():
            found = self._survivors(queries, columns, collector.bounds, k)
            self.record.note(found is not None)
        if found is None:
            self._scan_every_pair(rows, columns, collector)
        for pairs in found or ():
            collector.offer_pairs(*pairs)

    def _scan_every_pair(self, rows: range, columns: range, collector: Collector) -> None:
        with self._preparing:
            if not self._is_dense_prepared:
                self._dense.prepare()
                self._is_dense_prepared = True
        for part in schedule.cut(columns, self._dense.most_columns):
            self._dense.scan(rows, part, collector)

    def passes_trial(self, k: int | None, radius: float | None) -> bool:
        """Return whether few enough pairs survive for some evenly spaced queries."""
        queries = self.queries.values[:: -(-self.shape[0] // ROW_MULTIPLE)]
        bounds = np.full(len(queries), np.nan if radius is None else radius)
        return self._survivors(queries, range(min(self.shape[1], _LONGEST_TRIAL)), bounds, k) is not None

    def _survivors(
        self, queries: NDArray[np.generic], columns: range, bounds: NDArray[np.float64], k: int | None
    ) -> list[Pairs] | None:
        """Return every pair that may be within its query's bound or among its k nearest, or None if they are many."""
        count, found = len(queries), []
        bounds, unsure = bounds[:count], np.arange(count)
        if k and np.isnan(bounds).any():
            wanted = k + (self.queries is self.references)  # a row finds itself too
            if len(columns) < 2 * _shortlist_length(wanted):
                return None
            bounds, unsure, pairs = self._shortlist(queries, columns, wanted)
            found.append(pairs)
            if len(unsure) > max(count // 2, _FEW_QUERIES):
                return None
        if len(unsure):
            pile = Pile(range(len(unsure)), False, 0, len(unsure) * len(columns) // SURVIVOR_COST + count * 16)
            pile.bounds[: len(unsure)] = self._limits(bounds[unsure])
            self._offer_lower_bounds(queries[unsure], columns, pile)
            if pile.found > len(pile.entries):
                return None
            who, whom = unsure[pile.queries[: pile.found]], pile.entries[: pile.found, 0].copy()
            found.append((who, whom, self._exact(queries, who, whom)))
        return found

    def _shortlist(
        self, queries: NDArray[np.generic], columns: range, k: int
    ) -> tuple[NDArray[np.float64], Integers, Pairs]:
        """Compute the references with the lowest bounds, which for most queries is certain to find the k nearest.

        Return each query's k-th distance so far, the queries for which that is not certain, and the others' pairs.
        """
        count = len(queries)
        length = min(int(_shortlist_length(k) * self._generosity), len(columns))
        best = Best(range(count), False, length, len(columns))
        self._offer_lower_bounds(queries, columns, best)
        lower, indices = best.decoded()
        distances = np.full(lower.shape, np.inf)
        # The k most promising give a bound, and that says which of the others need computing.
        first = np.broadcast_to(np.arange(lower.shape[1]) < k, lower.shape)
        distances[first] = self._exact(queries, first.nonzero()[0], indices[first])
        second = ~first & (lower <= self._limits(distances[:, :k].max(axis=1))[:, None])
        distances[second] = self._exact(queries, second.nonzero()[0], indices[second])
        bounds = np.partition(distances, k - 1)[:, k - 1]
        is_sure = lower[:, -1] > self._limits(bounds)
        if not is_sure.all():  # a second pass reads all the codes again, however few queries it is for
            self._generosity = min(self._generosity * 1.25, _MOST_GENEROUS)
        settled = (first | second) & is_sure[:, None]
        return bounds, np.flatnonzero(~is_sure), (settled.nonzero()[0].copy(), indices[settled], distances[settled])

    def _limits(self, bounds: NDArray[np.float64]) -> NDArray[np.float32]:
        """Return the largest lower bound that a pair within each bound can have."""
        limits = self._dense.panels.limits(bounds) / (2 if self._coder.product.squares else 1)
        with np.errstate(over="ignore"):
            return np.nextafter(np.where(np.isnan(limits), np.inf, limits).astype(np.float32), np.float32(np.inf))

    def _offer_lower_bounds(self, queries: NDArray[np.generic], columns: range, collector: Collector) -> None:
        coder, cpu = self._coder, self._dense.panels.compiled.target
        # The smallest blocks scatter sorted rows best. Few queries wait on memory, which likes longer runs.
        block = search.LARGEST_BLOCK if len(queries) <= _FEW_QUERIES else ROW_MULTIPLE
        screens.screen_kernel(cpu, 1 if len(queries) < 3 else cpu.tile_rows)(
            *(coder.encode(queries, self._dense.check, are_queries=True), len(queries)),
            *(self._codes, columns.start, len(columns), coder.width),
            *(collector.fields, block, schedule.scattering_stride(-(-len(columns) // block))),
        )

    def _exact(self, queries: NDArray[np.generic], who: Integers, whom: Integers) -> NDArray[np.float64]:
        distances, step = np.empty(len(who)), max(_SURVIVOR_CELLS // queries.shape[1], 16)
        for start in range(0, len(who), step):
            part = slice(start, start + step)
            x, y = queries[who[part]], self.references.values[whom[part]]
            distances[part] = self._dense.panels.paired(x, y, self._dense.check)
        return distances


class Record:
    """How the screen has fared. An Index keeps it, so that queries which come one at a time do not each find out."""

    def __init__(self) -> None:
        self.balance = 0.0

    def note(self, has_worked: bool) -> None:
        self.balance = min(self.balance + (1 if has_worked else -1), _MOST_CREDIT)

    def is_worth_trying(self) -> bool:
        """Return whether it works more often than not. Even so it is tried now and then, since queries change."""
        if self.balance >= 0:
            return True
        self.balance += 1 / _SKIPPED_AFTER_FAILING
        return False
