"""The ring for moduli above MAX_POWER_BITS, with products by transform."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, reduce
from itertools import cycle

import gmpy2
import numpy as np

from rsa_kernels.cuda.ntt.plan import shortest_plan
from rsa_lab.arithmetic.cuda import rows
from rsa_lab.arithmetic.cuda.device_ring import DeviceRing
from rsa_lab.arithmetic.cuda.huge import sums
from rsa_lab.arithmetic.cuda.huge.barrett import Modulus
from rsa_lab.arithmetic.cuda.huge.carries import Numbers
from rsa_lab.arithmetic.cuda.huge.transform import Points, forward
from rsa_lab.arithmetic.cuda.rows import DeviceRows
from rsa_lab.arithmetic.huge.barrett import layouts_of
from rsa_lab.arithmetic.huge.terms import exact_parts
from rsa_lab.arithmetic.limbs import check_power_limit, limb_count, pack_ints
from rsa_lab.arithmetic.ring import Choices

TERMS_AT_ONCE = 512
"""Prepared batches have digits narrow enough for this many products, as Recrypt's sums need."""


class CudaHugeRing(DeviceRing):
    """It reduces by Barrett's method whatever `reduction` says, and does not exponentiate."""

    @property
    def _limbs(self) -> int:
        return limb_count(self._bits)

    @cached_property
    def _reducers(self) -> list[Modulus]:
        return [Modulus(self._device, layout, self._limbs) for layout in layouts_of(self.moduli)]

    def from_ints(self, values: Sequence[int]) -> DeviceRows:
        """Python's own `%` takes quadratic time, so GMP reduces what is out of range."""
        pairs = zip(values, cycle(self.moduli))
        residues = [x if 0 <= x < n else int(gmpy2.f_mod(x, n)) for x, n in pairs]
        return rows.upload(self._device, pack_ints(residues, self._limbs))

    def from_bytes(self, data: bytes, width: int) -> DeviceRows:
        return self.adopt(rows.from_bytes(self._device, data, width, limb_count(8 * width)))

    def adopt(self, batch: DeviceRows) -> DeviceRows:
        return self._item_by_item(Modulus.adopt, batch)

    def add(self, a: DeviceRows, b: DeviceRows) -> DeviceRows:
        return self._item_by_item(Modulus.add, a, b)

    def subtract(self, a: DeviceRows, b: DeviceRows) -> DeviceRows:
        return self._item_by_item(Modulus.subtract, a, b)

    def multiply(self, a: DeviceRows, b: DeviceRows) -> DeviceRows:
        return self._item_by_item(Modulus.multiply, a, b)

    def power(self, bases: DeviceRows, exponents: Sequence[int]) -> DeviceRows:
        check_power_limit(self._bits, self.backend)
        raise AssertionError("a huge ring was made for moduli that are not huge")

    def subset_sums(self, batch: DeviceRows, chosen: Choices) -> DeviceRows:
        if not len(chosen):
            return self.from_ints([])
        return self._reducers[0].residues(sums.of_rows(batch, chosen))

    def prepare(self, batch: DeviceRows) -> Points:
        return forward(Numbers.of(batch), shortest_plan(self._bits, self._bits, TERMS_AT_ONCE))

    def sums_of_products(self, left: Points, right: Points, chosen: Choices) -> DeviceRows:
        """Add in transformed form, then go back and reduce once for each sum."""
        if not len(chosen):
            return self.from_ints([])
        parts = exact_parts(chosen, left.plan.most_terms(self._bits, self._bits))
        totals = (sums.of_products(left, right, part) for part in parts)
        return reduce(self.add, map(self._reducers[0].residues, totals))

    def _item_by_item(
        self, operation: Callable[..., DeviceRows], first: DeviceRows, *others: DeviceRows
    ) -> DeviceRows:
        """The items that share a modulus go through the kernels together."""
        count, period = len(first), len(self.moduli)
        if not all((first, *others)):
            return self.from_ints([])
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
