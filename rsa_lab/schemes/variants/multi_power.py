"""Takagi's multi-power RSA (CRYPTO 1998): n = p^(b-1) · q, with p and q of 1/b of its length.

Decryption takes two short roots, modulo p and q, and lifts the first to p^(b-1) by Hensel's lemma.
Like all raw RSA it is insecure.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import gmpy2
import numpy as np

from rsa_lab.arithmetic.choice import on_backend
from rsa_lab.arithmetic.chunks import in_chunks
from rsa_lab.arithmetic.elements import Elements, modulo, residues
from rsa_lab.arithmetic.ring import Backend
from rsa_lab.schemes.blocks import power_job
from rsa_lab.schemes.keys.generation import SMALL_PRIME_BITS, checked_shape, factor_range
from rsa_lab.schemes.keys.primes import PrimeSearch, secret_for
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
        bits, count = self.p.bit_length(), len(ciphertexts)

        def work(chosen: Backend) -> list[int]:
            ring, step = chosen.ring([self.n]), chosen.chunk_items(self.n.bit_length())
            roots = in_chunks(
                lambda part: self._roots(residues(ring, ciphertexts[part])), count, step
            )
            return [m for chunk in roots for m in chunk.tolist()]

        return on_backend(backend, threads, power_job(bits, count, bits, 1, 2), work)

    def _refuse_multiples_of_p(self, values: Sequence[int], name: str) -> None:
        n = self.n
        for index, value in enumerate(values):
            if not 0 <= value < n:
                raise ValueError(f"{name}[{index}] is not in [0, n)")
            if value % self.p == 0:
                raise ValueError(f"{name}[{index}] {_NOT_RECOVERABLE}")

    def _roots(self, c: Elements) -> Elements:
        p, q, e, ring = self.p, self.q, self.e, c.ring
        # Stopping one factor short of the root, c^(d-1) = m^(1-e) mod p, saves an inversion later.
        exponents = [int(gmpy2.invert(e, p - 1)) - 1, int(gmpy2.invert(e, q - 1))]
        both = modulo(ring.backend.make_ring([p, q], "auto"), c[np.arange(len(c)).repeat(2)])
        powers = both.power(exponents)
        m_p, m_q = modulo(ring, self._lifted(c, powers[::2])), modulo(ring, powers[1::2])
        return m_q + (m_p - m_q) * (q * int(gmpy2.invert(q, p ** (self.b - 1))))

    def _lifted(self, c: Elements, nearly_m: Elements) -> Elements:
        """The root modulo p^(b-1), from m^(1-e) mod p.

        Each Newton step m -= (m^e - c) / (e · m^(e-1)) gains a factor p, and needs its divisor
        only modulo p.
        """
        ring = nearly_m.ring
        m, over_slope = nearly_m * modulo(ring, c), nearly_m * int(gmpy2.invert(self.e, self.p))
        for power in range(2, self.b):
            ring = ring.backend.make_ring([self.p**power], "auto")
            m = modulo(ring, m)
            m -= (m.power([self.e]) - modulo(ring, c)) * modulo(ring, over_slope)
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
    [[p, q]] = on_backend(backend, threads, search.job(2), partial(search.first_primes, 1, 2))
    return MultiPowerKey(p, q, b, e)
