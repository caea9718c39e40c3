"""Quickselect and quicksort for nearly distinct integers, with a partition that has no branch to mispredict."""

from howfar.codegen.builder import INT, Pointer, Value

_FEW = 12
# Odd, and near 2**64 divided by the golden ratio: multiples of it are spread evenly, whatever the input's order.
_SCATTER = 0x9E3779B97F4A7C15 - 2**64


def _swap(items: Pointer, i: Value, j: Value) -> None:
    items[i], items[j] = items[j], items[i]


def _partition(items: Pointer, low: Value, high: Value) -> Value:
    """Split items[low:high] around one of them, and return where that one ends up."""
    code, size, last = items.code, high - low, high - 1
    a, b, c = (low + ((((low + high * 3 + turn) * _SCATTER) >> 20) & (2**40 - 1)) % size for turn in range(3))
    rising = items[a] < items[b]
    smaller, larger = rising.choose(a, b), rising.choose(b, a)
    median = (items[c] < items[smaller]).choose(smaller, (items[c] > items[larger]).choose(larger, c))
    _swap(items, median, last)
    pivot, edge = items[last], code.variable(low)
    with code.loop(low, last) as i:
        is_below = items[i] < pivot
        _swap(items, i, edge.value)
        edge.value += is_below.to(INT)
    _swap(items, edge.value, last)
    return edge.value


def emit_select(items: Pointer, count: Value, rank: Value) -> None:
    """Put the item of a rank in its sorted place, with the smaller ones before it."""
    code = items.code
    low, high = code.variable(0), code.variable(count)
    with code.as_long_as(lambda: high.value - low.value > 1):
        edge = _partition(items, low.value, high.value)
        low.value = (edge <= rank).choose(edge + 1, low.value)
        high.value = (edge >= rank).choose(edge, high.value)


def emit_sort(items: Pointer, count: Value) -> None:
    code = items.code
    # The larger side waits while the smaller is sorted, so at most log2(count) ranges wait.
    waiting, depth = code.stack(INT, 128), code.variable(2)
    waiting[0], waiting[1] = 0, count
    with code.as_long_as(lambda: depth.value > 0):
        depth.value -= 2
        low, high = code.variable(waiting[depth.value]), code.variable(waiting[depth.value + 1])
        with code.as_long_as(lambda: high.value - low.value > _FEW):
            edge = _partition(items, low.value, high.value)
            left_is_larger = edge - low.value > high.value - edge
            waiting[depth.value] = left_is_larger.choose(low.value, edge + 1)
            waiting[depth.value + 1] = left_is_larger.choose(edge, high.value)
            depth.value += 2
            low.value, high.value = left_is_larger.choose(edge + 1, low.value), left_is_larger.choose(high.value, edge)
        _sort_few(items + low.value, high.value - low.value)


def _sort_few(items: Pointer, count: Value) -> None:
    """Put each item in the place that a count of the items before it gives. An insertion would mispredict for each."""
    code = items.code
    ordered = code.stack(items.element, _FEW)
    with code.loop(0, count) as i:
        item, place = items[i], code.variable(0)
        with code.loop(0, count) as j:
            place.value += (items[j] < item + (j < i).to(items.element)).to(INT)  # equal items keep their order
        ordered[place.value] = item
    with code.loop(0, count) as i:
        items[i] = ordered[i]
