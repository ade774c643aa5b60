"""Comparing a measured figure with a threshold, allowing for noise and for missing cores."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from enum import Enum
from functools import reduce
from typing import NamedTuple

from rsa_lab.experiments.measure.columns import Column, ColumnLike, Entry, as_column
from rsa_lab.experiments.measure.rounds import FEWEST, cores_were_free, fair, interval
from rsa_lab.experiments.measure.timing import CROWDED

SLOW_SECONDS, WIDE_MARGIN = 1.0, 3.0
"""Timings this slow outlast any hiccup, and need no more rounds this far from their threshold."""


class Answer(Enum):
    """Combine answers with `&`, `|` and `~`. Where one does not settle it, the doubt remains."""

    NO = 0
    MISSING = 1
    UNCLEAR = 2
    YES = 3

    def __and__(self, other: "Answer | bool") -> "Answer":
        return Answer(min(self.value, as_answer(other).value))

    def __or__(self, other: "Answer | bool") -> "Answer":
        return ~(~self & ~as_answer(other))

    def __invert__(self) -> "Answer":
        return {Answer.YES: Answer.NO, Answer.NO: Answer.YES}.get(self, self)

    def __bool__(self) -> bool:
        raise TypeError("an answer may be unclear: use &, | and ~, and give it to reproduced_if")

    __rand__ = __and__
    __ror__ = __or__


class Question(NamedTuple):
    """One entry that `exceeds` has compared with its threshold."""

    entry: Entry
    threshold: float
    answer: Answer
    values: Sequence[float] = ()
    """The rounds' values, if there were enough for an interval."""
    how: str = ""
    """In words, if those are not simply the rounds that had their cores."""


_asked: ContextVar[list[Question]] = ContextVar("asked")


@contextmanager
def noting_questions() -> Iterator[list[Question]]:
    """What a claim's rule asks, which tells the run what to time further and what to report."""
    token = _asked.set([])
    try:
        yield _asked.get()
    finally:
        _asked.reset(token)


def as_answer(holds: Answer | bool) -> Answer:
    if isinstance(holds, Answer):
        return holds
    if holds is NotImplemented or isinstance(holds, Iterable | Column):  # Each would read as true.
        kind = type(holds).__name__
        raise TypeError(f"expected one bool or an answer of exceeds, not a {kind}")
    return Answer.YES if holds else Answer.NO


def exceeds(ratio: ColumnLike, threshold: float, drift: float = 0.0) -> Answer:
    """Whether every entry is above the threshold.

    A timed entry is judged by its rounds. A plain number has none, and is unclear within `drift`
    of the threshold.
    """
    column = as_column(ratio)
    column.note_read()
    entries = list(column.renewed().entries.values()) or [Entry()]
    questions = [Question(e, threshold, *_answer(e, threshold, drift)) for e in entries]
    _asked.get([]).extend(questions)
    return reduce(Answer.__and__, (question.answer for question in questions))


def _answer(entry: Entry, threshold: float, drift: float) -> tuple[Answer, Sequence[float], str]:
    if entry.empty or math.isnan(threshold):
        return Answer.MISSING, (), ""
    if not entry.cells:
        drifted = entry.value / (1 + drift), entry.value * (1 + drift)
        return _side(threshold, entry.low, entry.high, *drifted), (), ""
    rounds = [*entry.rounds.values()]
    values = [each.value for each in fair(rounds)]
    values = values if len(values) >= FEWEST else []
    counts = bool(values and cores_were_free(rounds))
    answer = Answer.UNCLEAR
    if counts:
        answer = _even_on_whole_cores(entry, threshold, *interval(values))
    elif entry.longest >= SLOW_SECONDS and entry.low > 0:
        bounds = entry.low / WIDE_MARGIN, entry.high * WIDE_MARGIN
        answer = _even_on_whole_cores(entry, threshold, *bounds)
    if answer is Answer.UNCLEAR and len(rounds) >= FEWEST:
        # Missing cores push a value one way. If it lies on the other side even so, that settles it.
        everything = [each.value for each in rounds]
        side = _side(threshold, *interval(everything))
        leans = round(entry.at_twice_the_pace - 1, 6)
        if leans and side is as_answer(leans > 0):
            return side, everything, ", busy ones included" * (len(everything) > len(values))
        scaled = [each.scaled for each in fair(rounds)] if counts and entry.is_speed_up else []
        if scaled and interval(scaled)[0] > threshold:
            return Answer.YES, scaled, ", each scaled to the whole cores that the control lacked"
    return answer, values, ""


def _even_on_whole_cores(entry: Entry, threshold: float, low: float, high: float) -> Answer:
    """An answer must also stand had every worker had a whole core."""
    answer = _side(threshold, low, high, low * entry.on_whole_cores, high * entry.on_whole_cores)
    for_want_of_cores = answer is not _side(threshold, low, high) and CROWDED in entry.notes
    return Answer.MISSING if for_want_of_cores else answer


def _side(threshold: float, *bounds: float) -> Answer:
    if min(bounds) > threshold:
        return Answer.YES
    return Answer.UNCLEAR if max(bounds) > threshold else Answer.NO
