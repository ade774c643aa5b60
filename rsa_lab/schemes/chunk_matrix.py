"""The arithmetic of PMKRSA: C* = (m · r)^e and C_R = r^e, then m = (C*)^d / (C_R)^d.

The ring has one modulus for each row. Its short lists repeat, so a run of whole columns is one
batch, whatever the number of keys.
"""

import io
import math
import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from rsa_lab.arithmetic.ring import Backend, Ring
from rsa_lab.arithmetic.threads import one_ahead
from rsa_lab.errors import NotInvertible
from rsa_lab.schemes.pmkrsa_format import HEADER_BYTES, Layout
from rsa_lab.schemes.rsa import PrivateKey, PublicKey, decryption

_DAMAGED = "the ciphertext is damaged: it does not decrypt to chunks of plaintext"


def encrypt_matrix(
    data: bytes | memoryview, keys: Sequence[PublicKey], layout: Layout, backend: Backend
) -> bytes:
    """The header and both halves of every chunk. Zeros fill the last column."""
    ring = backend.ring([key.n for key in keys])
    exponents = [key.e for key in keys] if len({key.e for key in keys}) > 1 else [keys[0].e]
    column_bytes = layout.rows * layout.chunk_bytes

    def start(first: int, stop: int) -> Any:
        text = bytes(data[first * column_bytes : stop * column_bytes])
        chunks = ring.from_bytes(
            text.ljust((stop - first) * column_bytes, b"\0"), layout.chunk_bytes
        )
        blinds = _blinding_values(ring, len(chunks), layout.chunk_bytes)
        halves = ring.concatenate([ring.multiply(chunks, blinds), blinds])
        by_column = np.arange(len(halves)).reshape(2, -1, layout.rows).swapaxes(0, 1).ravel()
        return ring.power(ring.take(halves, by_column), exponents)

    ciphertext = io.BytesIO()
    ciphertext.write(layout.header())
    for batch in one_ahead(start(*span) for span in _column_spans(layout, backend)):
        ciphertext.write(ring.to_bytes(batch, layout.value_bytes))
    return ciphertext.getvalue()


def decrypt_matrix(
    ciphertext: bytes | memoryview, keys: Sequence[PrivateKey], layout: Layout, backend: Backend
) -> bytes:
    """The plaintext: both roots of every chunk, then one batched inversion of the blinds."""
    ring = backend.ring([key.n for key in keys])
    body, column_bytes = memoryview(ciphertext)[HEADER_BYTES:], 2 * layout.rows * layout.value_bytes

    def start(first: int, stop: int) -> Any:
        values = bytes(body[first * column_bytes : stop * column_bytes])
        return _roots(ring, ring.from_bytes(values, layout.value_bytes), keys)

    plaintext = io.BytesIO()
    for roots in one_ahead(start(*span) for span in _column_spans(layout, backend)):
        places = np.arange(len(roots)).reshape(-1, 2, layout.rows)
        blinded, blinds = (ring.take(roots, places[:, half].ravel()) for half in (0, 1))
        try:
            chunks = ring.multiply(blinded, ring.invert(blinds))
            plaintext.write(ring.to_bytes(chunks, layout.chunk_bytes))
        except (NotInvertible, OverflowError):
            raise ValueError(_DAMAGED) from None
    plaintext.seek(layout.plaintext_bytes)
    if any(plaintext.read()):
        raise ValueError(_DAMAGED)
    plaintext.truncate(layout.plaintext_bytes)
    return plaintext.getvalue()


def crt_ways(keys: Sequence[PrivateKey]) -> int:
    """The primes that each key knows, if all know equally many: CRT needs that. Otherwise 0."""
    counts = {len(key.primes) for key in keys}
    return counts.pop() if len(counts) == 1 else 0


def _roots(ring: Ring[Any], values: Any, keys: Sequence[PrivateKey]) -> Any:
    if not crt_ways(keys):
        return ring.power(values, [key.d for key in keys])
    exponents = [exponent for key in keys for exponent in decryption(key).exponents]
    return ring.power_crt(values, exponents, tuple(key.primes for key in keys))


def _column_spans(layout: Layout, backend: Backend) -> Iterator[tuple[int, int]]:
    step = max(1, backend.chunk_items(8 * layout.value_bytes) // (2 * layout.rows))
    for first in range(0, layout.columns, step):
        yield first, min(first + step, layout.columns)


def _blinding_values(ring: Ring[Any], count: int, width: int) -> Any:
    """Fresh invertible residues of `width` bytes, from the operating system.

    A row's values are invertible if their product is. Only toy keys ever fail that test.
    """
    blinds = ring.from_bytes(os.urandom(count * width), width)
    products = zip(_row_products(ring, blinds), ring.moduli, strict=True)
    if all(math.gcd(product, n) == 1 for product, n in products):
        return blinds
    values = ring.to_ints(blinds)
    for index in range(count):
        while math.gcd(values[index], ring.moduli[index % len(ring.moduli)]) != 1:
            values[index] = int.from_bytes(os.urandom(width))
    return ring.from_ints(values)


def _row_products(ring: Ring[Any], batch: Any) -> list[int]:
    rows = len(ring.moduli)
    while half := len(batch) // rows // 2 * rows:
        left, right, odd_column = np.split(np.arange(len(batch)), [half, 2 * half])
        products = ring.multiply(ring.take(batch, left), ring.take(batch, right))
        batch = ring.concatenate([products, ring.take(batch, odd_column)])
    return ring.to_ints(batch)
