"""The `cpu` back end's ring."""

from collections.abc import Sequence
from contextlib import suppress

from rsa_lab.arithmetic.base_ring import Indices
from rsa_lab.arithmetic.cpu.lanes import Lanes
from rsa_lab.arithmetic.cpu.resident import CpuBatch, Digits, Resident
from rsa_lab.arithmetic.cpu.spread import Spread
from rsa_lab.arithmetic.host.ring import HostRing
from rsa_lab.arithmetic.job import MAX_POWER_BITS
from rsa_lab.arithmetic.limbs import Rows
from rsa_lab.arithmetic.ring import Crt


class CpuRing(HostRing[Digits]):
    """A batch is rows until it is settled, and then `Digits`.

    Arithmetic on a settled batch gives another. Every other method is handed rows.
    """

    def settle(self, batch: CpuBatch) -> CpuBatch:
        if isinstance(batch, Digits) or self.bits > MAX_POWER_BITS:
            return batch
        return self.using(Resident).settle(batch)

    def unsettle(self, batch: CpuBatch) -> Rows:
        return batch.owner.rows(batch) if isinstance(batch, Digits) else batch

    def take(self, batch: CpuBatch, indices: Indices) -> CpuBatch:
        """The working form depends on the modulus, so only under one can an item move in it."""
        if isinstance(batch, Digits) and (len(self.moduli) == 1 or not len(indices)):
            return batch.owner.take(batch, indices)
        return super().take(batch, indices)

    def concatenate(self, batches: Sequence[CpuBatch]) -> CpuBatch:
        if len(self.moduli) == 1 and (owner := _owner(*batches)):
            return owner.concatenate(batches)
        return super().concatenate(batches)

    def add(self, a: CpuBatch, b: CpuBatch) -> CpuBatch:
        return owner.add(a, b) if (owner := _owner(a, b)) else super().add(a, b)

    def subtract(self, a: CpuBatch, b: CpuBatch) -> CpuBatch:
        return owner.subtract(a, b) if (owner := _owner(a, b)) else super().subtract(a, b)

    def multiply(self, a: CpuBatch, b: CpuBatch) -> CpuBatch:
        return owner.multiply(a, b) if (owner := _owner(a, b)) else super().multiply(a, b)

    def invert(self, batch: CpuBatch) -> CpuBatch:
        if isinstance(batch, Digits) and len(self.moduli) == 1 < self.moduli[0]:
            with suppress(ZeroDivisionError):  # The usual way names the item.
                return batch.owner.inverses(batch)
        return super().invert(self.unsettle(batch))

    def power_crt(self, bases: CpuBatch, exponents: Sequence[int], crt: Crt[CpuBatch]) -> CpuBatch:
        """Our kernels reduce a base as they load it, and join the parts in one pass."""
        method = crt.parts.power_method(len(bases) * len(crt.weights), exponents)
        if self.bits > MAX_POWER_BITS or not isinstance(method, (Spread, Lanes)):
            return super().power_crt(bases, exponents, crt)
        weights = list(map(self.unsettle, crt.weights))
        return method.power_crt(self.unsettle(bases), exponents, self.using(Lanes), weights)


def _owner(*batches: CpuBatch) -> Resident | None:
    """The method that settled one of these batches, if any."""
    for batch in batches:
        if isinstance(batch, Digits):
            return batch.owner
    return None
