"""Turn what a caller passes into lists of ints, or say what is wrong with it."""

import operator
from collections.abc import Iterable, Mapping, MappingView, Set
from typing import Any, SupportsIndex, TypeAlias

from rsa_lab.arithmetic.ring import MAX_PRODUCT_BITS

Operand: TypeAlias = SupportsIndex | Iterable[SupportsIndex]

_NOT_BATCHES = (str, bytes, bytearray, memoryview, Set, Mapping)


def as_integer(value: Any, name: str) -> int:
    """One integer, or a TypeError that names it."""
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}") from None


def as_ints(operand: Any, name: str) -> tuple[list[int], bool]:
    """The integers of an operand, and whether it was a single one."""
    if getattr(operand, "ndim", 0) > 1:
        raise TypeError(f"{name} must have one dimension, not {operand.ndim}")
    if not isinstance(operand, Iterable) or getattr(operand, "ndim", None) == 0:
        return [as_integer(operand, name)], True
    if isinstance(operand, _NOT_BATCHES) and not isinstance(operand, MappingView):
        raise TypeError(
            f"{name} must be an integer or an ordered iterable of integers, "
            f"not {type(operand).__name__}"
        )
    items: list[Any] = operand if isinstance(operand, list) else list(operand)
    try:
        return list(map(operator.index, items)), False
    except TypeError:
        return [as_integer(item, f"{name}[{i}]") for i, item in enumerate(items)], False


def broadcast(**operands: Operand) -> tuple[list[list[int]], int | None]:
    """Each operand as a list of one or of `count` ints, and `count`: None if all were single."""
    parsed = {name: as_ints(operand, name) for name, operand in operands.items()}
    lengths = {name: len(values) for name, (values, single) in parsed.items() if not single}
    if len(set(lengths.values())) > 1:
        sizes = ", ".join(f"{name} has {length}" for name, length in lengths.items())
        raise ValueError(f"operands must have equally many items: {sizes}")
    return [values for values, _ in parsed.values()], next(iter(lengths.values()), None)


def longest_factor(values: list[int], name: str) -> int:
    """The bits of the longest value, which must be within the limit for a product."""
    bits = max(map(int.bit_length, values), default=0)
    if bits > MAX_PRODUCT_BITS:
        if len(values) > 1:
            name += f"[{[value.bit_length() for value in values].index(bits)}]"
        raise ValueError(f"{name} has {bits:,} bits; the limit is {MAX_PRODUCT_BITS:,} bits (2^27)")
    return bits
