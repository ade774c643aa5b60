"""Batches as rows of limbs in host memory."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from rsa_lab.arithmetic.job import Reduction
from rsa_lab.arithmetic.limbs import (
    Rows,
    limb_count,
    pack_bytes,
    pack_ints,
    reduced,
    unpack_bytes,
    unpack_ints,
)
from rsa_lab.arithmetic.ring import Backend, Batch, Indices, Ring


class HostRing(Ring):
    """Rows are fully reduced, and have `limbs` limbs. Sums need no method."""

    def __init__(self, backend: Backend, moduli: Sequence[int], reduction: Reduction) -> None:
        super().__init__(backend, moduli, reduction)
        self.limbs = limb_count(self.bits)

    def from_ints(self, values: Sequence[int]) -> Rows:
        return pack_ints(reduced(values, self.moduli), self.limbs)

    def to_ints(self, batch: Rows) -> list[int]:
        return unpack_ints(batch)

    def from_bytes(self, data: bytes, width: int) -> Batch:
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
