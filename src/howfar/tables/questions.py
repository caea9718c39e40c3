"""How a statistic is learned from rows that may come in blocks.

A statistic is a generator. It yields a question, which is a picklable function of one block, and is sent the sum of
every block's answer. So it is written once for rows in memory and for rows in a file, and many can share each pass.
"""

import operator
from collections.abc import Callable, Generator, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias, TypeVar

from howfar.tables.column import Floats

T = TypeVar("T")
Question: TypeAlias = Callable[[Any], Any]
Asking: TypeAlias = Generator[Question, Any, T]


class Seen(NamedTuple):
    """The values that are in memory, without gaps. If they are not all, they are a sample with both extremes."""

    values: Floats
    is_all: bool


class Answers:
    """Several answers from one block, which add up one by one."""

    def __init__(self, *each: Any) -> None:
        self.each = each

    def __add__(self, other: "Answers") -> "Answers":
        return Answers(*map(operator.add, self.each, other.each))


def run(asking: Asking[T], answer: Callable[[Question], Any]) -> T:
    reply = None
    while True:
        try:
            question = asking.send(reply)
        except StopIteration as finished:
            return finished.value  # type: ignore[no-any-return]
        reply = answer(question)


def together(askings: Iterable[Asking[Any]]) -> Asking[list[Any]]:
    """Return the results of several statistics, in as many passes as the slowest needs."""
    waiting = dict(enumerate(askings))
    results: list[Any] = [None] * len(waiting)
    replies: Sequence[Any] = list(results)
    while True:
        questions = []
        for (at, asking), reply in zip(list(waiting.items()), replies, strict=True):
            try:
                questions.append(asking.send(reply))
            except StopIteration as finished:
                results[at] = finished.value
                del waiting[at]
        if not waiting:
            return results
        replies = (yield partial(_ask_each, questions)).each


def about(change: Callable[[Any], Any], asking: Asking[T]) -> Asking[T]:
    """Return a statistic of `change(block)`."""
    reply = None
    while True:
        try:
            question = asking.send(reply)
        except StopIteration as finished:
            return finished.value  # type: ignore[no-any-return]
        reply = yield partial(_ask_changed, change, question)


def _ask_each(questions: list[Question], block: Any) -> Answers:
    return Answers(*(question(block) for question in questions))


def _ask_changed(change: Callable[[Any], Any], question: Question, block: Any) -> Any:
    return question(change(block))
