"""A set of columns that is found once, so that several passes can go straight from one to the next."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from howfar.codegen.builder import INT, Operand, Value

# The set is kept on the stack, a bit for each column. Every column past these words is taken to be in it.
_MOST_WORDS = 2048


class Marks:
    """Emits the search of `count` columns for those where `is_marked`."""

    def __init__(self, count: Value, is_marked: Callable[[Value], Value]) -> None:
        self._code = code = count.code
        self._words = code.stack(INT, _MOST_WORDS + 1)
        self._words[_MOST_WORDS] = -1
        with code.loop(0, count.min(64 * _MOST_WORDS), 64) as first:
            word = code.variable(0)
            with code.loop(first, count.min(first + 64)) as column:
                word.value |= is_marked(column).to(INT) << (column & 63)
            self._words[first // 64] = word.value

    @contextmanager
    def loop(self, start: Operand, stop: Value) -> Iterator[Value]:
        """Emit a loop over the marked columns of a range, which starts at a multiple of 64."""
        with self._code.loop(start, stop, 64) as first:
            within = (stop - first < 64).choose((1 << ((stop - first) & 63)) - 1, -1)
            with self._code.each_bit(self._words[(first // 64).min(_MOST_WORDS)] & within) as bit:
                yield first + bit
