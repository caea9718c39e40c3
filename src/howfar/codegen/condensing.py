"""Copy blocks of a square matrix into its condensed form: the cells above the diagonal, row after row."""

from howfar.codegen.builder import BOOL, BYTE, DOUBLE, INT, VOID, Array, Function
from howfar.codegen.jit import kernel, new_function
from howfar.codegen.target import Target


@kernel
def condense_kernel(target: Target) -> Function:
    """condense(block, first_row, first_column, count, out), for float64 and a matrix of `count` rows."""
    code = new_function(target, [Array, INT, INT, INT, Array])
    block, first_row, first_column, count, out = code.args
    with code.loop(0, block.shape(0)) as offset:
        row = first_row + offset
        start = first_column.max(row + 1)
        cells = first_column + block.shape(1) - start
        with code.when(cells > 0):
            source = (block.data(BYTE) + offset * block.stride(0)).of(DOUBLE) + (start - first_column)
            place = out.data(DOUBLE) + (row * (2 * count - row - 1) // 2 + start - row - 1)
            code.intrinsic("memcpy.p0.p0.i64", VOID, [place, source, cells * 8, code.value(0, BOOL)], suffix="")
    code.finish()
    return code
