"""The arithmetic of PMKRSA: C* = (m · r)^e and C_R = r^e, then m = (C*)^d / (C_R)^d.

The ring has one modulus for each row. Its short lists repeat, so a run of whole columns is one
batch, whatever the number of keys.
"""

import io
import math
import os
from collections.abc import Sequence
from functools import partial

import numpy as np

from rsa_lab.arithmetic.choice import as_chosen
from rsa_lab.arithmetic.chunks import in_chunks
from rsa_lab.arithmetic.elements import (
    Elements,
    concatenate,
    from_bytes,
    products_by_modulus,
    residues,
)
from rsa_lab.arithmetic.ring import Backend, Choice, Ring
from rsa_lab.errors import NotInvertible
from rsa_lab.schemes.blocks import bound, power_job
from rsa_lab.schemes.pmkrsa.layout import HEADER_BYTES, Layout
from rsa_lab.schemes.rsa import PrivateKey, PublicKey, decryption

_DAMAGED = "the ciphertext is damaged: it does not decrypt to chunks of plaintext"


def encrypt_matrix(
    data: bytes | memoryview,
    keys: Sequence[PublicKey],
    layout: Layout,
    backend: str | Backend,
    threads: int | None = None,
) -> bytes:
    """The header, any digest, and both halves of every chunk. Zeros fill the last column."""
    n, e = max(key.n for key in keys), max(key.e for key in keys)
    job = power_job(n.bit_length(), layout.values, e.bit_length(), layout.rows, 0)
    return as_chosen(backend, threads, job, partial(_encrypt, data, keys, layout))


def _encrypt(
    data: bytes | memoryview, keys: Sequence[PublicKey], layout: Layout, chosen: Choice
) -> bytes:
    ring = chosen.backend.ring([key.n for key in keys]).bound_to(chosen)
    exponents = [key.e for key in keys] if len({key.e for key in keys}) > 1 else [keys[0].e]
    column_bytes = layout.rows * layout.chunk_bytes

    def start(columns: slice) -> Elements:
        text = bytes(data[columns.start * column_bytes : columns.stop * column_bytes])
        text = text.ljust((columns.stop - columns.start) * column_bytes, b"\0")
        chunks = from_bytes(ring, text, layout.chunk_bytes)
        blinds = _blinding_values(ring, len(chunks), layout.chunk_bytes)
        halves = concatenate([chunks * blinds, blinds])
        by_column = np.arange(len(halves)).reshape(2, -1, layout.rows).swapaxes(0, 1).ravel()
        return halves[by_column].power(exponents)

    ciphertext = io.BytesIO()
    ciphertext.write(layout.header().ljust(layout.columns_start, b"\0"))
    for values in in_chunks(start, layout.columns, _columns_at_a_time(layout, chosen.backend)):
        ciphertext.write(values.to_bytes(layout.value_bytes))
    with ciphertext.getbuffer() as whole:
        whole[HEADER_BYTES : layout.columns_start] = layout.digest(whole)
    return ciphertext.getvalue()


def decrypt_matrix(
    ciphertext: bytes | memoryview, keys: Sequence[PrivateKey], layout: Layout, chosen: Choice
) -> bytes:
    """The plaintext: both roots of every chunk, then one batched inversion of the blinds."""
    ring = chosen.backend.make_ring([key.n for key in keys], "auto")
    body = memoryview(ciphertext)[layout.columns_start :]
    column_bytes = 2 * layout.rows * layout.value_bytes
    ring, crt = bound(chosen, ring, ring.crt([k.primes for k in keys]) if crt_ways(keys) else None)
    exponents = [e for key in keys for e in decryption(key, crt=bool(crt)).exponents]

    def start(columns: slice) -> Elements:
        data = bytes(body[columns.start * column_bytes : columns.stop * column_bytes])
        return from_bytes(ring, data, layout.value_bytes).power(exponents, crt)

    plaintext = io.BytesIO()
    for roots in in_chunks(start, layout.columns, _columns_at_a_time(layout, chosen.backend)):
        places = np.arange(len(roots)).reshape(-1, 2, layout.rows)
        blinded, blinds = (roots[places[:, half].ravel()] for half in (0, 1))
        try:
            plaintext.write((blinded * blinds.inverse()).to_bytes(layout.chunk_bytes))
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


def _columns_at_a_time(layout: Layout, backend: Backend) -> int:
    return max(1, backend.chunk_items(8 * layout.value_bytes) // (2 * layout.rows))


def _blinding_values(ring: Ring, count: int, width: int) -> Elements:
    """Fresh invertible residues of `width` bytes, from the operating system.

    A row's values are invertible if their product is. Only toy keys ever fail that test.
    """
    blinds = from_bytes(ring, os.urandom(count * width), width)
    products = zip(products_by_modulus(blinds).tolist(), ring.moduli, strict=True)
    if all(math.gcd(product, n) == 1 for product, n in products):
        return blinds
    values = blinds.tolist()
    for index in range(count):
        while math.gcd(values[index], ring.moduli[index % len(ring.moduli)]) != 1:
            values[index] = int.from_bytes(os.urandom(width))
    return residues(ring, values)
