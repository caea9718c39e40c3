"""From stored rows to a ScannedTable: judge a sample, check it against all the rows, and judge again."""

from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from howfar.engine.memory import budget
from howfar.errors import warn
from howfar.storage.large_text import StoredText
from howfar.storage.layout import RawTable
from howfar.storage.stored import Stored
from howfar.tables import totals
from howfar.tables.column import ZERO_OR_ONE, Column, Floats, Variety
from howfar.tables.loading import TableOptions, judge_table
from howfar.tables.new_rows import align, parse_new_rows
from howfar.tables.parsing import Parser
from howfar.tables.repeats import keep_repeats, settle_repeats
from howfar.tables.sampling import Sample
from howfar.tables.scanned.blocks import Blocks, Reader
from howfar.tables.scanned.census import Tally, take_census
from howfar.tables.scanned.fingerprints import hashes_of
from howfar.tables.scanned.table import ScannedTable
from howfar.tables.sources import Source
from howfar.tables.table import Table

_FEWEST_SAMPLED, _MOST_SAMPLED = 100, 20_000
_SHARE_FOR_SAMPLE = 1 / 8


# Parses a sample, given the varieties over all the rows and where its warnings go.
Judge: TypeAlias = Callable[[RawTable, Mapping[str, Variety], Callable[[str], None]], Table]


def scan_table(stored: Stored, orders: Mapping[str, pl.DataType], options: TableOptions) -> Table:
    blocks, source = Blocks.of(stored, orders)
    if source.library == "pandas" and stored.index is not None:  # a Dask frame's index, which came as its first column
        index, *others = source.table.frame.columns
        if options.id is None:
            options = replace(options, id=index)
        elif options.id != index:
            blocks = blocks.renamed({name: name for name in others})

    def judge(raw: RawTable, varieties: Mapping[str, Variety], warn: Callable[[str], None]) -> Table:
        parser = Parser(raw, options.decimal, options.dayfirst, varieties, warn)
        return judge_table(Source(raw, source.library), parser, options)

    return _settle_repeats(*_scan(_without_totals(blocks, options.decimal), judge), options.repeats)


def scan_new_rows(stored: Stored, training: Table, needed: list[str]) -> Table:
    """Do what `load_new_rows` does, for rows that are too many to hold."""
    blocks, source = Blocks.of(stored, {})
    found = align(source, training, needed)
    id_name = training.id_name if training.id_name in found else None
    if id_name is None and source.library == "pandas" and stored.index is not None:
        found[id_name := training.id_name or "Row labels"] = source.table.frame.columns[0]

    def parse(raw: RawTable, varieties: Mapping[str, Variety], warn: Callable[[str], None]) -> Table:
        parser, same = Parser(raw, training.decimal, warn=warn), {name: name for name in found}
        table = parse_new_rows(Source(raw, source.library), parser, replace(training, id_name=id_name), needed, same)
        ids = {} if id_name is None else {id_name: Column.of_ids(id_name, table.ids)}
        return replace(table, columns=table.columns | ids)

    blocks = _without_totals(blocks, training.decimal).renamed({theirs: ours for ours, theirs in found.items()})
    table, census = _scan(blocks, parse)
    return _settle_repeats(table, census, "aggregate") if training.is_aggregated else table


def _scan(blocks: Blocks, judge: Judge) -> tuple[ScannedTable, dict[str, Tally]]:
    size = np.clip(budget() * _SHARE_FOR_SAMPLE // blocks.stored.row_bytes, _FEWEST_SAMPLED, _MOST_SAMPLED)
    raw = blocks.take(Sample(int(size)).positions(len(blocks)))
    varieties: dict[str, Variety] = {}
    sample = judge(raw, varieties, lambda _: None)
    while True:
        before, blocks = _reading(sample), blocks.knowing(sample)
        census = take_census(blocks, sample)
        for name, tally in census.items():
            if tally.variety and (name not in varieties or tally.variety.levels):
                varieties[name] = tally.variety
        odd = [row for tally in census.values() for row in tally.odd.values()]
        raw = _with_rows(raw, odd + _repeating_rows(blocks, sample.id_name, census), blocks)
        doubts: list[str] = []
        sample = judge(raw, varieties, doubts.append)
        if _reading(sample) == before:
            break
    for doubt in doubts:
        warn(doubt)
    texts = [each.name for each in sample.columns.values() if each.labels and each.kind in ("id", "ignored")]
    outlined = replace(sample, columns={name: census[name].outline(each) for name, each in sample.columns.items()})
    table = ScannedTable(
        **{each.name: getattr(outlined, each.name) for each in fields(Table)},
        blocks=blocks.knowing(sample),
        gap_counts={name: tally.gaps for name, tally in census.items()},
        text_bytes=sum(raw.frame[name].estimated_size() for name in texts) / len(sample),
    )
    return table, census


def _reading(table: Table) -> list[Any]:
    """Return what a census depends on. Text is read alike whether it has two levels or more."""
    return [table.ids.dtype] + [
        (column.kind.replace("flag", "category"), column.spelling, column.reason == ZERO_OR_ONE)
        for column in table.columns.values()
    ]


def _with_rows(raw: RawTable, rows: list[int], blocks: Blocks) -> RawTable:
    new = np.setdiff1d(np.array(rows, np.int64), raw.positions or ())
    if not len(new):
        return raw
    positions = np.append(raw.positions or (), new)
    frame = pl.concat([raw.frame, blocks.take(new).frame], how="vertical_relaxed")
    return replace(raw, frame=frame[np.argsort(positions)], positions=np.sort(positions).tolist())


def _repeating_rows(blocks: Blocks, name: str | None, census: Mapping[str, Tally]) -> list[int]:
    """Return two rows for each of a few ids whose hashes repeat, so that the ids themselves can be compared."""
    if name is None or not (repeated := list(census[name].repeated)):
        return []
    found: list[list[int]] = [[] for _ in repeated]
    for block in blocks.each(partial(_rows_with_hashes, blocks.reader, name, repeated), [name]):
        found = [(earlier + later)[:2] for earlier, later in zip(found, block, strict=True)]
    return [row for rows in found for row in rows]


def _rows_with_hashes(reader: Reader, name: str, wanted: list[int], raw: RawTable) -> list[list[int]]:
    assert raw.positions is not None
    hashes = hashes_of(reader.ids(raw.frame.get_column(name)))
    return [(np.flatnonzero(hashes == np.uint64(each))[:2] + raw.positions[0]).tolist() for each in wanted]


def _settle_repeats(table: ScannedTable, census: Mapping[str, Tally], repeats: str) -> Table:
    """If any ids repeat, some of them do in the sample by now."""
    twice = table.ids.filter(table.ids.is_duplicated())
    if table.id_name is None or twice.is_empty():
        return replace(table, is_aggregated=repeats == "aggregate")
    if repeats == "aggregate":
        return settle_repeats(table.whole("Combining the rows of each id"), repeats)
    tally = census[table.id_name]
    assert tally.variety is not None
    times = [tally.repeated.get(each, 0) for each in hashes_of(twice).tolist()]
    return keep_repeats(table, repeats, len(table), tally.variety.distinct, twice[int(np.argmax(times))], max(times))


def _without_totals(blocks: Blocks, decimal: str | None) -> Blocks:
    layout, stored = blocks.reader.layout, blocks.stored
    if not isinstance(stored, StoredText) or len(blocks) < 3:
        return blocks
    last = blocks.take(np.array([len(blocks) - 1]))
    if not totals.is_named_so(last):
        return blocks
    everything = np.sum(list(blocks.each(partial(_sums, decimal))), axis=0)
    if not totals.agree(own := _sums(decimal, last), everything - own):
        return blocks
    noted = replace(layout, notes=[*layout.notes, totals.note(last)])
    return replace(blocks, stored=stored.without_last_row(), reader=replace(blocks.reader, layout=noted))


def _sums(decimal: str | None, raw: RawTable) -> Floats:
    return np.asarray(totals.sums(raw.frame, Parser(raw, decimal), len(raw.frame))[0])
