"""Batches of byte strings: as callers pass them, and as the rows of a byte matrix."""

from collections.abc import Iterable, Mapping
from mmap import mmap
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Octets: TypeAlias = NDArray[np.uint8]

_BYTE_STRINGS = (bytes, bytearray, memoryview, mmap)
_NOT_BATCHES = (*_BYTE_STRINGS, str, set, frozenset, Mapping)


def split(data: bytes, width: int) -> list[bytes]:
    """Pieces of `width` bytes; the last may be shorter."""
    whole = len(data) // width
    pieces: list[bytes] = np.frombuffer(data, f"V{width}", whole).tolist()
    return [*pieces, data[whole * width :]] if len(data) % width else pieces


def as_byte_strings(operand: Any, name: str) -> tuple[list[bytes], bool]:
    """A copy of the byte strings of an operand, and whether it was a single one."""
    # A list is copied in one step. A generator may refill one buffer, so it is read item by item.
    if isinstance(items := operand, list):
        items = operand.copy()
    elif isinstance(operand, _NOT_BATCHES) or not isinstance(operand, Iterable) or _cure(operand):
        return [as_bytes(operand, name)], True
    return [
        item if type(item) is bytes else as_bytes(item, f"{name}[{index}]")
        for index, item in enumerate(items)
    ], False


def as_bytes(value: Any, name: str) -> bytes:
    """The bytes that `value` holds now, whatever another thread then does to it."""
    if type(value) is bytes:
        return value
    if (cure := _cure(value)) or not isinstance(value, _BYTE_STRINGS):
        raise TypeError(f"{name} must be bytes, not {type(value).__name__}{cure}")
    with memoryview(value) as view:
        return view.tobytes()


def _cure(value: Any) -> str:
    """What to pass instead, if reading `value` would give other bytes than its owner means."""
    dtype = getattr(value, "dtype", None)
    if callable(getattr(value, "read", None)) and not isinstance(value, mmap):
        return ": pass what its read() gives"
    if getattr(dtype, "kind", None) == "S":
        return ": NumPy's type S drops trailing zero bytes, so use a list or dtype=object"
    if isinstance(value, memoryview):
        return ": it holds the addresses of objects" if value.format == "O" else ""
    if getattr(dtype, "kind", None) in ("u", "i") or getattr(value, "typecode", None):
        return ": pass what its tobytes() gives"
    return ": pass one column" if getattr(value, "ndim", 0) > 1 else ""


def as_rows(data: bytes, count: int) -> Octets:
    return np.frombuffer(data, np.uint8).reshape(count, -1)


def records(rows: Octets) -> list[bytes]:
    """The last axis of an array as byte strings."""
    return split(rows.tobytes(), rows.shape[-1])
