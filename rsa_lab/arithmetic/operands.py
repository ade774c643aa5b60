"""Turn what a caller passes into lists of ints, or say what is wrong with it."""

import operator
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from typing import Any, NamedTuple, SupportsIndex, TypeAlias

from rsa_lab.arithmetic.ring import MAX_PRODUCT_BITS

Operand: TypeAlias = SupportsIndex | Iterable[SupportsIndex]

_NOT_BATCHES = (str, bytes, bytearray, memoryview, Set, Mapping)


def as_integer(value: Any, name: str) -> int:
    """One integer, or a TypeError that names it."""
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}") from None


class Parsed(NamedTuple):
    """An operand's integers, which may be the caller's own list and must not be changed."""

    values: list[int]
    single: bool
    bits: int
    """The length of the longest."""


def parse(operand: Any, name: str) -> Parsed:
    if getattr(operand, "ndim", 0) > 1:
        raise TypeError(f"{name} must have one dimension, not {operand.ndim}")
    if not isinstance(operand, Iterable) or getattr(operand, "ndim", None) == 0:
        value = as_integer(operand, name)
        return Parsed([value], True, value.bit_length())
    if isinstance(operand, _NOT_BATCHES):
        raise TypeError(
            f"{name} must be an integer or an ordered iterable of integers, "
            f"not {type(operand).__name__}"
        )
    items: list[Any] = operand if isinstance(operand, list) else list(operand)
    with suppress(TypeError):  # Most often they are all ints, and one pass shows it.
        return Parsed(items, False, max(map(int.bit_length, items), default=0))
    try:
        items = list(map(operator.index, items))
    except TypeError:
        items = [as_integer(item, f"{name}[{i}]") for i, item in enumerate(items)]
    return Parsed(items, False, max(map(int.bit_length, items)))


def as_ints(operand: Any, name: str) -> tuple[list[int], bool]:
    """The integers of an operand, and whether it was a single one."""
    return parse(operand, name)[:2]


def broadcast(**operands: Operand) -> tuple[list[Parsed], int | None]:
    """Each operand as one or as `count` ints, and `count`: None if all were single."""
    parsed = {name: parse(operand, name) for name, operand in operands.items()}
    lengths = {name: len(each.values) for name, each in parsed.items() if not each.single}
    if len(set(lengths.values())) > 1:
        sizes = ", ".join(f"{name} has {length}" for name, length in lengths.items())
        raise ValueError(f"operands must have equally many items: {sizes}")
    return list(parsed.values()), next(iter(lengths.values()), None)


def check_product_limit(**operands: Parsed) -> None:
    for name, (values, single, bits) in operands.items():
        if bits > MAX_PRODUCT_BITS:
            item = "" if single else f"[{[value.bit_length() for value in values].index(bits)}]"
            raise ValueError(
                f"{name}{item} has {bits:,} bits; the limit is {MAX_PRODUCT_BITS:,} bits (2^27)"
            )
