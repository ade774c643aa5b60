"""A back end makes rings. A ring holds batches of residues, and has its methods compute on them."""

# A ring finds a method by the abstract class of a primitive.
# mypy: disable-error-code="type-abstract"

import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence, Sized
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import (
    ClassVar,
    Generic,
    NamedTuple,
    NoReturn,
    Self,
    SupportsInt,
    TypeAlias,
    TypeVar,
    cast,
)

import gmpy2
import numpy as np

from rsa_lab.arithmetic.base_ring import B, BaseRing, Choices, Indices
from rsa_lab.arithmetic.job import MAX_POWER_BITS, Job, Reduction
from rsa_lab.arithmetic.method import MethodClass, Methods
from rsa_lab.arithmetic.primitives import (
    Adopt,
    Knobs,
    Multiply,
    PickedProducts,
    Power,
    PowersOf,
    Primitive,
    Product,
    Sums,
)
from rsa_lab.resources import free_memory

__all__ = ["Backend", "Batch", "Choice", "Choices", "Crt", "Indices", "Ring", "RingOf"]

M = TypeVar("M", bound=Primitive)
T = TypeVar("T")

REMEMBERED_BYTES = 1 << 26
"""The most that the constants of the rings kept between calls may take."""
_MOST_RINGS_REMEMBERED = 16
_MOST_MODULI_REMEMBERED = 64
_MOST_BASES_COUNTED = 64


class Batch(Sized):
    """A batch as the layers above the back ends see it: only its ring can read it."""


class Crt(NamedTuple, Generic[B]):
    """The ring of all the factors of another's moduli, and a weight for each factor of a modulus.

    A weight is 1 modulo its factor and 0 modulo the others.
    """

    parts: "RingOf[B]"
    weights: list[B]


class RingOf(BaseRing[B]):
    """One or more moduli on a back end. A subclass says how batches are stored, as B."""

    def __init__(self, backend: "Backend", moduli: Sequence[int], reduction: Reduction) -> None:
        self.backend = backend
        self.moduli = moduli
        self.reduction = reduction
        self.bits = max(moduli).bit_length()
        self._unbound = self
        self._bindings: dict[tuple[type[Primitive], MethodClass | None], Self] = {}
        self._chosen: dict[type, Callable[..., object] | None] = {}
        self._methods: dict[object, object] = {}

    def __reduce__(self) -> tuple[object, ...]:
        """Constants lie in aligned or device memory, so a copy makes its own."""
        return self.backend.ring, (self.moduli, self.reduction)

    def opaque(self) -> "Ring":
        """Itself, for callers that must not know how it stores batches."""
        return cast("Ring", self)

    def bound_to(self, choice: "Choice") -> Self:
        """This ring and its constants for one job, which it gives to the method that was chosen."""
        if (bound := self._bindings.get(key := (choice.primitive, choice.method))) is None:
            bound = object.__new__(type(self))
            vars(bound).update(vars(self), _chosen={choice.primitive: choice.method})
            self._bindings[key] = bound
        return bound

    def pin(self, kind: Callable[..., T]) -> T:
        """Have one method do all that it can, whatever that costs: to check it, or to time it."""
        method = self.using(kind)
        self._chosen = dict.fromkeys(type(method).__mro__, kind)
        return method

    def method(self, primitive: type[M], items: int, exponent_bits: int = 0) -> M | None:
        """The method that was chosen for this primitive, or else the cheapest that offers it."""
        if (kind := self._chosen.get(primitive)) is None:
            job = Job(primitive, self.bits, items, exponent_bits, len(self.moduli), self.reduction)
            kind = self.backend.cheapest(job).method
        return self.using(kind) if kind else None  # type: ignore[return-value]

    def refuse(self) -> NoReturn:
        """For when a ring needs a method and finds none. Only exponentiation has a limit."""
        raise ValueError(
            f"the {self.backend.name} back end exponentiates with moduli of at most "
            f"{MAX_POWER_BITS:,} bits, not {self.bits:,}; use backend='gmp' or 'auto'"
            + (", with no window" if self.backend.window else "")
        )

    def using(self, kind: Callable[..., T]) -> T:
        """That method, with the constants that it has made for this ring."""
        if kind not in self._methods:
            self._methods[kind] = kind(self._unbound)
        return self._methods[kind]  # type: ignore[return-value]

    def select(
        self, batch: B, indices: Indices, *, in_rounds: bool = False
    ) -> tuple["RingOf[B]", B]:
        """The items at `indices`, each under its own modulus still, and the ring that has those.

        That has one modulus or one for each item; or, `in_rounds`, this ring's if they repeat it.
        """
        taken, period, count = self.take(batch, indices), len(self.moduli), len(indices)
        whole = count % period == 0 if in_rounds else count in (0, period)
        if period == 1 or (whole and not ((indices - np.arange(count)) % period).any()):
            return self, taken
        moduli = [self.moduli[place] for place in (indices % period).tolist()]
        ring = self._like(moduli if len(set(moduli)) > 1 else moduli[:1])
        return ring, ring.adopt(taken)

    def _like(self, moduli: Sequence[int]) -> "RingOf[B]":
        return cast("RingOf[B]", self.backend.make_ring(moduli, self.reduction))

    def adopt(self, batch: B) -> B:
        """The values of a batch from another ring of this back end, reduced into this one."""
        method: Adopt[B] = self.method(Adopt, len(batch)) or self.refuse()
        return method.adopt(self.unsettle(batch))

    def multiply(self, a: B, b: B) -> B:
        method: Multiply[B] = self.method(Multiply, len(a)) or self.refuse()
        return method.multiply(a, b)

    def power_method(self, items: int, exponents: Sequence[int]) -> Power[B]:
        return self.method(Power, items, max(exponents, default=0).bit_length()) or self.refuse()

    def power(self, bases: B, exponents: Sequence[int]) -> B:
        """Each base raised to its exponent, which is not negative and may have any length."""
        return self.power_method(len(bases), exponents).power(self.unsettle(bases), exponents)

    def powers_of(self, base: B, exponents: Sequence[int]) -> B:
        """One base raised to each exponent, in a ring of one modulus."""
        bits = max(exponents, default=0).bit_length()
        method: PowersOf[B] = self.method(PowersOf, len(exponents), bits) or self.refuse()
        return method.powers_of(self.unsettle(base), exponents)

    def power_crt(self, bases: B, exponents: Sequence[int], crt: Crt[B]) -> B:
        """Raise each base modulo the factors of its modulus, one exponent each, and recombine."""
        parts, weights = crt
        count, ways = len(bases), len(weights)
        method = parts.power_method(count * ways, exponents)
        copies = self.take(bases, np.arange(count).repeat(ways))
        powers = method.power(parts.adopt(copies), exponents)
        shares = (parts.take(powers, np.arange(way, count * ways, ways)) for way in range(ways))
        return reduce(self.add, map(self.multiply, map(self.adopt, shares), weights))

    def crt(self, factors: Sequence[Sequence[int]]) -> Crt[B]:
        """`factors[j]` holds the coprime factors of `moduli[j]`, equally many for every j.

        They are secret, so only the caller keeps the result.
        """
        if [math.prod(row) for row in factors] != list(self.moduli):
            raise ValueError("the factors do not multiply to the moduli")
        parts = self._like([p for row in factors for p in row])
        weights = [
            [n // p * int(gmpy2.invert(n // p, p)) for n, p in zip(self.moduli, way, strict=True)]
            for way in zip(*factors, strict=True)
        ]
        return Crt(parts, [self.from_ints(way) for way in weights])

    def picked_products(self, table: B, picks: Indices, lengths: Indices) -> B:
        method: PickedProducts[B] | None = self.method(PickedProducts, len(picks))
        if method:
            return method.picked_products(table, picks, lengths)
        return super().picked_products(table, picks, lengths)

    def subset_sums(self, batch: B, chosen: Choices) -> B:
        if not len(chosen):
            return self.from_ints([])
        method = self._sums_method()
        return method.subset_sums(batch, chosen) if method else super().subset_sums(batch, chosen)

    def prepare(self, batch: B) -> object:
        """The batch in the form that `sums_of_products` takes; worth keeping for constants."""
        return method.prepare(batch) if (method := self._sums_method()) else batch

    def sums_of_products(self, left: object, right: object, chosen: Choices) -> B:
        """For each k, the sum of left[a] · right[b] over the (a, b) with chosen[k, a, b].

        The ring has one modulus, and both sides come from `prepare`. The terms that share an a
        cost one product between them, and a method may reduce each sum just once.
        """
        if not len(chosen):
            return self.from_ints([])
        if method := self._sums_method():
            return method.sums_of_products(left, right, chosen)
        sums, rows = np.nonzero(chosen.any(axis=2))
        inner = self.subset_sums(cast(B, right), chosen[sums, rows])
        products = self.multiply(self.take(cast(B, left), rows), inner)
        return self.subset_sums(products, np.arange(len(chosen))[:, None] == sums)

    def _sums_method(self) -> Sums[B, object] | None:
        """Always the same one, since only that can read what it has prepared."""
        return self.method(Sums, 1)

    def wait(self) -> None:
        """Return once every result so far is computed. Only a timer needs this.

        A device's ring may merely queue an operation, so that the caller's next step overlaps it.
        """


Ring: TypeAlias = RingOf[Batch]


class Choice(NamedTuple):
    """The method that a back end has for a job, and its estimate; or None and infinity."""

    method: MethodClass | None
    seconds: float
    backend: "Backend"
    primitive: type[Primitive]

    def for_products(self) -> type[Product]:
        """The method, if the job was one of plain products."""
        return cast("type[Product]", self.method)


@dataclass(frozen=True)
class Backend(Knobs, ABC):
    """A table of methods, and a way to store batches."""

    name: ClassVar[str]
    methods: ClassVar[Methods]
    prepared_growth: ClassVar[float] = 1
    """At most how many times its own size a long residue takes once it is prepared."""

    def table(self) -> Methods:
        """The methods that the knobs allow."""
        return self.methods

    def cheapest(self, job: Job) -> Choice:
        """The method that would do the job soonest."""
        return _cheapest(self, self.methods, job)

    def asking_seconds(self) -> float:
        """What it would still cost to start this back end far enough to ask for an estimate."""
        return 0.0

    def suits_auto(self) -> bool:
        """Whether `auto` may use it on this machine. May raise BackendUnavailable."""
        return True

    def unfamiliar_hardware(self) -> str | None:
        """The name of the hardware, unless the default rates fit it."""
        return None

    def ring(self, moduli: Sequence[int], reduction: Reduction = "auto") -> Ring:
        """The ring of these positive moduli. Calls under the same few share its constants."""
        if len(moduli) > _MOST_MODULI_REMEMBERED:
            return self.make_ring(moduli, reduction)
        key = self, tuple(moduli), reduction
        if (ring := _remembered.get(key)) is None:
            ring = self.make_ring(key[1], reduction)
            with _remembering:
                _remembered[key] = ring
                while _too_many(list(_remembered.values())):
                    del _remembered[next(iter(_remembered))]
        return ring

    @abstractmethod
    def make_ring(self, moduli: Sequence[int], reduction: Reduction) -> Ring:
        """A ring that nothing else keeps. Montgomery reduction needs odd moduli."""

    def multiply(self, a: Sequence[int], b: Sequence[int]) -> list[int]:
        """The plain products of non-negative ints, item by item; b cycles."""
        return self._product_method(a, b).product(self, a, b)

    def staged_product(self, a: int, b: int) -> Callable[[], SupportsInt]:
        """One such product in three steps, so that each can be timed.

        This call converts the operands, calling its result multiplies and waits, and `int` of that
        converts back.
        """
        return self._product_method([a], [b]).staged_product(self, a, b)

    def _product_method(self, a: Sequence[int], b: Sequence[int]) -> type[Product]:
        a_bits, b_bits = (max(map(int.bit_length, side), default=0) for side in (a, b))
        return self.cheapest(Job.of_products(a_bits, b_bits, len(a))).for_products()

    def free_bytes(self) -> int:
        """The memory still free where this back end keeps its batches."""
        return free_memory()

    def chunk_items(self, bits: int) -> int:
        """How many `bits`-bit items of a long job to hold at a time."""
        return max(self.threads, min(1 << 14, (1 << 24) // max(bits, 1)) * min(self.threads, 4))


@lru_cache(maxsize=1024)
def _cheapest(backend: Backend, _: Methods, job: Job) -> Choice:
    guarded = job.secret and any(m.constant_time for m in backend.table())
    fitting = (m for m in backend.table() if m.constant_time == guarded)
    able = [m for m in fitting if issubclass(m, job.primitive) and m.can(job, backend)]
    offers = [Choice(m, m.seconds(job, backend), backend, job.primitive) for m in able]
    nothing = Choice(None, math.inf, backend, job.primitive)
    return min(offers, key=lambda offer: offer.seconds, default=nothing)


def is_remembered(moduli: Sequence[int]) -> bool:
    """Whether a recent call had these moduli."""
    return any(
        len(kept) == len(moduli) and kept == tuple(moduli) for _, kept, _ in list(_remembered)
    )


def count_exponents(base: int, modulus: int, more: int = 0) -> int:
    """How many exponents a reduced base has had in recent calls, before these `more`."""
    if (key := hash((base, modulus))) not in _exponents and len(_exponents) > _MOST_BASES_COUNTED:
        _exponents.clear()
    _exponents[key] = (earlier := _exponents.get(key, 0)) + more
    return earlier


def _too_many(rings: list[Ring]) -> bool:
    """A ring may keep its moduli and their reciprocals in prepared form, at twice their length."""
    size = sum(r.bits * len(r.moduli) * (2 + 4 * r.backend.prepared_growth) / 8 for r in rings)
    return len(rings) > _MOST_RINGS_REMEMBERED or size > REMEMBERED_BYTES


forget_estimates = _cheapest.cache_clear
_remembered: dict[tuple[Backend, tuple[int, ...], Reduction], Ring] = {}
_remembering = threading.Lock()
_exponents: dict[int, int] = {}
