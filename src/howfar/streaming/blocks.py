"""What a task works on: the job that all tasks share, and a block of rows from each side."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from howfar.engine.choose import open_source
from howfar.engine.recipe import Recipe
from howfar.engine.rows import PartName, Rows
from howfar.engine.source import Kept, TileSource
from howfar.inputs.sides import read_queries
from howfar.storage.stored import Part, read_parts


@dataclass(frozen=True)
class Reading:
    """How one side's blocks become rows. They are read to match `model`, a few references with their columns."""

    name: str
    decode: Callable[[Any], Any]
    model: Rows

    def rows(self, block: Any, start: int) -> Rows:
        name, decoded = PartName(self.name, start), self.decode(block)
        if isinstance(decoded, Rows):
            decoded = decoded.named(name)
        return read_queries(decoded, self.model, name)


class Block:
    """Some of a side's rows, read when first needed. One that `is_reused` keeps what the engine prepares of it."""

    def __init__(self, reading: Reading, span: range, parts: Sequence[Part], is_reused: bool = False) -> None:
        self.span, self._reading, self.parts = span, reading, parts
        self.kept: Kept | None = {} if is_reused else None
        self._rows: Rows | None = None
        self._reading_now = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        """Each worker reads and prepares a block for itself."""
        return Block, (self._reading, self.span, self.parts, self.kept is not None)

    @property
    def rows(self) -> Rows:
        with self._reading_now:
            if self._rows is None:
                self._rows = self._reading.rows(read_parts(self.parts), self.span.start)
        return self._rows

    def release(self) -> None:
        """Give back the pages of a mapped file. The rows stay usable, and are read again if they are used."""
        for part in self.parts:
            part.release()


@dataclass(frozen=True)
class Job:
    """`recipe` is fitted. `is_self` says that the queries are the references."""

    recipe: Recipe
    is_self: bool

    @contextmanager
    def opened(self, queries: Block, references: Block) -> Iterator[TileSource]:
        if self.is_self and queries.span == references.span:
            queries = references  # which is how the engine knows
        if not references.kept:  # or an earlier tile has checked them
            self.recipe.check_domain(references.rows)
        yield open_source(self.recipe, queries.rows, references.rows, references.kept)
        queries.release()
        references.release()
