"""One number in the registers of a group of threads, for moduli of up to 16,384 bits."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from weakref import WeakKeyDictionary

import numpy as np

from rsa_kernels.cuda.build import Kernel
from rsa_lab.arithmetic.cuda import costs, rows
from rsa_lab.arithmetic.cuda.groups.reductions import Barrett, Montgomery, Products
from rsa_lab.arithmetic.cuda.ring import Add, CudaKnobs, CudaRing, FewLaunches
from rsa_lab.arithmetic.cuda.rows import DeviceRows, fields
from rsa_lab.arithmetic.cuda.runtime.card import Card, find_card
from rsa_lab.arithmetic.cuda.runtime.pieces import pieces
from rsa_lab.arithmetic.cuda.selfcheck import check_moduli, check_ring, check_runs
from rsa_lab.arithmetic.cuda.shapes import WARP, Shape, best_shape, best_window, shapes_for
from rsa_lab.arithmetic.job import Job, Reduction
from rsa_lab.arithmetic.limbs import LIMB_BITS, limb_count, pack_ints, unpack_ints, uses_montgomery
from rsa_lab.arithmetic.method import PowerMethod
from rsa_lab.arithmetic.primitives import Adopt, Knobs, Multiply, PickedProducts
from rsa_lab.arithmetic.ring import Crt, Indices, RingOf

_SHARE_OF_CEILING = 0.5
"""What launches are sized for. A kernel that reaches half of this still ends within a second."""


class Groups(
    PowerMethod[CudaRing, DeviceRows],
    Adopt[DeviceRows],
    Add,
    Multiply[DeviceRows],
    PickedProducts[DeviceRows],
    FewLaunches,
):
    rates = (costs.LAUNCH, costs.HOST_LIMB, costs.SLOWDOWN)

    @classmethod
    def seconds(cls, job: Job, backend: Knobs) -> float:
        card, shape = find_card(), shapes_for(job.bits)[0]
        # A batch too small to give every scheduler two warps takes as long as one that does.
        items = max(job.items, card.multiprocessors * 8 * WARP // shape.threads)
        multiplies = items * costs.power_multiplies(job.bits, job.exponent_bits)
        converted = job.new_moduli + (0 if job.resident else job.items)
        host = costs.HOST_LIMB.value * (shape.width + 16) * converted
        kernels = multiplies * costs.SLOWDOWN.value / costs.multiply_ceiling(card)
        return (3 if job.resident else 10) * costs.LAUNCH.value + host + kernels

    @classmethod
    def load_seconds(cls, job: Job, backend: Knobs) -> float:
        shape = shapes_for(job.bits)[0]
        kernel = Kernel("groups.modular", "power", ("montgomery", shape.limbs))
        return 0.0 if shape.width in checked_widths else costs.load_seconds(kernel)

    def __init__(self, ring: CudaRing, shape_under_check: Shape | None = None) -> None:
        super().__init__(ring)
        moduli = pack_ints(ring.moduli, ring.limbs)
        common_bits = int(np.bitwise_and.reduce(moduli[:, 0]))  # Odd only if they all are.
        kind = Montgomery if uses_montgomery([common_bits], ring.reduction) else Barrett
        self._device, self._shape_under_check = ring.device, shape_under_check
        if not shape_under_check:
            for shape in self._shapes(kind.name):
                check_once(ring.device.card, type(self), type(ring.backend), kind.name, shape)
        self.products: Products = kind(ring, moduli)
        self._crt_weights: WeakKeyDictionary[RingOf[DeviceRows], DeviceRows] = WeakKeyDictionary()

    def _shapes(self, reduction: Reduction) -> list[Shape]:
        """Every shape that a batch of some length would take."""
        return sorted({best_shape(self.ring.bits, count, reduction, 1) for count in (1, 1 << 20)})

    def adopt(self, batch: DeviceRows, copies: int = 1) -> DeviceRows:
        """Cut each value into pieces as wide as this ring's numbers, and sum them by weight."""
        limbs = self.ring.limbs
        weights = self.products.weights(-(-batch.limbs // limbs))
        return self.products.weighted_sums(batch, limbs, weights, copies)

    def split_crt(self, batch: DeviceRows, crt: Crt[DeviceRows]) -> DeviceRows:
        """Each item modulo each of its factors. This method's ring is `crt.parts`."""
        return self.adopt(batch, len(crt.weights))

    def join_crt(self, parts: DeviceRows, crt: Crt[DeviceRows]) -> DeviceRows:
        """The reverse. This method's ring has the whole moduli; the weights go when `crt` does."""
        products, ways = self.products, len(crt.weights)
        if (weights := self._crt_weights.get(crt.parts)) is None:
            weights = products.product(rows.concatenate(crt.weights), products.restore)
            self._crt_weights[crt.parts] = weights
        side_by_side = replace(parts, count=len(parts) // ways, limbs=parts.limbs * ways)
        return products.weighted_sums(side_by_side, parts.limbs, weights)

    def add(self, a: DeviceRows, b: DeviceRows) -> DeviceRows:
        return self.products.signed_sum(a, b, 1)

    def subtract(self, a: DeviceRows, b: DeviceRows) -> DeviceRows:
        return self.products.signed_sum(a, b, -1)

    def multiply(self, a: DeviceRows, b: DeviceRows) -> DeviceRows:
        """A short b that keeps step with the moduli takes the correction, once for all of a."""
        products = self.products
        if len(b) < len(a) and len(b) % len(self.ring.moduli) == 0:
            return products.finish(products.product(a, products.product(b, products.restore)))
        return products.finish(products.product(products.product(a, products.restore), b))

    def inverses(
        self, batch: DeviceRows, of_one_round: Callable[[DeviceRows], DeviceRows]
    ) -> DeviceRows:
        """For more items than moduli. The first items fill up the last round."""
        count, period = len(batch), len(self.ring.moduli)
        if count % period:
            batch = rows.concatenate([batch, batch.part(count % period, period)])
        return self.adopt(self.products.inverses(batch, of_one_round).part(0, count))

    def picked_products(self, table: DeviceRows, picks: Indices, lengths: Indices) -> DeviceRows:
        products = self.products
        runs = products.of_runs(products.product(table, products.enter), picks, lengths)
        return products.finish(products.product(runs, products.leave))

    def power(self, bases: DeviceRows, exponents: Sequence[int]) -> DeviceRows:
        if not bases:
            return bases
        packed = pack_ints(exponents, limb_count(max(exponents).bit_length()) + 2)
        (mask,) = unpack_ints(np.bitwise_or.reduce(packed, keepdims=True))
        return self.products.finish(self._raise(bases, rows.upload(self._device, packed), mask))

    def _raise(self, bases: DeviceRows, exponents: DeviceRows, mask: int) -> DeviceRows:
        """The powers, but for `finish`. `mask` is the OR of the exponents."""
        device, products = self._device, self.products
        shape = self._shape_under_check or best_shape(
            self.ring.bits, len(bases), products.name, device.card.multiprocessors
        )
        kernel = Kernel("groups.modular", "power", (products.name, shape.limbs))
        wanted = len(bases) * shape.threads
        block = self._block(kernel, wanted)
        threads = min(-(-wanted // block) * block, device.resident_threads(kernel, block))
        window = self.ring.backend.window or best_window(mask)
        digits = max(1, -(-mask.bit_length() // window))
        table = device.allocate(4 * threads * shape.limbs << window)
        out = rows.empty(device, len(bases), self.ring.limbs)
        form = products.enter, products.unit, products.leave
        inputs = fields(bases, exponents, *form, products.kernel_moduli)
        inputs += shape.threads, table.address, window, digits
        # A digit's products, and its share of those that fill the table, enter and leave.
        digit_seconds = (window + 1 + 2**window / digits) * self._product_seconds(shape, threads)
        for piece in pieces(len(bases), threads // shape.threads, digits, digit_seconds):
            arguments = (
                *fields(out.part(0, piece.stop)),
                *inputs,
                piece.start,
                piece.high,
                piece.low,
            )
            device.launch(kernel, threads, block, out.buffer, *arguments, seconds=piece.seconds)
        return out

    def _product_seconds(self, shape: Shape, threads: int) -> float:
        """Fewer threads than two warps for each scheduler take as long as that many."""
        card = self._device.card
        groups = max(threads, 8 * WARP * card.multiprocessors) / shape.threads
        # Beside its multiplies, each round has shuffles and carries worth about four more.
        rounds = self.products.multiplies * shape.width
        multiplies = groups * rounds * shape.threads * (shape.limbs + 4)
        return multiplies / (_SHARE_OF_CEILING * costs.multiply_ceiling(card))

    def _block(self, kernel: Kernel, threads: int) -> int:
        """The block size that was asked for, or fewer warps if the whole batch needs fewer."""
        block = self.ring.backend.block_size
        if not self._device.resident_threads(kernel, block):
            raise ValueError(
                f"a block of {block} threads needs more registers than {self._device.card.name} "
                f"has, for {self.ring.bits}-bit numbers; use a block_size of 256 or less"
            )
        return rows.block_for(threads, block)


checked_widths: set[int] = set()
"""The widths, in limbs, whose kernels this process has already loaded and checked."""


@cache
def check_once(
    card: Card, kind: type[Groups], knobs: type[CudaKnobs], reduction: Reduction, shape: Shape
) -> None:
    moduli = check_moduli(LIMB_BITS * shape.width, odd=reduction == "montgomery")
    method = partial(kind, shape_under_check=shape)
    description = f"the {reduction} kernels of shape {shape} on {card.name}"
    (ring := CudaRing(knobs(), moduli, reduction)).pin(method)
    check_ring(ring, description)
    ring = CudaRing(knobs(), moduli[2:3], reduction)
    check_runs(ring, ring.pin(method), description)
    checked_widths.add(shape.width)
