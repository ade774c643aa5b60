"""Liu, Tsang and Deng's parallelized multi-key RSA.

PMKRSA is insecure: anyone can divide the blinding out, which leaves textbook RSA. It is here to
be measured and studied.
"""

from array import array
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from rsa_lab.arithmetic.choice import as_chosen
from rsa_lab.arithmetic.ring import Backend
from rsa_lab.schemes.blocks import power_job
from rsa_lab.schemes.key_checks import check_protects
from rsa_lab.schemes.keys import generation
from rsa_lab.schemes.octets import as_bytes
from rsa_lab.schemes.pmkrsa.layout import HEADER_BYTES, Layout
from rsa_lab.schemes.pmkrsa.matrix import crt_ways, decrypt_matrix, encrypt_matrix
from rsa_lab.schemes.rsa import PrivateKey, PublicKey

__all__ = ["decrypt", "encrypt", "generate_keys"]

_Key = TypeVar("_Key", PublicKey, PrivateKey)


def generate_keys(
    count: int = 16,
    bits: int = 2048,
    *,
    seed: int | None = None,
    backend: str | Backend = "auto",
    threads: int | None = None,
) -> list[PrivateKey]:
    """One key for each row of the chunk matrix, all searched for at once.

    With no seed the randomness is the operating system's. A seed is for experiments only.
    """
    return generation.generate_keys(count, bits, seed=seed, backend=backend, threads=threads)


def encrypt(
    data: bytes | bytearray | memoryview,
    public_keys: Iterable[PublicKey],
    *,
    backend: str | Backend = "auto",
    threads: int | None = None,
) -> bytes:
    """Any bytes, blinded afresh and encrypted: about four times as long. This is insecure."""
    content, keys = _as_bytes(data, "data"), _as_keys(public_keys, PublicKey, "public_keys")
    for index, key in enumerate(keys):
        check_protects(key.n, key.e, f"public_keys[{index}]")
    return encrypt_matrix(content, keys, Layout.plan(len(content), keys), backend, threads)


def encrypt_as_published(
    data: bytes, public_keys: list[PublicKey], *, backend: str | Backend = "auto"
) -> bytes:
    """The paper's scheme alone, to time and to attack: format 1, which has no digest."""
    layout = replace(Layout.plan(len(data), public_keys), version=1)
    return encrypt_matrix(data, public_keys, layout, backend)


def decrypt(
    ciphertext: bytes | bytearray | memoryview,
    keys: Iterable[PrivateKey],
    *,
    backend: str | Backend = "auto",
    threads: int | None = None,
) -> bytes:
    """The bytes that `encrypt` was given, from the same keys in the same order.

    Wrong keys and a truncated or damaged ciphertext are a ValueError. Nothing shows who made a
    ciphertext: anyone with the public keys can write a valid one.
    """
    content, private = _as_bytes(ciphertext, "ciphertext"), _as_keys(keys, PrivateKey, "keys")
    layout = Layout.read(content)
    if content[HEADER_BYTES : layout.columns_start] != layout.digest(content):
        raise ValueError("the ciphertext is damaged: it does not match its digest")
    if layout.rows != len(private):
        raise ValueError(f"the ciphertext needs {layout.rows} keys, not {len(private)}")
    expected = Layout.plan(layout.plaintext_bytes, [key.public_key for key in private])
    if layout != replace(expected, chunk_bytes=layout.chunk_bytes, version=layout.version):
        raise ValueError("the ciphertext was made for other keys, or for these in another order")
    ways = crt_ways(private)
    bits = max(max(key.primes) if ways else key.n for key in private).bit_length()
    job = power_job(bits, layout.values, bits, layout.rows, ways)
    return as_chosen(backend, threads, job, partial(decrypt_matrix, content, private, layout))


def _as_bytes(data: Any, name: str) -> bytes:
    """Here there are no batches, so an array of numbers can only mean its bytes."""
    numbers = isinstance(data, array) or (
        isinstance(data, np.ndarray) and data.dtype.kind in "biufc"
    )
    return as_bytes(memoryview(data) if numbers else data, name)


def _as_keys(keys: Iterable[_Key], kind: type[_Key], name: str) -> list[_Key]:
    if not isinstance(keys, Iterable):
        raise TypeError(f"{name} must be a list of {kind.__name__}, not {type(keys).__name__}")
    listed = list(keys)
    if not listed:
        raise ValueError(f"{name} must hold at least one key")
    for index, key in enumerate(listed):
        if not isinstance(key, kind):
            raise TypeError(f"{name}[{index}] must be a {kind.__name__}, not {type(key).__name__}")
        if key.n.bit_length() < generation.MIN_BITS:
            raise ValueError(f"{name}[{index}] must have at least {generation.MIN_BITS} bits")
    return listed
