"""Read the two sides of a call, and line up their columns.

The metric and the references decide what kind of data a call is about. The references remember it, so queries are read
to match them, at once or much later.
"""

from collections.abc import Mapping, Set
from typing import Any

import numpy as np

from howfar.engine.choose import refuse_sparse_places
from howfar.engine.kinds import BitRows, LabelRows, ObjectRows, SeriesRows, SetRows, SparseRows
from howfar.engine.recipe import Recipe
from howfar.engine.rows import Rows
from howfar.errors import HowfarError, InputError, InputTypeError, warn
from howfar.inputs import items, labels
from howfar.inputs.arrays import as_numbers, from_array
from howfar.inputs.bits import read_bits
from howfar.inputs.options import NO_OPTIONS, Options, split_options
from howfar.inputs.series import read_one_series, read_series


def read_call(X: Any, Y: Any, metric: object, params: Mapping[str, Any]) -> tuple[Recipe, Rows, Rows]:
    """Return the fitted recipe, the queries and the references. Without Y the last two are one object."""
    recipe, queries, references = read_unfitted(X, Y, metric, params)
    return fitted(recipe, references), queries, references


def read_unfitted(
    X: Any, Y: Any, metric: object, params: Mapping[str, Any], names: tuple[str, str] = ("X", "Y")
) -> tuple[Recipe, Rows, Rows]:
    recipe, options = split_options(metric, params)
    if isinstance(Y, str | int) or callable(Y):
        _refuse_option_as_rows(Y, recipe)
    if Y is None:
        queries = references = _read_references(X, names[0], recipe, options)
    elif isinstance(Y, list | tuple) and not Y:
        queries = _read_references(X, names[0], recipe, options)
        references = queries.part(0, 0, names[1])
    else:
        references = _read_references(Y, names[1], recipe, options, X)
        queries = read_queries(X, references, names[0])
    if recipe.skips_gaps:
        _warn_of_sparse_without_gaps(options, queries, references)
    return recipe, queries, references


def _refuse_option_as_rows(Y: Any, recipe: Recipe) -> None:
    """Other libraries take the metric, or k, second. Under a metric of text, a string is a row."""
    if isinstance(Y, int):
        meant = f"k={Y}"
    elif callable(Y):
        meant = f"metric={getattr(Y, '__name__', '...')}"
    elif recipe.metric.is_builtin and recipe.metric.takes not in ("text", "labels"):
        meant = f"metric={Y!r}"
    else:
        return
    raise InputTypeError(f"The second argument is Y, the rows to compare with. Did you mean {meant}?")


def read_references(Y: Any, metric: object, params: Mapping[str, Any]) -> tuple[Recipe, Rows]:
    """Return the fitted recipe and the references, for queries that come later."""
    recipe, options = split_options(metric, params)
    references = _read_references(Y, "Y", recipe, options)
    if recipe.skips_gaps and references is not Y:  # ready-made rows say what they mean
        _warn_of_sparse_without_gaps(options, references)
    return fitted(recipe, references), references


def read_pair(x: Any, y: Any, recipe: Recipe, options: Options) -> tuple[Rows, Rows]:
    """Read two single rows."""
    reference = _read_references(y, "y", recipe, options, x, is_one_row=True)
    query = read_queries(x, reference, "x", is_one_row=True)
    for rows in (query, reference):
        if len(rows) != 1:
            raise InputError(
                f"`distance` compares two single rows, and {rows.name} has {len(rows):,}. Use `paired` for row i "
                "with row i, or `pairwise` for every row with every row."
            )
    return query, reference


def fitted(recipe: Recipe, references: Rows) -> Recipe:
    refuse_sparse_places(recipe, references)
    if recipe.needs_fit and isinstance(references, SparseRows) and references.fill != 0:
        raise InputError(
            f"{recipe.metric.name} cannot fit its statistics on a sparse matrix with unstored='missing'. Pass them "
            "yourself, as V= or center= with a number for each column, or use dense rows with NaN for the gaps."
        )
    if isinstance(references, BitRows):
        return recipe.fitted(references.unpacked()) if recipe.needs_fit else recipe
    return recipe.fitted(references)


def read_queries(data: Any, references: Rows, name: str = "X", is_one_row: bool = False) -> Rows:
    """Read rows to compare with the references. One row may come alone."""
    if type(references) is not Rows:
        if type(data) is type(references):
            return data
        if isinstance(references, ObjectRows):
            has_sets = len(references) and isinstance(references.item(0), Set)
            return (items.read_frozen_sets if has_sets else items.read_text)(data, name)
        if isinstance(references, SeriesRows):
            return (read_one_series if is_one_row else read_series)(data, name, references)
        if isinstance(references, SetRows):
            from howfar.inputs.sparse import read_query_sets

            return read_query_sets(data, name, references)
        if isinstance(references, LabelRows):
            return align(labels.read_labels(data, name, references, is_one_row or not references.spelled), references)
    rows, bare = read_numbers(data, name)
    if bare and not rows.values.shape[1]:
        return references.part(0, 0, name)
    if isinstance(references, BitRows):
        return read_bits(rows, references.bits)
    if isinstance(rows, SparseRows) and isinstance(references, SparseRows):
        rows.fill = references.fill
    return align(rows, references)


def read_numbers(data: Any, name: str) -> tuple[Rows, bool]:
    """Return the rows in an argument, and whether it was one bare row."""
    if type(data) is np.ndarray and data.ndim == 2 and data.dtype.char in "fd":
        return Rows(data, name), False
    if isinstance(data, Rows):
        return as_numbers(data) if type(data) is Rows else data, False
    if items.is_sparse(data):
        from howfar.inputs.sparse import from_sparse

        return from_sparse(data, name)
    if items.may_be_frame(data):
        from howfar.inputs.frames import from_frame

        return from_frame(data, name)
    return from_array(data, name)


def _read_references(
    data: Any, name: str, recipe: Recipe, options: Options, queries: Any = None, is_one_row: bool = False
) -> Rows:
    """`queries`, if they are known yet, say what a flat list stands for, and whether numbers are labels."""
    if isinstance(data, Rows) and type(data) is not Rows:
        return data
    rows = None
    if recipe.metric.takes not in ("numbers", "flags") or not items.holds_numbers(data, name):
        rows = _read_other_kinds(data, name, recipe, options, queries, is_one_row)
    if rows is None:
        rows = _read_table(data, name, queries, is_one_row)
    if options is NO_OPTIONS:
        return rows
    if options.packed is not False and type(rows) is Rows:
        rows = read_bits(rows, options.packed)
    _check_options(options, rows)
    if isinstance(rows, SparseRows) and options.unstored == "missing":
        rows.fill = np.nan
    return rows


def _read_other_kinds(
    data: Any, name: str, recipe: Recipe, options: Options, queries: Any, is_one_row: bool
) -> Rows | None:
    """Return references that are not a table of numbers, or None."""
    metric = recipe.metric
    if metric.takes == "text":
        return items.read_text(data, name)
    if metric.takes == "series":
        return read_one_series(data, name) if is_one_row else read_series(data, name, may_be_flat=queries is not None)
    first = items.first_item(data, name)
    wants_objects = metric.takes == "numbers" and not metric.is_builtin
    if isinstance(first, Set) and metric.takes != "places":
        from howfar.inputs.sparse import read_sets

        if recipe.params.get("w") is not None and options.universe is None and not wants_objects:
            raise InputError("With sets, w needs universe=, a list of every possible member in the order of w.")
        return items.read_frozen_sets(data, name) if wants_objects else read_sets(data, name, options.universe)
    if wants_objects and isinstance(first, str | bytes):
        return items.read_text(data, name)
    if metric.takes != "labels" or items.is_sparse(data) or options.packed is not False:
        return None
    if not isinstance(first, str | bytes):
        try:
            rows = _read_table(data, name, queries, is_one_row)
            if queries is not None:
                read_numbers(queries, "X")
            return rows
        except HowfarError:
            pass  # any value serves as a label; what is wrong with the shape is found again below
    is_beside_table = queries is not None and not isinstance(items.first_item(queries, "X"), str | bytes)
    return _check_width(labels.read_labels(data, name, None, is_one_row or is_beside_table))


def _read_table(data: Any, name: str, queries: Any = None, is_one_row: bool = False) -> Rows:
    """Read numbers. A flat list is one row only beside a table, since alone it could as well be one column."""
    rows, bare = read_numbers(data, name)
    if not bare or is_one_row:
        return _check_width(rows)
    table = None if queries is None else _read_table(queries, "X")
    if not rows.values.shape[1]:
        return Rows(np.empty((0, 1 if table is None else table.values.shape[1])), name)
    if table is None:
        raise InputError(
            f"{name} is a flat list of {rows.values.shape[1]} numbers, which could be one row or one column. "
            f"Pass [{name}] for one row, or np.reshape({name}, (-1, 1)) for one column."
        )
    return rows


def _check_options(options: Options, rows: Rows) -> None:
    for is_given, kind, message in (
        (options.packed is not False, BitRows, "packed= is for a dense array of bytes"),
        (options.universe is not None, SetRows, "universe= is for sets under a built-in metric"),
        (options.unstored is not None, SparseRows, "unstored= is for a sparse matrix"),
    ):
        if is_given and type(rows) is not kind:
            raise InputTypeError(f"{message}, which {rows.name} is not. Leave it out.")


def _warn_of_sparse_without_gaps(options: Options, *sides: Rows) -> None:
    if options.unstored is None and all(type(r) is SparseRows and not np.isnan(r.values.data).any() for r in sides):
        warn(
            "missing='skip' finds nothing to skip: what a sparse matrix does not store is 0. To compare ratings on "
            "the columns that both rows store, pass unstored='missing'; unstored='zero' says that zeros are meant."
        )


def align(queries: Rows, references: Rows) -> Rows:
    """Return the queries with their columns in the references' order."""
    mine, theirs = queries.columns, references.columns
    if mine is not None and theirs is not None and mine != theirs:
        spelled = {str(column): column for column in theirs}  # a file has only text for the column 0
        if len(spelled) == len(theirs) == len(mine) and spelled.keys() == set(map(str, mine)):
            queries = queries.with_values(queries.values)
            mine = queries.columns = [spelled[str(column)] for column in mine]
        for rows, other in ((queries, references), (references, queries)):
            present = set(rows.columns or ())
            if absent := [column for column in other.columns or () if column not in present]:
                raise InputError(
                    f"{rows.name} has no column {', '.join(map(repr, absent[:5]))}, which {other.name} has. Frames "
                    "are aligned by column name: select the same columns in both."
                )
        position = {column: i for i, column in enumerate(mine)}
        queries = queries.with_values(queries.values[:, [position[column] for column in theirs]])
        queries.columns = theirs
    if queries.values.shape[1] != references.values.shape[1]:
        if isinstance(queries, LabelRows) and queries.spelled:
            if not len(queries):
                return queries.with_values(references.values[:0])
            raise labels.unequal_lengths(*(f"{r.name} has {r.values.shape[1]}" for r in (queries, references)))
        raise InputError(
            f"{queries.name} has {queries.values.shape[1]} columns and {references.name} has "
            f"{references.values.shape[1]}. Rows can be compared only on the same columns."
        )
    return queries


def _check_width(rows: Rows) -> Rows:
    if not rows.values.shape[1]:
        raise InputError(f"{rows.name} has no columns, so there is nothing to compare. Give each row a number or more.")
    return rows
