"""Integers that follow Numba's rules. NumPy's differ, and would pass code that a card gets wrong.

In NumPy uint32 · uint32 has 32 bits, and uint64 + 1 is unsigned. In Numba every result has 64 bits,
and is signed if either operand is. Python's own integers stand for int64.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np


class Word(int):
    """Calling a subclass is a cast, which keeps the low bits."""

    dtype: ClassVar[np.dtype[Any]]
    least: ClassVar[int]
    span: ClassVar[int]

    def __new__(cls, value: Any) -> Self:
        return int.__new__(cls, (int(value) - cls.least) % cls.span + cls.least)

    def __neg__(self) -> "Word":
        return _widened(self)(type(self)(-int(self)))

    def __invert__(self) -> "Word":
        return _widened(self)(type(self)(~int(self)))


@cache
def word_type(name: str) -> type[Word]:
    """The type that NumPy and Numba call `name`, such as "uint32"."""
    least, most = np.iinfo(name).min, np.iinfo(name).max
    return type(name, (Word,), {"dtype": np.dtype(name), "least": least, "span": most - least + 1})


_INT64, _UINT64 = word_type("int64"), word_type("uint64")


def _widened(value: int) -> type[Word]:
    return _UINT64 if getattr(value, "least", -1) == 0 else _INT64


def _define(name: str) -> None:
    exact: Callable[[int, int], int] = getattr(int, f"__{name}__")

    def operation(left: int, right: int) -> Any:
        if not isinstance(left, int) or not isinstance(right, int):
            return NotImplemented
        if name.endswith("shift"):
            if not 0 <= right < 64:
                raise ValueError(f"a shift by {right} places has no defined result on a card")
            return _widened(left)(exact(left, right))
        kind = _UINT64 if _widened(left) is _widened(right) is _UINT64 else _INT64
        return kind(exact(kind(left), kind(right)) if divides else exact(left, right))

    divides = name in ("floordiv", "mod")
    setattr(Word, f"__{name}__", operation)
    setattr(Word, f"__r{name}__", lambda right, left: operation(left, right))


for _name in ("add", "sub", "mul", "floordiv", "mod", "and", "or", "xor", "lshift", "rshift"):
    _define(_name)


def same_integer(value: Any) -> int:
    """Numba's `int`, which leaves an integer's type as it is."""
    return value if isinstance(value, Word) else int(value)


def quotient_and_rest(left: int, right: int) -> tuple[int, int]:
    return left // right, left % right
