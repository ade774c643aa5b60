"""Batches as rows of limbs in host memory."""

from collections.abc import Sequence, Sized
from functools import cached_property
from typing import TypeVar, cast

import numpy as np

from rsa_lab.arithmetic.job import Reduction
from rsa_lab.arithmetic.limbs import (
    LIMB_BITS,
    Rows,
    limb_count,
    pack_bytes,
    pack_ints,
    reduced,
    unpack_bytes,
    unpack_ints,
)
from rsa_lab.arithmetic.ring import Backend, Choices, Indices, RingOf

S = TypeVar("S", bound=Sized)
"""The type of a settled batch: Rows again, unless a subclass has a better form."""


class HostRing(RingOf[Rows | S]):
    """Rows are fully reduced, and have `limbs` limbs. Sums need no method."""

    def __init__(self, backend: Backend, moduli: Sequence[int], reduction: Reduction) -> None:
        super().__init__(backend, moduli, reduction)
        self.limbs = limb_count(self.bits)

    def unsettle(self, batch: Rows | S) -> Rows:
        return cast(Rows, batch)

    def from_ints(self, values: Sequence[int]) -> Rows:
        return pack_ints(reduced(values, self.moduli), self.limbs)

    def to_ints(self, batch: Rows | S) -> list[int]:
        return unpack_ints(self.unsettle(batch))

    def from_bytes(self, data: bytes, width: int) -> Rows | S:
        rows = pack_bytes(data, width, limb_count(8 * width))
        if len(self.moduli) == 1 and rows.shape[1] == self.limbs:
            top = (
                self.bits - 1
            ) // LIMB_BITS  # Blocks of RSA are below n, and mostly show it here.
            if not rows[:, top + 1 :].any() and (rows[:, top] < self.modulus_rows[0, top]).all():
                return rows
        return self.adopt(rows)

    def to_bytes(self, batch: Rows | S, width: int) -> bytes:
        return unpack_bytes(self.unsettle(batch), width)

    def are_zero(self, batch: Rows | S) -> Choices:
        return np.logical_not(self.unsettle(batch).any(axis=1))

    def take(self, batch: Rows | S, indices: Indices) -> Rows | S:
        return self.unsettle(batch).take(indices, axis=0)

    def concatenate(self, batches: Sequence[Rows | S]) -> Rows | S:
        return np.concatenate(list(map(self.unsettle, batches)))

    def add(self, a: Rows | S, b: Rows | S) -> Rows | S:
        from rsa_kernels.textbook.sums import add_rows

        add_rows(total := self.unsettle(a).copy(), self.unsettle(b), self.modulus_rows)
        return total

    def subtract(self, a: Rows | S, b: Rows | S) -> Rows | S:
        from rsa_kernels.textbook.sums import subtract_rows

        subtract_rows(difference := self.unsettle(a).copy(), self.unsettle(b), self.modulus_rows)
        return difference

    @cached_property
    def modulus_rows(self) -> Rows:
        return pack_ints(self.moduli, self.limbs)
