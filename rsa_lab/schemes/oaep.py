"""RSAES-OAEP (RFC 8017, section 7.1), on a whole batch at a time.

A padded block is   00 ‖ seed ⊕ MGF(masked data) ‖ data ⊕ MGF(seed),
where the data is   hash(label) ‖ 00 … 00 ‖ 01 ‖ message.

Blocks are the rows of a byte matrix, so that only the hashing is done block by block.
"""

import hashlib
import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rsa_lab.arithmetic.ring import Backend
from rsa_lab.schemes.blocks import BlockPower

Octets: TypeAlias = NDArray[np.uint8]

HASHES = ("sha1", "sha224", "sha256", "sha384", "sha512", "sha512_224", "sha512_256")
_NOT_BATCHES = (bytes, bytearray, memoryview, str, set, frozenset, dict)
_TILE_ROWS = 256
"""Rows hashed at a time, so that their many small objects stay in the cache."""


class DecryptionError(ValueError):
    """A ciphertext is invalid. Which check it failed would help an attacker, and is not told."""

    def __init__(self, index: int) -> None:
        super().__init__(index)
        self.index = index

    def __str__(self) -> str:
        return (
            f"ciphertexts[{self.index}] does not decrypt: it is damaged, or was made with "
            "another key, hash or label"
        )


class Padding:
    """The encoding of messages as blocks of `width` bytes."""

    def __init__(
        self, width: int, hash: str = "sha256", mgf_hash: str | None = None, label: bytes = b""
    ) -> None:
        self.width = width
        self._label_hash = _rows(_hasher(hash)(_as_bytes(label, "label")).digest(), 1).ravel()
        self._mgf_hasher = _hasher(hash if mgf_hash is None else mgf_hash)
        self._seed_width = len(self._label_hash)
        self.capacity = width - 2 * self._seed_width - 2
        """The longest message, in bytes."""
        if self.capacity < 0:
            raise ValueError(
                f"the key is too short for OAEP with {hash}, which alone takes "
                f"{8 * (width - self.capacity)} bits"
            )

    def pad(self, messages: Sequence[bytes], seeds: bytes) -> bytes:
        """The blocks, end to end, of one or more messages; `seeds` has a hash's length for each."""
        count, seed_end = len(messages), 1 + self._seed_width
        fields = [(b"\1" + message).rjust(self.width, b"\0") for message in messages]
        blocks = _rows(b"".join(fields), count).copy()
        seed, data = blocks[:, 1:seed_end], blocks[:, seed_end:]
        seed[:] = _rows(seeds, count)
        data[:, : self._seed_width] = self._label_hash
        data ^= self._masks(seed, data.shape[1])
        seed ^= self._masks(data, seed.shape[1])
        return blocks.tobytes()

    def fresh_seeds(self, count: int) -> bytes:
        return os.urandom(count * self._seed_width)

    def unpad(self, padded: bytes) -> tuple[list[bytes], NDArray[np.bool_]]:
        """The message of each of one or more blocks, and whether its padding is valid."""
        blocks = _rows(padded, len(padded) // self.width).copy()
        seed, data = blocks[:, 1 : 1 + self._seed_width], blocks[:, 1 + self._seed_width :]
        seed ^= self._masks(data, seed.shape[1])
        data ^= self._masks(seed, data.shape[1])
        label_hash, rest = data[:, : self._seed_width], data[:, self._seed_width :]
        markers = (rest != 0).argmax(axis=1)
        valid = (
            (blocks[:, 0] == 0)
            & (label_hash == self._label_hash).all(axis=1)
            & (rest[np.arange(len(rest)), markers] == 1)
        )
        pairs = zip(_records(rest), (markers + 1).tolist(), strict=True)
        return [record[start:] for record, start in pairs], valid

    def _masks(self, seeds: Octets, length: int) -> Octets:
        """MGF1 of each row: hash(row ‖ 0), hash(row ‖ 1), …, cut to `length` bytes."""
        hasher = self._mgf_hasher
        count, width = seeds.shape
        counters = np.arange(-(-length // hasher().digest_size), dtype=">u4")
        inputs = np.empty((count, len(counters), width + 4), np.uint8)
        inputs[:, :, :width] = seeds[:, None]
        inputs[:, :, width:] = counters.view(np.uint8).reshape(-1, 4)
        tiles = (_records(inputs[at : at + _TILE_ROWS]) for at in range(0, count, _TILE_ROWS))
        digests = [b"".join([hasher(record).digest() for record in tile]) for tile in tiles]
        return _rows(b"".join(digests), count)[:, :length]


def encrypt(
    messages: Sequence[bytes], padding: Padding, power: BlockPower, backend: Backend
) -> list[bytes]:
    """The ciphertext of each message, under a fresh random seed."""
    for index, message in enumerate(messages):
        if len(message) > padding.capacity:
            raise ValueError(
                f"messages[{index}] has {len(message):,} bytes, and a block under this key and "
                f"hash holds at most {padding.capacity:,}"
            )
    width, step = power.width, power.chunk_blocks(backend)
    chunks = (messages[start : start + step] for start in range(0, len(messages), step))
    padded = (padding.pad(chunk, padding.fresh_seeds(len(chunk))) for chunk in chunks)
    ciphertexts: list[bytes] = []
    for blocks in power.of_chunks(padded, width, width, backend):
        ciphertexts += split(blocks, width)
    return ciphertexts


def decrypt(
    ciphertexts: Sequence[bytes], padding: Padding, power: BlockPower, backend: Backend
) -> list[bytes]:
    """The message of each ciphertext, or DecryptionError."""
    width, step = power.width, power.chunk_blocks(backend)
    modulus = power.n.to_bytes(width)
    for index, ciphertext in enumerate(ciphertexts):
        if len(ciphertext) != width or ciphertext >= modulus:
            raise DecryptionError(index)
    chunks = (b"".join(ciphertexts[at : at + step]) for at in range(0, len(ciphertexts), step))
    messages: list[bytes] = []
    for blocks in power.of_chunks(chunks, width, width, backend):
        found, valid = padding.unpad(blocks)
        if not valid.all():
            raise DecryptionError(len(messages) + int(valid.argmin()))
        messages += found
    return messages


def split(data: bytes, width: int) -> list[bytes]:
    """Pieces of `width` bytes; the last may be shorter."""
    whole = len(data) // width
    pieces: list[bytes] = np.frombuffer(data, f"V{width}", whole).tolist()
    return [*pieces, data[whole * width :]] if len(data) % width else pieces


def as_byte_strings(operand: Any, name: str) -> tuple[list[bytes], bool]:
    """The byte strings of an operand, and whether it was a single one."""
    if isinstance(operand, _NOT_BATCHES) or not isinstance(operand, Iterable):
        return [_as_bytes(operand, name)], True
    return [
        item if type(item) is bytes else _as_bytes(item, f"{name}[{index}]")
        for index, item in enumerate(operand)
    ], False


def _as_bytes(value: Any, name: str) -> bytes:
    if not isinstance(value, bytes | bytearray | memoryview):
        raise TypeError(f"{name} must be bytes, not {type(value).__name__}")
    return bytes(value)


def _hasher(name: str) -> Callable[..., Any]:
    """The constructor of a hash, whose name may be spelled as in "SHA-512/256"."""
    known = str(name).lower().replace("sha-", "sha").replace("/", "_").replace("-", "_")
    if known not in HASHES:
        raise ValueError(f"unknown hash {name!r}: choose from {', '.join(HASHES)}")
    return getattr(hashlib, known, lambda data=b"": hashlib.new(known, data))


def _rows(data: bytes, count: int) -> Octets:
    return np.frombuffer(data, np.uint8).reshape(count, -1)


def _records(rows: Octets) -> list[bytes]:
    """The last axis of an array as byte strings."""
    return split(rows.tobytes(), rows.shape[-1])
