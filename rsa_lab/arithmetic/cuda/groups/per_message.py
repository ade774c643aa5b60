"""The papers' design: one thread takes one message through its exponentiation."""

from rsa_kernels.cuda.build import Kernel
from rsa_lab.arithmetic.cuda import rows
from rsa_lab.arithmetic.cuda.groups.method import Groups
from rsa_lab.arithmetic.cuda.rows import DeviceRows, fields
from rsa_lab.arithmetic.cuda.runtime.pieces import pieces
from rsa_lab.arithmetic.cuda.shapes import Shape, shapes_for
from rsa_lab.arithmetic.job import Reduction

CAPACITIES = (128, 512)
"""The driver reserves local memory for every thread that could run, so small keys ask for less."""

CLOCKS_PER_MULTIPLY = 20
"""A thread's seven instructions for each wide multiply, and its waits for local memory."""


class PerMessage(Groups):
    """All but the exponentiation itself is left to groups of threads."""

    def _shapes(self, reduction: Reduction) -> list[Shape]:
        if reduction != "montgomery":
            raise ValueError("the thread-per-message kernel needs Montgomery reduction")
        return shapes_for(self.ring.bits)[-1:]

    def _raise(self, bases: DeviceRows, exponents: DeviceRows, mask: int) -> DeviceRows:
        device, products, limbs = self._device, self.products, self.ring.limbs
        kernel = Kernel("per_message", "power", (min(c for c in CAPACITIES if c >= limbs),))
        block = self._block(kernel, len(bases))
        wave = min(len(bases), device.resident_threads(kernel, block))
        # A multiprocessor does four multiplies a clock from its cache, and one from memory.
        clocks = max(CLOCKS_PER_MULTIPLY, block / 4, wave / device.card.multiprocessors)
        rounds = 2 * products.multiplies * limbs  # Starting one costs about four multiplies.
        bit_seconds = rounds * (limbs + 4) * clocks / device.card.clock_hz
        entered, out = (
            products.product(bases, products.enter),
            rows.empty(device, len(bases), limbs),
        )
        bits = max(1, mask.bit_length())
        for start, stop, high, low, seconds in pieces(len(bases), wave, bits, bit_seconds):
            done = out.part(0, stop)
            so_far = products.unit if high == bits else done
            batches = fields(done, so_far, entered, exponents, products.kernel_moduli)
            arguments = *batches, start, high, low
            device.launch(kernel, stop - start, block, out.buffer, *arguments, seconds=seconds)
        return products.product(out, products.leave)
