"""One input of an exercise, and the operands that several exercises share."""

import itertools
import random
from collections.abc import Callable, Generator, Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from inspect import signature
from types import FunctionType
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
RUBBISH = 0xDEAD
"""What `out` starts with, which shows up a place that is never written or cleared."""
LONG_INTEGERS = "integers of more than 64 bits"
"""For `Exercise.forbids`. They are looked for in a second attempt at the last case."""

Array = NDArray[np.int64]
Function = Callable[..., Any]


class Slip(Exception):
    """Slip(what the function did, a hint): raised by an attempt that can tell what went wrong."""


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
        return self.rule(plain(given)) if self.rule else plain(given) == plain(self.expected)

    def show(self, value: Any) -> str:
        match plain(value):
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
    """The short cuts that would miss its point: operators such as "%", or names such as "pow".

    An operator covers the functions that do its work. "pow" covers `**`, but for a square or a
    power of the base. The lesson's text must forbid them too.
    """


def plain(value: Any) -> Any:
    """Python's own lists and numbers, which compare as a whole."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, dict):
        return {name: plain(part) for name, part in value.items()}
    return list(map(plain, value)) if isinstance(value, list | tuple) else value


def as_written(function: Function) -> Function:
    """The Python function under Numba's decorator, if it has one."""
    return getattr(function, "py_func", function)


def uncompiled(kernel: Function) -> Function:
    """The kernel as plain Python, among plain versions of the kernels that it may call."""
    names = dict(as_written(kernel).__globals__)

    def copy(function: Function) -> Function:
        source = as_written(function)
        return FunctionType(source.__code__, names, None, source.__defaults__, source.__closure__)

    compiled = {
        name: value for name, value in names.items() if "Dispatcher" in type(value).__name__
    }
    names |= {name: copy(value) for name, value in compiled.items() if hasattr(value, "py_func")}
    return copy(kernel)


def limbs(values: int | list[int], length: int) -> Array:
    return to_limbs(values, limbs=length, limb_bits=LIMB_BITS).astype(np.int64)


def _copies(values: Iterable[Any]) -> list[Any]:
    """Arrays are copied, and one that is passed twice is still one array."""
    memo: dict[int, Any] = {}
    return [deepcopy(x, memo) if isinstance(x, np.ndarray) else x for x in values]


def into(function: Function, out: Array, *arguments: Any) -> Any:
    """Call a function whose result belongs in its first argument, and give what it returns."""
    returned = function(out, *arguments)
    for part in returned if isinstance(returned, tuple) else [returned]:
        alike = isinstance(part, list | np.ndarray) and len(part) == len(out)
        if alike and not np.array_equal(part, out):
            name = next(iter(signature(as_written(function)).parameters))
            raise Slip(f"returns a new array, and leaves {name} without it", write_into(name))
    return returned


def write_into(name: str) -> str:
    return (
        f"write into the array that was given, with {name}[i] = … or {name}[:] = …. "
        f"The caller sees neither `{name} = …` nor an array that is returned."
    )


def sparing(names: str, inputs: Mapping[str, Any], call: Function) -> Any:
    """call(*copies of the inputs), which must leave those in `names` as they were."""
    given = dict(zip(inputs, _copies(inputs.values()), strict=True))
    result = call(*given.values())
    for name in names.split():
        if not np.array_equal(given[name], inputs[name]):
            hint = f"only read {name}. Work in a variable of your own, or on {name}.copy()."
            raise Slip(f"changes {name}, which its caller still needs", hint)
    return result


def written(function: Function, shape: int | tuple[int, ...], *arguments: Any) -> tuple[Array, Any]:
    """What function(out, *arguments) leaves in out, and what it returns."""
    out = np.full(shape, RUBBISH, np.int64)
    return out, into(function, out, *_copies(arguments))


def output(function: Function, shape: int | tuple[int, ...], *arguments: Any) -> Array:
    return written(function, shape, *arguments)[0]


def keeping(
    names: str, function: Function, shape: int | tuple[int, ...], inputs: Mapping[str, Any]
) -> Array:
    """As `output`; but the inputs in `names` must not change."""
    out = np.full(shape, RUBBISH, np.int64)
    sparing(names, inputs, partial(into, function, out))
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
