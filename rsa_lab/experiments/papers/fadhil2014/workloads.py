"""Raw RSA without CRT on a batch of messages, and OpenSSL's nearest equivalent."""

import random
from dataclasses import dataclass, replace
from functools import lru_cache

from rsa_lab.arithmetic.ring import Backend
from rsa_lab.experiments import Trial, seeded_key
from rsa_lab.experiments.bench.openssl import (
    PADDING_BYTES,
    openssl_decryption,
    openssl_encryption,
    openssl_key,
)
from rsa_lab.schemes.rsa import PrivateKey

__all__ = ["Messages", "openssl_key"]

_WARM_UP_ITEMS = 16
_STAND_IN = "OpenSSL stands in for Crypto++"


@dataclass(frozen=True)
class Messages:
    """Seeded messages of `bits` bits, or a byte shorter than the key if that is less.

    Each method is a workload over the axes `key_bits` and `messages`; `key_bits` may be fixed here.
    """

    seed: int
    bits: int | None = None
    key_bits: int = 0

    def encrypt(self, backend: Backend, key_bits: int = 0, messages: int = 1) -> Trial:
        key, plain, cipher = _batch(self, key_bits, messages)
        return Trial(
            call=lambda: key.public_key.encrypt_raw(plain, backend=backend),
            check=lambda result: result == cipher,
        )

    def decrypt(self, backend: Backend, key_bits: int = 0, messages: int = 1) -> Trial:
        key, plain, cipher = _batch(self, key_bits, messages)
        return Trial(
            call=lambda: key.decrypt_raw(cipher, crt=False, backend=backend),
            check=lambda result: result == plain,
            warm_up=lambda: key.decrypt_raw(cipher[:_WARM_UP_ITEMS], crt=False, backend=backend),
        )

    def encrypt_by_openssl(self, key_bits: int = 0, messages: int = 1) -> Trial:
        return replace(openssl_encryption(*self._padded(key_bits, messages)), note=_STAND_IN)

    def decrypt_by_openssl(self, key_bits: int = 0, messages: int = 1) -> Trial:
        return replace(openssl_decryption(*self._padded(key_bits, messages)), note=_STAND_IN)

    def _padded(self, key_bits: int, count: int) -> tuple[PrivateKey, list[bytes]]:
        """The same messages as bytes, cut where they leave no room for OpenSSL's padding."""
        key, plain, _ = _batch(self, key_bits, count)
        room = key.n.bit_length() // 8 - PADDING_BYTES
        return key, [m.to_bytes(-(-m.bit_length() // 8))[:room] for m in plain]


@lru_cache(maxsize=1)
def _batch(kind: Messages, key_bits: int, count: int) -> tuple[PrivateKey, list[int], list[int]]:
    """A key, messages, and their ciphertexts by gmpy2. The cells of a row share them."""
    key = seeded_key(key_bits or kind.key_bits, kind.seed)
    longest = key.n.bit_length() - 8
    bits, source = min(kind.bits or longest, longest), random.Random(kind.seed)
    plain = [source.getrandbits(bits) | 1 << (bits - 1) for _ in range(count)]
    return key, plain, key.public_key.encrypt_raw(plain, backend="gmp")
