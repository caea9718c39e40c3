"""The order in which a search goes through its tiles."""

import math
from collections.abc import Iterator, Sequence
from itertools import compress, islice, zip_longest
from operator import getitem
from typing import Any

from howfar import config
from howfar.errors import TooLargeError
from howfar.streaming.blocks import Block, Job
from howfar.streaming.findings import Search, Tile
from howfar.streaming.runners import Handle, Runner
from howfar.streaming.tiling import Tiler

# Narrower rows are searched in a tree, which gains more from holding many rows than from meeting each pair once.
_NARROWEST_MIRRORED = 8
# A strip that had too many hits is cut into this many.
_PIECES = 4


def search_strips(tiler: Tiler, search: Search[Any], is_kept: bool) -> Iterator[tuple[range, Any]]:
    """Yield each strip of queries with its result, in order. `is_kept` says that the caller holds them all."""
    call, runner = tiler.call, tiler.runner
    n, m = call.shape
    search = search if is_kept else search.within_budget(runner.budget)
    # Meeting each pair once keeps every strip's findings until the end.
    can_hold = n * search.held_bytes <= runner.budget / 5 or (is_kept and runner.is_local)
    is_wide = call.sample.references.cells_per_row >= _NARROWEST_MIRRORED or not call.sample.row_seconds
    if n > 1 and call.job.is_self and call.sample.symmetric and config.current().shortcuts and can_hold and is_wide:
        strips = tiler.strips(tiler.square_size(search.working_bytes, search.share_for_rows))
        runner.expect((n * n + sum(len(strip) ** 2 for strip in strips)) / 2)
        return runner.in_order(_each_pair_once(tiler, search, strips))
    sizes = tiler.sizes(search.working_bytes, search.share_for_rows)
    runner.expect(n * m)
    return _StripByStrip(tiler, search, sizes.strip, tiler.blocks(sizes.block)).results(tiler.strips(sizes.strip))


class _Findings:
    """What the tasks of one strip have found or will find. A task merges what is ready.

    A search without bounds is slow, so only `starters` tasks do one. The rest wait for the first one's bounds.
    """

    def __init__(self, runner: Runner, search: Search[Any], starters: int = 1) -> None:
        self._runner, self._only_bounds, self._starters = runner, search.only_bounds, starters
        self._bounds_from: Handle = None
        self.handles: list[Handle] = []

    def take(self) -> list[Handle]:
        """Return what the next task is to start from. If others have taken it all, that is at least its bounds."""
        is_done = [self._runner.is_done(handle) for handle in self.handles]
        taken = list(compress(self.handles, is_done))
        self.handles = [handle for handle, done in zip(self.handles, is_done, strict=True) if not done]
        if self._only_bounds is None or self._runner.is_local:
            self._bounds_from = None
        elif taken:
            self._bounds_from = taken[-1]
        elif self._bounds_from is not None or len(self.handles) >= self._starters:
            self._bounds_from = self._bounds_from or self.handles[0]
            return [self._runner.defer(self._only_bounds, self._bounds_from)]
        return taken


class _StripByStrip:
    def __init__(self, tiler: Tiler, search: Search[Any], size: int, blocks: Sequence[range]) -> None:
        self._tiler, self._search, self._size, self._blocks = tiler, search, size, blocks
        self._usual_size = size
        is_reused = len(blocks) == 1 and size < tiler.call.shape[0]
        self._only_block = tiler.block(blocks[0], is_reused=True) if is_reused else None

    def results(self, strips: Sequence[range]) -> Iterator[tuple[range, Any]]:
        for strip, result in self._tiler.runner.in_order(self._submitted(strips)):
            if result is not None:
                if self._search.is_small(result):  # every strip reads all the references, so short ones are costly
                    self._size = min(max(self._size, 2 * len(strip)), self._usual_size)
                yield strip, result
            elif len(strip) > 1:
                self._size = min(self._size, math.ceil(len(strip) / _PIECES))
                yield from self.results([strip])
            else:
                raise TooLargeError(
                    f"Row {strip.start:,} alone has more matches than fit the memory budget. Use a smaller radius, or "
                    "raise the budget with settings(memory=...)."
                )
            del result

    def _submitted(self, strips: Sequence[range]) -> Iterator[tuple[range, Handle]]:
        """As many strips go together as there are threads, so that each thread can start one of its own."""
        pieces = self._pieces(strips)
        while group := list(islice(pieces, self._tiler.runner.width)):
            yield from zip(group, self._submit(group), strict=True)

    def _pieces(self, strips: Sequence[range]) -> Iterator[range]:
        for rest in strips:
            while len(rest) > self._size:
                strip, rest = rest[: self._size], rest[self._size :]
                yield strip
            yield rest

    def _submit(self, strips: Sequence[range]) -> list[Handle]:
        tiler, runner, search = self._tiler, self._tiler.runner, self._search
        starters = math.ceil(runner.width / len(strips))
        group = [(strip, tiler.strip(strip), _Findings(runner, search, starters)) for strip in strips]
        upcoming = self._only_block or tiler.block(self._blocks[0])
        runner.read_ahead(upcoming)
        for columns, following in zip_longest(self._blocks, self._blocks[1:]):
            references, upcoming = upcoming, following and tiler.block(following)
            if following:
                runner.read_ahead(upcoming)
            for strip, queries, found in group:
                runner.wait_for_room()
                before, work = found.take(), len(strip) * len(columns)
                found.handles.append(runner.submit(_search, tiler.job, search, queries, references, before, work=work))
        return [runner.submit(_finish, search, strip, found.handles) for strip, _, found in group]


def _each_pair_once(tiler: Tiler, search: Search[Any], strips: Sequence[range]) -> Iterator[tuple[range, Handle]]:
    """The diagonal comes first, and gives every query a bound."""
    runner, found = tiler.runner, dict[range, _Findings]()
    for gap in range(len(strips)):
        for rows, columns in zip(strips, strips[gap:], strict=False):
            runner.wait_for_room()
            references, work = tiler.block(columns), len(rows) * len(columns)
            if not gap:
                task = runner.submit(_search, tiler.job, search, references, references, [], work=work)
                found[rows] = _Findings(runner, search)
                found[rows].handles.append(task)
                continue
            before = [found[strip].take() for strip in (rows, columns)]
            task = runner.submit(_search_both, tiler.job, search, tiler.strip(rows), references, *before, work=work)
            for strip in (rows, columns):
                found[strip].handles.append(runner.defer(getitem, task, strip))
    for strip in strips:
        yield strip, runner.submit(_finish, search, strip, found.pop(strip).handles)


def _search(job: Job, search: Search[Any], queries: Block, references: Block, before: Sequence[Any]) -> Any:
    with job.opened(queries, references) as source:
        return search.extend(Tile(source, queries.span, references.span, job.is_self), before)


def _search_both(
    job: Job, search: Search[Any], queries: Block, references: Block, before: Sequence[Any], mirror: Sequence[Any]
) -> dict[range, Any]:
    with job.opened(queries, references) as source:
        mine, theirs = search.extend_both(Tile(source, queries.span, references.span, job.is_self), before, mirror)
    del source  # and what it has prepared, before the way back is
    return {queries.span: mine, references.span: theirs or _search(job, search, references, queries, mirror)}


def _finish(search: Search[Any], strip: range, found: Sequence[Any]) -> Any:
    return search.finish(found, len(strip))
