"""The inner loops of k-medoids. They know no metric."""

import math

from howfar.codegen.builder import BYTE, DOUBLE, INT, Array, Function, Type
from howfar.codegen.jit import kernel, new_function
from howfar.codegen.target import Target

# Candidates are weighed this many at a time, so blocks are padded to a multiple.
LANES = 16


@kernel
def weigh_kernel(target: Target, element: Type) -> Function:
    """weigh(block, first_row, places, distances, gains, losses): add some rows' share in the cost of every swap.

    The block has a column for each candidate. Swapping one for medoid m changes the cost by its `gains`, from the rows
    that move to it in any case, plus its `losses[m]`, from the other rows of m. A candidate's sums go row by row.
    """
    code = new_function(target, [Array, INT, Array, Array, Array, Array])
    block, first_row, places, distances, gains, losses = code.args
    gained, width = gains.data(DOUBLE), losses.shape(1)
    with code.loop(0, block.shape(0)) as offset:
        row, line = first_row + offset, (block.data(BYTE) + offset * block.stride(0)).of(element)
        nearest, second = (distances.data(DOUBLE)[2 * row + rank] for rank in (0, 1))
        lost = losses.data(DOUBLE) + places.data(INT)[2 * row] * width
        with code.loop(0, width, LANES) as column:
            distance = line.load(column, LANES).to(DOUBLE)
            kept = distance.min(nearest)
            gained[column] = gained.load(column, LANES) + (kept - nearest)
            lost[column] = lost.load(column, LANES) + (distance.min(second) - kept)
    code.finish()
    return code


@kernel
def rank_kernel(target: Target) -> Function:
    """rank(table, changed, places, distances): bring each row's two nearest medoids up to date.

    The table is medoids x rows, and one medoid has changed. A row that is marked as nearest to it is ranked afresh.
    """
    code = new_function(target, [Array, INT, Array, Array])
    table, changed, all_places, all_distances = code.args
    count = table.shape(1)
    with code.loop(0, count) as row:
        places, distances = all_places.data(INT) + 2 * row, all_distances.data(DOUBLE) + 2 * row
        is_stale = (places[0] == changed) | (places[1] == changed)
        with code.when(is_stale):
            distances[0] = distances[1] = math.inf
        with code.loop(is_stale.choose(0, changed), is_stale.choose(table.shape(0), changed + 1)) as medoid:
            distance = table.data(DOUBLE)[medoid * count + row]
            is_first, is_second = distance < distances[0], distance < distances[1]
            places[1] = is_first.choose(places[0], is_second.choose(medoid, places[1]))
            distances[1] = is_first.choose(distances[0], distance.min(distances[1]))
            places[0], distances[0] = is_first.choose(medoid, places[0]), distance.min(distances[0])
    code.finish()
    return code
