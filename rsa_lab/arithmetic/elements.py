"""`Elements`: a batch together with its ring. Schemes are written in it.

A scheme chooses its ring, so elements never change their form or their back end. Their operands
have been checked already. What users hold is `Residues`.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from rsa_lab.arithmetic.base_ring import Choices, Indices
from rsa_lab.arithmetic.operands import as_places
from rsa_lab.arithmetic.ring import Batch, Crt, Ring


class Cycle(NamedTuple):
    """A short second operand that is meant to repeat."""

    items: "Elements"


Other: TypeAlias = "Elements | Cycle | int"


class Elements:
    __slots__ = ("batch", "ring")

    def __init__(self, ring: Ring, batch: Batch) -> None:
        self.ring, self.batch = ring, batch

    def __reduce__(self) -> tuple[object, ...]:
        return residues, (self.ring, self.tolist())

    def __len__(self) -> int:
        return len(self.batch)

    def __getitem__(self, places: slice | Sequence[int] | Indices) -> "Elements":
        indices, _ = as_places(places, len(self.batch))
        return Elements(*self.ring.select(self.batch, indices, in_rounds=True))

    def tolist(self) -> list[int]:
        return self.ring.to_ints(self.batch)

    def to_bytes(self, width: int) -> bytes:
        return self.ring.to_bytes(self.batch, width)

    def __add__(self, other: Other) -> "Elements":
        return Elements(self.ring, self.ring.add(self.batch, self._operand(other)))

    def __sub__(self, other: Other) -> "Elements":
        return Elements(self.ring, self.ring.subtract(self.batch, self._operand(other)))

    def __mul__(self, other: Other) -> "Elements":
        return Elements(self.ring, self.ring.multiply(self.batch, self._operand(other)))

    def inverse(self) -> "Elements":
        return Elements(self.ring, self.ring.invert(self.batch))

    def power(self, exponents: Sequence[int], crt: Crt[Batch] | None = None) -> "Elements":
        """The exponents repeat, and none is negative. With `crt` there is one for each factor."""
        ring, batch = self.ring, self.batch
        return Elements(
            ring, ring.power_crt(batch, exponents, crt) if crt else ring.power(batch, exponents)
        )

    def _operand(self, other: Other) -> Batch:
        if isinstance(other, Cycle):
            other = other.items
        elif not isinstance(other, Elements):
            return self.ring.from_ints([other] * len(self.ring.moduli))
        elif len(other.batch) != len(self.batch):
            raise ValueError(
                f"operands must have equally many items, not {len(self)} and {len(other)}"
            )
        return operand_in(self.ring, other.ring, other.batch)


def moved(ring: Ring, source: Ring, batch: Batch) -> Batch:
    """The values of a batch of any other ring, reduced into this one."""
    if source.backend.name == ring.backend.name:
        return ring.adopt(batch)
    return ring.from_ints(source.to_ints(batch))


def operand_in(ring: Ring, source: Ring, batch: Batch) -> Batch:
    """A batch in this ring's form. It must have the same moduli, but may be on another back end."""
    if source is ring:
        return batch
    if list(source.moduli) != list(ring.moduli) and len(batch):
        raise ValueError("operands must have the same modulus")
    twins = (source.backend, source.reduction) == (ring.backend, ring.reduction) and len(batch)
    return batch if twins else moved(ring, source, batch)


def residues(ring: Ring, values: Sequence[int]) -> Elements:
    return Elements(ring, ring.from_ints(values))


def from_bytes(ring: Ring, data: bytes, width: int) -> Elements:
    return Elements(ring, ring.from_bytes(data, width))


def modulo(ring: Ring, x: Elements) -> Elements:
    """The values of x, reduced into another ring."""
    return Elements(ring, moved(ring, x.ring, x.batch))


def concatenate(parts: Sequence[Elements]) -> Elements:
    """One or more batches of a ring, end to end."""
    ring = parts[0].ring
    if any(len(part) % len(ring.moduli) for part in parts[:-1]):
        raise ValueError("a part ends in the middle of a round of the moduli")
    return Elements(ring, ring.concatenate([operand_in(ring, x.ring, x.batch) for x in parts]))


def products_by_modulus(x: Elements) -> Elements:
    """For each modulus, the product of its items."""
    return Elements(x.ring, x.ring.fold(x.ring.multiply, x.batch))


def subset_sums(x: Elements, chosen: Choices) -> Elements:
    """For each k, the sum of the x[i] with chosen[k, i]."""
    return Elements(x.ring, x.ring.subset_sums(x.batch, chosen))


class Prepared:
    """Elements in the form from which sums of products are quickest. Keep it for constants."""

    def __init__(self, x: Elements) -> None:
        self._ring, self._form = x.ring, x.ring.prepare(x.batch)

    def sums_of_products(self, right: "Prepared", chosen: Choices) -> Elements:
        """For each k, the sum of self[a] · right[b] over the (a, b) with chosen[k, a, b]."""
        if right._ring is not self._ring:
            raise ValueError("operands must be prepared in the same ring")
        return Elements(self._ring, self._ring.sums_of_products(self._form, right._form, chosen))
