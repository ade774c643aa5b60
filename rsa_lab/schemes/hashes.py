"""Hashes by name, of a whole batch at a time, and the mask function MGF1."""

import hashlib
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any

import numpy as np

from rsa_kernels.cache import families_loaded
from rsa_kernels.loading import load
from rsa_lab.schemes.octets import Octets, records

HASHES = ("sha1", "sha224", "sha256", "sha384", "sha512", "sha512_224", "sha512_256")
_TILE_ROWS = 2048
"""Rows hashed at a time, so that what is made of them stays in the cache."""
_FEW_ROWS = 32
_LANES = "rsa_kernels.cpu.lanes"


class Hash:
    """One of HASHES. Digests are the rows of a byte matrix."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._new: Callable[..., Any] = getattr(hashlib, name, partial(hashlib.new, name))
        self.size: int = self._new().digest_size

    def of(self, messages: Iterable[bytes]) -> Octets:
        new = self._new
        digests = b"".join([new(message).digest() for message in messages])
        return np.frombuffer(digests, np.uint8).reshape(-1, self.size)

    def of_rows(self, rows: Octets) -> Octets:
        """Once our kernels are in use, one takes SHA-256: a library's calls would cost more."""
        if len(rows) > _TILE_ROWS:
            starts = range(0, len(rows), _TILE_ROWS)
            return np.concatenate([self.of_rows(rows[at : at + _TILE_ROWS]) for at in starts])
        if self.name == "sha256" and len(rows) >= _FEW_ROWS and _LANES in families_loaded:
            return _sha256(rows)
        return self.of(records(rows))

    def masks(self, seeds: Octets, length: int) -> Octets:
        """MGF1 of each row: hash(row ‖ 0), hash(row ‖ 1), …, cut to `length` bytes."""
        count, width = seeds.shape
        counters = np.arange(-(-length // self.size), dtype=">u4")
        inputs = np.empty((count, len(counters), width + 4), np.uint8)
        inputs[:, :, :width] = seeds[:, None]
        inputs[:, :, width:] = counters.view(np.uint8).reshape(-1, 4)
        return self.of_rows(inputs.reshape(-1, width + 4)).reshape(count, -1)[:, :length]


def _sha256(rows: Octets) -> Octets:
    digest_rows = load("rsa_kernels.cpu.hashing.sha256").digest_rows
    count, width = rows.shape
    padding = b"\x80" + bytes(-(width + 9) % 64) + (8 * width).to_bytes(8)
    padded, out = np.empty((count, width + len(padding)), np.uint8), np.empty((count, 32), np.uint8)
    padded[:, :width], padded[:, width:] = rows, np.frombuffer(padding, np.uint8)
    digest_rows(out.view(np.uint32), padded.view(np.uint32))
    return out


def hash_named(name: str) -> Hash:
    """The hash that is meant by a spelling such as "SHA-512/256"."""
    if type(name) is str and name in HASHES:
        return _hash(name)
    known = str(name).lower().replace("sha-", "sha").replace("/", "_").replace("-", "_")
    if known not in HASHES:
        raise ValueError(f"unknown hash {name!r}: choose from {', '.join(HASHES)}")
    return _hash(known)


_hash = cache(Hash)
