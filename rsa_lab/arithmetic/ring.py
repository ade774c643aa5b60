"""A back end makes rings. A ring holds batches of residues, and has its methods compute on them."""

import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple, SupportsInt, TypeAlias, TypeVar

import gmpy2
import numpy as np

from rsa_lab.arithmetic.base_ring import BaseRing, Batch, Choices, Indices
from rsa_lab.arithmetic.job import MAX_POWER_BITS, Job, Reduction
from rsa_lab.resources import free_memory

__all__ = ["Backend", "Batch", "Choices", "Crt", "Indices", "Methods", "Ring"]

M = TypeVar("M")
Methods: TypeAlias = tuple[Any, ...]
"""Subclasses of `Method`."""

REMEMBERED_BYTES = 1 << 26
"""The most that the constants of the rings kept between calls may take."""
_MOST_RINGS_REMEMBERED = 16
_MOST_MODULI_REMEMBERED = 64


class Crt(NamedTuple):
    """A ring, the ring of all its moduli's factors, and a weight for each factor of a modulus.

    A weight is 1 modulo its factor and 0 modulo the others.
    """

    whole: "Ring"
    parts: "Ring"
    weights: list[Batch]


class Ring(BaseRing):
    """One or more moduli on a back end. A subclass says how batches are stored."""

    def __init__(self, backend: "Backend", moduli: Sequence[int], reduction: Reduction) -> None:
        self.backend = backend
        self.moduli = moduli
        self.reduction = reduction
        self.bits = max(moduli).bit_length()
        self._methods: dict[Any, Any] = {}
        self._pinned: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        """Constants lie in aligned or device memory, so a copy makes its own."""
        return self.backend.ring, (self.moduli, self.reduction)

    def method(self, operation: str, items: int, exponent_bits: int = 0) -> Any:
        """The cheapest method that has this operation, or None."""
        if self._pinned is not None and hasattr(self._pinned, operation):
            return self._pinned
        job = Job(operation, self.bits, items, exponent_bits, len(self.moduli), self.reduction)
        kind, _ = self.backend.cheapest(job)
        return kind and self.using(kind)

    def pin(self, kind: Callable[[Any], M]) -> M:
        """Have one method do all that it can, whatever that costs: to check it, or to time it."""
        self._pinned = method = self.using(kind)
        return method

    def using(self, kind: Callable[[Any], M]) -> M:
        """That method, with the constants that it has made for this ring."""
        if kind not in self._methods:
            self._methods[kind] = kind(self)
        return self._methods[kind]  # type: ignore[no-any-return]

    def select(
        self, batch: Batch, indices: Indices, *, in_rounds: bool = False
    ) -> tuple["Ring", Batch]:
        """The items at `indices`, each under its own modulus still, and the ring that has those.

        That has one modulus or one for each item; or, `in_rounds`, this ring's if they repeat it.
        """
        taken, period, count = self.take(batch, indices), len(self.moduli), len(indices)
        whole = count % period == 0 if in_rounds else count in (0, period)
        if period == 1 or (whole and not ((indices - np.arange(count)) % period).any()):
            return self, taken
        moduli = [self.moduli[place] for place in (indices % period).tolist()]
        ring = self.backend.make_ring(
            moduli if len(set(moduli)) > 1 else moduli[:1], self.reduction
        )
        return ring, ring.adopt(taken)

    def adopt(self, batch: Batch) -> Batch:
        """The values of a batch from another ring of this back end, reduced into this one."""
        return self.method("adopt", len(batch)).adopt(batch)

    def add(self, a: Batch, b: Batch) -> Batch:
        return self.method("add", len(a)).add(a, b)

    def subtract(self, a: Batch, b: Batch) -> Batch:
        return self.method("subtract", len(a)).subtract(a, b)

    def multiply(self, a: Batch, b: Batch) -> Batch:
        return self.method("multiply", len(a)).multiply(a, b)

    def power(self, bases: Batch, exponents: Sequence[int]) -> Batch:
        """Each base raised to its exponent, which is not negative and may have any length."""
        return self._power_method("power", len(bases), exponents).power(bases, exponents)

    def powers_of(self, base: Batch, exponents: Sequence[int]) -> Batch:
        """One base raised to each exponent, in a ring of one modulus."""
        return self._power_method("powers_of", len(exponents), exponents).powers_of(base, exponents)

    def power_crt(self, bases: Batch, exponents: Sequence[int], crt: Crt) -> Batch:
        """Raise each base modulo the factors of its modulus, one exponent each, and recombine."""
        method = crt.parts._power_method("power_crt", len(bases) * len(crt.weights), exponents)
        return method.power_crt(bases, exponents, crt)

    def _power_method(self, operation: str, items: int, exponents: Sequence[int]) -> Any:
        if method := self.method(operation, items, max(exponents, default=0).bit_length()):
            return method
        raise ValueError(
            f"the {self.backend.name} back end exponentiates with moduli of at most "
            f"{MAX_POWER_BITS:,} bits, not {self.bits:,}; use backend='gmp' or 'auto'"
        )

    def crt(self, factors: Sequence[Sequence[int]]) -> Crt:
        """`factors[j]` holds the coprime factors of `moduli[j]`, equally many for every j.

        They are secret, so only the caller keeps the result.
        """
        if [math.prod(row) for row in factors] != list(self.moduli):
            raise ValueError("the factors do not multiply to the moduli")
        parts = self.backend.make_ring([p for row in factors for p in row], self.reduction)
        weights = [
            [n // p * int(gmpy2.invert(n // p, p)) for n, p in zip(self.moduli, way, strict=True)]
            for way in zip(*factors, strict=True)
        ]
        return Crt(self, parts, [self.from_ints(way) for way in weights])

    def picked_products(self, table: Batch, picks: Indices, lengths: Indices) -> Batch:
        if method := self.method("picked_products", len(picks)):
            return method.picked_products(table, picks, lengths)
        return super().picked_products(table, picks, lengths)

    def subset_sums(self, batch: Batch, chosen: Choices) -> Batch:
        if not len(chosen):
            return self.from_ints([])
        if method := self.method("subset_sums", len(chosen)):
            return method.subset_sums(batch, chosen)
        return super().subset_sums(batch, chosen)

    def prepare(self, batch: Batch) -> Any:
        """The batch in the form that `sums_of_products` takes; worth keeping for constants."""
        method = self.method("prepare", 1)
        return method.prepare(batch) if method else batch

    def sums_of_products(self, left: Any, right: Any, chosen: Choices) -> Batch:
        if not len(chosen):
            return self.from_ints([])
        if method := self.method("sums_of_products", 1):
            return method.sums_of_products(left, right, chosen)
        return super().sums_of_products(left, right, chosen)

    def wait(self) -> None:
        """Return once every result so far is computed. Only a timer needs this.

        A device's ring may merely queue an operation, so that the caller's next step overlaps it.
        """


@dataclass(frozen=True)
class Backend(ABC):
    """A table of methods, and a way to store batches. An experiment's knobs are its fields."""

    name: ClassVar[str]
    methods: ClassVar[Methods]
    prepared_growth: ClassVar[float] = 1
    """At most how many times its own size a long residue takes once it is prepared."""
    threads: int = 1

    def table(self) -> Methods:
        """The methods that the knobs allow."""
        return self.methods

    def cheapest(self, job: Job) -> tuple[Any, float]:
        """The method that would do the job soonest and its time, or None and infinity."""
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
        return self._product_method(a, b).product(self, a, b)  # type: ignore[no-any-return]

    def staged_product(self, a: int, b: int) -> Callable[[], SupportsInt]:
        """One such product in three steps, so that each can be timed.

        This call converts the operands, calling its result multiplies and waits, and `int` of that
        converts back.
        """
        return self._product_method([a], [b]).staged_product(self, a, b)  # type: ignore[no-any-return]

    def _product_method(self, a: Sequence[int], b: Sequence[int]) -> Any:
        a_bits, b_bits = (max(map(int.bit_length, side), default=0) for side in (a, b))
        return self.cheapest(Job.of_products(a_bits, b_bits, len(a)))[0]

    def free_bytes(self) -> int:
        """The memory still free where this back end keeps its batches."""
        return free_memory()

    def chunk_items(self, bits: int) -> int:
        """How many `bits`-bit items of a long job to hold at a time."""
        return max(self.threads, min(1 << 14, (1 << 24) // max(bits, 1)) * min(self.threads, 4))


@lru_cache(maxsize=1024)
def _cheapest(backend: Backend, _: Methods, job: Job) -> tuple[Any, float]:
    able = [m for m in backend.table() if hasattr(m, job.operation) and m.can(job, backend)]
    offers = [(method, method.seconds(job, backend)) for method in able]
    return min(offers, key=lambda offer: offer[1], default=(None, math.inf))


def is_remembered(moduli: Sequence[int]) -> bool:
    """Whether a recent call had these moduli. Then their set-up is paid, or worth paying."""
    return any(
        len(kept) == len(moduli) and kept == tuple(moduli) for _, kept, _ in list(_remembered)
    )


def _too_many(rings: list[Ring]) -> bool:
    """A ring may keep its moduli and their reciprocals in prepared form, at twice their length."""
    size = sum(r.bits * len(r.moduli) * (2 + 4 * r.backend.prepared_growth) / 8 for r in rings)
    return len(rings) > _MOST_RINGS_REMEMBERED or size > REMEMBERED_BYTES


forget_estimates = _cheapest.cache_clear
_remembered: dict[tuple[Backend, tuple[int, ...], Reduction], Ring] = {}
_remembering = threading.Lock()
