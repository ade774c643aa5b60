"""Numbers as rows of limbs, which is how every kernel takes and returns them.

A batch is a C-contiguous uint32 array with one row for each number, least significant limb first.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import cycle, repeat
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from rsa_lab.arithmetic.ring import MAX_POWER_BITS, Backend, Indices, Reduction, Ring

Rows = NDArray[np.uint32]
LIMB_BITS = 32
_LITTLE: Literal["little"] = "little"


def limb_count(bits: int) -> int:
    """The limbs that hold `bits` bits: an even number, so that a row also reads as 64-bit words."""
    return 2 * max(1, -(-bits // 64))


def pack_ints(values: Sequence[int], limbs: int) -> Rows:
    """Non-negative ints as rows; OverflowError if one does not fit."""
    if limbs == 2:
        return np.fromiter(values, np.uint64, len(values)).view(np.uint32).reshape(-1, 2)
    data = bytearray().join(map(int.to_bytes, values, repeat(4 * limbs), repeat(_LITTLE)))
    return np.frombuffer(data, np.uint32).reshape(len(values), limbs)


def unpack_ints(rows: Rows) -> list[int]:
    """Rows as ints."""
    if rows.shape[1] == 2:
        return np.ascontiguousarray(rows).view(np.uint64).ravel().tolist()
    records = np.ascontiguousarray(rows).view(f"V{4 * rows.shape[1]}").ravel().tolist()
    return list(map(int.from_bytes, records, repeat(_LITTLE)))


def pack_bytes(data: bytes, width: int, limbs: int) -> Rows:
    """Big-endian numbers of `width` bytes as rows of `limbs` limbs, which must hold them."""
    numbers = np.frombuffer(data, np.uint8).reshape(-1, width)
    padded = np.zeros((len(numbers), 4 * limbs), np.uint8)
    padded[:, 4 * limbs - width :] = numbers
    return padded.view(">u4")[:, ::-1].astype(np.uint32, order="C")


def unpack_bytes(rows: Rows, width: int) -> bytes:
    """Rows as big-endian numbers of `width` bytes; OverflowError if one does not fit."""
    numbers = resized(rows, max(rows.shape[1], -(-width // 4)))[:, ::-1]
    octets = numbers.astype(">u4", order="C").view(np.uint8)
    if octets[:, :-width].any():
        raise OverflowError(f"a residue does not fit in {width} bytes")
    return octets[:, -width:].tobytes()


def resized(rows: Rows, limbs: int) -> Rows:
    """The rows with zero limbs added at the top, or with their top limbs cut off."""
    if rows.shape[1] >= limbs:
        return np.ascontiguousarray(rows[:, :limbs])
    wider = np.zeros((len(rows), limbs), np.uint32)
    wider[:, : rows.shape[1]] = rows
    return wider


def reduced(values: Sequence[int], moduli: Sequence[int]) -> Sequence[int]:
    """Each value in [0, its modulus). Most are there already, and cost two comparisons."""
    if len(moduli) == 1 and values and min(values) >= 0 and max(values) < moduli[0]:
        return values
    return [x if 0 <= x < n else x % n for x, n in zip(values, cycle(moduli))]


def uses_montgomery(moduli: Sequence[int], reduction: Reduction) -> bool:
    """Whether a kernel should reduce by Montgomery's method, the faster one, or by Barrett's."""
    all_odd = all(n & 1 for n in moduli)
    if reduction == "montgomery" and not all_odd:
        raise ValueError("Montgomery reduction needs odd moduli; use reduction='barrett'")
    return all_odd and reduction != "barrett"


def check_power_limit(bits: int, backend: Backend) -> None:
    """Refuse a modulus that is too long for the exponentiation kernels."""
    if bits > MAX_POWER_BITS:
        raise ValueError(
            f"the {backend.name} back end exponentiates with moduli of at most "
            f"{MAX_POWER_BITS:,} bits, not {bits:,}; use backend='gmp' or 'auto'"
        )


class LimbRing(Ring[Rows]):
    """A ring whose batches are fully reduced rows of `limbs` limbs in host memory."""

    def __init__(self, backend: Backend, moduli: Sequence[int], reduction: Reduction) -> None:
        super().__init__(backend, moduli, reduction)
        self.bits = max(moduli).bit_length()
        self.limbs = limb_count(self.bits)

    def from_ints(self, values: Sequence[int]) -> Rows:
        return pack_ints(reduced(values, self.moduli), self.limbs)

    def to_ints(self, batch: Rows) -> list[int]:
        return unpack_ints(batch)

    def from_bytes(self, data: bytes, width: int) -> Rows:
        return self.adopt(pack_bytes(data, width, limb_count(8 * width)))

    def to_bytes(self, batch: Rows, width: int) -> bytes:
        return unpack_bytes(batch, width)

    def take(self, batch: Rows, indices: Indices) -> Rows:
        return batch.take(indices, axis=0)

    def concatenate(self, batches: Sequence[Rows]) -> Rows:
        return np.concatenate(batches)

    def add(self, a: Rows, b: Rows) -> Rows:
        from rsa_kernels.textbook.sums import add_rows

        add_rows(total := a.copy(), b, self.modulus_rows)
        return total

    def subtract(self, a: Rows, b: Rows) -> Rows:
        from rsa_kernels.textbook.sums import subtract_rows

        subtract_rows(difference := a.copy(), b, self.modulus_rows)
        return difference

    @cached_property
    def modulus_rows(self) -> Rows:
        return pack_ints(self.moduli, self.limbs)
