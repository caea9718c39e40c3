"""The order in which a search goes through its tiles."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import zip_longest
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


def _take_finished(runner: Runner, handles: list[Handle]) -> list[Handle]:
    """A task merges the findings that are ready, and searches within their bounds. It never waits for the others."""
    is_done = [runner.is_done(handle) for handle in handles]
    taken = [handle for handle, done in zip(handles, is_done, strict=True) if done]
    handles[:] = [handle for handle, done in zip(handles, is_done, strict=True) if not done]
    return taken


class _StripByStrip:
    def __init__(self, tiler: Tiler, search: Search[Any], size: int, blocks: Sequence[range]) -> None:
        self._tiler, self._search, self._size, self._blocks = tiler, search, size, blocks
        is_reused = len(blocks) == 1 and size < tiler.call.shape[0]
        self._only_block = tiler.block(blocks[0], is_reused=True) if is_reused else None

    def results(self, strips: Sequence[range]) -> Iterator[tuple[range, Any]]:
        for strip, result in self._tiler.runner.in_order(self._submitted(strips)):
            if result is not None:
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
        for rest in strips:
            while len(rest) > self._size:
                strip, rest = rest[: self._size], rest[self._size :]
                yield strip, self._submit(strip)
            yield rest, self._submit(rest)

    def _submit(self, strip: range) -> Handle:
        tiler, runner, found = self._tiler, self._tiler.runner, list[Handle]()
        queries, upcoming = tiler.strip(strip), self._only_block or tiler.block(self._blocks[0])
        runner.read_ahead(upcoming)
        for columns, following in zip_longest(self._blocks, self._blocks[1:]):
            runner.wait_for_room()
            references, upcoming = upcoming, following and tiler.block(following)
            if following:
                runner.read_ahead(upcoming)
            before, work = _take_finished(runner, found), len(strip) * len(columns)
            found.append(runner.submit(_search, tiler.job, self._search, queries, references, before, work=work))
        return runner.submit(_finish, self._search, strip, found)


def _each_pair_once(tiler: Tiler, search: Search[Any], strips: Sequence[range]) -> Iterator[tuple[range, Handle]]:
    """The diagonal comes first, and gives every query a bound."""
    runner, found = tiler.runner, defaultdict[range, list[Handle]](list)
    for gap in range(len(strips)):
        for rows, columns in zip(strips, strips[gap:], strict=False):
            runner.wait_for_room()
            references, work = tiler.block(columns), len(rows) * len(columns)
            if not gap:
                found[rows].append(runner.submit(_search, tiler.job, search, references, references, [], work=work))
                continue
            before = [_take_finished(runner, found[strip]) for strip in (rows, columns)]
            task = runner.submit(_search_both, tiler.job, search, tiler.strip(rows), references, *before, work=work)
            found[rows].append(runner.submit(_only, task, rows))
            found[columns].append(runner.submit(_only, task, columns))
    for strip in strips:
        yield strip, runner.submit(_finish, search, strip, found.pop(strip))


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


def _only(found: dict[range, Any], strip: range) -> Any:
    return found[strip]


def _finish(search: Search[Any], strip: range, found: Sequence[Any]) -> Any:
    return search.finish(found, len(strip))
