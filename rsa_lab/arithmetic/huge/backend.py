"""What the two host back ends with kernels share: huge numbers go through their transform."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, SupportsInt

from rsa_lab.arithmetic.huge.transform import Limbs, Transform, as_limbs
from rsa_lab.arithmetic.ring import MAX_POWER_BITS, Backend, Reduction, Ring


@dataclass(frozen=True)
class TransformBackend(Backend):
    @abstractmethod
    def transform_kind(self) -> type[Transform]:
        """The transform, whose kernels are loaded by this call."""

    @abstractmethod
    def make_small_ring(self, moduli: Sequence[int], reduction: Reduction) -> Ring[Any]:
        """A ring for moduli of up to MAX_POWER_BITS."""

    def make_ring(self, moduli: Sequence[int], reduction: Reduction) -> Ring[Any]:
        if max(moduli).bit_length() <= MAX_POWER_BITS:
            return self.make_small_ring(moduli, reduction)
        from rsa_lab.arithmetic.huge.ring import HugeRing

        return HugeRing(self, moduli, reduction, self.transform_kind())

    def multiply(self, a: Sequence[int], b: Sequence[int]) -> list[int]:
        def product(i: int, threads: int) -> int:
            return int(self._staged(a[i], b[i % len(b)], threads)())

        bits = sum(max(map(int.bit_length, side), default=0) for side in (a, b))
        return self.transform_kind().each(product, len(a), bits, self.threads)

    def staged_product(self, a: int, b: int) -> Callable[[], SupportsInt]:
        return self._staged(a, b, self.threads)

    def _staged(self, a: int, b: int, threads: int) -> Callable[[], SupportsInt]:
        transform = self.transform_kind().of_at_least(a.bit_length() + b.bit_length() + 1)
        x = as_limbs(a)
        y = x if a is b else as_limbs(b)
        return lambda: _Product(transform.multiply(x, y, threads)[: len(x) + len(y)])


@dataclass(frozen=True)
class _Product:
    limbs: Limbs

    def __int__(self) -> int:
        return int.from_bytes(self.limbs.data, "little")
