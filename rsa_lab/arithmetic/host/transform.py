"""What a transform offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import lru_cache
from itertools import chain
from typing import ClassVar, Generic, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from rsa_lab.arithmetic.limbs import Rows, limb_count, pack_ints
from rsa_lab.arithmetic.primitives import P
from rsa_lab.arithmetic.ring import Choices
from rsa_lab.arithmetic.threads import in_pieces

T = TypeVar("T")
K = TypeVar("K")
"""A factor in the form that `keep` gives."""
Limbs = NDArray[np.uint32]
"""One number, least significant limb first."""

SECONDS_PER_THREAD = 0.002
"""With less to do, a new thread's cold caches and fresh memory cost more than it gains."""


class Transform(ABC, Generic[K, P]):
    """Multiplies modulo 2^bits - 1. Factors are below 2^(bits - 1), and results have all `bits`.

    A product below the modulus is therefore exact. One that wraps round to zero may be all ones.
    """

    seconds_per_bit: ClassVar[float]
    """Roughly what a product costs, for each bit of the transform."""
    wraps: ClassVar[bool]
    """Whether Barrett's reduction should save half a product by letting it wrap round."""

    def __init__(self, bits: int) -> None:
        self.bits = bits

    @classmethod
    def of_at_least(cls, bits: int) -> Self:
        return _remembered(cls, cls.rounded_up(bits))  # type: ignore[return-value]

    @staticmethod
    @abstractmethod
    def rounded_up(bits: int) -> int:
        """The least size, of at least `bits`, that this transform comes in: a multiple of 64."""

    @staticmethod
    @abstractmethod
    def most_terms(bits: int) -> int:
        """How many products of `bits`-bit factors are sure to add up exactly."""

    @abstractmethod
    def keep(self, number: Limbs, threads: int) -> K:
        """The transform of a factor that will be used again."""

    @abstractmethod
    def times_kept(self, number: Limbs, kept: K, threads: int) -> Limbs:
        """The product with such a factor."""

    def multiply(self, a: Limbs, b: Limbs, threads: int) -> Limbs:
        return self.times_kept(a, self.keep(b, threads), threads)

    @abstractmethod
    def prepare(self, rows: Rows, threads: int) -> P:
        """The transforms of a batch, laid out for `sums_of_products`."""

    @abstractmethod
    def sums_of_products(self, left: P, right: P, chosen: Choices, threads: int) -> list[Limbs]:
        """As the ring's method, but not reduced, and for at most `most_terms` in each sum."""

    @classmethod
    def each(cls, item: Callable[[int, int], T], count: int, bits: int, threads: int) -> list[T]:
        """item(i, its threads) for i < count, where an item is about one product of `bits` bits.

        Threads take whole items if there are enough, and otherwise share each.
        """
        inner = max(1, threads // max(1, count))
        pieces = shared(
            lambda start, stop: [item(i, inner) for i in range(start, stop)],
            count,
            threads,
            seconds=count * bits * cls.seconds_per_bit,
        )
        return list(chain.from_iterable(pieces))


def shared(work: Callable[[int, int], T], count: int, threads: int, seconds: float) -> list[T]:
    """`in_pieces` for work of about `seconds` in all, on as many threads as that repays."""
    threads = max(1, min(threads, int(seconds / SECONDS_PER_THREAD)))
    return in_pieces(work, count, threads=threads, seconds_each=seconds / max(1, count))


def as_limbs(value: int) -> Limbs:
    return pack_ints([value], limb_count(value.bit_length())).reshape(-1)


@lru_cache(maxsize=8)
def _remembered(kind: Callable[[int], object], bits: int) -> object:
    return kind(bits)
