"""Takagi's multi-power RSA (CRYPTO 1998): n = p^(b-1) · q, with p and q of 1/b of its length.

Decryption takes two short roots, modulo p and q, and lifts the first to p^(b-1) by Hensel's lemma.
Like all raw RSA it is insecure.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import gmpy2
import numpy as np

from rsa_lab.arithmetic.choice import Job, choose_backend
from rsa_lab.arithmetic.ring import Backend, Ring
from rsa_lab.schemes.keygen import SMALL_PRIME_BITS, checked_shape, factor_range
from rsa_lab.schemes.primes import PrimeSearch, secret_for
from rsa_lab.schemes.rsa import PublicKey

_NOT_RECOVERABLE = "is a multiple of p, and multi-power RSA encrypts many of those alike"


@dataclass(frozen=True, repr=False)
class MultiPowerKey:
    """The private key of n = p^(b-1) · q. Its e is coprime to p, p - 1 and q - 1."""

    p: int
    q: int
    b: int
    e: int

    @property
    def n(self) -> int:
        return int(self.p ** (self.b - 1) * self.q)

    def encrypt_raw(
        self,
        messages: Sequence[int],
        *,
        backend: str | Backend = "auto",
        threads: int | None = None,
    ) -> list[int]:
        """m^e mod n, as in any RSA, for messages that decryption can recover."""
        self._refuse_multiples_of_p(messages, "messages")
        return PublicKey(self.n, self.e).encrypt_raw(messages, backend=backend, threads=threads)

    def decrypt_raw(
        self,
        ciphertexts: Sequence[int],
        *,
        backend: str | Backend = "auto",
        threads: int | None = None,
    ) -> list[int]:
        """The e-th root of each ciphertext modulo n."""
        self._refuse_multiples_of_p(ciphertexts, "ciphertexts")
        bits = self.p.bit_length()
        chosen = choose_backend(backend, threads, Job(bits, 2 * len(ciphertexts), bits, 2))
        ring, step = chosen.ring([self.n]), chosen.chunk_items(self.n.bit_length())
        chunks = (
            ring.from_ints(ciphertexts[i : i + step]) for i in range(0, len(ciphertexts), step)
        )
        return [m for chunk in chunks for m in ring.to_ints(self._roots(ring, chunk))]

    def _refuse_multiples_of_p(self, values: Sequence[int], name: str) -> None:
        n = self.n
        for index, value in enumerate(values):
            if not 0 <= value < n:
                raise ValueError(f"{name}[{index}] is not in [0, n)")
            if value % self.p == 0:
                raise ValueError(f"{name}[{index}] {_NOT_RECOVERABLE}")

    def _roots(self, ring: Ring[Any], c: Any) -> Any:
        p, q, e, count = self.p, self.q, self.e, len(c)
        # Stopping one factor short of the root, c^(d-1) = m^(1-e) mod p, saves an inversion later.
        both = ring.backend.ring([p, q])
        exponents = [int(gmpy2.invert(e, p - 1)) - 1, int(gmpy2.invert(e, q - 1))]
        powers = both.power(both.adopt(ring.take(c, np.arange(count).repeat(2))), exponents)
        nearly_m_p, m_q = (both.take(powers, np.arange(way, 2 * count, 2)) for way in (0, 1))
        m_p, m_q = ring.adopt(self._lifted(ring.backend, c, nearly_m_p)), ring.adopt(m_q)
        weight = ring.from_ints([q * int(gmpy2.invert(q, p ** (self.b - 1)))])
        return ring.add(m_q, ring.multiply(ring.subtract(m_p, m_q), weight))

    def _lifted(self, backend: Backend, c: Any, nearly_m: Any) -> Any:
        """The root modulo p^(b-1), from m^(1-e) mod p.

        Each Newton step m -= (m^e - c) / (e · m^(e-1)) gains a factor p, and needs its divisor
        only modulo p.
        """
        ring = backend.ring([self.p])
        nearly_m = ring.adopt(nearly_m)
        m = ring.multiply(nearly_m, ring.adopt(c))
        over_slope = ring.multiply(nearly_m, ring.from_ints([int(gmpy2.invert(self.e, self.p))]))
        for power in range(2, self.b):
            ring = backend.ring([self.p**power])
            m = ring.adopt(m)
            error = ring.subtract(ring.power(m, [self.e]), ring.adopt(c))
            m = ring.subtract(m, ring.multiply(error, ring.adopt(over_slope)))
        return m


def generate_multi_power_key(
    bits: int,
    b: int = 3,
    *,
    e: int = 65537,
    seed: int | None = None,
    backend: str | Backend = "auto",
    threads: int | None = None,
) -> MultiPowerKey:
    """A key whose modulus p^(b-1) · q has exactly `bits` bits."""
    bits, e = checked_shape(bits, e)
    if b < 2 or bits <= SMALL_PRIME_BITS * b:
        raise ValueError(f"b must be at least 2, and bits more than {SMALL_PRIME_BITS} · b")
    secret = secret_for(seed, f"multi-power {bits} {e:x} {b}")
    search = PrimeSearch(*factor_range(bits, b), e, secret)
    [[p, q]] = search.first_primes(1, 2, choose_backend(backend, threads, search.job(2)))
    return MultiPowerKey(p, q, b, e)
