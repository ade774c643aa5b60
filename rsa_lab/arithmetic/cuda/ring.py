"""The `cuda` back end's knobs and its ring."""

# mypy: disable-error-code="type-abstract"

from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from rsa_lab.arithmetic.cuda import rows
from rsa_lab.arithmetic.cuda.rows import DeviceRows
from rsa_lab.arithmetic.cuda.runtime.device import current_device
from rsa_lab.arithmetic.cuda.shapes import WARP, row_limbs
from rsa_lab.arithmetic.job import MAX_POWER_BITS, Reduction
from rsa_lab.arithmetic.limbs import limb_count, load_converters, reduced
from rsa_lab.arithmetic.primitives import Adopt, Primitive
from rsa_lab.arithmetic.ring import Backend, Choices, Crt, Indices, Ring, RingOf

M = TypeVar("M", bound=Primitive)

_MANY_ITEMS = 1 << 20
_MOST_REDUCED_ON_HOST = 1000
"""Comparing that many values with their modulus takes as long as one more launch."""


@dataclass(frozen=True)
class CudaKnobs(Backend):
    block_size: int = 128
    """Threads in a block: a multiple of 32."""
    thread_per_message: bool = False
    """Exponentiate as the papers do, with one thread for each number."""
    tensor_cores: bool | None = None
    """Exponentiate in a residue number system: always, never, or where it wins a race."""

    def __post_init__(self) -> None:
        if self.block_size not in range(WARP, 1025, WARP):
            raise ValueError(f"block_size must be a multiple of 32 to 1024, not {self.block_size}")
        if self.thread_per_message and self.window not in (None, 1):
            raise ValueError("the thread-per-message kernel is binary, so its only window is 1")

    def make_ring(self, moduli: Sequence[int], reduction: Reduction) -> Ring:
        return CudaRing(self, moduli, reduction).opaque()


class Add(Primitive):
    """On the card, sums are kernels too."""

    @abstractmethod
    def add(self, a: DeviceRows, b: DeviceRows) -> DeviceRows: ...

    @abstractmethod
    def subtract(self, a: DeviceRows, b: DeviceRows) -> DeviceRows: ...


class FewLaunches(Primitive):
    """What the ring could do by its own steps, but with a launch for each of them."""

    @abstractmethod
    def split_crt(self, batch: DeviceRows, crt: Crt[DeviceRows]) -> DeviceRows: ...

    @abstractmethod
    def join_crt(self, parts: DeviceRows, crt: Crt[DeviceRows]) -> DeviceRows: ...

    @abstractmethod
    def inverses(
        self, batch: DeviceRows, of_one_round: Callable[[DeviceRows], DeviceRows]
    ) -> DeviceRows: ...


class CudaRing(RingOf[DeviceRows]):
    """Batches are fully reduced rows of `limbs` limbs on the card. Operations queue kernels."""

    backend: CudaKnobs

    def __init__(self, backend: CudaKnobs, moduli: Sequence[int], reduction: Reduction) -> None:
        super().__init__(backend, moduli, reduction)
        self.device, self.limbs = current_device(), row_limbs(self.bits)
        load_converters()
        self._ready: set[tuple[type, int]] = set()

    @cached_property
    def shortest_bits(self) -> int:
        return min(self.moduli).bit_length()

    def method(self, primitive: type[M], items: int, exponent_bits: int = 0) -> M | None:
        """A method loads and checks its kernels when it is made.

        Those for the smallest and the largest batch are made together, so that after a warm-up
        with any batch, nothing is loaded in a timed call.
        """
        if (primitive, exponent_bits) not in self._ready:
            RingOf.method(self._unbound, Adopt, _MANY_ITEMS)
            for extreme in 1, _MANY_ITEMS:
                RingOf.method(self._unbound, primitive, extreme, exponent_bits)
            self._ready.add((primitive, exponent_bits))
        return super().method(primitive, items, exponent_bits)

    def add(self, a: DeviceRows, b: DeviceRows) -> DeviceRows:
        return (self.method(Add, len(a)) or self.refuse()).add(a, b)

    def subtract(self, a: DeviceRows, b: DeviceRows) -> DeviceRows:
        return (self.method(Add, len(a)) or self.refuse()).subtract(a, b)

    def power_crt(
        self, bases: DeviceRows, exponents: Sequence[int], crt: Crt[DeviceRows]
    ) -> DeviceRows:
        """One launch splits the bases and one joins the powers, whichever method raises them."""
        whole = self.method(FewLaunches, len(bases))
        if not (whole and (parts := crt.parts.method(FewLaunches, len(bases)))):
            return super().power_crt(bases, exponents, crt)
        return whole.join_crt(crt.parts.power(parts.split_crt(bases, crt), exponents), crt)

    def _invert_by_halves(self, batch: DeviceRows) -> DeviceRows:
        if len(batch) > len(self.moduli) and (method := self.method(FewLaunches, len(batch))):
            return method.inverses(batch, super()._invert_by_halves)
        return super()._invert_by_halves(batch)

    def fold(
        self, operation: Callable[[DeviceRows, DeviceRows], DeviceRows], batch: DeviceRows
    ) -> DeviceRows:
        """The halves are views, so no indices are sent."""
        period = len(self.moduli)
        while half := len(batch) // period // 2 * period:
            rest = batch.part(2 * half, len(batch))
            pairs = operation(batch.part(0, half), batch.part(half, 2 * half))
            batch = rows.concatenate([pairs, rest]) if rest else pairs
        return batch

    def from_ints(self, values: Sequence[int]) -> DeviceRows:
        if len(values) > _MOST_REDUCED_ON_HOST and self.bits <= MAX_POWER_BITS:
            with suppress(OverflowError):  # One is negative, or too long for a row.
                return self.adopt(rows.from_ints(self.device, values, self.limbs))
        return rows.from_ints(self.device, reduced(values, self.moduli), self.limbs)

    def from_bytes(self, data: bytes, width: int) -> DeviceRows:
        if 8 * width < self.shortest_bits:
            return rows.from_bytes(self.device, data, width, self.limbs)
        numbers = rows.from_bytes(self.device, data, width, limb_count(8 * width))
        return self.adopt(numbers)

    def to_ints(self, batch: DeviceRows) -> list[int]:
        return rows.to_ints(batch)

    def to_bytes(self, batch: DeviceRows, width: int) -> bytes:
        return rows.to_bytes(batch, width, -(-self.bits // 8))

    def are_zero(self, batch: DeviceRows) -> Choices:
        return rows.are_zero(batch)

    def take(self, batch: DeviceRows, indices: Indices) -> DeviceRows:
        return rows.take(batch, indices)

    def concatenate(self, batches: Sequence[DeviceRows]) -> DeviceRows:
        return rows.concatenate(batches)

    def wait(self) -> None:
        self.device.wait()
