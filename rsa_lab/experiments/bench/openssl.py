"""OpenSSL as a peer, through `cryptography`.

It offers no raw RSA, so its work differs from ours: it pads, always decrypts by CRT, blinds each
ciphertext, runs in constant time, and checks each private operation with a public one.
"""

from collections.abc import Sequence
from functools import cache

from cryptography.hazmat.primitives.asymmetric import padding, rsa

from rsa_lab.experiments.measure.timing import Trial
from rsa_lab.schemes.openssl import private_key
from rsa_lab.schemes.rsa import PrivateKey

_PADDING = padding.PKCS1v15()


@cache
def openssl_key(key: PrivateKey) -> rsa.RSAPrivateKey:
    """A two-prime key of ours as OpenSSL's."""
    return private_key(key.n, key.e, key.d, key.primes)


def openssl_decryption(key: PrivateKey, messages: Sequence[bytes]) -> Trial:
    """Decrypt the ciphertext of each message."""
    private = openssl_key(key)
    blocks = [private.public_key().encrypt(message, _PADDING) for message in messages]
    return Trial(
        lambda: [private.decrypt(block, _PADDING) for block in blocks],
        lambda plain: plain == list(messages),
        warm_up=lambda: private.decrypt(blocks[0], _PADDING),
    )
