"""RSA keys, and the raw operations m^e and c^d modulo n."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, SupportsIndex

from rsa_lab.arithmetic.choice import Job, choose_backend
from rsa_lab.arithmetic.operands import as_integer, as_ints
from rsa_lab.arithmetic.ring import Backend, Ring


@dataclass(frozen=True, repr=False)
class PublicKey:
    """An RSA public key: the modulus n and the exponent e."""

    n: int
    e: int

    def __post_init__(self) -> None:
        for name in ("n", "e"):
            object.__setattr__(self, name, as_integer(getattr(self, name), name))
        if self.n < 2:
            raise ValueError("n must be at least 2")
        if self.e < 1:
            raise ValueError("e must be positive")

    def __repr__(self) -> str:
        return f"<PublicKey of {self.n.bit_length()} bits>"

    def encrypt_raw(
        self,
        messages: Iterable[SupportsIndex],
        *,
        backend: str | Backend = "auto",
        threads: int | None = None,
    ) -> list[int]:
        """m^e mod n for each message in [0, n); a single integer gives a single integer.

        Raw RSA has no padding and is insecure: it is here to be measured and studied.
        """
        return _each_block(self._power, self._job, self.n, messages, "messages", backend, threads)

    def _job(self, count: int) -> Job:
        return Job(self.n.bit_length(), count, self.e.bit_length())

    def _power(self, ring: Ring[Any], batch: Any) -> Any:
        return ring.power(batch, [self.e])


@dataclass(frozen=True, repr=False)
class PrivateKey:
    """An RSA private key. With the distinct primes of n it can decrypt by CRT."""

    n: int
    e: int
    d: int
    primes: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        for name in ("n", "e", "d"):
            object.__setattr__(self, name, as_integer(getattr(self, name), name))
        object.__setattr__(self, "primes", tuple(as_ints(self.primes, "primes")[0]))
        PublicKey(self.n, self.e)  # Checks n and e.
        if self.d < 1:
            raise ValueError("d must be positive")
        if not self.primes:
            return
        if min(self.primes) < 2 or math.prod(self.primes) != self.n:
            raise ValueError("the primes do not multiply to n")
        if math.lcm(*self.primes) != self.n:
            raise ValueError("the primes must be distinct")
        if any((self.e * self.d - 1) % (p - 1) for p in self.primes):
            raise ValueError("d is not the inverse of e modulo p - 1 for every prime p")

    def __repr__(self) -> str:
        return f"<PrivateKey of {self.n.bit_length()} bits>"

    @cached_property
    def public_key(self) -> PublicKey:
        return PublicKey(self.n, self.e)

    def decrypt_raw(
        self,
        ciphertexts: Iterable[SupportsIndex],
        *,
        crt: bool = True,
        backend: str | Backend = "auto",
        threads: int | None = None,
    ) -> list[int]:
        """c^d mod n for each ciphertext in [0, n); a single integer gives a single integer.

        CRT is used if `crt` is true and the key knows its primes. Raw RSA is insecure.
        """
        if crt and self.primes:
            power, job = self._power_crt, self._job_crt
        else:
            power, job = self._power, self._job
        return _each_block(power, job, self.n, ciphertexts, "ciphertexts", backend, threads)

    @cached_property
    def _crt_exponents(self) -> list[int]:
        """d modulo each p - 1, in [1, p - 1] so that a multiple of p still decrypts to 0."""
        return [(self.d - 1) % (p - 1) + 1 for p in self.primes]

    def _job(self, count: int) -> Job:
        return Job(self.n.bit_length(), count, self.d.bit_length())

    def _job_crt(self, count: int) -> Job:
        bits = max(self.primes).bit_length()
        return Job(bits, count * len(self.primes), bits, len(self.primes))

    def _power(self, ring: Ring[Any], batch: Any) -> Any:
        return ring.power(batch, [self.d])

    def _power_crt(self, ring: Ring[Any], batch: Any) -> Any:
        return ring.power_crt(batch, self._crt_exponents, (self.primes,))


def _each_block(
    power: Callable[[Ring[Any], Any], Any],
    job: Callable[[int], Job],
    n: int,
    blocks: Iterable[SupportsIndex],
    name: str,
    backend: str | Backend,
    threads: int | None,
) -> list[int]:
    """Apply `power` to blocks in [0, n), a chunk at a time."""
    values, single = as_ints(blocks, name)
    for index, value in enumerate(values):
        if not 0 <= value < n:
            raise ValueError(f"{name}[{index}] is not in [0, n) for this {n.bit_length()}-bit key")
    chosen = choose_backend(backend, threads, job(len(values)))
    ring, step = chosen.ring([n]), chosen.chunk_items(n.bit_length())
    results: list[int] = []
    for start in range(0, len(values), step):
        results += ring.to_ints(power(ring, ring.from_ints(values[start : start + step])))
    return results[0] if single else results  # type: ignore[return-value]
