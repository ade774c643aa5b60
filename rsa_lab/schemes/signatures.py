"""RSA signatures (RFC 8017, sections 8 and 9), on a whole batch at a time.

With H a message's hash, the block that is signed is

    PKCS #1 v1.5:   00 01 ‖ FF … FF ‖ 00 ‖ the hash's name in DER ‖ H
    PSS:            (00 … 00 ‖ 01 ‖ salt) ⊕ MGF(H') ‖ H' ‖ BC,   H' = hash(8 zeros ‖ H ‖ salt)
"""

from collections.abc import Sequence
from functools import lru_cache
from os import urandom
from typing import Any

import numpy as np
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.padding import MGF1, PSS, PKCS1v15
from numpy.typing import NDArray

from rsa_lab.arithmetic.operands import as_integer
from rsa_lab.arithmetic.ring import Choice
from rsa_lab.schemes import openssl
from rsa_lab.schemes.blocks import BlockPower
from rsa_lab.schemes.hashes import Hash, hash_named
from rsa_lab.schemes.octets import Octets, as_rows, split
from rsa_lab.schemes.protected import ProtectedPower
from rsa_lab.schemes.pss_parameters import HASH_IDS, PssParameters


class Pkcs1v15:
    def __init__(self, bits: int, hash: Hash) -> None:
        self._hash, name, width = hash, HASH_IDS[hash.name], -(-bits // 8)
        algorithm = bytes([0x30, len(name) + 4, 0x06, len(name), *name, 0x05, 0x00])
        header = bytes([0x30, len(algorithm) + 2 + hash.size, *algorithm, 0x04, hash.size])
        if (filler := width - 3 - len(header) - hash.size) < 8:
            raise ValueError(f"a key of {bits} bits is too short for PKCS #1 v1.5 with {hash.name}")
        self._prefix = as_rows(b"\0\1" + b"\xff" * filler + b"\0" + header, 1)
        own = openssl.HASHES.get(hash.name)
        self.openssl_signs = self.openssl_verifies = (PKCS1v15(), own) if own else ()

    def check_signs(self) -> None:
        """Whatever it verifies, it can sign."""

    def encode(self, messages: Sequence[bytes]) -> Octets:
        return np.hstack([self._prefix.repeat(len(messages), axis=0), self._hash.of(messages)])

    def matches(self, messages: Sequence[bytes], blocks: Octets) -> NDArray[np.bool_]:
        """A block is compared whole, never parsed: lax parsers have let forgeries through."""
        return np.asarray((self.encode(messages) == blocks).all(axis=1))


class Pss:
    """The encoding has one bit less than the modulus, and so may be a byte shorter than a block."""

    def __init__(
        self, bits: int, hash: Hash, mgf: Hash, salt_length: int | None, usual_salt: int | None
    ) -> None:
        """With no `salt_length`, any matches, and a new one has `usual_salt` or a hash's length."""
        self._hash, self._mgf = hash, mgf
        self._width, self._salt_length = -(-bits // 8), salt_length
        self._new_salt = next(n for n in (salt_length, usual_salt, hash.size) if n is not None)
        self._data = slice(self._width - (bits + 6) // 8, self._width - hash.size - 1)
        self._top_mask = 0xFF >> -(bits - 1) % 8
        self._room = self._data.stop - self._data.start
        self._check_salt(salt_length or 0)
        own, mask = openssl.HASHES.get(hash.name), openssl.HASHES.get(mgf.name)
        self.openssl_signs, self.openssl_verifies = (
            (PSS(MGF1(mask), length), own) if own and mask else ()
            for length in (self._new_salt, PSS.AUTO if salt_length is None else salt_length)
        )

    def check_signs(self) -> None:
        self._check_salt(self._new_salt)

    def _check_salt(self, length: int) -> None:
        if not 0 <= length < self._room:
            most = f"a salt of 0 to {self._room - 1} bytes" if self._room > 0 else "no PSS block"
            raise ValueError(f"this key and hash hold {most}, and salt_length is {length}")

    def encode(self, messages: Sequence[bytes]) -> Octets:
        count, stop = len(messages), self._data.stop
        salts = as_rows(urandom(count * self._new_salt), count)
        blocks = np.zeros((count, self._width), np.uint8)
        blocks[:, stop - self._new_salt - 1], blocks[:, stop - self._new_salt : stop] = 1, salts
        blocks[:, stop:-1], blocks[:, -1] = self._salted(self._hash.of(messages), salts), 0xBC
        blocks[:, self._data] = self._toggled(blocks)
        return blocks

    def matches(self, messages: Sequence[bytes], blocks: Octets) -> NDArray[np.bool_]:
        start, data, digests = self._data.start, self._toggled(blocks), self._hash.of(messages)
        markers = (data != 0).argmax(axis=1)
        sound: NDArray[np.bool_] = (
            ~blocks[:, :start].any(axis=1)
            & (blocks[:, start] <= self._top_mask)
            & (blocks[:, -1] == 0xBC)
            & (data[np.arange(len(data)), markers] == 1)
        )
        if self._salt_length is not None:
            sound &= markers == self._room - 1 - self._salt_length
        for marker in set(markers[sound].tolist()):  # Most batches have one length of salt.
            alike = np.flatnonzero(sound & (markers == marker))
            expected = self._salted(digests[alike], data[alike, marker + 1 :])
            sound[alike] = (expected == blocks[alike, self._data.stop : -1]).all(axis=1)
        return sound

    def _salted(self, digests: Octets, salts: Octets) -> Octets:
        return self._hash.of_rows(np.hstack([np.zeros((len(salts), 8), np.uint8), digests, salts]))

    def _toggled(self, blocks: Octets) -> Octets:
        """The data of the blocks, with their masks put on or taken off."""
        data = blocks[:, self._data] ^ self._mgf.masks(blocks[:, self._data.stop : -1], self._room)
        data[:, 0] &= self._top_mask
        return data


_pkcs1v15, _pss = lru_cache(Pkcs1v15), lru_cache(Pss)


def encoding(
    padding: str,
    bits: int,
    hash: str | None,
    mgf_hash: str | None,
    salt_length: int | None,
    stated: PssParameters | None,
) -> Pkcs1v15 | Pss:
    """What a key has `stated` fills in the options of PSS, unless another hash is asked for."""
    if padding not in ("pss", "pkcs1v15"):
        raise ValueError(f"unknown padding {padding!r}: choose from pss, pkcs1v15")
    if hash is None:
        hash = stated.hash if stated and padding == "pss" else "sha256"
    if padding == "pkcs1v15":
        if salt_length is not None or mgf_hash is not None:
            raise ValueError("salt_length and mgf_hash are for padding='pss' alone")
        return _pkcs1v15(bits, hash_named(hash))
    own = mask = hash_named(hash)
    usual_salt = None
    if stated and stated.hash == own.name:
        mask, usual_salt = hash_named(stated.mgf_hash), stated.salt_length
    length = None if salt_length is None else as_integer(salt_length, "salt_length")
    return _pss(bits, own, mask if mgf_hash is None else hash_named(mgf_hash), length, usual_salt)


def sign(
    messages: Sequence[bytes],
    code: Pkcs1v15 | Pss,
    root: ProtectedPower,
    power: BlockPower,
    options: openssl.Options,
) -> list[bytes]:
    """Each signature is raised again first: a faulty one made by CRT would give away a prime."""
    code.check_signs()

    def ours(chosen: Choice) -> "list[bytes]":
        width, blocks = power.width, code.encode(messages).tobytes() if messages else b""
        signatures = b"".join(rows.tobytes() for rows in root.stream(blocks, chosen))
        if power.of_bytes(signatures, width, width, options.backend, options.threads) != blocks:
            raise RuntimeError(
                "a signature failed its check, so none is returned: the key or the hardware is "
                "faulty"
            )
        return split(signatures, width)

    def theirs(key: Any, index: int) -> Any:
        return key.sign(messages[index], *code.openssl_signs)

    return options.run(len(messages), root.job, ours, theirs if code.openssl_signs else None)


def verify(
    messages: Sequence[bytes],
    signatures: Sequence[bytes],
    code: Pkcs1v15 | Pss,
    power: BlockPower,
    options: openssl.Options,
) -> list[bool]:
    """A signature of the wrong length or range counts as zero, whose block matches nothing."""
    modulus = power.n_bytes
    width = len(modulus)
    usable = [s if len(s) == width and s < modulus else bytes(width) for s in signatures]

    def ours(chosen: Choice) -> Any:
        blocks = power.raised(b"".join(usable), width, width, chosen)
        return code.matches(messages, as_rows(blocks, len(usable))).tolist() if usable else []

    def theirs(key: Any, index: int) -> bool:
        try:
            key.verify(usable[index], messages[index], *code.openssl_verifies)
        except InvalidSignature:
            return False
        return True

    return options.run(len(messages), power.job, ours, theirs if code.openssl_verifies else None)
