"""A kernel's product ⊗, and the constants that turn it into arithmetic modulo n.

With B = 2^(32 · limbs), Montgomery's a ⊗ b is a · b / B mod n. Barrett's is a · b mod n · 2^s,
where s shifts n up to the top bit. Either way a ring computes in three steps: ⊗ by `enter` gives
the working form, ⊗ by `leave` leaves it, and `finish` gives the plain residue.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar

import numpy as np

from rsa_kernels.cuda.build import Kernel
from rsa_lab.arithmetic.cuda import rows
from rsa_lab.arithmetic.cuda.ring import CudaRing
from rsa_lab.arithmetic.cuda.rows import DeviceRows, fields
from rsa_lab.arithmetic.cuda.shapes import shapes_for
from rsa_lab.arithmetic.job import Reduction
from rsa_lab.arithmetic.limbs import Rows
from rsa_lab.arithmetic.ring import Indices

_BLOCK = 128
_LONGEST_RUN = 32
"""One group takes a run, so a long one would leave the rest of the card idle."""


class Products(ABC):
    """Each constant has a row for each modulus, or one for all. The card derives them."""

    name: ClassVar[Reduction]
    multiplies: ClassVar[int]
    """How many wide multiplies ⊗ takes, over the square of the limbs."""

    kernel_moduli: DeviceRows
    """What the kernel's `load_modulus` reads."""
    enter: DeviceRows
    leave: DeviceRows
    unit: DeviceRows
    """1 in the working form."""
    restore: DeviceRows
    """finish(a ⊗ restore ⊗ b) is a · b mod n."""

    def __init__(self, ring: CudaRing, moduli: Rows) -> None:
        self._device, self._limbs, self._count = ring.device, ring.limbs, len(ring.moduli)
        self._shape = shapes_for(ring.bits)[-1]
        self._moduli = rows.upload(ring.device, moduli)
        self._one = rows.from_ints(ring.device, [1], ring.limbs)
        self._weights_and_step = self._derive(ring.shortest_bits)

    @abstractmethod
    def _derive(self, shortest: int) -> tuple[DeviceRows, DeviceRows]:
        """Set the constants. Returns the weight of place 0, and B in the working form."""

    def finish(self, batch: DeviceRows) -> DeviceRows:
        return batch

    def weights(self, places: int) -> DeviceRows:
        """For each place k in turn, the w with finish(x ⊗ w) = x · B^k mod n for any x below B."""
        weights, step = self._weights_and_step
        while len(weights) < places * self._count:
            weights = rows.concatenate([weights, self.product(weights, step)])
            step = self.product(step, step)
        self._weights_and_step = weights, step
        return weights

    def product(self, a: DeviceRows, b: DeviceRows) -> DeviceRows:
        """a ⊗ b."""
        out = self._empty(len(a) if b else 0)
        self._multiply(out, a, b)
        return out

    def _multiply(self, out: DeviceRows, a: DeviceRows, b: DeviceRows) -> None:
        kernel = Kernel("groups.modular", "multiply", (self.name, self._shape.limbs))
        self._launch(kernel, [out, a, b, self.kernel_moduli])

    def signed_sum(self, a: DeviceRows, b: DeviceRows, sign: int) -> DeviceRows:
        """a + sign · b mod n, for plain residues."""
        out = self._empty(len(a) if b else 0)
        kernel = Kernel("groups.modular", "add_or_subtract", (self._shape.limbs,))
        self._launch(kernel, [out, a, b, self._moduli], sign)
        return out

    def weighted_sums(
        self, a: DeviceRows, piece: int, weights: DeviceRows, copies: int = 1
    ) -> DeviceRows:
        """finish(Σ piece k of the row ⊗ weight k), for `copies` copies of each row."""
        out = self._empty(len(a) * copies)
        kernel = Kernel("groups.modular", "weighted_sum", (self.name, self._shape.limbs))
        self._launch(kernel, [out, a, weights, self.kernel_moduli], piece, copies)
        return self.finish(out)

    def of_runs(self, table: DeviceRows, picks: Indices, lengths: Indices) -> DeviceRows:
        """The ⊗ of each run of table[picks]. Long runs are cut up, and their parts joined after."""
        parts = np.maximum(1, -(-lengths // _LONGEST_RUN))
        sizes = np.full(parts.sum(), _LONGEST_RUN)
        sizes[parts.cumsum() - 1] = lengths - (parts - 1) * _LONGEST_RUN
        edges = np.concatenate([[0], sizes.cumsum()])
        lists = [self._device.upload(each.astype(np.uint32)) for each in (picks, edges)]
        out = self._empty(len(sizes))
        kernel = Kernel("groups.modular", "products_of_runs", (self.name, self._shape.limbs))
        self._launch(
            kernel, [out, table, self.unit, self.kernel_moduli], *(x.address for x in lists)
        )
        return out if len(out) == len(lengths) else self.of_runs(out, np.arange(len(out)), parts)

    def inverses(
        self, batch: DeviceRows, of_one_round: Callable[[DeviceRows], DeviceRows]
    ) -> DeviceRows:
        """Numbers congruent to 1 / x, for whole rounds of the moduli, by Montgomery's trick.

        1 / a is b ⊗ 1 / (a ⊗ b), so whatever factor ⊗ brings in cancels.
        """
        count, rounds = len(batch), len(batch) // self._count
        if rounds == 1:
            return of_one_round(batch)
        half = -(-rounds // 2) * self._count
        left, right = batch.part(0, half), batch.part(half, count)
        inverse, out = self.inverses(self.product(left, right), of_one_round), self._empty(count)
        self._multiply(out.part(0, half), right, inverse)
        self._multiply(out.part(half, count), left, inverse)
        return out

    def _empty(self, count: int) -> DeviceRows:
        return rows.empty(self._device, count, self._limbs)

    def _launch(self, kernel: Kernel, batches: list[DeviceRows], *extra: int) -> None:
        """Run a group for each row of the first batch, which it fills."""
        out, size = batches[0], self._shape.threads
        threads, arguments = len(out) * size, (*fields(*batches), size, *extra)
        self._device.launch(
            kernel, threads, rows.block_for(threads, _BLOCK), out.buffer, *arguments
        )


class Montgomery(Products):
    name, multiplies = "montgomery", 2

    def _derive(self, shortest: int) -> tuple[DeviceRows, DeviceRows]:
        self.unit, radix = self._empty(self._count), self._empty(self._count)
        kernel = Kernel("groups.constants", self.name, (self._shape.limbs,))
        self._launch(kernel, [self.unit, radix, self._moduli], shortest)
        self.kernel_moduli, self.leave = self._moduli, self._one
        self.enter = self.restore = radix
        return self.unit, radix


class Barrett(Products):
    """x · 2^s mod n · 2^s is (x mod n) · 2^s, so the way out is a product and a shift."""

    name, multiplies = "barrett", 3

    def _derive(self, shortest: int) -> tuple[DeviceRows, DeviceRows]:
        self.kernel_moduli = rows.empty(self._device, self._count, 2 * self._limbs)
        reciprocals = replace(self.kernel_moduli, offset=self._limbs)
        self._shifts = rows.empty(self._device, self._count, 1)
        scale, radix = self._empty(self._count), self._empty(self._count)
        results = [self.kernel_moduli, reciprocals, self._shifts, scale, radix]
        kernel = Kernel("groups.constants", self.name, (self._shape.limbs,))
        self._launch(kernel, [*results, self._moduli], shortest)
        self.enter = self.unit = self._one
        self.leave = self.restore = scale
        return scale, radix

    def finish(self, batch: DeviceRows) -> DeviceRows:
        return rows.shifted_right(batch, self._shifts)
