"""How many rows diagnosis can afford, and how it owns up to a sample."""

from howfar.tables.sampling import Sample
from howfar.tables.space import Space

MOST_REFERENCES = 50_000
_FEWEST_REFERENCES, _REFERENCE_CELLS = 1000, 2_000_000


def affordable_rows(space: Space) -> int:
    """Return how many rows to search among, where many distances are tried. Wide rows get fewer."""
    return min(max(_REFERENCE_CELLS // len(space.view.owners), _FEWEST_REFERENCES), MOST_REFERENCES)


def in_memory(space: Space, seed: int) -> tuple[Space, list[str]]:
    """Return the space or, if its rows do not fit in memory, a sample to judge in its place, with a note of that."""
    held = space.in_memory(seed)
    return held, said_sample("The table does not fit in memory, so all of this is about", len(held), len(space), seed)


def at_most(space: Space, count: int, seed: int) -> Space:
    """Return the space, or one on a sample of its rows."""
    return space if len(space) <= count else space.refit(Sample(count, seed).positions(len(space)))


def said_sample(what: str, taken: int, count: int, seed: int) -> list[str]:
    """Return a sentence that owns up to a sample, if it is one."""
    return [f"{what} a sample of {taken:,} of the {count:,} rows, with seed {seed}."] if taken < count else []
