"""Choose the tile source for a metric and some rows. Sources for the rarer kinds of data are imported when needed."""

from contextlib import suppress

import numpy as np

from howfar.engine.compiled import Compiled, compile_formula, compile_recipe, traced_formula
from howfar.engine.dense import DenseSource
from howfar.engine.kinds import BitRows, ObjectRows, SeriesRows, SparseRows
from howfar.engine.pair_by_pair import PairByPair
from howfar.engine.recipe import Recipe
from howfar.engine.rows import DOUBLE, Rows, result_dtype
from howfar.engine.source import Kept, TileSource
from howfar.errors import HowfarError, InputError, InputTypeError, warn
from howfar.formula.graph import Node, Untraceable
from howfar.metrics.gaussians import Comparison

# The values of Metric.takes whose formulas are traced.
TRACED = frozenset({"numbers", "flags", "labels"})
# With fewer cells to compare, packing flags into bits takes longer than it saves.
_WORTH_PACKING = 1 << 19


def open_source(recipe: Recipe, queries: Rows, references: Rows, kept: Kept | None = None) -> TileSource:
    """Return the source for a fitted recipe. With `kept`, a function is traced once and the references packed once."""
    metric = recipe.metric
    if metric.domain and queries is not references and not isinstance(queries, BitRows):
        refuse_sparse_places(recipe, queries)
        recipe.check_domain(queries)
    if metric.takes not in TRACED or isinstance(references, ObjectRows):
        return _untraced_source(recipe, queries, references, kept)
    if isinstance(queries, BitRows) and isinstance(references, BitRows):
        return _packed_source(recipe, queries, references, kept)
    is_sparse = isinstance(queries, SparseRows) or isinstance(references, SparseRows)
    if metric.ranks and not is_sparse:
        from howfar.engine.ranks import ranked_source

        return ranked_source(recipe, queries, references, kept)

    x, y = queries.values, references.values
    dtype, boolean = result_dtype(x, y), x.dtype.kind == y.dtype.kind == "b"
    compiled = _compiled(recipe, y.shape[1], DOUBLE if is_sparse else dtype, boolean, kept)
    if compiled is None:
        return PairByPair(recipe, queries, references)
    if is_sparse:
        from howfar.engine.sources.sparse import sparse_source

        return sparse_source(recipe, queries, references, compiled.formula, kept)
    are_flags = metric.takes == "flags" or (metric.takes == "labels" and boolean)
    if are_flags and metric.is_builtin and (kept is not None or x.size * len(y) > _WORTH_PACKING):
        from howfar.engine.sources.bits import packing_source

        if source := packing_source(recipe, queries, references, compiled, kept):
            return source
    return DenseSource(recipe, queries, references, compiled, kept)


def refuse_sparse_places(recipe: Recipe, rows: Rows) -> None:
    """A metric that names its columns reads each, zero or not."""
    if isinstance(rows, SparseRows) and recipe.metric.domain and recipe.metric.domain.columns:
        raise InputTypeError(f"{recipe.metric.name} takes dense rows of numbers. Pass {rows.name}.toarray().")


def _untraced_source(recipe: Recipe, queries: Rows, references: Rows, kept: Kept | None) -> TileSource:
    metric = recipe.metric
    if not metric.is_builtin:
        if metric.takes in TRACED and (kept is None or PairByPair not in kept):
            warn(f"{metric.name} is given Python objects, so it cannot be compiled. It is called pair by pair, slowly.")
        if kept is not None:
            kept[PairByPair] = "has warned"
        return PairByPair(recipe, queries, references)
    if isinstance(queries, SeriesRows) and isinstance(references, SeriesRows):
        if isinstance(metric.formula(None, None, **recipe.params), Comparison):
            from howfar.engine.sources.samples import SampleSource

            return SampleSource(recipe, queries, references, kept)
        from howfar.engine.sources.series import SeriesSource

        return SeriesSource(recipe, queries, references, kept)
    if isinstance(references, ObjectRows):
        from howfar.engine.sources.text import TextSource

        return TextSource(recipe, queries, references)
    from howfar.engine.sources.ellipsoid import GeodesicSource

    return GeodesicSource(recipe, queries, references, kept)


def _packed_source(recipe: Recipe, queries: BitRows, references: BitRows, kept: Kept | None) -> TileSource:
    """Count bits if the formula allows it, and otherwise unpack them."""
    from howfar.engine.sources.bits import bit_source

    store = {} if kept is None else kept
    compiled = None if recipe.metric.ranks else _compiled(recipe, references.bits, DOUBLE, True, store)
    source: TileSource | None = bit_source(recipe, queries, references, compiled, kept) if compiled else None
    if source is None:
        if Rows not in store:
            store[Rows] = references.unpacked()
        source = open_source(recipe, store[Rows] if queries is references else queries.unpacked(), store[Rows], store)
        source.given = (queries, references)
    return source


def _compiled(
    recipe: Recipe, width: int, dtype: np.dtype[np.floating], boolean: bool, kept: Kept | None
) -> Compiled | None:
    """Return None for a function that must be called pair by pair."""
    if kept is None:
        return _newly_compiled(recipe, width, dtype, boolean, None)
    if (dtype, boolean) not in kept:
        kept[dtype, boolean] = _newly_compiled(recipe, width, dtype, boolean, kept)
    return kept[dtype, boolean]  # type: ignore[no-any-return]


def _newly_compiled(
    recipe: Recipe, width: int, dtype: np.dtype[np.floating], boolean: bool, kept: Kept | None
) -> Compiled | None:
    if recipe.metric.is_builtin:
        with suppress(Untraceable):  # howfar's own wrapper of a user's function, say
            return compile_recipe(recipe, width, dtype)
    formula = _own_formula(recipe, width, boolean, kept)
    return None if formula is None else compile_formula(recipe, formula, width, dtype)


def _own_formula(recipe: Recipe, width: int, boolean: bool, kept: Kept | None) -> Node | None:
    """What a function captures can change, so an Index traces it at one time, for every query that may come."""
    store = {} if kept is None else kept
    for as_flags in (True, False) if boolean and kept is not None else (boolean,):
        if (Node, as_flags) not in store:
            store[Node, as_flags] = _formula_or_obstacle(recipe, width, as_flags)
    found = store[Node, boolean]
    if isinstance(found, Node):
        return found
    cause = f"{recipe.metric.name} uses {found}, so it cannot be compiled"
    if recipe.skips_gaps:
        raise InputError(f"{cause}, which missing='skip' needs. Fill the gaps, or rewrite it with NumPy's functions.")
    if PairByPair not in store:
        warn(f"{cause}. It is called pair by pair, slowly.")
        store[PairByPair] = "has warned"
    return None


def _formula_or_obstacle(recipe: Recipe, width: int, boolean: bool) -> Node | str:
    try:
        return traced_formula(recipe, width, boolean)
    except Untraceable as error:
        return str(error)
    except HowfarError:
        raise
    except Exception as error:
        # Either a library that wants real arrays, or a fault that the first real pair will show.
        return f"something that needs real arrays ({type(error).__name__}: {error})"
