"""Comparing a measured ratio with a threshold, allowing for noise."""

import math
from enum import Enum
from functools import reduce

from rsa_lab.experiments.measure.columns import ColumnLike, Entry, as_column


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


def as_answer(holds: Answer | bool) -> Answer:
    if isinstance(holds, Answer):
        return holds
    return Answer.YES if holds else Answer.NO


def exceeds(ratio: ColumnLike, threshold: float, drift: float = 0.0) -> Answer:
    """Whether every entry is above the threshold.

    It is unclear if the threshold lies within an entry's spread, or within `drift` of its value.
    """

    def answer(entry: Entry) -> Answer:
        if entry.empty or math.isnan(threshold):
            return Answer.MISSING
        bounds = entry.low, entry.high, entry.value / (1 + drift), entry.value * (1 + drift)
        if min(bounds) > threshold:
            return Answer.YES
        return Answer.UNCLEAR if max(bounds) > threshold else Answer.NO

    entries = list(as_column(ratio).entries.values()) or [Entry()]
    return reduce(Answer.__and__, map(answer, entries))
