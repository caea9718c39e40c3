"""Counting the different values of a column that has too many to hold, through their hashes in temporary files."""

import math
from pathlib import Path
from typing import TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from howfar.engine.memory import budget
from howfar.errors import InputError
from howfar.tables.column import Variety

Hashes: TypeAlias = NDArray[np.uint64]
# Counting a file's hashes takes about 40 bytes for each, and may take a quarter of the budget.
_BYTES_FOR_A_HASH = 160
_MOST_REPEATED = 8


def hashes_of(values: pl.Series) -> Hashes:
    return values.hash().to_numpy()


class Fingerprints:
    """Equal hashes go to the same file, so that each file can be counted alone."""

    def __init__(self, stem: Path, rows: int) -> None:
        count = math.ceil(rows * _BYTES_FOR_A_HASH / budget())
        self._files = [stem.with_suffix(f".{number}") for number in range(count)]
        self._edges = np.array([(number << 64) // count for number in range(1, count)], np.uint64)

    def add(self, ordered: Hashes) -> None:
        for path, piece in zip(self._files, np.split(ordered, ordered.searchsorted(self._edges)), strict=True):
            try:
                with path.open("ab") as file:
                    file.write(piece.data)
            except OSError as error:
                raise InputError(
                    f"Cannot write {path}: {error.strerror}. Checking a large table takes 8 bytes of temporary disk "
                    "for each id or text. Free some, or set TMPDIR to a folder with room."
                ) from None

    def count(self) -> tuple[Variety, dict[int, int]]:
        """Return the variety, and the few hashes that repeat most with how often they occur."""
        totals, repeated = np.zeros(3, np.int64), []
        for path in self._files:
            hashes, counts = np.unique(np.fromfile(path, np.uint64), return_counts=True)
            totals += Variety.of(counts)[:3]
            many = np.flatnonzero(counts > 1)
            repeated += [(int(hashes[at]), int(counts[at])) for at in many[np.argsort(-counts[many])[:_MOST_REPEATED]]]
        return Variety(*totals.tolist()), dict(sorted(repeated, key=lambda pair: -pair[1])[:_MOST_REPEATED])
