"""One exponent and one modulus, applied to any number of blocks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, SupportsIndex

from rsa_lab.arithmetic.choice import Job, choose_backend
from rsa_lab.arithmetic.operands import as_ints
from rsa_lab.arithmetic.ring import Backend, Ring
from rsa_lab.arithmetic.threads import one_ahead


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

    def choose(self, count: int, backend: str | Backend, threads: int | None) -> Backend:
        """The back end for a whole job of `count` blocks, however it is later cut up."""
        moduli = self.primes or (self.n,)
        bits, exponent_bits = max(moduli).bit_length(), max(self.exponents).bit_length()
        job = Job(bits, count * len(moduli), exponent_bits, len(moduli))
        return choose_backend(backend, threads, job)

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
        for index, value in enumerate(values):
            if not 0 <= value < self.n:
                bits = self.n.bit_length()
                raise ValueError(f"{name}[{index}] is not in [0, n) for this {bits}-bit key")
        chosen = self.choose(len(values), backend, threads)
        ring, step = chosen.ring([self.n]), self.chunk_blocks(chosen)
        chunks = (values[start : start + step] for start in range(0, len(values), step))
        results: list[int] = []
        for batch in one_ahead(self._power(ring, ring.from_ints(chunk)) for chunk in chunks):
            results += ring.to_ints(batch)
        return results[0] if single else results  # type: ignore[return-value]

    def of_bytes(self, data: bytes, width: int, out_width: int, backend: Backend) -> bytes:
        """The powers of big-endian blocks of `width` bytes, as blocks of `out_width` bytes."""
        step = self.chunk_blocks(backend) * width
        chunks = (data[start : start + step] for start in range(0, len(data), step))
        return b"".join(self.of_chunks(chunks, width, out_width, backend))

    def of_chunks(
        self, chunks: Iterable[bytes], width: int, out_width: int, backend: Backend
    ) -> Iterator[bytes]:
        """`of_bytes` for each chunk. A GPU works on one while the caller prepares the next."""
        ring = backend.ring([self.n])
        for batch in one_ahead(self._power(ring, ring.from_bytes(c, width)) for c in chunks):
            yield ring.to_bytes(batch, out_width)

    def _power(self, ring: Ring[Any], batch: Any) -> Any:
        if self.primes:
            return ring.power_crt(batch, self.exponents, (self.primes,))
        return ring.power(batch, self.exponents)
