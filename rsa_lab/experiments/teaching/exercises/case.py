"""One input of an exercise, and the operands that several exercises share."""

import itertools
import random
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rsa_lab.arithmetic.operations.user_limbs import to_limbs
from rsa_lab.arithmetic.stress import stressing_residues

LIMB_BITS = 16
"""Exercises keep short limbs in int64 arrays, where nothing overflows and no cast is needed."""
BASE = 1 << LIMB_BITS
LENGTHS = (1, 2, 3, 4, 8, 33)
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


@dataclass(frozen=True)
class Exercise:
    cases: Callable[[Function], Cases]
    hint: str
    forbids: tuple[str, ...] = ()
    """The short cuts that would miss its point: operators such as "%", or names such as "pow"."""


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


def keeping(names: str, function: Function, length: int, inputs: Mapping[str, Any]) -> Array | str:
    """As `output`; but the caller goes on using the inputs in `names`, so they must not change."""
    out = np.full(length, 0xDEAD, np.int64)
    given = {name: x.copy() if isinstance(x, np.ndarray) else x for name, x in inputs.items()}
    function(out, *given.values())
    for name in names.split():
        if not np.array_equal(given[name], inputs[name]):
            return f"changes {name}, which its caller still needs"
    return out


def stressing_values(bound: int, count: int) -> list[int]:
    """Edge cases, runs of bits, and two values with no pattern."""
    source = random.Random(bound)
    values = stressing_residues(bound, count, source)
    return sorted({*values, source.randrange(bound), source.randrange(bound)})


def stressing_pairs(a_length: int, b_length: int) -> list[tuple[int, int]]:
    """Two numbers of those lengths in limbs, smallest first. Long ones come in fewer pairs."""
    count = 14 if a_length == b_length <= 8 else 5
    a, b = (stressing_values(BASE**length, count) for length in (a_length, b_length))
    return sorted(itertools.product(a, b), key=sum)
