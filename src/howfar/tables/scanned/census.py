"""One pass over all the rows, for what a sample cannot show: every level, the extremes, the gaps and odd cells."""

import itertools
import tempfile
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from howfar.engine.memory import budget
from howfar.errors import TooLargeError
from howfar.storage.cells import GAP_WORDS
from howfar.storage.layout import RawTable
from howfar.tables.column import ZERO_OR_ONE, Column, Flags, Labels, Spelling, Variety, gap_cells
from howfar.tables.ids import unlike_integers
from howfar.tables.parsing import Parser
from howfar.tables.places import are_beyond
from howfar.tables.scanned.blocks import Blocks, Reader
from howfar.tables.scanned.fingerprints import Fingerprints, Hashes, hashes_of
from howfar.tables.table import Table

_MOST_ODD = 10
# A level is a text, a key and a code in Python's dictionaries, and all of them may take half of the budget.
_BYTES_FOR_A_LEVEL = 1000
_FEW_SETS = 64


@dataclass
class Tally:
    """What one column holds, in a block or in all of them."""

    gaps: int = 0
    low: float = np.inf
    high: float = -np.inf
    texts: Counter[str] = field(default_factory=Counter)
    # Cells that the judgement did not foresee, each with the first row that has it.
    odd: dict[str, int] = field(default_factory=dict)
    # For an id, or text that is left out: a block's hashes in order, and then what `Fingerprints` makes of them all.
    hashes: Hashes | None = None
    variety: Variety | None = None
    repeated: dict[int, int] = field(default_factory=dict)

    def add(self, later: "Tally") -> None:
        self.gaps, self.low, self.high = self.gaps + later.gaps, min(self.low, later.low), max(self.high, later.high)
        self.texts.update(later.texts)
        for text, row in later.odd.items():
            if len(self.odd) < _MOST_ODD:
                self.odd.setdefault(text, row)

    def outline(self, sampled: Column) -> Column:
        """Return a sample's column with every level, or with the extremes and any gap. Its values are then no rows."""
        if self.texts:
            return replace(sampled, values=np.arange(len(self.texts)), labels=Labels(pl.Series(list(self.texts))))
        if sampled.labels is not None or sampled.kind == "ignored":
            return sampled
        ends = [self.low, self.high] if self.low <= self.high else [np.nan] * 2
        return replace(sampled, values=np.append(sampled.values, [*ends, np.nan if self.gaps else self.low]))


def take_census(blocks: Blocks, sample: Table) -> dict[str, Tally]:
    foreseen = {name: _foreseen(column) for name, column in sample.columns.items()}
    tallies, most_levels = {name: Tally() for name in sample.columns}, budget() // _BYTES_FOR_A_LEVEL
    with tempfile.TemporaryDirectory(prefix="howfar") as folder:
        fingerprints: dict[str, Fingerprints] = {}
        for found in blocks.each(partial(_tally_block, blocks.reader, foreseen)):
            for name, tally in found.items():
                tallies[name].add(tally)
                if tally.hashes is not None:
                    if name not in fingerprints:
                        fingerprints[name] = Fingerprints(Path(folder, str(len(fingerprints))), len(blocks))
                    fingerprints[name].add(tally.hashes)
            if sum(len(tally.texts) for tally in tallies.values()) > max(most_levels, len(sample) + 10 * len(tallies)):
                raise _too_many_levels(tallies, sample.name)
        for name, each in fingerprints.items():
            tallies[name].variety, tallies[name].repeated = each.count()
    for name, tally in tallies.items():
        if tally.texts:
            column = tally.outline(sample.columns[name])
            is_text = ~gap_cells(pl.Series(list(tally.texts)), GAP_WORDS)
            tally.variety = Variety.of(np.array(list(tally.texts.values()))[is_text], len(column.levels()))
    return tallies


def _too_many_levels(tallies: Mapping[str, Tally], table: str) -> TooLargeError:
    name = max(tallies, key=lambda name: len(tallies[name].texts))
    return TooLargeError(
        f"Column {name!r} of {table} has {len(tallies[name].texts):,} levels or more, and they do not fit the memory "
        f"budget. Leave it out with ignore={[name]}, or allow more with memory=."
    )


def _foreseen(column: Column) -> list[str] | None:
    """Return the levels of a flag, or none for an empty column: any other value could make it another kind."""
    if column.labels is None:
        return [] if column.gaps().all() else None
    return column.levels() if column.kind == "flag" else None


def _tally_block(reader: Reader, foreseen: Mapping[str, list[str] | None], raw: RawTable) -> dict[str, Tally]:
    assert reader.judged is not None
    assert raw.positions is not None
    parser, tallies = reader.parser(raw), {}
    for name, like in reader.judged.columns.items():
        cells = raw.frame.get_column(name)
        if like.kind == "id":
            tallies[name], is_odd = _of_ids(cells, reader)
        elif like.kind == "ignored":
            tallies[name], is_odd = _of_ignored(cells, like), None
        elif like.reason == ZERO_OR_ONE or like.labels is None:
            tallies[name], is_odd = _of_numbers(cells, like, parser, is_empty=foreseen[name] == [])
        else:
            tallies[name], is_odd = _of_levels(reader.column(cells, parser), foreseen[name])
        if is_odd is not None:
            for row in np.flatnonzero(is_odd)[:_MOST_ODD].tolist():
                tallies[name].odd.setdefault(str(cells[row]), raw.positions[row])
    return tallies


def _of_ids(cells: pl.Series, reader: Reader) -> tuple[Tally, Flags]:
    ids = reader.ids(cells)
    is_odd = ids.is_null().to_numpy()
    if reader.judged is not None and reader.judged.ids.dtype.is_integer() and not ids.dtype.is_integer():
        is_odd = is_odd | unlike_integers(cells if cells.dtype.is_float() else ids)
    return Tally(hashes=np.sort(hashes_of(ids))), is_odd


def _of_ignored(cells: pl.Series, like: Column) -> Tally:
    """Text that occurs once in a sample may still repeat in the whole."""
    tally = Tally(int(gap_cells(cells).sum()))
    if like.labels is not None:
        cells = cells if cells.dtype.is_numeric() else cells.cast(pl.String)  # categories hash by process
        tally.hashes = np.sort(hashes_of(cells.filter(~gap_cells(cells, GAP_WORDS))))
    return tally


def _of_numbers(cells: pl.Series, like: Column, parser: Parser, is_empty: bool) -> tuple[Tally, Flags]:
    final = like.spelling._replace(is_final=True)
    if like.kind == "ordinal":
        values, strays = parser.read(cells, like.kind, final).values, None
    elif like.kind == "date":
        values, strays, _ = parser.dates(cells, final)
    else:
        values, strays, _ = parser.numbers(cells, final if like.labels is None else Spelling())
    gaps = np.isnan(values)
    tally = Tally(int(gaps.sum()), np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf))
    is_odd = ~gaps if is_empty else np.isinf(values)
    if like.labels is not None:
        counts = {"0": int((values == 0).sum()), "1": int((values == 1).sum()), "": tally.gaps}
        tally.texts, is_odd = +Counter(counts), ~gaps & (values != 0) & (values != 1)
    elif like.kind == "place":
        is_odd |= are_beyond(values, "latitude" if like.spelling.longitude else "longitude")
    return tally, is_odd if strays is None else is_odd | strays


def _of_levels(column: Column, foreseen: list[str] | None) -> tuple[Tally, Flags | None]:
    assert column.labels is not None
    texts, tally = column.labels.texts.to_list(), Tally(int(column.gaps().sum()))
    if column.kind == "set" and len(texts) > _FEW_SETS:  # there are far fewer items than sets of them
        items = itertools.chain.from_iterable(text.split(column.spelling.separator) for text in texts)
        tally.texts = Counter(item for item in set(items) if item.strip()) + Counter({"": tally.gaps})
    else:
        tally.texts = Counter(dict(zip(texts, np.bincount(column.values).tolist(), strict=True)))
    if foreseen is None:
        return tally, None
    return tally, column.through([key not in ("", *foreseen) for key in column.labels.keys]) > 0
