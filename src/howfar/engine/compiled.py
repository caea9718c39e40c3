"""A recipe's formula for rows of one width and dtype, with its kernels, each compiled when first needed."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from howfar import config
from howfar.codegen import packing, pairs
from howfar.codegen.target import Target, target
from howfar.engine.recipe import Recipe
from howfar.engine.rows import DOUBLE, SINGLE
from howfar.formula import graph
from howfar.formula.facts import is_nonnegative
from howfar.formula.graph import Node, apply, literal
from howfar.formula.missing import skip_gaps
from howfar.formula.program import Program
from howfar.formula.trace import trace
from howfar.metrics.ranking import shared_ranks
from howfar.metrics.registry import Domain
from howfar.once import once

_FORMULAS_KEPT, _CONSTANT_BYTES_KEPT = 128, 16 << 20


class Compiled:
    """`dtype` is what the kernels compute in. `allowed` says whether a pair is within the metric's domain."""

    def __init__(
        self,
        formula: Node,
        width: int,
        dtype: np.dtype[np.floating],
        gaps: bool,
        cpu: Target,
        allowed: Node | None = None,
        ranks: bool = False,
    ) -> None:
        self.formula, self.width, self.dtype, self.gaps, self.target = formula, width, dtype, gaps, cpu
        self._allowed, self._ranks = allowed, ranks
        self.lanes = cpu.lanes(dtype)
        # Where others keep what they work out from the formula.
        self.derived: dict[Hashable, Any] = {}

    @once
    def constants(self) -> list[NDArray[np.float64]]:
        return _constants_in(self.formula)

    @once
    def packed(self) -> Program:
        return Program(self.formula, self.width, self.dtype, hoist=True, gaps=self.gaps)

    @once
    def plain(self) -> Program:
        # One pair is not checked beforehand. NaN sends it the general way, which names the cause.
        formula = apply("where", self._allowed, self.formula, literal(np.nan)) if self._allowed else self.formula
        return Program(formula, self.width, self.dtype, hoist=False, gaps=self.gaps)

    @once
    def pack(self) -> Any:
        return packing.pack_kernel(self.target, self.dtype, self.packed.row_code)

    @once
    def one_pair(self) -> Any:
        kernel = pairs.one_pair_kernel(self.target, self.dtype, self.plain.pair_code.result, self.gaps)
        return (lambda table, x, y: kernel(table, *shared_ranks(x, y))) if self._ranks else kernel

    @once
    def paired(self) -> Any:
        return pairs.paired_kernel(self.target, self.dtype, self.plain.pair_code.result)


class _Recent:
    """The formulas that were compiled lately. A loop that fits a new covariance each time must not fill the memory."""

    def __init__(self) -> None:
        self._formulas: dict[Hashable, Compiled] = {}
        self._bytes, self.get = 0, self._formulas.get

    def keep(self, key: Hashable, compiled: Compiled) -> Compiled:
        if len(self._formulas) >= _FORMULAS_KEPT or self._bytes > _CONSTANT_BYTES_KEPT:
            self._formulas.clear()
            self._bytes = 0
        self._bytes += sum(values.nbytes for values in compiled.constants)
        return self._formulas.setdefault(key, compiled)


_by_recipe, _by_formula = _Recent(), _Recent()


def compile_recipe(recipe: Recipe, width: int, dtype: np.dtype[np.floating], boolean: bool = False) -> Compiled:
    """Return the formula for results of `dtype`, or raise Untraceable.

    A user's function is traced on each call, because what it captures can change. With `boolean` it sees flags.
    """
    if recipe.key is None:
        return compile_formula(recipe, traced_formula(recipe, width, boolean), width, dtype)
    key = (recipe.key, width, dtype, config.current().instructions)
    return _by_recipe.get(key) or _by_recipe.keep(
        key, compile_formula(recipe, traced_formula(recipe, width), width, dtype)
    )


def traced_formula(recipe: Recipe, width: int, boolean: bool = False) -> Node:
    """Return the graph of a recipe, with its gaps skipped, its range kept and its undefined values replaced."""
    metric = recipe.metric
    if metric.domain:
        metric.domain.check_width(metric.name, width)
    formula = trace(metric.formula, width, recipe.params, boolean)
    if recipe.skips_gaps:
        formula = skip_gaps(formula, width)
    low, high = metric.range
    never_negative = (metric.is_builtin and low == 0) or is_nonnegative(formula)
    if low > -np.inf and not (low <= 0 and never_negative):
        formula = apply("maximum", formula, literal(low))
    if high < np.inf:
        formula = apply("minimum", formula, literal(high))
    if recipe.undefined == "unrelated":
        formula = apply("where", apply("equal", formula, formula), formula, literal(recipe.unrelated))
    return formula


def compile_formula(recipe: Recipe, formula: Node, width: int, dtype: np.dtype[np.floating]) -> Compiled:
    """Return a recipe's traced formula, ready for results of `dtype`."""
    metric, instructions = recipe.metric, config.current().instructions
    allowed = metric.domain and _within_domain(metric.domain, width)
    if dtype == SINGLE and (metric.needs_double(**recipe.params) or _exceeds_single(formula)):
        formula, dtype = apply("round_to_single", formula), DOUBLE
    key = (formula, width, dtype, recipe.skips_gaps, target(instructions), allowed, metric.ranks)
    return _by_formula.get(key) or _by_formula.keep(key, Compiled(*key))


def _within_domain(domain: Domain, width: int) -> Node:
    return trace(lambda x, y: np.all(domain.allows(x) & domain.allows(y)), width, {})


def _constants_in(formula: Node) -> list[NDArray[np.float64]]:
    return [of.detail.values for of in graph.walk(formula) if of.op == "constant"]


def _exceeds_single(formula: Node) -> bool:
    """Return whether some constant is so large or small that float32 arithmetic with it is unsafe."""
    sizes = map(np.abs, _constants_in(formula))
    return any((((size > 0) & (size < 1e-30)) | ((size > 1e30) & (size < np.inf))).any() for size in sizes)
