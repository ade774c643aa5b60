"""OpenSSL as a peer, through `cryptography`, at the padded operations that real keys do."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Literal

from cryptography.hazmat.primitives.asymmetric import padding, rsa
from cryptography.hazmat.primitives.hashes import SHA256

from rsa_lab.experiments.bench.jobs import SEED
from rsa_lab.experiments.measure.keys import seeded_key
from rsa_lab.experiments.measure.timing import Trial
from rsa_lab.schemes.openssl import private_key
from rsa_lab.schemes.rsa import PrivateKey

_OAEP = padding.OAEP(padding.MGF1(SHA256()), SHA256(), None)
_PSS = padding.PSS(padding.MGF1(SHA256()), SHA256.digest_size), SHA256()

Call = Literal["decrypt_oaep", "sign", "verify", "encrypt_oaep"]


@cache
def openssl_key(key: PrivateKey) -> rsa.RSAPrivateKey:
    """A two-prime key of ours as OpenSSL's."""
    return private_key(key.n, key.e, key.d, key.primes)


@dataclass(frozen=True)
class Padded:
    """One of our calls, at its defaults, on `count` messages of 32 bytes. OpenSSL checks both."""

    call: Call
    bits: int
    count: int

    @cached_property
    def _sides(self) -> tuple[Callable[[], Any], Callable[[], Any], Callable[[Any], bool]]:
        """Our call, OpenSSL's loop, and the check of either's results."""
        key, source = seeded_key(self.bits, SEED), random.Random(SEED)
        private, messages = openssl_key(key), [source.randbytes(32) for _ in range(self.count)]
        public = private.public_key()

        def encrypt() -> list[bytes]:
            return [public.encrypt(message, _OAEP) for message in messages]

        def decrypt(blocks: list[bytes]) -> list[bytes]:
            return [private.decrypt(block, _OAEP) for block in blocks]

        def sign() -> list[bytes]:
            return [private.sign(message, *_PSS) for message in messages]

        def verify(signed: list[bytes]) -> list[bool]:
            """OpenSSL raises on a bad one."""
            return [not public.verify(s, m, *_PSS) for s, m in zip(signed, messages, strict=True)]

        blocks, signed = encrypt(), sign()
        return {
            "decrypt_oaep": (
                lambda: key.decrypt_oaep(blocks, threads=1),
                lambda: decrypt(blocks),
                messages.__eq__,
            ),
            "sign": (lambda: key.sign(messages, threads=1), sign, lambda made: all(verify(made))),
            "verify": (
                lambda: key.public_key.verify(messages, signed, threads=1),
                lambda: verify(signed),
                ([True] * self.count).__eq__,
            ),
            "encrypt_oaep": (
                lambda: key.public_key.encrypt_oaep(messages, threads=1),
                encrypt,
                lambda made: decrypt(made) == messages,
            ),
        }[self.call]

    def ours(self) -> Trial:
        """Under "auto", as in a process whose earlier work has had our kernels loaded."""
        key = seeded_key(self.bits, SEED)
        key.sign([b""] * 16, backend="cpu")
        return Trial(self._sides[0], self._sides[2])

    def openssl(self) -> Trial:
        return Trial(*self._sides[1:])
