"""RSA signatures (RFC 8017, sections 8 and 9), on a whole batch at a time.

With H a message's hash, the block that is signed is

    PKCS #1 v1.5:   00 01 ‖ FF … FF ‖ 00 ‖ the hash's name in DER ‖ H
    PSS:            (00 … 00 ‖ 01 ‖ salt) ⊕ MGF(H') ‖ H' ‖ BC,   H' = hash(8 zeros ‖ H ‖ salt)
"""

from collections.abc import Sequence
from os import urandom

from rsa_lab.arithmetic.operands import as_integer
from rsa_lab.arithmetic.ring import Backend
from rsa_lab.schemes.blocks import BlockPower
from rsa_lab.schemes.octets import Octets, as_rows, hash_name, hasher_named, masks, records, split
from rsa_lab.schemes.pss_parameters import HASH_IDS, PssParameters


class Pkcs1v15:
    def __init__(self, bits: int, hash: str) -> None:
        self._hasher, name = hasher_named(hash), HASH_IDS[hash_name(hash)]
        size, width = self._hasher().digest_size, -(-bits // 8)
        algorithm = bytes([0x30, len(name) + 4, 0x06, len(name), *name, 0x05, 0x00])
        header = bytes([0x30, len(algorithm) + 2 + size, *algorithm, 0x04, size])
        if (filler := width - 3 - len(header) - size) < 8:
            raise ValueError(f"a key of {bits} bits is too short for PKCS #1 v1.5 with {hash}")
        self._prefix = b"\0\1" + b"\xff" * filler + b"\0" + header

    def encode(self, messages: Sequence[bytes]) -> bytes:
        return b"".join([self._prefix + self._hasher(message).digest() for message in messages])

    def matches(self, messages: Sequence[bytes], blocks: bytes) -> list[bool]:
        """A block is compared whole, never parsed: lax parsers have let forgeries through."""
        expected = as_rows(self.encode(messages), len(messages))
        return (expected == as_rows(blocks, len(messages))).all(axis=1).tolist()  # type: ignore[no-any-return]


class Pss:
    """The encoding has one bit less than the modulus, and so may be a byte shorter than a block."""

    def __init__(
        self, bits: int, hash: str, mgf_hash: str, salt_length: int | None, usual_salt: int | None
    ) -> None:
        """With no `salt_length`, any matches, and a new one has `usual_salt` or a hash's length."""
        self._hasher, self._mgf_hasher = hasher_named(hash), hasher_named(mgf_hash)
        self._width, self._salt_length = -(-bits // 8), salt_length
        self._size = self._hasher().digest_size
        self._new_salt = next(n for n in (salt_length, usual_salt, self._size) if n is not None)
        self._data = slice(self._width - (bits + 6) // 8, self._width - self._size - 1)
        self._top_mask = 0xFF >> -(bits - 1) % 8
        self._room = self._data.stop - self._data.start
        self._check_salt(salt_length or 0)

    def _check_salt(self, length: int) -> int:
        if not 0 <= length < self._room:
            most = f"a salt of 0 to {self._room - 1} bytes" if self._room > 0 else "no PSS block"
            raise ValueError(f"this key and hash hold {most}, and salt_length is {length}")
        return length

    def encode(self, messages: Sequence[bytes]) -> bytes:
        length = self._check_salt(self._new_salt)
        salts = [urandom(length) for _ in messages]
        pairs = zip(salts, map(self._salted, messages, salts), strict=True)
        fields = [
            (b"\1" + salt + digest + b"\xbc").rjust(self._width, b"\0") for salt, digest in pairs
        ]
        return self._toggled(b"".join(fields), len(messages)).tobytes()

    def matches(self, messages: Sequence[bytes], blocks: bytes) -> list[bool]:
        given, start = as_rows(blocks, len(messages)), self._data.start
        framed = (
            ~given[:, :start].any(axis=1)
            & (given[:, start] <= self._top_mask)
            & (given[:, -1] == 0xBC)
        )

        def matches(message: bytes, block: bytes) -> bool:
            data = block[self._data].lstrip(b"\0")
            if data[:1] != b"\1" or self._salt_length not in (None, len(data) - 1):
                return False
            return block[self._data.stop : -1] == self._salted(message, data[1:])

        found = list(map(matches, messages, records(self._toggled(blocks, len(messages)))))
        return (framed & found).tolist()  # type: ignore[no-any-return]

    def _salted(self, message: bytes, salt: bytes) -> bytes:
        return self._hasher(bytes(8) + self._hasher(message).digest() + salt).digest()  # type: ignore[no-any-return]

    def _toggled(self, blocks: bytes, count: int) -> Octets:
        """The blocks with their masks put on, or taken off."""
        rows = as_rows(blocks, count).copy()
        rows[:, self._data] ^= masks(self._mgf_hasher, rows[:, self._data.stop : -1], self._room)
        rows[:, self._data.start] &= self._top_mask
        return rows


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
        return Pkcs1v15(bits, hash)
    _, usual_mgf, usual_salt = (
        stated if stated and stated.hash == hash_name(hash) else (hash, hash, None)
    )
    length = None if salt_length is None else as_integer(salt_length, "salt_length")
    return Pss(bits, hash, usual_mgf if mgf_hash is None else mgf_hash, length, usual_salt)


def sign(
    messages: Sequence[bytes],
    code: Pkcs1v15 | Pss,
    root: BlockPower,
    power: BlockPower,
    backend: str | Backend,
    threads: int | None,
) -> list[bytes]:
    """Each signature is raised again first: a faulty one made by CRT would give away a prime."""
    width, blocks = power.width, code.encode(messages) if messages else b""
    signatures = root.of_bytes(blocks, width, width, backend, threads)
    if power.of_bytes(signatures, width, width, backend, threads) != blocks:
        raise RuntimeError(
            "a signature failed its check, so none is returned: the key or the hardware is faulty"
        )
    return split(signatures, width)


def verify(
    messages: Sequence[bytes],
    signatures: Sequence[bytes],
    code: Pkcs1v15 | Pss,
    power: BlockPower,
    backend: str | Backend,
    threads: int | None,
) -> list[bool]:
    """A signature of the wrong length or range counts as zero, whose block matches nothing."""
    width, modulus = power.width, power.n.to_bytes(power.width)
    usable = (s if len(s) == width and s < modulus else bytes(width) for s in signatures)
    blocks = power.of_bytes(b"".join(usable), width, width, backend, threads)
    return code.matches(messages, blocks) if messages else []
