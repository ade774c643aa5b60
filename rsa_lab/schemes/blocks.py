"""One exponent and one modulus, applied to any number of blocks."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from operator import iadd
from typing import SupportsIndex

from rsa_lab.arithmetic.choice import as_chosen
from rsa_lab.arithmetic.chunks import in_chunks
from rsa_lab.arithmetic.elements import Elements, from_bytes, residues
from rsa_lab.arithmetic.job import Job
from rsa_lab.arithmetic.limbs import all_below
from rsa_lab.arithmetic.operands import as_ints
from rsa_lab.arithmetic.primitives import Power
from rsa_lab.arithmetic.ring import Backend, Batch, Choice, Crt, Ring


@dataclass(frozen=True, repr=False)
class BlockPower:
    """x → x^k mod n. With the primes of n it works by CRT, and has one exponent for each."""

    n: int
    exponents: tuple[int, ...]
    primes: tuple[int, ...] = ()

    @classmethod
    def by_crt(cls, n: int, exponent: int, primes: tuple[int, ...]) -> "BlockPower":
        """Each exponent is taken in [1, p - 1], so that a multiple of p still gives 0."""
        return cls(n, tuple((exponent - 1) % (p - 1) + 1 for p in primes), primes)

    @property
    def width(self) -> int:
        """The bytes that hold any block."""
        return (self.n.bit_length() + 7) // 8

    @cached_property
    def n_bytes(self) -> bytes:
        return self.n.to_bytes(self.width)

    def __reduce__(self) -> tuple[object, ...]:
        return BlockPower, (self.n, self.exponents, self.primes)

    def job(self, count: int) -> Job:
        """A whole job of `count` blocks, however it is later cut up."""
        bits = max(self.primes or (self.n,)).bit_length()
        return power_job(bits, count, max(self.exponents).bit_length(), 1, len(self.primes))

    def chunk_blocks(self, backend: Backend) -> int:
        """How many blocks at a time keep `backend` busy, in bounded memory."""
        return backend.chunk_items(self.n.bit_length())

    def of_ints(
        self,
        blocks: Iterable[SupportsIndex],
        name: str,
        backend: str | Backend,
        threads: int | None,
    ) -> list[int]:
        """The powers of a caller's integers, which errors call `name`; one integer gives one."""
        values, single = as_ints(blocks, name)
        if not all_below(values, [self.n]):
            index = next(i for i, value in enumerate(values) if not 0 <= value < self.n)
            bits = self.n.bit_length()
            raise ValueError(f"{name}[{index}] is not in [0, n) for this {bits}-bit key")

        def work(chosen: Choice) -> list[int]:
            powers = self.stream(
                lambda ring, part: residues(ring, values[part]), len(values), chosen
            )
            return reduce(iadd, map(Elements.tolist, powers), [])

        results = as_chosen(backend, threads, self.job(len(values)), work)
        return results[0] if single else results  # type: ignore[return-value]

    def of_bytes(
        self,
        data: bytes,
        width: int,
        out_width: int,
        backend: str | Backend,
        threads: int | None = None,
    ) -> bytes:
        """The powers of big-endian blocks of `width` bytes, as blocks of `out_width` bytes."""
        work = partial(self.raised, data, width, out_width)
        return as_chosen(backend, threads, self.job(len(data) // width), work)

    def raised(self, data: bytes, width: int, out_width: int, chosen: Choice) -> bytes:
        """`of_bytes`, once the choice is made."""

        def blocks(ring: Ring, part: slice) -> Elements:
            return from_bytes(ring, data[part.start * width : part.stop * width], width)

        powers = self.stream(blocks, len(data) // width, chosen)
        return b"".join(x.to_bytes(out_width) for x in powers)

    def stream(
        self, blocks: Callable[[Ring, slice], Elements], count: int, chosen: Choice
    ) -> Iterator[Elements]:
        """The powers of `count` blocks, which are asked for and returned a chunk at a time."""
        ring, crt = self.rings(chosen)
        step = self.chunk_blocks(chosen.backend)
        return in_chunks(lambda part: blocks(ring, part).power(self.exponents, crt), count, step)

    def rings(self, chosen: Choice) -> tuple[Ring, Crt[Batch] | None]:
        """The ring of n and that of its primes, ready to exponentiate as was chosen."""
        if (rings := self._rings.get(backend := chosen.backend)) is None:
            ring = backend.make_ring([self.n], "auto")
            rings = self._rings[backend] = ring, ring.crt([self.primes]) if self.primes else None
        return bound(chosen, *rings)

    @cached_property
    def _rings(self) -> dict[Backend, tuple[Ring, Crt[Batch] | None]]:
        """Kept here and in no cache, so that a key's constants go with it."""
        return {}


def bound(chosen: Choice, ring: Ring, crt: Crt[Batch] | None) -> tuple[Ring, Crt[Batch] | None]:
    """Hand the choice for a `power_job` to the ring that exponentiates: with CRT, the primes'."""
    if crt:
        return ring, Crt(crt.parts.bound_to(chosen), crt.weights)
    return ring.bound_to(chosen), None


def power_job(bits: int, blocks: int, exponent_bits: int, keys: int, primes: int) -> Job:
    """Powers under keys of that many known primes, or 0. `bits` is a prime's length, or n's."""
    if primes:
        return Job(Power, bits, blocks * primes, exponent_bits, keys * primes)
    return Job(Power, bits, blocks, exponent_bits, keys)
