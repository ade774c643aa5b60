"""The one abstraction: a back end makes rings, and a ring computes on batches of residues."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence, Sized
from dataclasses import dataclass
from functools import lru_cache
from itertools import cycle
from typing import Any, ClassVar, Generic, Literal, SupportsInt, TypeVar

import gmpy2
import numpy as np
from numpy.typing import NDArray

from rsa_lab.errors import NotInvertible

Batch = TypeVar("Batch", bound=Sized)
Indices = NDArray[np.integer[Any]]
Choices = NDArray[np.bool_]
Factors = tuple[tuple[int, ...], ...]
Reduction = Literal["auto", "montgomery", "barrett"]

MAX_POWER_BITS = 16_384
"""The longest modulus that our exponentiation kernels take."""

MAX_PRODUCT_BITS = 1 << 27
"""The longest operand of a product, plain or modular."""


class Ring(ABC, Generic[Batch]):
    """The integers modulo one or more positive moduli, and the constants that go with them.

    A batch is a sequence of residues in the back end's own form. Callers may take its `len` and
    nothing else; no operation changes a batch, and any batch may be empty.

    Short lists repeat. Item i lives modulo `moduli[i % len(moduli)]`, and second operands and
    exponents cycle in the same way. One rule thus covers a shared modulus, a modulus for each
    item, the primes of a CRT key and a rota of keys. A result is as long as the first operand.
    """

    def __init__(self, backend: "Backend", moduli: Sequence[int], reduction: Reduction) -> None:
        self.backend = backend
        self.moduli = moduli
        self.reduction = reduction
        self._crt_plans: dict[Factors, tuple[Ring[Batch], list[Batch]]] = {}

    @abstractmethod
    def from_ints(self, values: Sequence[int]) -> Batch:
        """The residues of integers of any size and sign."""

    def as_factors(self, values: Sequence[int]) -> Batch:
        """As `from_ints`, for `multiply` and `power` alone: a ring may leave reducing to them."""
        return self.from_ints(values)

    @abstractmethod
    def to_ints(self, batch: Batch) -> list[int]:
        """Each residue as an int in [0, modulus)."""

    @abstractmethod
    def from_bytes(self, data: bytes, width: int) -> Batch:
        """The residues of big-endian numbers of `width` bytes each, which may exceed the moduli."""

    @abstractmethod
    def to_bytes(self, batch: Batch, width: int) -> bytes:
        """Each residue as `width` big-endian bytes; OverflowError if one does not fit."""

    @abstractmethod
    def adopt(self, batch: Batch) -> Batch:
        """The values of a batch from another ring of this back end, reduced into this one."""

    @abstractmethod
    def take(self, batch: Batch, indices: Indices) -> Batch:
        """The items at `indices`. One that moves to another modulus's place needs `adopt` next."""

    @abstractmethod
    def concatenate(self, batches: Sequence[Batch]) -> Batch:
        """One or more batches, end to end. The caveat of `take` holds."""

    @abstractmethod
    def add(self, a: Batch, b: Batch) -> Batch:
        """a + b, item by item."""

    @abstractmethod
    def subtract(self, a: Batch, b: Batch) -> Batch:
        """a - b, item by item."""

    @abstractmethod
    def multiply(self, a: Batch, b: Batch) -> Batch:
        """a · b, item by item."""

    @abstractmethod
    def power(self, bases: Batch, exponents: Sequence[int]) -> Batch:
        """Each base raised to its exponent, which is not negative and may have any length."""

    def powers_of(self, base: Batch, exponents: Sequence[int]) -> Batch:
        """One base raised to each exponent, in a ring of one modulus."""
        return self.power(self.take(base, np.zeros(len(exponents), np.intp)), exponents)

    def invert(self, batch: Batch) -> Batch:
        """1 / x for each item, or NotInvertible with the index of the first that has none.

        Montgomery's trick: 1/a = b/(ab) and 1/b = a/(ab), so two inverses cost one, and three
        products. Applied as a tree, it leaves a single true inversion for each modulus.
        """
        try:
            return self._invert_by_halves(batch)
        except ZeroDivisionError:
            for index, value in enumerate(self.to_ints(batch)):
                if gmpy2.gcd(value, self.moduli[index % len(self.moduli)]) != 1:
                    raise NotInvertible(index) from None
            raise

    def _invert_by_halves(self, batch: Batch) -> Batch:
        count, period = len(batch), len(self.moduli)
        if count <= period:
            pairs = zip(self.to_ints(batch), self.moduli, strict=False)
            return self.from_ints([int(gmpy2.invert(x, n)) if n > 1 else 0 for x, n in pairs])
        # Both halves span whole rounds of the moduli, so that partners share a modulus.
        half = -(-count // (2 * period)) * period
        ones = self.take(self.from_ints([1] * period), np.arange(count, 2 * half) % period)
        left = self.take(batch, np.arange(half))
        right = self.concatenate([self.take(batch, np.arange(half, count)), ones])
        inverse = self._invert_by_halves(self.multiply(left, right))
        both = self.concatenate([self.multiply(right, inverse), self.multiply(left, inverse)])
        return self.take(both, np.arange(count))

    def power_crt(self, bases: Batch, exponents: Sequence[int], factors: Factors) -> Batch:
        """Raise each base modulo the factors of its modulus, and recombine the results.

        `factors[j]` holds the coprime factors of `moduli[j]`, equally many for every j, and
        `exponents` one exponent for each factor, in that order. All parts go through one `power`.
        """
        parts, weights = self._crt_plan(factors)
        count, ways = len(bases), len(weights)
        copies = self.take(bases, np.arange(count).repeat(ways))
        powers = parts.power(parts.adopt(copies), exponents)
        shares = (parts.take(powers, np.arange(way, count * ways, ways)) for way in range(ways))
        total, *terms = map(self.multiply, map(self.adopt, shares), weights)
        for term in terms:
            total = self.add(total, term)
        return total

    def _crt_plan(self, factors: Factors) -> tuple["Ring[Batch]", list[Batch]]:
        """The ring of all the factors, and for each a weight: 1 modulo it, 0 modulo the others."""
        if factors not in self._crt_plans:
            if [math.prod(row) for row in factors] != list(self.moduli):
                raise ValueError("the factors do not multiply to the moduli")
            parts = self.backend.ring([p for row in factors for p in row], self.reduction)
            weights = [
                [
                    n // p * int(gmpy2.invert(n // p, p))
                    for n, p in zip(self.moduli, way, strict=True)
                ]
                for way in zip(*factors, strict=True)
            ]
            self._crt_plans[factors] = parts, [self.from_ints(way) for way in weights]
        return self._crt_plans[factors]

    def subset_sums(self, batch: Batch, chosen: Choices) -> Batch:
        """For each k, the sum of the batch[i] with chosen[k, i], in a ring of one modulus."""
        sums = [self._total(self.take(batch, np.flatnonzero(row))) for row in chosen]
        return self.concatenate(sums) if sums else self.from_ints([])

    def _total(self, batch: Batch) -> Batch:
        while half := len(batch) // 2:
            left, right, rest = np.split(np.arange(len(batch)), [half, 2 * half])
            pairs = self.add(self.take(batch, left), self.take(batch, right))
            batch = self.concatenate([pairs, self.take(batch, rest)])
        return batch if len(batch) else self.from_ints([0])

    def prepare(self, batch: Batch) -> Any:
        """The batch in the form that `sums_of_products` takes; worth keeping for constants."""
        return batch

    def sums_of_products(self, left: Any, right: Any, chosen: Choices) -> Batch:
        """For each k, the sum of left[a] · right[b] over the (a, b) with chosen[k, a, b].

        The ring has one modulus, and both sides come from `prepare`. The terms that share an a
        cost one product between them, and a ring may reduce each sum just once.
        """
        sums, rows = np.nonzero(chosen.any(axis=2))
        inner = self.subset_sums(right, chosen[sums, rows])
        products = self.multiply(self.take(left, rows), inner)
        return self.subset_sums(products, np.arange(len(chosen))[:, None] == sums)

    def wait(self) -> None:
        """Return once every result so far is computed. Only a timer needs this.

        A device's ring may merely queue an operation, so that the caller's next step overlaps it.
        """


@dataclass(frozen=True)
class Backend(ABC):
    """A way to compute, with its settings. An experiment's knobs are a subclass's fields."""

    name: ClassVar[str]
    prepared_growth: ClassVar[float] = 1
    """At most how many times its own size a huge residue takes once it is prepared."""
    threads: int = 1

    def ring(self, moduli: Sequence[int], reduction: Reduction = "auto") -> Ring[Any]:
        """The ring of these positive moduli. Montgomery reduction needs them all odd."""
        if len(moduli) <= _MOST_MODULI_REMEMBERED:
            return _remembered_ring(self, tuple(moduli), reduction)
        return self.make_ring(moduli, reduction)

    @abstractmethod
    def make_ring(self, moduli: Sequence[int], reduction: Reduction) -> Ring[Any]:
        """Build a ring and its constants afresh."""

    def multiply(self, a: Sequence[int], b: Sequence[int]) -> list[int]:
        """The plain products of non-negative ints, item by item; b cycles."""
        return [int(self.staged_product(x, y)()) for x, y in zip(a, cycle(b))]

    def staged_product(self, a: int, b: int) -> Callable[[], SupportsInt]:
        """One such product in three steps, so that each can be timed.

        This call converts the operands, calling its result multiplies and waits, and `int` of that
        converts back. Unless overridden, it works in a ring too large to reduce anything.
        """
        ring = self.ring([(1 << 1024 * ((a.bit_length() + b.bit_length()) // 1024 + 1)) - 1])
        x, y = ring.from_ints([a]), ring.from_ints([b])
        return lambda: ring.to_ints(ring.multiply(x, y))[0]

    def free_bytes(self) -> int:
        """The memory still free where this back end keeps its batches."""
        import psutil  # Slow to import, and seldom needed.

        return psutil.virtual_memory().available

    def chunk_items(self, bits: int) -> int:
        """How many `bits`-bit items of a long job to hold at a time."""
        return max(self.threads, min(1 << 14, (1 << 24) // max(bits, 1)) * min(self.threads, 4))


_MOST_MODULI_REMEMBERED = 64


@lru_cache(maxsize=16)
def _remembered_ring(backend: Backend, moduli: tuple[int, ...], reduction: Reduction) -> Ring[Any]:
    """Calls under the same few keys share one set of constants."""
    return backend.make_ring(moduli, reduction)
