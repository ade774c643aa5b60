"""`to_limbs` and `from_limbs`: the way in and out of a kernel of your own."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rsa_lab.arithmetic.limbs import limb_count, pack_ints, unpack_ints
from rsa_lab.arithmetic.operands import Operand, as_array, as_integer, as_ints


def to_limbs(values: Operand, *, limbs: int | None = None, limb_bits: int = 32) -> NDArray[Any]:
    """Non-negative integers as an array with a row of limbs each, least significant first.

    A single integer gives a single row, of one dimension. `limbs` defaults to what the longest
    value needs. The array is uint32 for `limb_bits` of up to 32, and uint64 for up to 64.
    """
    numbers, single = as_ints(values, "values")
    limb_bits = _limb_bits(limb_bits)
    dtype = np.dtype(np.uint32 if limb_bits <= 32 else np.uint64)
    longest = max(map(int.bit_length, numbers), default=0)
    limbs = max(1, -(-longest // limb_bits)) if limbs is None else as_integer(limbs, "limbs")
    if limbs < 1:
        raise ValueError(f"limbs must be at least 1, not {limbs}")
    for index, number in enumerate(numbers):
        if number < 0:
            raise ValueError(f"values[{index}] is negative")
        if number.bit_length() > limbs * limb_bits:
            raise ValueError(
                f"values[{index}] has {number.bit_length():,} bits, "
                f"too many for {limbs} limbs of {limb_bits}"
            )
    packed = pack_ints(numbers, limb_count(limbs * limb_bits))
    if limb_bits == 8 * dtype.itemsize:
        rows = np.ascontiguousarray(packed.view(dtype)[:, :limbs])
    else:
        words = np.pad(packed.view(np.uint64), ((0, 0), (0, 1)))
        word, shift = np.divmod(np.arange(limbs, dtype=np.uint64) * limb_bits, 64)
        spanned = words[:, word] >> shift | words[:, word + 1] << 1 << 63 - shift
        rows = (spanned & (1 << limb_bits) - 1).astype(dtype, order="C")
    return rows[0] if single else rows


def from_limbs(array: ArrayLike, *, limb_bits: int = 32) -> int | list[int]:
    """The inverse of `to_limbs`: a list of ints, or an int for an array of one dimension."""
    given, limb_bits = as_array(array, "limbs"), _limb_bits(limb_bits)
    if given.dtype == bool or given.ndim not in (1, 2):
        raise TypeError(
            f"limbs must be integers in one or two dimensions, not {given.dtype} in {given.ndim}"
        )
    if given.shape == (0,) and given.dtype == object:
        return []  # An empty list is a batch of no rows.
    if (outside := (given < 0) | (given >= 1 << limb_bits)).any():
        where = tuple(np.argwhere(outside)[0].tolist())
        raise ValueError(
            f"the limb at {list(where)} is {given[where]}, outside [0, 2^{limb_bits}): "
            "is a carry still to be passed on, or is limb_bits wrong?"
        )
    rows = np.atleast_2d(given).astype(np.uint64)
    words = np.zeros((len(rows), rows.shape[1] * limb_bits // 64 + 2), np.uint64)
    for place, limb in enumerate(rows.T):
        word, shift = divmod(place * limb_bits, 64)
        words[:, word] |= limb << shift
        words[:, word + 1] |= limb >> 1 >> 63 - shift
    numbers = unpack_ints(words.view(np.uint32))
    return numbers[0] if given.ndim == 1 else numbers


def _limb_bits(limb_bits: int) -> int:
    if not 1 <= (limb_bits := as_integer(limb_bits, "limb_bits")) <= 64:
        raise ValueError(f"limb_bits must be from 1 to 64, not {limb_bits}")
    return limb_bits
