"""Lower a formula for sparse rows. As in program.py, the code holds no sizes or numbers, so kernels are shared.

Leaves of lowered code, besides those of unstored.py. A detail is a position in the matching tuple or array.
    entry       the stored value of one row, in the column that a loop is at
    weight      a constant's value in that column
    parameter   a constant number
    row_value   a number that was worked out for one row
    feature     a number that was worked out for one stored entry
    shared      a sum over the columns that both rows store
"""

import math
from functools import reduce
from typing import NamedTuple

import numpy as np

from howfar.formula import graph
from howfar.formula.folding import fold, substitute, whole_rows_only
from howfar.formula.graph import BOTH, NEUTRAL, Node, X, Y, apply, literal, node
from howfar.formula.overlap import NeedsMerging, Overlap, shared_count
from howfar.formula.program import SOME
from howfar.formula.unstored import NotSparse, Unstored

# Cheaper to redo for each pair than to store and load.
_CHEAP = frozenset({"absolute", "negative"}) | graph.LOGICAL
# Half of what is promised: a formula may have two sums, and its finish rounds too.
_TOLERANCES = {4: 1e-7, 8: 5e-13}


class RowWork(NamedTuple):
    """Expressions of X. They serve for Y too."""

    values: tuple[Node, ...]
    features: tuple[Node, ...]


class Merged(NamedTuple):
    """The formula on a pair's merged entries: `careful` where `needs_care`, else `usual`."""

    # With gaps for a fill, a column that only one row stores counts for nothing.
    shared_only: bool
    usual: Node
    needs_care: Node
    careful: Node


class Quick(NamedTuple):
    """The formula from row values and the sums of `terms`. It stands where `trusted` holds.

    For a pair that shares no column, `trusted_apart` implies `trusted` and reads fewer row values.
    """

    terms: tuple[Node, ...]
    result: Node
    trusted: Node
    trusted_apart: Node


class SparseProgram:
    """A formula, ready for sparse rows of one width. `fill` is 0, or NaN if what is not stored is a gap."""

    def __init__(self, formula: Node, width: int, fill: float, dtype: np.dtype[np.floating]) -> None:
        formula = fold(formula)
        if not whole_rows_only(formula, width):
            raise NotSparse("it picks or mixes particular columns")
        if dtype.itemsize == 4:
            formula = apply("round_to_single", formula)
        self._tables: dict[str, dict[Node, int]] = {
            kind: {} for kind in ("weight", "parameter", "row_value", "feature", "shared")
        }
        unstored = Unstored(width, fill)
        usual, needs_care = _without_repairs(formula), _needs_care(formula)
        merged = (unstored.account_for(of) for of in (usual, needs_care, graph.rewrite(formula, _eagerly)))
        self.merged = Merged(math.isnan(fill), *map(self._lower_pair, merged))

        quick = _from_gaps(formula, width) if math.isnan(fill) else _from_overlap(formula, unstored, dtype)
        result, trusted, apart = (self._lower_pair(fold(of)) for of in quick)
        apart = substitute(apart, {of: literal(0) for of in graph.walk(apart) if of.op == "shared"}, assume_finite=True)
        terms = tuple(self._lower_pair(term, hoist_entries=True) for term in self._tables["shared"])
        self.quick = Quick(terms, result, trusted, apart)
        self.row_work = RowWork(*(tuple(map(self._lower, self._tables[kind])) for kind in ("row_value", "feature")))

        self.always_merges = graph.number(trusted) == 0
        self.counts_columns = unstored.counts_columns
        self.parameters = np.array([width, *(graph.number(of) for of in self._tables["parameter"])], np.float64)
        self.weights = [of.detail.values for of in self._tables["weight"]]

    def _leaf(self, kind: str, of: Node, sides: int = 0) -> Node:
        table = self._tables[kind]
        width = SOME if kind in ("weight", "feature") else None
        return node(kind, (), table.setdefault(of, len(table)), width, sides)

    def _lower_pair(self, root: Node, hoist_entries: bool = False) -> Node:
        """Lower an expression of both rows, setting aside what depends on one."""

        def is_row_work(of: Node) -> bool:
            return of.sides in (X, Y) and (of.width is None or hoist_entries) and of.op not in _CHEAP

        done: dict[Node, Node] = {}
        for of in graph.walk(root, enter=lambda of: () if is_row_work(of) or of.op == "shared" else of.args):
            if is_row_work(of):
                done[of] = self._leaf("row_value" if of.width is None else "feature", graph.on_side(of, X), of.sides)
            elif of.op == "shared":
                done[of] = self._leaf("shared", of.args[0], BOTH)
            else:
                done[of] = self._lower_one(of, tuple(done[arg] for arg in of.args))
        return done[root]

    def _lower(self, root: Node) -> Node:
        done: dict[Node, Node] = {}
        for of in graph.walk(root):
            done[of] = self._lower_one(of, tuple(done[arg] for arg in of.args))
        return done[root]

    def _lower_one(self, of: Node, args: tuple[Node, ...]) -> Node:
        if of.op == "constant":
            return self._leaf("weight" if of.width else "parameter", of)
        if of.op == "columns":
            return node("entry", width=SOME, sides=of.sides)
        return node(of.op, args, of.detail, None if of.width is None else SOME) if args else of


def _from_overlap(formula: Node, unstored: Unstored, dtype: np.dtype[np.floating]) -> tuple[Node, Node, Node]:
    overlap = Overlap(unstored, _TOLERANCES[dtype.itemsize])
    try:
        result, *doubts = map(
            overlap.rewrite, (_without_repairs(formula), _needs_care(formula), _needs_care(formula, for_any_rows=True))
        )
    except NeedsMerging:
        return literal(0), literal(0), literal(0)
    conditions = list(dict.fromkeys(overlap.conditions))
    trusted, apart = (_all([apply("logical_not", doubt), *conditions]) for doubt in doubts)
    return result, trusted, apart


def _from_gaps(formula: Node, width: int) -> tuple[Node, Node, Node]:
    """Rows that share nothing are all at one distance, and the others are merged."""
    eager = graph.rewrite(formula, _eagerly)
    apart = substitute(eager, {of: literal(NEUTRAL[of.op]) for of in graph.walk(eager) if of.op in NEUTRAL})
    return apart, apply("equal", shared_count(width), literal(0)), literal(1)


def _without_repairs(formula: Node) -> Node:
    return graph.rewrite(formula, lambda of: of.args[0] if of.op == "repair" else of)


def _eagerly(of: Node) -> Node:
    return apply("where", _is_needed(of), of.args[1], of.args[0]) if of.op == "repair" else of


def _is_needed(repair: Node, for_any_rows: bool = False) -> Node:
    size, fragile = apply("absolute", repair.args[2]), repair.args[3]
    if for_any_rows and size.sides and fragile.sides:
        fragile = literal(1)
    is_tiny = apply("logical_and", apply("less", size, node("tiny")), fragile)
    return apply("logical_or", apply("logical_not", apply("less", size, literal(math.inf))), is_tiny)


def _needs_care(formula: Node, for_any_rows: bool = False) -> Node:
    """Return whether any repair is needed. `for_any_rows` takes every row to be fragile."""
    usual = graph.walk(formula, enter=lambda of: (of.args[0], *of.args[2:]) if of.op == "repair" else of.args)
    needs = [_without_repairs(_is_needed(of, for_any_rows)) for of in usual if of.op == "repair"]
    return fold(reduce(lambda a, b: apply("logical_or", a, b), needs, literal(0)))


def _all(flags: list[Node]) -> Node:
    return reduce(lambda a, b: apply("logical_and", a, b), flags)
