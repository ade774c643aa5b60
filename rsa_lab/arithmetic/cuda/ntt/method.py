"""Plain products, and moduli too long for a warp's registers, by transform."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from typing import SupportsInt

import numpy as np

from rsa_kernels.cuda.ntt.plan import shortest_plan
from rsa_lab.arithmetic.cuda import costs, rows
from rsa_lab.arithmetic.cuda.ntt import products, sums
from rsa_lab.arithmetic.cuda.ntt.barrett import Reducer
from rsa_lab.arithmetic.cuda.ntt.carries import Numbers
from rsa_lab.arithmetic.cuda.ntt.selfcheck import check_transform
from rsa_lab.arithmetic.cuda.ntt.transform import FORWARD, Points, forward
from rsa_lab.arithmetic.cuda.ring import Add, CudaKnobs, CudaRing
from rsa_lab.arithmetic.cuda.rows import DeviceRows
from rsa_lab.arithmetic.cuda.runtime.card import find_card
from rsa_lab.arithmetic.cuda.runtime.device import Device, current_device
from rsa_lab.arithmetic.gmp.costs import plain_product_seconds
from rsa_lab.arithmetic.host.barrett import layouts_of
from rsa_lab.arithmetic.host.terms import exact_parts
from rsa_lab.arithmetic.job import MAX_POWER_BITS, Job
from rsa_lab.arithmetic.method import Method
from rsa_lab.arithmetic.primitives import Adopt, Knobs, Multiply, Product, Sums
from rsa_lab.arithmetic.ring import Choices

TERMS_AT_ONCE = 512
"""Prepared batches have digits narrow enough for this many products, as Recrypt's sums need."""


checked_devices: set[Device] = set()


class UncheckedNtt(
    Method[CudaRing], Adopt[DeviceRows], Add, Multiply[DeviceRows], Sums[DeviceRows, Points]
):
    """It reduces by Barrett's method whatever `reduction` says, and does not exponentiate."""

    rates = (costs.LAUNCH, costs.HOST_BIT)

    @classmethod
    def can(cls, job: Job, backend: Knobs) -> bool:
        return job.primitive is Product or job.bits > MAX_POWER_BITS

    @classmethod
    def seconds(cls, job: Job, backend: Knobs) -> float:
        plan = shortest_plan(job.bits + 128, job.bits + 128)
        transforms, carries = (3, 1) if job.primitive is Product else (7, 4)
        points = (transforms * job.items + 2 * job.new_moduli) * plan.points
        card = points * plan.levels * costs.BUTTERFLY.value / costs.multiply_ceiling(find_card())
        # Each modulus has its own constants, and launches of its own.
        launches = (transforms * len(plan.passes) + 2 * carries) * max(1, 2 * job.new_moduli)
        reciprocals = 3 * job.new_moduli * plain_product_seconds(job.bits)
        converting = (
            costs.HOST_BIT.value * job.bits * (job.new_moduli + job.items * (not job.resident))
        )
        return card + costs.LAUNCH.value * launches + reciprocals + converting

    def __init__(self, ring: CudaRing) -> None:
        super().__init__(ring)
        self._reducers = [
            Reducer(ring.device, each, ring.limbs) for each in layouts_of(ring.moduli)
        ]

    def adopt(self, batch: DeviceRows) -> DeviceRows:
        return self._item_by_item(Reducer.adopt, batch)

    def add(self, a: DeviceRows, b: DeviceRows) -> DeviceRows:
        return self._item_by_item(Reducer.add, a, b)

    def subtract(self, a: DeviceRows, b: DeviceRows) -> DeviceRows:
        return self._item_by_item(Reducer.subtract, a, b)

    def multiply(self, a: DeviceRows, b: DeviceRows) -> DeviceRows:
        return self._item_by_item(Reducer.multiply, a, b)

    def subset_sums(self, batch: DeviceRows, chosen: Choices) -> DeviceRows:
        return self._reducers[0].residues(sums.of_rows(batch, chosen))

    def prepare(self, batch: DeviceRows) -> Points:
        bits = self.ring.bits
        return forward(Numbers.of(batch), shortest_plan(bits, bits, TERMS_AT_ONCE))

    def sums_of_products(self, left: Points, right: Points, chosen: Choices) -> DeviceRows:
        """Add in transformed form, then go back and reduce once for each sum."""
        parts = exact_parts(chosen, left.plan.most_terms(self.ring.bits, self.ring.bits))
        totals = (sums.of_products(left, right, part) for part in parts)
        return reduce(self.add, map(self._reducers[0].residues, totals))

    def _item_by_item(
        self, operation: Callable[..., DeviceRows], first: DeviceRows, *others: DeviceRows
    ) -> DeviceRows:
        """The items that share a modulus go through the kernels together."""
        count, period = len(first), len(self.ring.moduli)
        if not all((first, *others)):
            return self.ring.from_ints([])
        if period == 1:
            cut = (replace(batch, count=min(count, len(batch))) for batch in others)
            return operation(self._reducers[0], first, *cut)
        groups = [np.arange(place, count, period) for place in range(min(count, period))]
        results = [
            operation(
                reducer, *(rows.take(batch, group % len(batch)) for batch in (first, *others))
            )
            for reducer, group in zip(self._reducers, groups, strict=False)
        ]
        return rows.take(rows.concatenate(results), np.concatenate(groups).argsort())


class Ntt(UncheckedNtt, Product):
    """The same, once it has agreed with gmpy2 on this card."""

    @classmethod
    def load_seconds(cls, job: Job, backend: Knobs) -> float:
        return 0.0 if checked_devices else costs.load_seconds(FORWARD)

    def __init__(self, ring: CudaRing) -> None:
        _checked_device(ring.backend)
        super().__init__(ring)

    @classmethod
    def product(cls, backend: Knobs, a: Sequence[int], b: Sequence[int]) -> list[int]:
        return products.multiply(_checked_device(backend), a, b)

    @classmethod
    def staged_product(cls, backend: Knobs, a: int, b: int) -> Callable[[], SupportsInt]:
        return products.staged_product(_checked_device(backend), a, b)


def _checked_device(backend: Knobs) -> Device:
    if (device := current_device()) not in checked_devices:
        check_transform(CudaKnobs.of(backend), UncheckedNtt, device)
        checked_devices.add(device)
    return device
