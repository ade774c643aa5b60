"""One number spread across the lanes, for a batch too small to fill them."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from rsa_kernels.cpu.machine.unit import Unit
from rsa_lab.arithmetic.cpu import costs
from rsa_lab.arithmetic.cpu.exponents import Exponents
from rsa_lab.arithmetic.cpu.knobs import unit_of
from rsa_lab.arithmetic.cpu.lanes import Lanes
from rsa_lab.arithmetic.host.ring import HostRing
from rsa_lab.arithmetic.job import Job
from rsa_lab.arithmetic.limbs import LIMB_BITS, Rows, limb_count
from rsa_lab.arithmetic.method import PowerMethod
from rsa_lab.arithmetic.primitives import Knobs
from rsa_lab.arithmetic.threads import in_pieces


class Spread(PowerMethod[HostRing[Rows], Rows]):
    rates = (costs.DIGIT_PRODUCT,)

    @classmethod
    def can(cls, job: Job, backend: Knobs) -> bool:
        """It reduces by table, so it is not for a caller who has named a reduction."""
        few = 0 < job.items < unit_of(backend).lanes * backend.threads
        return few and job.reduction == "auto" and super().can(job, backend)

    @classmethod
    def seconds(cls, job: Job, backend: Knobs) -> float:
        unit = unit_of(backend)
        products = -(-job.items // backend.threads) * (1.2 * job.exponent_bits + 15)
        row = 4 * costs.ITEM.value + 3 * costs.CONVERSION.value * job.bits
        folds = costs.CALL.value / 2 + job.moduli * unit.spread_digits(job.bits) * row
        return costs.python_seconds(job) + folds + products * _product(unit, job.bits)

    @classmethod
    def load_seconds(cls, job: Job, backend: Knobs) -> float:
        return costs.load_seconds("spread.power")

    def __init__(self, ring: HostRing[Rows]) -> None:
        from rsa_kernels.cpu.lanes import windows
        from rsa_kernels.cpu.spread import power
        from rsa_lab.arithmetic.cpu.constants import fold_table

        super().__init__(ring)
        self._kernels, self._windows = power, windows
        self.unit = unit = unit_of(ring.backend)
        self._folds = fold_table(ring.moduli, unit, unit.spread_digits(ring.bits))
        self._exponents = lru_cache(maxsize=2)(Exponents.of)

    def power(self, bases: Rows, exponents: Sequence[int]) -> Rows:
        return self.ring.using(Lanes).adopt(self._unreduced(bases, exponents))

    def power_crt(
        self, bases: Rows, exponents: Sequence[int], whole: Lanes, weights: list[Rows]
    ) -> Rows:
        return whole.joined(self._unreduced(bases.repeat(len(weights), axis=0), exponents), weights)

    def _unreduced(self, bases: Rows, exponents: Sequence[int]) -> Rows:
        """The powers, wider than the ring's rows. The kernel needs a first bit, and short bases."""
        ring, unit = self.ring, self.unit
        if min(exponents) == 0 or bases.shape[1] * LIMB_BITS > 2 * ring.bits + 64:
            return ring.using(Lanes).power(bases, exponents)
        rows, bits, window = self._exponents(tuple(exponents[: len(bases)]))
        window = ring.backend.window - 1 if ring.backend.window else window
        layout = self._kernels.lay_out(unit, ring.bits, window)
        out = np.zeros((len(bases), limb_count(layout.digits * unit.digit_bits + 64)), np.uint32)
        operands = out.view(np.uint64), bases.view(np.uint64), rows, self._folds, layout, window

        def work(start: int, stop: int) -> None:
            steps = self._windows.room_for_steps(bits, window)
            self._kernels.power_spread(*operands, start, stop, steps, unit.workspace(layout.size))

        seconds = bits * _product(unit, ring.bits)
        in_pieces(work, len(bases), threads=ring.backend.threads, seconds_each=seconds)
        return out


@lru_cache
def _digit_products(unit: Unit, bits: int) -> float:
    """What one modular product costs."""
    saving = 0.8 if unit.squares_straight(bits) else 1
    return saving * (107 + 3.6 * unit.spread_digits(bits) ** 2 / unit.lanes)


def _product(unit: Unit, bits: int) -> float:
    """The seconds of one modular product."""
    return _digit_products(unit, bits) * costs.digit_product_seconds(unit)
