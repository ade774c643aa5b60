"""The seeded files and keys on which the notebook times PMKRSA and RSA's variants."""

import random
from dataclasses import replace
from functools import cache, lru_cache

from rsa_lab.arithmetic.gmp.backend import GmpBackend
from rsa_lab.experiments import seeded_key
from rsa_lab.schemes.pmkrsa import scheme as pmkrsa
from rsa_lab.schemes.pmkrsa.layout import Layout
from rsa_lab.schemes.pmkrsa.matrix import encrypt_matrix
from rsa_lab.schemes.rsa import PrivateKey
from rsa_lab.schemes.variants.dual_rsa import generate_dual_keys
from rsa_lab.schemes.variants.multi_power import MultiPowerKey, generate_multi_power_key

MB = 1 << 20


@lru_cache(maxsize=1)
def random_bytes(file_mb: float, seed: int) -> bytes:
    return random.Random(seed).randbytes(max(1, round(file_mb * MB)))


def row_keys(count: int, bits: int, seed: int) -> list[PrivateKey]:
    return [seeded_key(bits, seed + row) for row in range(count)]


def expansion(keys: list[PrivateKey], chunk_bytes: int, data: bytes) -> float:
    """The ciphertext's length over the data's with chunks of that size; NaN if it is lost."""
    public = [key.public_key for key in keys]
    layout = replace(Layout.plan(len(data), public), chunk_bytes=chunk_bytes, version=1)
    ciphertext = encrypt_matrix(data, public, layout, GmpBackend())
    return len(ciphertext) / len(data) if pmkrsa.decrypt(ciphertext, keys) == data else float("nan")


@cache
def variant_key(variant: str, bits: int, seed: int) -> PrivateKey | MultiPowerKey:
    """A seeded key with `n`, `e` and `decrypt_raw`.

    `variant` is "no CRT", "CRT", "Dual RSA", or "multi-prime" or "multi-power" and then b.
    """
    match variant.split():
        case ["multi-power", b]:
            return generate_multi_power_key(bits, int(b), seed=seed)
        case ["multi-prime", b]:
            return seeded_key(bits, seed, prime_count=int(b))
        case ["Dual", "RSA"]:
            return generate_dual_keys(bits, seed=seed)[1]
        case ["CRT"] | ["no", "CRT"]:
            return seeded_key(bits, seed)
    raise ValueError(f"unknown variant {variant!r}")
