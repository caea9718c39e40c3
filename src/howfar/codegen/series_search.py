"""Search among series, skipping those that a lower bound rules out.

Step j of a reference is matched with some step of the query within the window, so its gap is at least its distance to
the box around those steps: the query's envelope (Keogh's bound). The references that this leaves are gathered into the
lanes of the ordinary programme, which gives up once all of them are past the bound.
"""

import math

from howfar.codegen.builder import DOUBLE, INT, Array, Function, Pointer, Value
from howfar.codegen.jit import kernel, new_function
from howfar.codegen.lists import Collector
from howfar.codegen.packing import aligned
from howfar.codegen.series import Matcher, Series, Walk, lanes_for
from howfar.codegen.target import Target

_LANES = 8
# Far more than rounding can move a total: to float32, or by summing in another order.
_MARGIN = 1 + 2.0**-18
_SMALLEST_SINGLE = 2.0**-149


def _envelope(matcher: Matcher, x: Series, steps: Value, low: Pointer, high: Pointer) -> None:
    code, channels, window = matcher.code, matcher.walk.channels, matcher.window
    with code.loop(0, steps) as j, code.loop(0, channels) as channel:
        place = j * channels + channel
        first, last = (j - window).max(0), x.length.min(j + window + 1)
        # Where the window has not moved, as when there is none, neither has the envelope.
        with code.either((j > 0) & (j <= window) & (j + window >= x.length)) as (same, moved):
            with same:
                low[place], high[place] = low[place - channels], high[place - channels]
            with moved:
                least, most = (code.variable(code.value(start, DOUBLE)) for start in (math.inf, -math.inf))
                with code.loop(first, last) as i:
                    value = x.steps[i * channels + channel]
                    least.value, most.value = least.value.min(value), most.value.max(value)
                low[place], high[place] = least.value, most.value


def _lower_bound(matcher: Matcher, y: Series, low: Pointer, high: Pointer) -> Value:
    code, count = matcher.code, y.length * matcher.walk.channels
    combine = Value.__add__ if matcher.walk.sums else Value.max
    whole, totals = count - count % _LANES, []
    for first, last, lanes in ((code.value(0), whole, _LANES), (whole, count, 1)):
        total = code.variable(code.value(0, DOUBLE).splat(lanes))
        with code.loop(first, last, lanes) as place:
            value = y.steps.load(place, lanes)
            gap = value - value.max(low.load(place, lanes)).min(high.load(place, lanes))
            total.value = combine(total.value, gap * gap)
        totals.append(total.value)
    return combine(totals[0].fold(combine), totals[1])


@kernel
def search_kernel(target: Target, walk: Walk) -> Function:
    """search(settings, x, x_offsets, y, y_offsets, cells, panel, envelope, rows..., columns..., collector, work).

    Rows and columns are each a first and a last. `envelope` has two rows, each as long as the longest reference.
    `work` gets the number of panels that were gathered, and of their steps that were walked.
    """
    code = new_function(target, [*[Array] * 8, INT, INT, INT, INT, Array, Array])
    panel, envelope, first_row, last_row, first_column, last_column, header, work = code.args[6:]
    lanes = lanes_for(target)
    matcher, collector = Matcher(code, walk, lanes), Collector(header.data(INT))
    low, high = envelope.data(DOUBLE), envelope.data(DOUBLE) + envelope.shape(1)
    waiting, results, panels = code.stack(INT, lanes), code.stack(DOUBLE, lanes), code.variable(0)

    with code.loop(first_row, last_row) as row:
        query, x = row - first_row, matcher.queries[row]
        _envelope(matcher, x, envelope.shape(1) // walk.channels, low, high)
        column = code.variable(first_column)
        with code.as_long_as(lambda: column.value < last_column):
            bound = collector.bounds[query] + _SMALLEST_SINGLE
            limit = (bound != bound).choose(math.inf, bound * bound * _MARGIN)
            count = code.variable(0)
            with code.as_long_as(lambda: (column.value < last_column) & (count.value < lanes)):
                y = matcher.references[column.value]
                # A pair that cannot be matched is kept, since the caller may want to hear of it.
                is_kept = (_lower_bound(matcher, y, low, high) <= limit) | ~matcher.can_match(x, y)
                waiting[count.value] = column.value
                count.value += is_kept.to(INT)
                column.value += 1
            with code.when(count.value > 0):
                results[0] = matcher.distances(x, matcher.gather(waiting, count.value, aligned(panel, DOUBLE)), limit)
                panels.value += 1
                with code.loop(0, count.value) as lane, code.when(~(results[lane] > collector.bounds[query])):
                    collector.offer(query, results[lane].splat(2), waiting[lane], code.value(1))
    work.data(INT)[0], work.data(INT)[1] = panels.value, matcher.steps_walked.value
    code.finish()
    return code
