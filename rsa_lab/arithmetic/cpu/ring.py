"""The `cpu` back end's knob, and its ring."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from rsa_kernels.cpu.machine.unit import Unit, best_unit
from rsa_lab.arithmetic.host.ring import HostRing
from rsa_lab.arithmetic.job import Reduction
from rsa_lab.arithmetic.limbs import Rows
from rsa_lab.arithmetic.ring import Backend, Batch, Crt, Indices

_MOST_BASES_COUNTED = 64


@dataclass(frozen=True)
class CpuKnobs(Backend):
    unit: Unit | None = None
    """The SIMD unit to compile for, if not this CPU's best."""

    @property
    def simd(self) -> Unit:
        return self.unit or best_unit()


class CpuRing(HostRing):
    """A batch is rows until it is settled, and then `resident.Digits`.

    Arithmetic on a settled batch gives another. Every other method is handed rows.
    """

    def __init__(self, backend: CpuKnobs, moduli: Sequence[int], reduction: Reduction) -> None:
        super().__init__(backend, moduli, reduction)
        self.unit = backend.simd
        self.uses_of_bases: dict[int, int] = {}
        """How many exponents each recent base has had, in calls of `powers_of`."""

    def settle(self, batch: Batch) -> Batch:
        method = None if _owner(batch) else self.method("settle", 1)
        return method.settle(batch) if method else batch

    def to_ints(self, batch: Batch) -> list[int]:
        return super().to_ints(_rows(batch))

    def to_bytes(self, batch: Batch, width: int) -> bytes:
        return super().to_bytes(_rows(batch), width)

    def adopt(self, batch: Batch) -> Batch:
        return super().adopt(_rows(batch))

    def take(self, batch: Batch, indices: Indices) -> Batch:
        """The working form depends on the modulus, so only under one can an item move in it."""
        if (owner := _owner(batch)) and (len(self.moduli) == 1 or not len(indices)):
            return owner.take(batch, indices)
        return super().take(_rows(batch), indices)

    def concatenate(self, batches: Sequence[Batch]) -> Batch:
        if len(self.moduli) == 1 and (owner := _owner(*batches)):
            return owner.concatenate(batches)
        return super().concatenate(list(map(_rows, batches)))

    def add(self, a: Batch, b: Batch) -> Batch:
        return owner.add(a, b) if (owner := _owner(a, b)) else super().add(a, b)

    def subtract(self, a: Batch, b: Batch) -> Batch:
        return owner.subtract(a, b) if (owner := _owner(a, b)) else super().subtract(a, b)

    def multiply(self, a: Batch, b: Batch) -> Batch:
        return owner.multiply(a, b) if (owner := _owner(a, b)) else super().multiply(a, b)

    def invert(self, batch: Batch) -> Batch:
        if (owner := _owner(batch)) and len(self.moduli) == 1 < self.moduli[0]:
            with suppress(ZeroDivisionError):  # The usual way names the item.
                return owner.inverses(batch)
        return super().invert(_rows(batch))

    def power(self, bases: Batch, exponents: Sequence[int]) -> Batch:
        return super().power(_rows(bases), exponents)

    def power_crt(self, bases: Batch, exponents: Sequence[int], crt: Crt) -> Batch:
        return super().power_crt(_rows(bases), exponents, crt)

    def powers_of(self, base: Batch, exponents: Sequence[int]) -> Batch:
        """A table serves later calls too, so it is judged by all the uses that its base has had."""
        base, uses = _rows(base), self.uses_of_bases
        if len(uses) > _MOST_BASES_COUNTED:
            uses.clear()
        (value,) = self.to_ints(base)
        uses[value] = so_far = uses.get(value, 0) + len(exponents)
        method = self.method("powers_of", so_far, max(exponents, default=0).bit_length())
        if method and not hasattr(method, "power"):  # It does nothing but keep tables.
            return method.powers_of(base, exponents)
        return super().powers_of(base, exponents)


def _owner(*batches: Batch) -> Any:
    """The method that settled one of these batches, or None."""
    for batch in batches:
        if not isinstance(batch, np.ndarray):
            return batch.owner
    return None


def _rows(batch: Batch) -> Rows:
    return batch if isinstance(batch, np.ndarray) else batch.owner.rows(batch)
