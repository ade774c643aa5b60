"""One base and many exponents: with a table of the base's powers, nothing is squared."""

import threading
from collections.abc import Sequence
from typing import NamedTuple

import gmpy2
import numpy as np

from rsa_lab.arithmetic.cpu import costs
from rsa_lab.arithmetic.cpu.knobs import unit_of
from rsa_lab.arithmetic.cpu.lanes import Lanes
from rsa_lab.arithmetic.cpu.resident import Digits, Resident
from rsa_lab.arithmetic.host.ring import HostRing
from rsa_lab.arithmetic.job import Job
from rsa_lab.arithmetic.limbs import Rows, digits_of
from rsa_lab.arithmetic.method import Method
from rsa_lab.arithmetic.primitives import Knobs, PowersOf
from rsa_lab.arithmetic.ring import count_exponents

MAX_TABLE_BYTES = 1 << 24
KEPT_BYTES = 1 << 26
"""The most that the tables kept between calls take in all."""
_FURTHER_ITEMS = 150
"""A table is planned for this many more exponents than its base has had so far."""


class PowerTable(NamedTuple):
    """Entry d·places + j is base^(d·2^(width·j))."""

    entries: Digits
    width: int
    places: int


_kept: dict[object, PowerTable] = {}
"""The most recently used comes last."""
_keeping = threading.Lock()


class FixedBase(Method[HostRing[Digits]], PowersOf[Rows]):
    load_seconds = Resident.load_seconds

    @classmethod
    def can(cls, job: Job, backend: Knobs) -> bool:
        """Its table takes the place of windows, so it is not for a caller who has given one."""
        fits = Lanes.can(job, backend) and bool(_plans(job.items, job.exponent_bits, job.bits))
        return fits and not backend.window

    @classmethod
    def seconds(cls, job: Job, backend: Knobs) -> float:
        """A table serves later calls too, so all the exponents of its base share its cost."""
        uses = max(job.earlier_items + job.items, 1)
        products, _ = min(_plans(uses, job.exponent_bits, job.bits))
        unit = unit_of(backend)
        side_by_side = min(unit.lanes * backend.threads, max(job.items, 1))
        product = costs.lane_product_seconds(unit, job.bits) / side_by_side
        digits = costs.ITEM.value + 14 * costs.CONVERSION.value * job.exponent_bits
        each = digits + (10 * costs.CALL.value + products * product) / uses
        return costs.python_seconds(job) + 5 * costs.CALL.value + job.items * each

    def powers_of(self, base: Rows, exponents: Sequence[int]) -> Rows:
        bits = max(exponents).bit_length() or 1
        entries, width, stride = self._table_for(self.ring.to_ints(base)[0], bits)
        places = -(-bits // width)
        picks = digits_of(exponents, width, places) * stride + np.arange(places)
        resident = self.ring.using(Resident)
        lengths = np.full(len(exponents), places)
        return resident.rows(resident.picked_products(entries, picks.ravel(), lengths))

    def _table_for(self, base: int, bits: int) -> PowerTable:
        """The kept one, until it is too short, or a wider one would by now have paid."""
        ring, uses = self.ring, count_exponents(base, self.ring.moduli[0])
        key = ring.moduli[0], ring.reduction, unit_of(ring.backend), base
        products, _ = min(_plans(uses, bits, ring.bits))
        with _keeping:
            table = _kept.pop(key, None)
        if (
            not table
            or table.width * table.places < bits
            or products < uses * -(-bits // table.width)
        ):
            table = self._table(base, bits, min(_plans(uses + _FURTHER_ITEMS, bits, ring.bits))[1])
        with _keeping:
            _kept[key] = table
            while sum(each.entries.vectors.nbytes for each in _kept.values()) > KEPT_BYTES:
                del _kept[next(iter(_kept))]
        return table

    def _table(self, base: int, bits: int, width: int) -> PowerTable:
        ring, lanes = self.ring, unit_of(self.ring.backend).lanes
        steps = [base]
        while len(steps) * width < bits or len(steps) % lanes:
            steps.append(int(gmpy2.powmod(steps[-1], 1 << width, ring.moduli[0])))
        resident = ring.using(Resident)
        entries, step = (resident.settle(ring.from_ints(x)) for x in ([1] * len(steps), steps))
        for _ in range(width):  # Each round doubles the digits that are covered.
            entries = resident.concatenate([entries, resident.multiply(entries, step)])
            step = resident.multiply(step, step)
        return PowerTable(entries, width, len(steps))


def _plans(count: int, exponent_bits: int, bits: int) -> list[tuple[int, int]]:
    """The products in all, and the width of a digit, for each table that fits in memory."""
    plans = []
    for width in range(1, 13):
        places = -(-exponent_bits // width)
        if 0 < (places << width) * (bits // 6 + 40) <= MAX_TABLE_BYTES:
            plans.append((count * (places + 1) + (places << width) + 4 * exponent_bits, width))
    return plans
