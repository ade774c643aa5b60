"""Launching the RNS kernels. Whether they should run is decided in `fitness` and `method`."""

from collections.abc import Sequence
from functools import cached_property, reduce
from operator import or_

import numpy as np

from rsa_kernels.cuda.build import Kernel
from rsa_kernels.cuda.rns.plan import GROUP, PLANS, WARP, Plan
from rsa_lab.arithmetic.cuda import costs, rows
from rsa_lab.arithmetic.cuda.ring import CudaRing
from rsa_lab.arithmetic.cuda.rns.basis import Basis
from rsa_lab.arithmetic.cuda.rows import DeviceRows, fields
from rsa_lab.arithmetic.cuda.runtime.device import Buffer, Device
from rsa_lab.arithmetic.cuda.shapes import best_window
from rsa_lab.arithmetic.limbs import limb_count, pack_ints

LEAST_CAPABILITY = (8, 0)
WARPS = 8
"""In a block: as many as a multiprocessor has registers for."""
FINISH = Kernel("rns.convert", "finish")
_BLOCK = WARPS * WARP
_MAX_WINDOW = 5
"""A sixth bit would double the tables, to save under 2% of the products."""


def plan_for(bits: int) -> Plan:
    return next(plan for plan in PLANS if plan.bits >= bits)


def power_kernel(plan: Plan) -> Kernel:
    return Kernel("rns.power", "power", tuple(plan), LEAST_CAPABILITY)


def resident_blocks(device: Device, plan: Plan) -> int:
    return device.resident_threads(power_kernel(plan), _BLOCK, 4 * plan.shared_words) // _BLOCK


class Powers:
    """The constants of one ring's moduli, which may be secret, and exponentiation with them."""

    def __init__(self, ring: CudaRing) -> None:
        self._ring, self._device, self._plan = ring, ring.device, plan_for(ring.bits)

    @cached_property
    def _constants(self) -> tuple[DeviceRows, DeviceRows, DeviceRows]:
        """The number 1; for each modulus its matrices; the moduli."""
        moduli, limbs = self._ring.moduli, self._ring.limbs
        matrices = np.stack([Basis(self._plan, n, limbs).words() for n in moduli])
        return (
            rows.upload(self._device, pack_ints([1], limbs)),
            rows.upload(self._device, matrices),
            rows.upload(self._device, pack_ints(moduli, limbs)),
        )

    def power(self, bases: DeviceRows, exponents: Sequence[int]) -> DeviceRows:
        if not bases:
            return bases
        *_, moduli = self._constants
        sums, out = self._sums(bases, exponents), rows.empty(self._device, len(bases), bases.limbs)
        arguments = *out.arguments, sums.address, *moduli.arguments
        self._device.launch(
            FINISH, len(out), rows.block_for(len(out), _BLOCK), out.buffer, *arguments
        )
        return out

    def _sums(self, bases: DeviceRows, exponents: Sequence[int]) -> Buffer:
        """One launch for each wave: as many tiles as the card holds at once."""
        device, plan, moduli = self._device, self._plan, len(self._ring.moduli)
        mask = reduce(or_, exponents)
        window = self._ring.backend.window or min(best_window(mask), _MAX_WINDOW)
        digits = max(1, -(-mask.bit_length() // window))
        packed = rows.upload(device, pack_ints(exponents, limb_count(mask.bit_length()) + 2))

        tiles = moduli * -(-len(bases) // (moduli * plan.tile))
        blocks = min(tiles, moduli * max(1, resident_blocks(device, plan) // moduli))
        warps = min(tiles, blocks * WARPS)
        tables = device.allocate(4 * warps * plan.number_words << window)
        sums = device.allocate(8 * len(bases) * (bases.limbs + GROUP))
        one, matrices, _ = self._constants
        inputs = sums.address, *fields(bases, packed, one, matrices), tables.address, window, digits
        multiplies = warps * plan.tile * costs.power_multiplies(plan.bits, mask.bit_length())
        for start in range(0, len(bases), warps * plan.tile):
            device.launch(
                power_kernel(plan),
                blocks * _BLOCK,
                _BLOCK,
                sums,
                *inputs,
                start,
                shared_bytes=4 * plan.shared_words,
                seconds=multiplies / costs.multiply_ceiling(device.card),
            )
        return sums
