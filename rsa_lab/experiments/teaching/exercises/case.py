"""One input of an exercise, and the operands that several exercises share."""

import itertools
import random
from collections.abc import Callable, Generator, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rsa_lab.arithmetic.stress import stressing_residues
from rsa_lab.arithmetic.user_limbs import to_limbs

LIMB_BITS = 16
"""Exercises keep short limbs in int64 arrays, where nothing overflows and no cast is needed."""
BASE = 1 << LIMB_BITS
LENGTHS = (1, 2, 3, 4, 8)
HEX = "#06x"

Array = NDArray[np.int64]
Function = Callable[..., Any]


@dataclass(frozen=True)
class Case:
    inputs: Mapping[str, Any]
    attempt: Callable[[], Any]
    """Runs the student's function on the inputs, and gives what it computed."""
    expected: Any
    number_format: str = "d"
    rule: Callable[[Any], bool] | None = None
    """Judges the result where several are right; `expected` then describes them."""

    def accepts(self, given: Any) -> bool:
        return self.rule(_plain(given)) if self.rule else _plain(given) == _plain(self.expected)

    def show(self, value: Any) -> str:
        match _plain(value):
            case dict(parts):
                return ", ".join(f"{name} = {self.show(part)}" for name, part in parts.items())
            case list(items):
                return f"[{', '.join(map(self.show, items))}]"
            case int(number):
                return format(number, self.number_format)
            case other:
                return str(other)


Cases = Generator[Case, None, None]
"""Smallest first. Each is attempted before the next is made."""


def _plain(value: Any) -> Any:
    """Python's own lists and numbers, which compare as a whole."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, dict):
        return {name: _plain(part) for name, part in value.items()}
    return list(map(_plain, value)) if isinstance(value, list | tuple) else value


def as_written(function: Function) -> Function:
    """The Python function under Numba's decorator, if it has one."""
    return getattr(function, "py_func", function)


def limbs(values: int | list[int], length: int) -> Array:
    return to_limbs(values, limbs=length, limb_bits=LIMB_BITS).astype(np.int64)


def written(function: Function, shape: int | tuple[int, ...], *arguments: Any) -> tuple[Array, Any]:
    """What function(out, *arguments) leaves in out, and what it returns.

    out starts as 0xdead throughout, which shows up a place that is never written or cleared.
    """
    out = np.full(shape, 0xDEAD, np.int64)
    return out, function(out, *(x.copy() if isinstance(x, np.ndarray) else x for x in arguments))


def output(function: Function, shape: int | tuple[int, ...], *arguments: Any) -> Array:
    return written(function, shape, *arguments)[0]


def stressing_values(bound: int, count: int) -> list[int]:
    return sorted(set(stressing_residues(bound, count, random.Random(bound))))


def stressing_pairs() -> Iterator[tuple[int, int, int]]:
    """A length in limbs and two numbers of that length, smallest first."""
    for length in LENGTHS:
        pairs = itertools.product(stressing_values(BASE**length, 14), repeat=2)
        yield from ((length, a, b) for a, b in sorted(pairs, key=sum))
