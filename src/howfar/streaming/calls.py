"""A call's two sides, when either may be stored: read whole if they fit, and else opened for tiling."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from howfar import config
from howfar.engine import memory
from howfar.engine.choose import open_source
from howfar.engine.kinds import LabelRows, SetRows
from howfar.engine.recipe import Recipe
from howfar.engine.rows import Rows
from howfar.engine.source import TileSource
from howfar.errors import InputError
from howfar.inputs.sides import fitted, read_unfitted
from howfar.inputs.whereabouts import is_stored
from howfar.once import once
from howfar.storage.atomic import check_output
from howfar.storage.mapped import mapping_of
from howfar.storage.stored import HEAD_ROWS
from howfar.streaming.blocks import Job, Reading
from howfar.streaming.fitting import fitted_on_scan
from howfar.streaming.ids import all_ids
from howfar.streaming.opening import open_stored
from howfar.streaming.scans import Scan, scan_of


class Side(NamedTuple):
    """`row_bytes` is the memory that a row takes while it is worked on."""

    scan: Scan
    reading: Reading
    sample: Rows
    row_bytes: float

    @classmethod
    def of(cls, scan: Scan, model: Rows, head: Any) -> Self:
        reading = Reading(scan.name, scan.decode, model)
        sample = reading.rows(head, 0)
        return cls(scan, reading, sample, scan.stored.row_bytes + sample.working_bytes() / max(len(sample), 1))

    @classmethod
    def of_rows(cls, rows: Rows, model: Rows) -> Self:
        side = cls.of(Scan.of_rows(rows), model, rows[0:HEAD_ROWS])
        return side._replace(row_bytes=max(rows.working_bytes() / max(len(rows), 1), 1))


@dataclass(frozen=True)
class TiledCall:
    """`recipe` is fitted. In a comparison of rows with themselves, the two sides are one object."""

    recipe: Recipe
    queries: Side
    references: Side

    @classmethod
    def of_rows(cls, recipe: Recipe, queries: Rows, references: Rows) -> Self:
        model = references[0:HEAD_ROWS]
        theirs = Side.of_rows(references, model)
        return cls(recipe, theirs if queries is references else Side.of_rows(queries, model), theirs)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.queries.scan), len(self.references.scan)

    @property
    def job(self) -> Job:
        return Job(self.recipe, self.queries is self.references)

    @property
    def held_rows(self) -> list[Rows]:
        scans = (self.queries.scan, self.references.scan)
        return [scan.stored.parts[0].read() for scan in scans if scan.is_in_memory]

    @once
    def sample(self) -> TileSource:
        """The source for the first few rows, which tells the result's dtype and what a pair costs."""
        return open_source(self.recipe, self.queries.sample, self.references.sample)

    def under(self, recipe: Recipe) -> Self:
        return replace(self, recipe=recipe)


def read_stored_call(
    X: Any, Y: Any, metric: object, params: Mapping[str, Any], out: Any = None
) -> tuple[Recipe, Rows, Rows] | TiledCall:
    """Return what `read_call` does if the rows fit the budget, and else the call for tiling."""
    are_sets = params.get("universe") is not None
    X, Y = as_scan(X, "X", metric, are_sets), as_scan(Y, "Y", metric, are_sets)
    _check_apart(out, [side for side in (X, Y) if isinstance(side, Scan)])
    X, Y = (whole(side) if isinstance(side, Scan) and side.is_one_row else side for side in (X, Y))
    scans = [side for side in (X, Y) if isinstance(side, Scan)]
    if scans and all(map(len, scans)) and (call := _tiled(X, Y, metric, params)):
        return call
    recipe, queries, references = _read_sides(X, Y, whole(X), whole(Y), metric, params)
    for given, rows in ((X, queries), (Y, references)):
        if isinstance(given, Scan):
            labelled(rows, given)
    return fitted(recipe, references), queries, references


def _tiled(X: Any, Y: Any, metric: object, params: Mapping[str, Any]) -> TiledCall | None:
    """Read the first few of any stored rows, and return the call for tiling unless they all fit."""
    heads = {side: side.stored.head() for side in (X, Y) if isinstance(side, Scan)}
    starts = [side.decode(heads[side]) if isinstance(side, Scan) else side for side in (X, Y)]
    recipe, queries, references = _read_sides(X, Y, starts[0], starts[1], metric, params)
    model = references[0:HEAD_ROWS]

    def side(given: Any, rows: Rows) -> Side:
        return Side.of(given, model, heads[given]) if isinstance(given, Scan) else Side.of_rows(rows, model)

    sides = [side(X, queries)] if Y is None else [side(X, queries), side(Y, references)]
    mine, theirs = sides[0], sides[-1]
    if config.current().client is None and memory.fits_budget(sum(len(each.scan) * each.row_bytes for each in sides)):
        return None
    if theirs.scan.is_in_memory:
        return TiledCall(fitted(recipe, references), mine, theirs)
    _refuse_learned_codes(references)
    return TiledCall(fitted_on_scan(recipe, theirs.scan, theirs.reading), mine, theirs)


def as_scan(data: Any, name: str, metric: object, are_sets: bool) -> Any:
    """Open an argument that stands for stored rows. Anything else is passed on as it is."""
    if not is_stored(data, metric):
        return data
    scan = data if isinstance(data, Scan) else scan_of(open_stored(data, name))
    return scan.of_sets() if are_sets else scan


def _check_apart(out: Any, scans: list[Scan]) -> None:
    """Refuse an output that would overwrite the rows."""
    name = getattr(mapping_of(out), "filename", None) if isinstance(out, np.ndarray) else out
    if isinstance(name, str | os.PathLike):
        check_output(name, [path for scan in scans for path in scan.stored.paths])


def _read_sides(X: Any, Y: Any, x: Any, y: Any, metric: object, params: Mapping[str, Any]) -> tuple[Recipe, Rows, Rows]:
    """Read the data `x` and `y`, under the names of the arguments that they came from."""
    names = (X.name if isinstance(X, Scan) else "X", Y.name if isinstance(Y, Scan) else "Y")
    return read_unfitted(x, y, metric, params, names)


def whole(data: Any) -> Any:
    """Return all of a scan's rows. Anything else is passed on as it is."""
    if not isinstance(data, Scan):
        return data
    way_out = "The calls `neighbors`, `within` and `pairwise` read it a block at a time."
    memory.check_fits(len(data) * data.stored.row_bytes, f"Reading {data.name}", way_out)
    return data.read(0, len(data))


def labelled(rows: Rows, scan: Scan) -> Rows:
    """Give the rows that were read whole from a scan its labels."""
    rows.ids, rows.library = all_ids(scan), scan.library
    return rows


def _refuse_learned_codes(references: Rows) -> None:
    """Labels and members are numbered as they are met, which blocks that are read apart cannot agree on."""
    is_open = isinstance(references, SetRows) and not references.is_closed
    if is_open or (isinstance(references, LabelRows) and not references.spelled):
        way_out = "List every member with universe=." if is_open else "Use howfar.Space, or store them as numbers."
        raise InputError(
            f"{references.name} holds {'sets' if is_open else 'labels'}, which cannot be read a block at a time. "
            f"{way_out}"
        )
