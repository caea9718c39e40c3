"""Packed flags run on the dense tiles: their formula is rewritten to count the bits that two words share."""

from howfar.engine.compiled import Compiled
from howfar.engine.dense import DenseSource
from howfar.engine.kinds import WORD_BYTES, BitRows
from howfar.engine.recipe import Recipe
from howfar.engine.rows import DOUBLE, Rows, result_dtype
from howfar.engine.source import Kept
from howfar.formula import graph
from howfar.formula.counts import by_counts
from howfar.formula.graph import Node, apply


def bit_source(
    recipe: Recipe, queries: BitRows, references: BitRows, flags: Compiled, kept: Kept | None
) -> DenseSource | None:
    """Return a source for what `flags` computes on unpacked rows, or None if that tells columns apart."""
    compiled = _on_words(flags)
    return DenseSource(recipe, queries, references, compiled, kept) if compiled else None


def packing_source(
    recipe: Recipe, queries: Rows, references: Rows, flags: Compiled, kept: Kept | None
) -> DenseSource | None:
    """The same for rows that are not packed yet. The counts are exact either way, so no distance changes."""
    if recipe.skips_gaps or _on_words(flags) is None:
        return None
    store = {} if kept is None else kept
    if BitRows not in store:
        store[BitRows] = BitRows.from_flags(references)
    y = store[BitRows]
    source = bit_source(recipe, y if queries is references else BitRows.from_flags(queries), y, flags, kept)
    assert source is not None
    source.given, source.dtype = (queries, references), result_dtype(queries.values, references.values)
    return source


def _on_words(flags: Compiled) -> Compiled | None:
    words = -(-flags.width // (8 * WORD_BYTES))

    def count_common(one: int, other: int) -> Node:
        return graph.reduce("sum", apply("common_bits", graph.row(one, words), graph.row(other, words)))

    if BitRows not in flags.derived:
        counted = by_counts(flags.formula, flags.width, count_common)
        flags.derived[BitRows] = counted and Compiled(counted, words, DOUBLE, False, flags.target)
    return flags.derived[BitRows]  # type: ignore[no-any-return]
