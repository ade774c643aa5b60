"""What a ring may ask of a method. A method offers a primitive by inheriting from it.

B is the type in which the method takes and gives batches. `BaseRing` and `RingOf` say what each
primitive computes.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic, Self, SupportsInt, TypeVar

from rsa_lab.arithmetic.base_ring import B, Choices, Indices

P = TypeVar("P")
"""A batch in the form that `prepare` gives."""


@dataclass(frozen=True)
class Knobs:
    """What a method knows of its back end. An experiment's knobs are the fields of a subclass."""

    threads: int = 1
    window: int | None = field(default=None, kw_only=True)
    """The bits of an exponent that a power takes at a time, if the method is not to choose."""

    @classmethod
    def of(cls, backend: "Knobs") -> Self:
        """A method is only asked about the back end whose table it is in."""
        assert isinstance(backend, cls)
        return backend


class Primitive(ABC):  # noqa: B024 (It only marks the classes below.)
    pass


class Adopt(Primitive, Generic[B]):
    @abstractmethod
    def adopt(self, batch: B) -> B: ...


class Multiply(Primitive, Generic[B]):
    @abstractmethod
    def multiply(self, a: B, b: B) -> B: ...


class Power(Primitive, Generic[B]):
    @abstractmethod
    def power(self, bases: B, exponents: Sequence[int]) -> B: ...


class PowersOf(Primitive, Generic[B]):
    @abstractmethod
    def powers_of(self, base: B, exponents: Sequence[int]) -> B: ...


class PickedProducts(Primitive, Generic[B]):
    @abstractmethod
    def picked_products(self, table: B, picks: Indices, lengths: Indices) -> B: ...


class Sums(Primitive, Generic[B, P]):
    @abstractmethod
    def subset_sums(self, batch: B, chosen: Choices) -> B: ...

    @abstractmethod
    def prepare(self, batch: B) -> P: ...

    @abstractmethod
    def sums_of_products(self, left: P, right: P, chosen: Choices) -> B: ...


class Product(Primitive):
    """Plain products of integers. They have no ring, so these take the back end."""

    @classmethod
    @abstractmethod
    def product(cls, backend: Knobs, a: Sequence[int], b: Sequence[int]) -> list[int]: ...

    @classmethod
    @abstractmethod
    def staged_product(cls, backend: Knobs, a: int, b: int) -> Callable[[], SupportsInt]: ...
