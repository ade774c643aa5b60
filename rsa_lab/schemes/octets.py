"""What the paddings share: batches of byte strings, hashes by name, and the mask function MGF1."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from mmap import mmap
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Octets: TypeAlias = NDArray[np.uint8]

HASHES = ("sha1", "sha224", "sha256", "sha384", "sha512", "sha512_224", "sha512_256")
_BYTE_STRINGS = (bytes, bytearray, memoryview, mmap)
_NOT_BATCHES = (*_BYTE_STRINGS, str, set, frozenset, Mapping)
_TILE_ROWS = 256
"""Rows hashed at a time, so that their many small objects stay in the cache."""


def masks(hasher: Callable[..., Any], seeds: Octets, length: int) -> Octets:
    """MGF1 of each row: hash(row ‖ 0), hash(row ‖ 1), …, cut to `length` bytes."""
    count, width = seeds.shape
    counters = np.arange(-(-length // hasher().digest_size), dtype=">u4")
    inputs = np.empty((count, len(counters), width + 4), np.uint8)
    inputs[:, :, :width] = seeds[:, None]
    inputs[:, :, width:] = counters.view(np.uint8).reshape(-1, 4)
    tiles = (records(inputs[at : at + _TILE_ROWS]) for at in range(0, count, _TILE_ROWS))
    digests = [b"".join([hasher(record).digest() for record in tile]) for tile in tiles]
    return as_rows(b"".join(digests), count)[:, :length]


def split(data: bytes, width: int) -> list[bytes]:
    """Pieces of `width` bytes; the last may be shorter."""
    whole = len(data) // width
    pieces: list[bytes] = np.frombuffer(data, f"V{width}", whole).tolist()
    return [*pieces, data[whole * width :]] if len(data) % width else pieces


def as_byte_strings(operand: Any, name: str) -> tuple[list[bytes], bool]:
    """A copy of the byte strings of an operand, and whether it was a single one."""
    if isinstance(operand, _NOT_BATCHES) or not isinstance(operand, Iterable) or _cure(operand):
        return [as_bytes(operand, name)], True
    # A list is copied in one step. A generator may refill one buffer, so it is read item by item.
    items = operand.copy() if isinstance(operand, list) else operand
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


def hash_name(name: str) -> str:
    """The one of HASHES that is meant by a spelling such as "SHA-512/256"."""
    known = str(name).lower().replace("sha-", "sha").replace("/", "_").replace("-", "_")
    if known not in HASHES:
        raise ValueError(f"unknown hash {name!r}: choose from {', '.join(HASHES)}")
    return known


def hasher_named(name: str) -> Callable[..., Any]:
    known = hash_name(name)
    return getattr(hashlib, known, lambda data=b"": hashlib.new(known, data))


def as_rows(data: bytes, count: int) -> Octets:
    return np.frombuffer(data, np.uint8).reshape(count, -1)


def records(rows: Octets) -> list[bytes]:
    """The last axis of an array as byte strings."""
    return split(rows.tobytes(), rows.shape[-1])
