"""Takes that use each pair within a radius at once, and keep none: counting, joining and claiming.

They read a collector's ENTRIES as one integer for each row, COUNTS as the rows' given values, QUERIES as the position
of each of its queries, and WANTED as the count that is enough.
"""

from howfar.codegen.builder import DOUBLE, INT, Array, Function, Pointer, Value
from howfar.codegen.jit import kernel, new_function
from howfar.codegen.lists import Collector, Field
from howfar.codegen.target import Target


def _start_take(target: Target) -> tuple[Function, Pointer, Pointer, Value, Value]:
    """Return the function, the tally, the given values, and the positions of the query and the reference."""
    code = new_function(target, [Pointer, INT, INT, DOUBLE])
    fields, query, index, _ = code.args
    tally, given, positions = (fields.follow(field, INT) for field in (Field.ENTRIES, Field.COUNTS, Field.QUERIES))
    return code, tally, given, positions[query], index


@kernel
def count_kernel(target: Target) -> Function:
    """Add the reference's value to the query's tally. A query that has enough asks for no more."""
    code, tally, given, row, index = _start_take(target)
    fields, query = code.args[:2]
    tally[row] += given[index]
    with code.when(tally[row] >= fields[Field.WANTED]):
        collector = Collector(fields)
        collector.bounds[query], collector.ties[query] = collector.bounds[query].min(0.0), 0
    code.finish()
    return code


@kernel
def claim_kernel(target: Target) -> Function:
    """Lower the reference's tally to the query's value."""
    code, tally, given, row, index = _start_take(target)
    tally[index] = tally[index].min(given[row])
    code.finish()
    return code


def _root(parents: Pointer, start: Value) -> Value:
    """Return the root of a row's tree, and halve the path to it."""
    code, here = parents.code, parents.code.variable(start)
    with code.as_long_as(lambda: parents[here.value] != here.value):
        grandparent = parents[parents[here.value]]
        parents[here.value] = grandparent
        here.value = grandparent
    return here.value


def _join(parents: Pointer, one: Value, other: Value) -> None:
    """Join two trees under the lower root, so that a root is its tree's first row whatever the order of joining."""
    with parents.code.when(parents[one] != parents[other], likely=False):
        a, b = _root(parents, one), _root(parents, other)
        first = a.min(b)
        parents[a.max(b)] = parents[one] = parents[other] = first


@kernel
def join_kernel(target: Target) -> Function:
    """Put the query and the reference in one tree. The tally has each row's parent."""
    code, parents, _, row, index = _start_take(target)
    _join(parents, row, index)
    code.finish()
    return code


@kernel
def merge_kernel(target: Target) -> Function:
    """merge(parents, others): join all that another forest joins, and point every row at its root."""
    code = new_function(target, [Array, Array])
    forest, others = code.args
    parents = forest.data(INT)
    with code.loop(0, forest.shape(0)) as row:
        _join(parents, row, others.data(INT)[row])
    with code.loop(0, forest.shape(0)) as row:
        parents[row] = parents[parents[row]]  # a parent comes before its children, so it is done
    code.finish()
    return code
