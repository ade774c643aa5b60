"""RSAES-OAEP (RFC 8017, section 7.1), on a whole batch at a time.

A padded block is   00 ‖ seed ⊕ MGF(masked data) ‖ data ⊕ MGF(seed),
where the data is   hash(label) ‖ 00 … 00 ‖ 01 ‖ message.

Blocks are the rows of a byte matrix, so that each step is one pass over a batch.
"""

import os
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from cryptography.hazmat.primitives.asymmetric.padding import MGF1, OAEP

from rsa_lab.arithmetic.elements import Elements, from_bytes
from rsa_lab.arithmetic.ring import Choice, Ring
from rsa_lab.schemes import openssl
from rsa_lab.schemes.blocks import BlockPower
from rsa_lab.schemes.hashes import Hash, hash_named
from rsa_lab.schemes.octets import Octets, as_bytes, as_rows, records, split
from rsa_lab.schemes.protected import ProtectedPower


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
        own = hash_named(hash)
        self.width, self._seed_width = width, own.size
        self._mgf = own if mgf_hash is None else hash_named(mgf_hash)
        self._label_hash, self.in_openssl = _labelled(own, self._mgf, as_bytes(label, "label"))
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
        data ^= self._mgf.masks(seed, data.shape[1])
        seed ^= self._mgf.masks(data, seed.shape[1])
        return blocks.tobytes()

    def fresh_seeds(self, count: int) -> bytes:
        return os.urandom(count * self._seed_width)

    def unpad(self, blocks: Octets, first_index: int = 0) -> list[bytes]:
        """The message of each of one or more blocks, or DecryptionError.

        Manger's attack decrypts anything, given only whether first bytes were zero. So up to the
        verdict every step reads every byte: `all`, `any` and `argmax` would stop early.
        """
        size, any_bits = self._seed_width, np.bitwise_or
        seed, data = blocks[:, 1 : 1 + size], blocks[:, 1 + size :]
        seed = seed ^ self._mgf.masks(data, size)
        data = data ^ self._mgf.masks(seed, data.shape[1])
        label_hash, rest = data[:, :size], data[:, size:]
        in_zeros = any_bits.accumulate(rest, axis=1) == 0
        marker = rest[:, 0] | any_bits.reduce(rest[:, 1:] * in_zeros[:, :-1], axis=1)
        wrong = blocks[:, 0] | any_bits.reduce(label_hash ^ self._label_hash, axis=1) | marker ^ 1
        if (invalid := wrong != 0).any():
            raise DecryptionError(first_index + int(invalid.argmax()))
        pairs = zip(records(rest), in_zeros.sum(axis=1).tolist(), strict=True)
        return [record[zeros + 1 :] for record, zeros in pairs]


@lru_cache(maxsize=8)
def _labelled(hash: Hash, mgf: Hash, label: bytes) -> tuple[Octets, OAEP | None]:
    """The label's hash, and the padding as OpenSSL takes it, if it does."""
    own, mask = openssl.HASHES.get(hash.name), openssl.HASHES.get(mgf.name)
    return hash.of([label]), OAEP(MGF1(mask), own, label or None) if own and mask else None


def encrypt(
    messages: Sequence[bytes], padding: Padding, power: BlockPower, options: openssl.Options
) -> list[bytes]:
    """The ciphertext of each message, under a fresh random seed."""
    for index, message in enumerate(messages):
        if len(message) > padding.capacity:
            raise ValueError(
                f"messages[{index}] has {len(message):,} bytes, and a block under this key and "
                f"hash holds at most {padding.capacity:,}"
            )
    width = padding.width

    def padded(ring: Ring, part: slice) -> Elements:
        chunk = messages[part]
        return from_bytes(ring, padding.pad(chunk, padding.fresh_seeds(len(chunk))), width)

    def ours(chosen: Choice) -> "list[bytes]":
        powers = power.stream(padded, len(messages), chosen)
        return [block for chunk in powers for block in split(chunk.to_bytes(width), width)]

    def theirs(key: Any, index: int) -> Any:
        return key.encrypt(messages[index], padding.in_openssl)

    return options.run(len(messages), power.job, ours, theirs if padding.in_openssl else None)


def decrypt(
    ciphertexts: Sequence[bytes], padding: Padding, root: ProtectedPower, options: openssl.Options
) -> list[bytes]:
    """The message of each ciphertext, or DecryptionError."""
    modulus = root.power.n_bytes
    for index, ciphertext in enumerate(ciphertexts):
        if len(ciphertext) != len(modulus) or ciphertext >= modulus:
            raise DecryptionError(index)

    def ours(chosen: Choice) -> "list[bytes]":
        messages: list[bytes] = []
        for blocks in root.stream(b"".join(ciphertexts), chosen):
            messages += padding.unpad(blocks, len(messages))
        return messages

    def theirs(key: Any, index: int) -> Any:
        try:
            return key.decrypt(ciphertexts[index], padding.in_openssl)
        except ValueError:
            return None  # Another thread may be at an earlier one that is invalid too.

    found = options.run(len(ciphertexts), root.job, ours, theirs if padding.in_openssl else None)
    for index, message in enumerate(found):
        if message is None:
            raise DecryptionError(index)
    return found
