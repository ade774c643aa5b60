"""The ring for moduli of up to MAX_POWER_BITS, whose numbers fit a warp's registers."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np

from rsa_kernels.cuda.build import Kernel
from rsa_lab.arithmetic.cuda import rows
from rsa_lab.arithmetic.cuda.device_ring import DeviceRing
from rsa_lab.arithmetic.cuda.reductions import Barrett, Montgomery
from rsa_lab.arithmetic.cuda.rows import DeviceRows
from rsa_lab.arithmetic.cuda.shapes import WARP, Shape, best_window, shapes_for
from rsa_lab.arithmetic.cuda.speed import multiply_ceiling
from rsa_lab.arithmetic.limbs import (
    LIMB_BITS,
    limb_count,
    pack_ints,
    reduced,
    unpack_ints,
    uses_montgomery,
)
from rsa_lab.arithmetic.ring import Reduction

if TYPE_CHECKING:
    from rsa_lab.arithmetic.cuda.backend import CudaBackend

PER_MESSAGE_CAPACITIES = (128, 512)
"""The driver reserves local memory for every thread that could run, so small keys ask for less."""

LAUNCH_SECONDS = 0.25
"""Long jobs are cut into launches of about this length: a display's watchdog ends longer ones."""


class CudaRing(DeviceRing):
    """`shape_for` maps a batch's length to a shape."""

    def __init__(
        self,
        backend: "CudaBackend",
        moduli: Sequence[int],
        reduction: Reduction,
        shape_for: Callable[[int], Shape],
    ) -> None:
        super().__init__(backend, moduli, reduction)
        montgomery = uses_montgomery(moduli, reduction)
        if backend.thread_per_message and not montgomery:
            raise ValueError("the thread-per-message kernel needs Montgomery reduction")
        self._knobs, self._shape_for = backend, shape_for
        self._limbs = shapes_for(self._bits)[0].width
        self._constants = (Montgomery if montgomery else Barrett)(self._device, moduli, self._limbs)

    def from_ints(self, values: Sequence[int]) -> DeviceRows:
        return rows.upload(self._device, pack_ints(reduced(values, self.moduli), self._limbs))

    def from_bytes(self, data: bytes, width: int) -> DeviceRows:
        limbs = self._whole_numbers(-(-width // 4))
        batch = rows.from_bytes(self._device, data, width, limbs)
        return batch if 8 * width < min(self.moduli).bit_length() else self.adopt(batch)

    def adopt(self, batch: DeviceRows) -> DeviceRows:
        """Cut each value into digits as wide as this ring's numbers, and sum them by weight."""
        batch = rows.resized(batch, self._whole_numbers(batch.limbs))

        def term(place: int) -> DeviceRows:
            digits = replace(batch, offset=place * self._limbs)
            return self._constants.finish(self.product(digits, self._constants.weight(place)))

        return reduce(self.add, map(term, range(batch.limbs // self._limbs)))

    def add(self, a: DeviceRows, b: DeviceRows) -> DeviceRows:
        return self._pairwise("add_or_subtract", (), a, b, self._constants.moduli, 1)

    def subtract(self, a: DeviceRows, b: DeviceRows) -> DeviceRows:
        return self._pairwise("add_or_subtract", (), a, b, self._constants.moduli, -1)

    def multiply(self, a: DeviceRows, b: DeviceRows) -> DeviceRows:
        return self._constants.finish(self.product(self.product(a, b), self._constants.restore))

    def power(self, bases: DeviceRows, exponents: Sequence[int]) -> DeviceRows:
        if not bases:
            return bases
        packed = pack_ints(exponents, limb_count(max(exponents).bit_length()) + 1)
        (mask,) = unpack_ints(np.bitwise_or.reduce(packed, keepdims=True))
        run = self._power_per_message if self._knobs.thread_per_message else self._power_in_groups
        constants = self._constants
        powers = run(self.product(bases, constants.entry), rows.upload(self._device, packed), mask)
        return constants.finish(self.product(powers, constants.exit))

    def _power_in_groups(self, bases: DeviceRows, exponents: DeviceRows, mask: int) -> DeviceRows:
        shape = self._shape_for(len(bases))
        kernel = Kernel("modular", "power", (self._constants.name, shape.limbs))
        wanted = len(bases) * shape.threads
        block = self._block(kernel, wanted)
        threads = min(-(-wanted // block) * block, self._device.resident_threads(kernel, block))
        window = best_window(mask)
        digits = max(1, -(-mask.bit_length() // window))
        table = self._device.allocate(4 * threads * shape.limbs << window)
        wave = threads // shape.threads
        step = wave * self._waves_in_a_launch(wave, mask)
        out = rows.empty(self._device, len(bases), self._limbs)
        inputs = self._power_inputs(bases, exponents)
        for start in range(0, len(bases), step):
            part = replace(out, count=min(start + step, len(bases)))
            options = shape.threads, table.address, window, digits, start
            self._device.launch(
                kernel, threads, block, out.buffer, *part.arguments, *inputs, *options
            )
        return out

    def _power_per_message(self, bases: DeviceRows, exponents: DeviceRows, mask: int) -> DeviceRows:
        capacity = min(limbs for limbs in PER_MESSAGE_CAPACITIES if limbs >= self._limbs)
        kernel = Kernel("per_message", "power", (capacity,))
        block = self._block(kernel, len(bases))
        out = rows.empty(self._device, len(bases), self._limbs)
        arguments = *out.arguments, *self._power_inputs(bases, exponents), mask.bit_length()
        self._device.launch(kernel, len(bases), block, out.buffer, *arguments)
        return out

    def _power_inputs(self, bases: DeviceRows, exponents: DeviceRows) -> list[int]:
        inputs = bases, exponents, self._constants.unit, self._constants.kernel_moduli
        return [field for batch in inputs for field in batch.arguments]

    def _waves_in_a_launch(self, wave: int, mask: int) -> int:
        multiplies = wave * 3 * self._limbs**2 * max(1, mask.bit_length())
        return max(1, int(LAUNCH_SECONDS * multiply_ceiling(self._device.card) / multiplies))

    def product(self, a: DeviceRows, b: DeviceRows) -> DeviceRows:
        """a ⊗ b: the kernel's own product, as `reductions` defines it."""
        constants = self._constants
        return self._pairwise("multiply", (constants.name,), a, b, constants.kernel_moduli)

    def _pairwise(
        self,
        name: str,
        options: tuple[str, ...],
        a: DeviceRows,
        b: DeviceRows,
        moduli: DeviceRows,
        *extra: int,
    ) -> DeviceRows:
        out = rows.empty(self._device, len(a) if b else 0, self._limbs)
        if out:
            shape = self._shape_for(len(a))
            kernel = Kernel("modular", name, (*options, shape.limbs))
            threads = len(a) * shape.threads
            fields = [field for batch in (out, a, b, moduli) for field in batch.arguments]
            block = self._block(kernel, threads)
            self._device.launch(kernel, threads, block, out.buffer, *fields, shape.threads, *extra)
        return out

    def _block(self, kernel: Kernel, threads: int) -> int:
        """The block size that was asked for, or fewer warps if the whole batch needs fewer."""
        block = self._knobs.block_size
        if not self._device.resident_threads(kernel, block):
            raise ValueError(
                f"a block of {block} threads needs more registers than {self._device.card.name} "
                f"has, for {LIMB_BITS * self._limbs}-bit numbers; use a block_size of 256 or less"
            )
        return min(block, -(-threads // WARP) * WARP)

    def _whole_numbers(self, limbs: int) -> int:
        return -(-limbs // self._limbs) * self._limbs
