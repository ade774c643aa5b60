"""What every ring can do: a few basic steps, and what follows from them on any back end."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence, Sized
from typing import Generic, TypeVar

import gmpy2
import numpy as np
from numpy.typing import NDArray

from rsa_lab.errors import NotInvertible

B = TypeVar("B", bound=Sized)
"""The type in which a ring stores its batches."""
Indices = NDArray[np.integer]
Choices = NDArray[np.bool_]


class BaseRing(ABC, Generic[B]):
    """Batches of integers modulo one or more positive moduli.

    Callers may take a batch's `len` and nothing else; no operation changes a batch, and any batch
    may be empty.

    Short lists repeat. Item i lives modulo `moduli[i % len(moduli)]`, and second operands and
    exponents cycle in the same way. One rule thus covers a shared modulus, a modulus for each
    item, the primes of a CRT key and a rota of keys. A result is as long as the first operand.
    """

    moduli: Sequence[int]
    bits: int
    """The length of the longest modulus."""

    @abstractmethod
    def from_ints(self, values: Sequence[int]) -> B:
        """The residues of integers of any size and sign."""

    def as_factors(self, values: Sequence[int]) -> B:
        """As `from_ints`, for `multiply` and `power` alone: a ring may leave reducing to them."""
        return self.from_ints(values)

    @abstractmethod
    def to_ints(self, batch: B) -> list[int]:
        """Each residue as an int in [0, modulus)."""

    @abstractmethod
    def from_bytes(self, data: bytes, width: int) -> B:
        """The residues of big-endian numbers of `width` bytes each, which may exceed the moduli."""

    @abstractmethod
    def to_bytes(self, batch: B, width: int) -> bytes:
        """Each residue as `width` big-endian bytes; OverflowError if one does not fit."""

    @abstractmethod
    def take(self, batch: B, indices: Indices) -> B:
        """The items at `indices`. One that moves to another modulus needs `adopt` next."""

    @abstractmethod
    def concatenate(self, batches: Sequence[B]) -> B:
        """One or more batches, end to end. The caveat of `take` holds."""

    @abstractmethod
    def add(self, a: B, b: B) -> B: ...

    @abstractmethod
    def subtract(self, a: B, b: B) -> B: ...

    @abstractmethod
    def multiply(self, a: B, b: B) -> B: ...

    def repeated(self, batch: B, count: int) -> B:
        """A batch of whole rounds of the moduli, repeated to that length."""
        return batch if len(batch) == count else self.take(batch, np.arange(count) % len(batch))

    def where(self, mask: Choices, a: B, b: B) -> B:
        """a where `mask` holds and b elsewhere, for batches of whole rounds."""
        return self.take(self.concatenate([b, a]), np.arange(len(a)) + len(a) * mask)

    def are_zero(self, batch: B) -> Choices:
        width = -(-self.bits // 8)
        octets = np.frombuffer(self.to_bytes(batch, width), np.uint8).reshape(-1, width)
        return np.logical_not(octets.any(axis=1))

    def settle(self, batch: B) -> B:
        """The batch in the form that suits many sums and products in a row."""
        return batch

    def unsettle(self, batch: B) -> B:
        """The batch in the form that every method takes."""
        return batch

    def invert(self, batch: B) -> B:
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

    def _invert_by_halves(self, batch: B) -> B:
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

    def fold(self, operation: Callable[[B, B], B], batch: B) -> B:
        """For each modulus, the sum or the product of its items, as a tree. Rounds are whole."""
        period = len(self.moduli)
        while half := len(batch) // period // 2 * period:
            left, right, rest = np.split(np.arange(len(batch)), [half, 2 * half])
            pairs = operation(self.take(batch, left), self.take(batch, right))
            batch = self.concatenate([pairs, self.take(batch, rest)]) if len(rest) else pairs
        return batch

    def picked_products(self, table: B, picks: Indices, lengths: Indices) -> B:
        """Under one modulus, cut table[picks] into runs of these lengths, and multiply each out."""
        while lengths.max(initial=0) > 1:  # Each round multiplies the neighbours within a run.
            within = np.arange(len(picks)) - (lengths.cumsum() - lengths).repeat(lengths)
            seconds, firsts = np.flatnonzero(within & 1), np.flatnonzero(~within & 1)
            pairs = self.multiply(*(self.take(table, picks[seconds - back]) for back in (0, 1)))
            paired = np.isin(firsts, seconds - 1)
            table = self.concatenate([pairs, self.take(table, picks[firsts[~paired]])])
            picks, lengths = np.argsort(np.argsort(~paired, kind="stable")), (lengths + 1) // 2
        table = self.concatenate([self.from_ints([1]), self.take(table, picks)])
        return self.take(table, lengths.cumsum() * lengths)

    def subset_sums(self, batch: B, chosen: Choices) -> B:
        """For each k, the sum of the batch[i] with chosen[k, i], in a ring of one modulus."""
        sums = (self.fold(self.add, self.take(batch, np.flatnonzero(row))) for row in chosen)
        return self.concatenate([each if len(each) else self.from_ints([0]) for each in sums])
