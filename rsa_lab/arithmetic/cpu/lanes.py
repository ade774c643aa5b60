"""One number in each SIMD lane, for moduli of up to 16,384 bits."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from rsa_kernels.cpu.machine.unit import Workspace
from rsa_lab.arithmetic.cpu import costs
from rsa_lab.arithmetic.cpu.exponents import Exponents
from rsa_lab.arithmetic.cpu.knobs import unit_of
from rsa_lab.arithmetic.host.ring import HostRing
from rsa_lab.arithmetic.job import Job
from rsa_lab.arithmetic.limbs import Rows, load_converters, uses_montgomery
from rsa_lab.arithmetic.method import PowerMethod
from rsa_lab.arithmetic.primitives import Adopt, Knobs, Multiply, Power, PowersOf
from rsa_lab.arithmetic.threads import in_pieces

if TYPE_CHECKING:
    from rsa_kernels.cpu.lanes.modulus import PackedModuli

_Words = NDArray[np.uint64]
"""Named once, since a nested function's annotations are evaluated in every call."""
_Operands = tuple[_Words, _Words, "PackedModuli", int, int, bool]


class Lanes(PowerMethod[HostRing[Rows], Rows], Adopt[Rows], Multiply[Rows]):
    """Its kernels reduce their first operand as they load it, so that one may be of any width."""

    rates = (costs.DIGIT_PRODUCT,)
    _packed = staticmethod(Exponents.of)

    @classmethod
    def seconds(cls, job: Job, backend: Knobs) -> float:
        unit, python = unit_of(backend), costs.python_seconds(job)
        vectors = -(-job.items // (unit.lanes * backend.threads))
        product = vectors * costs.lane_product_seconds(unit, job.bits)
        if job.primitive in (Power, PowersOf):
            return python + (1.2 * job.exponent_bits + 3) * product
        return 1.5 * python + 3.5 * product

    @classmethod
    def load_seconds(cls, job: Job, backend: Knobs) -> float:
        return costs.load_seconds("lanes.power")

    def __init__(self, ring: HostRing[Rows]) -> None:
        from rsa_kernels.cpu.lanes import power, products, windows
        from rsa_lab.arithmetic.cpu.constants import barrett_moduli, montgomery_moduli

        super().__init__(ring)
        load_converters()
        self._power, self._products, self._windows = power, products, windows
        self.unit, self.digits = (unit := unit_of(ring.backend)), unit.digits(ring.bits)
        if not (unit.strip_is_exact() and unit.columns_fit(self.digits)):
            raise OverflowError(f"{unit} cannot hold the sums of a {ring.bits}-bit product")
        montgomery = uses_montgomery(ring.moduli, ring.reduction)
        prepare = montgomery_moduli if montgomery else barrett_moduli
        self.constants = prepare(ring.moduli, unit, self.digits)
        self._product_seconds = costs.lane_product_seconds(unit, ring.bits)
        # One message after another under one key should not pay to convert its exponents.
        self._few_exponents = lru_cache(maxsize=2)(self._packed)

    def adopt(self, batch: Rows) -> Rows:
        return self._sums_of_products(batch, batch[:0], 1)

    def multiply(self, a: Rows, b: Rows) -> Rows:
        return self._sums_of_products(a, b, 1)

    def joined(self, powers: Rows, weights: list[Rows]) -> Rows:
        """In the whole ring: the sum of each item's weighed parts, which need not be reduced."""
        return self._sums_of_products(powers, np.concatenate(weights), len(weights))

    def _sums_of_products(self, a: Rows, b: Rows, ways: int) -> Rows:
        operands = a.view(np.uint64), b.view(np.uint64), ways, self.constants

        def work(out: _Words, start: int, stop: int) -> None:
            self._products.multiply_rows(out, *operands, start, stop, self._product_space())

        return self._by_vectors(work, len(a) // ways, 2 * ways + 1)

    def power(self, bases: Rows, exponents: Sequence[int]) -> Rows:
        operands, bits, window = self._powering(bases, exponents)

        def work(out: _Words, start: int, stop: int) -> None:
            steps = self._windows.room_for_steps(bits, window)
            self._power.power_rows(out, *operands, start, stop, steps, self._power_space(window))

        return self._by_vectors(work, len(bases), bits + 3)

    def power_crt(
        self, bases: Rows, exponents: Sequence[int], whole: "Lanes", weights: list[Rows]
    ) -> Rows:
        """Its own ring has the factors. The bases and the result are in that of `whole`."""
        ways = len(weights)
        copies = bases.repeat(ways, axis=0)
        if not 0 < len(copies) <= self.unit.lanes:
            return whole.joined(self.power(copies, exponents), weights)
        operands, bits, window = self._powering(copies, exponents)
        powers = np.empty((len(copies), self.ring.limbs // 2), np.uint64)
        out = np.empty((len(bases), whole.ring.limbs // 2), np.uint64)
        self._power.power_crt_rows(
            (powers, *operands),
            (out, powers, np.concatenate(weights).view(np.uint64), ways, whole.constants),
            self._windows.room_for_steps(bits, window),
            (self._power_space(window), whole._product_space()),
        )
        return out.view(np.uint32)

    def _powering(self, bases: Rows, exponents: Sequence[int]) -> tuple[_Operands, int, int]:
        """The operands of power_rows, the longest exponent's bits, and the window."""
        if len(exponents) <= self.unit.lanes:
            rows, bits, window = self._few_exponents(tuple(exponents))
        elif len(exponents) == len(bases) and not self.constant_time:
            rows, bits, window = Exponents.of_each_item(exponents)
        else:
            rows, bits, window = self._packed(exponents)
        if (given := self.ring.backend.window) and not self.constant_time:
            window = given - 1 if len(exponents) == 1 else given  # Only a shared one can slide.
        period = math.lcm(len(self.ring.moduli), len(exponents))
        operands = bases.view(np.uint64), rows, self.constants, window, period, self.constant_time
        return operands, bits, window

    def _power_space(self, window: int) -> Workspace:
        return self.unit.workspace(self._power.power_vectors(self.digits, window))

    def _product_space(self) -> Workspace:
        return self.unit.workspace(self._products.product_vectors(self.digits))

    def _by_vectors(
        self, work: Callable[[_Words, int, int], None], count: int, products: int
    ) -> Rows:
        out = np.empty((count, self.ring.limbs), np.uint32)
        in_pieces(
            lambda start, stop: work(out.view(np.uint64), start, stop),
            -(-count // self.unit.lanes),
            threads=self.ring.backend.threads,
            seconds_each=products * self._product_seconds,
        )
        return out


class SecretLanes(Lanes):
    """The same kernel, held to fixed windows and to reading all of its table."""

    constant_time = True
    _packed = staticmethod(Exponents.of_secrets)

    @classmethod
    def seconds(cls, job: Job, backend: Knobs) -> float:
        return costs.SECRECY * super().seconds(job, backend)
