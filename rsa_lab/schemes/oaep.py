"""RSAES-OAEP (RFC 8017, section 7.1), on a whole batch at a time.

A padded block is   00 ‖ seed ⊕ MGF(masked data) ‖ data ⊕ MGF(seed),
where the data is   hash(label) ‖ 00 … 00 ‖ 01 ‖ message.

Blocks are the rows of a byte matrix, so that only the hashing is done block by block.
"""

import os
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rsa_lab.arithmetic.elements import Elements, from_bytes
from rsa_lab.arithmetic.ring import Choice, Ring
from rsa_lab.schemes.blocks import BlockPower
from rsa_lab.schemes.octets import as_bytes, as_rows, hasher_named, masks, records, split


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
        self._label_hash = as_rows(hasher_named(hash)(as_bytes(label, "label")).digest(), 1).ravel()
        self._mgf_hasher = hasher_named(hash if mgf_hash is None else mgf_hash)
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
        blocks = as_rows(b"".join(fields), count).copy()
        seed, data = blocks[:, 1:seed_end], blocks[:, seed_end:]
        seed[:] = as_rows(seeds, count)
        data[:, : self._seed_width] = self._label_hash
        data ^= masks(self._mgf_hasher, seed, data.shape[1])
        seed ^= masks(self._mgf_hasher, data, seed.shape[1])
        return blocks.tobytes()

    def fresh_seeds(self, count: int) -> bytes:
        return os.urandom(count * self._seed_width)

    def unpad(self, padded: bytes) -> tuple[list[bytes], NDArray[np.bool_]]:
        """The message of each of one or more blocks, and whether its padding is valid."""
        blocks = as_rows(padded, len(padded) // self.width).copy()
        seed, data = blocks[:, 1 : 1 + self._seed_width], blocks[:, 1 + self._seed_width :]
        seed ^= masks(self._mgf_hasher, data, seed.shape[1])
        data ^= masks(self._mgf_hasher, seed, data.shape[1])
        label_hash, rest = data[:, : self._seed_width], data[:, self._seed_width :]
        markers = (rest != 0).argmax(axis=1)
        valid = (
            (blocks[:, 0] == 0)
            & (label_hash == self._label_hash).all(axis=1)
            & (rest[np.arange(len(rest)), markers] == 1)
        )
        pairs = zip(records(rest), (markers + 1).tolist(), strict=True)
        return [record[start:] for record, start in pairs], valid


def encrypt(
    messages: Sequence[bytes], padding: Padding, power: BlockPower, chosen: Choice
) -> list[bytes]:
    """The ciphertext of each message, under a fresh random seed."""
    for index, message in enumerate(messages):
        if len(message) > padding.capacity:
            raise ValueError(
                f"messages[{index}] has {len(message):,} bytes, and a block under this key and "
                f"hash holds at most {padding.capacity:,}"
            )
    width = power.width

    def padded(ring: Ring, part: slice) -> Elements:
        chunk = messages[part]
        return from_bytes(ring, padding.pad(chunk, padding.fresh_seeds(len(chunk))), width)

    powers = power.stream(padded, len(messages), chosen)
    return [block for chunk in powers for block in split(chunk.to_bytes(width), width)]


def decrypt(
    ciphertexts: Sequence[bytes], padding: Padding, power: BlockPower, chosen: Choice
) -> list[bytes]:
    """The message of each ciphertext, or DecryptionError."""
    width, modulus = power.width, power.n.to_bytes(power.width)
    for index, ciphertext in enumerate(ciphertexts):
        if len(ciphertext) != width or ciphertext >= modulus:
            raise DecryptionError(index)

    def blocks(ring: Ring, part: slice) -> Elements:
        return from_bytes(ring, b"".join(ciphertexts[part]), width)

    messages: list[bytes] = []
    for chunk in power.stream(blocks, len(ciphertexts), chosen):
        found, valid = padding.unpad(chunk.to_bytes(width))
        if not valid.all():
            raise DecryptionError(len(messages) + int(valid.argmin()))
        messages += found
    return messages
