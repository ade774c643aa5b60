"""`Truths`: the answers to a batch of questions, which cannot be mistaken for one answer."""

import sys
from numbers import Number
from typing import Any

_NOT_ONE = "a batch of bools is not one truth value; use all() or any(), or take one item"
_ASK_IF_EMPTY = ("json.encoder", "pprint", "pandas.core.indexes.base")
"""Modules that handle any list, and test its truth only to learn whether it has items."""


class Truths(list[bool]):
    """A list of bools that refuses `if`, `not`, and comparison with a single value.

    A plain list is true even if it holds only False. So are its slices, copies and sums, and
    therefore those are `Truths` too.
    """

    __slots__ = ()

    def __bool__(self) -> bool:
        if sys._getframe(1).f_globals.get("__name__") in _ASK_IF_EMPTY:
            return len(self) > 0
        raise TypeError(_NOT_ONE)

    def __eq__(self, other: object) -> bool:
        return super().__eq__(_no_number(other))

    def __ne__(self, other: object) -> bool:
        return super().__ne__(_no_number(other))

    def __getitem__(self, places: Any) -> Any:
        found = super().__getitem__(places)
        return Truths(found) if isinstance(places, slice) else found

    def copy(self) -> "Truths":
        return Truths(self)

    # With an __radd__, `items += truths` would no longer change a plain list in place.
    def __add__(self, other: Any) -> Any:
        return Truths([*self, *other]) if isinstance(other, list) else NotImplemented

    def __mul__(self, times: Any) -> Any:
        return Truths([*self] * times) if isinstance(times, int) else [*self] * times

    __rmul__ = __mul__

    def __imul__(self, times: Any) -> Any:
        return super().__imul__(times)


def _no_number(other: object) -> object:
    if isinstance(other, Number):
        raise TypeError(_NOT_ONE)
    return other
