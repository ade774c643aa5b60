"""Turn what a caller passes into lists of ints, or say what is wrong with it.

Another thread may change a caller's list or array at any moment. So each is copied once, before it
is measured or checked, and only the copy is used.
"""

import operator
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from typing import Any, NamedTuple, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rsa_lab.arithmetic.job import MAX_PRODUCT_BITS
from rsa_lab.arithmetic.limbs import plain_ints

Operand: TypeAlias = SupportsIndex | Iterable[SupportsIndex]

_NOT_BATCHES = (str, bytes, bytearray, memoryview, Set, Mapping)


def as_integer(value: Any, name: str) -> int:
    """One integer, or a TypeError that names it."""
    _check_none_hidden(value, name)
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}") from None


def _check_none_hidden(value: Any, name: str) -> None:
    """NumPy's conversions would use whatever lies under a masked array's mask."""
    if isinstance(value, np.ndarray) and np.ma.is_masked(value):
        raise TypeError(f"{name} has masked items; fill them in or leave them out")


def check_labels(*operands: Any) -> None:
    """We pair items by place and pandas pairs them by label, so the two must agree."""
    labels = [x.index for x in operands if hasattr(x, "iloc")]
    if len(labels) > 1 and not all(map(labels[0].equals, labels[1:])):
        raise TypeError(
            "the Series have different indexes; align them, or pass .to_numpy() to pair by place"
        )


class Parsed(NamedTuple):
    """An operand's integers, in a list that the caller cannot reach."""

    values: list[int]
    single: bool
    bits: int
    """The length of the longest."""


def snapshot(operand: Any) -> Any:
    """A copy of a list. Parsing copies every other batch anyway."""
    return list(operand) if isinstance(operand, list) else operand


def parse(operand: Any, name: str) -> Parsed:
    return _parse(snapshot(operand), name)


def _parse(operand: Any, name: str) -> Parsed:
    if type(operand) is int:
        return Parsed([operand], True, operand.bit_length())
    if isinstance(operand, list):
        return _parse_list(operand, name)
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
    return _parse_list(list(operand), name)


def _parse_list(items: list[Any], name: str) -> Parsed:
    if plain := plain_ints(items):
        return Parsed(plain[0], False, plain[1])
    with suppress(TypeError):  # Most often they are all ints, and one pass shows it.
        return Parsed(items, False, max(map(int.bit_length, items), default=0))
    with suppress(TypeError):
        if not any(issubclass(kind, np.ndarray) for kind in set(map(type, items))):
            items = list(map(operator.index, items))
            return Parsed(items, False, max(map(int.bit_length, items)))
    items = [as_integer(item, f"{name}[{i}]") for i, item in enumerate(items)]
    return Parsed(items, False, max(map(int.bit_length, items)))


def as_ints(operand: Any, name: str) -> tuple[list[int], bool]:
    """The integers of an operand, and whether it was a single one."""
    return parse(operand, name)[:2]


def broadcast(**operands: Operand) -> tuple[list[Parsed], int | None]:
    """Each `snapshot` as one or as `count` ints, and `count`: None if all were single."""
    parsed = {name: _parse(operand, name) for name, operand in operands.items()}
    lengths = {name: len(each.values) for name, each in parsed.items() if not each.single}
    if len(set(lengths.values())) > 1:
        sizes = ", ".join(f"{name} has {length}" for name, length in lengths.items())
        raise ValueError(f"operands must have equally many items: {sizes}")
    if len(lengths) > 1:
        check_labels(*operands.values())
    return list(parsed.values()), next(iter(lengths.values()), None)


def check_product_limit(**operands: Parsed) -> None:
    for name, (values, single, bits) in operands.items():
        if bits > MAX_PRODUCT_BITS:
            item = "" if single else f"[{[value.bit_length() for value in values].index(bits)}]"
            raise ValueError(
                f"{name}{item} has {bits:,} bits; the limit is {MAX_PRODUCT_BITS:,} bits (2^27)"
            )


def for_each_item(operand: Any, name: str, count: int) -> Parsed:
    """An integer, or one for each of `count` items."""
    parsed = parse(operand, name)
    if not parsed.single and len(parsed.values) != count:
        raise ValueError(f"{name} must have an item for each of {count}, not {len(parsed.values)}")
    return parsed


def as_moduli(modulus: Any, count: int | None) -> tuple[list[int], int]:
    """One positive modulus or one for each item, and `count`, which if None they set."""
    parsed = (
        parse(modulus, "modulus") if count is None else for_each_item(modulus, "modulus", count)
    )
    check_product_limit(modulus=parsed)
    moduli = parsed.values
    if min(moduli, default=1) < 1:
        index = next(i for i, n in enumerate(moduli) if n < 1)
        raise ValueError(f"modulus{'' if parsed.single else [index]} must be positive")
    distinct = moduli if len(set(moduli)) > 1 else moduli[:1] or [1]
    return distinct, len(moduli) if count is None else count


def as_array(given: Any, name: str) -> NDArray[Any]:
    """A copy as an array of bools or of integers. Its dtype is object if no other holds them."""
    given = snapshot(given)
    _check_none_hidden(given, name)
    array = np.asarray(given)
    if array.ndim > 1 and isinstance(given, list | tuple):
        for row in given:
            _check_none_hidden(row, name)
    if array.dtype.kind in "biu":  # Unlike `copy`, `tobytes` keeps the GIL throughout.
        return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)
    if array.dtype.kind in "fO":  # NumPy makes floats of a list such as [1, 2**63].
        items = (boxed := np.array(given, object)).ravel().tolist()
        if items and all(isinstance(item, bool | np.bool_) for item in items):
            return boxed.astype(bool)
        with suppress(TypeError):
            return np.array(_parse_list(items, name).values, object).reshape(boxed.shape)
    raise TypeError(f"{name} must be given as integers or bools, not as {array.dtype}")


def as_mask(mask: Any, count: int) -> NDArray[np.bool_]:
    """A truth value, or one for each item. 0 and 1 will do, as the bits of a scalar come so."""
    given = as_array(mask, "mask")
    if given.dtype != bool and (given != given.astype(bool)).any():
        raise TypeError("mask must hold True and False, or 1 and 0")
    if given.shape not in ((), (count,)):
        raise ValueError(f"mask must have an item for each of {count}, not the shape {given.shape}")
    return np.broadcast_to(given.astype(bool), count)


def as_places(places: Any, count: int) -> tuple[NDArray[np.intp], bool]:
    """The indices that a subscript names, as NumPy reads it, and whether it was a single one."""
    if isinstance(places, slice):
        return np.arange(*places.indices(count)), False
    given = as_array(places, "an index")
    if given.dtype == bool and given.ndim == 1:
        return np.flatnonzero(as_mask(given, count)), False
    if given.ndim > 1 or given.dtype == bool:
        raise TypeError("an index must be an integer, a slice, a list of integers or a mask")
    if (outside := (given < -count) | (given >= count)).any():
        raise IndexError(f"index {given[outside].flat[0]} is outside an array of {count}")
    return np.atleast_1d(given).astype(np.intp) % max(count, 1), given.ndim == 0
