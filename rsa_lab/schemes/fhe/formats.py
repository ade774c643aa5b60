"""Keys and ciphertexts as bytes: a header, numbers of one width, a digest. See docs/fhe.md."""

import hashlib
import io
import struct
import zlib
from collections.abc import Sequence
from enum import IntEnum
from typing import BinaryIO, NamedTuple

from rsa_lab.schemes.fhe.noise import FRESH, WORN
from rsa_lab.schemes.fhe.parameters import BLOCKS, DIMENSIONS, SELECTORS, dimension_of

MAGIC = b"\x89RSAFHE\n"
_FIELDS = struct.Struct(">8sHHI16s")
HEADER_BYTES = _FIELDS.size + 4
DIGEST_BYTES = 16
_ESTIMATE = struct.Struct(">d")


class Kind(IntEnum):
    PUBLIC_KEY = 1
    """d, r, the block bases and the selectors."""
    SECRET_KEY = 2
    """d, r and w."""
    CIPHERTEXT = 3

    @property
    def words(self) -> str:
        return self.name.lower().replace("_", " ")


_COUNTS = {Kind.PUBLIC_KEY: 2 + BLOCKS * (1 + SELECTORS), Kind.SECRET_KEY: 3, Kind.CIPHERTEXT: 1}
_VERSIONS = {Kind.PUBLIC_KEY: [1], Kind.SECRET_KEY: [1], Kind.CIPHERTEXT: [1, 2]}


class FormatError(ValueError):
    """The bytes do not hold what is needed. The message goes after their name."""


class Header(NamedTuple):
    kind: Kind
    width: int
    """The bytes of each number, which are those of d."""
    fingerprint: bytes
    version: int = 1
    """In version 2, a ciphertext is followed by the estimate of its noise."""

    @classmethod
    def of(cls, kind: Kind, determinant: int) -> "Header":
        width = -(-determinant.bit_length() // 8)
        return cls(kind, width, hashlib.sha256(determinant.to_bytes(width)).digest()[:16])

    @classmethod
    def read(cls, source: BinaryIO) -> "Header":
        """The header; and if `source` can tell its length, that must be the one announced."""
        data = source.read(HEADER_BYTES)
        if not data:
            raise FormatError("is empty")
        if not MAGIC.startswith(data[: len(MAGIC)]):
            raise FormatError("was not made by rsa_lab.fhe, or its start is damaged")
        if len(data) < HEADER_BYTES:
            raise FormatError("is truncated: it ends within its header")
        _, version, kind, width, fingerprint = _FIELDS.unpack_from(data)
        if zlib.crc32(data[:-4]).to_bytes(4) != data[-4:]:
            raise FormatError("is damaged: its header fails its checksum")
        if version not in _VERSIONS.get(kind, [1]):
            raise FormatError(f"has format version {version}, which needs a newer rsa-lab")
        if kind not in _COUNTS or dimension_of(8 * width) not in DIMENSIONS:
            raise FormatError("is damaged: its header describes no key or ciphertext")
        header = cls(Kind(kind), width, fingerprint, version)
        if source.seekable():
            start = source.tell()
            header._check_size(HEADER_BYTES + source.seek(0, io.SEEK_END) - start)
            source.seek(start)
        return header

    def pack(self) -> bytes:
        fields = _FIELDS.pack(MAGIC, self.version, self.kind, self.width, self.fingerprint)
        return fields + zlib.crc32(fields).to_bytes(4)

    def read_numbers(self, source: BinaryIO) -> tuple[list[int], float]:
        """All that follows the header: the numbers, and the estimate, which by default is worn."""
        digest, numbers, size = hashlib.sha256(self.pack()), [], HEADER_BYTES
        for _ in range(_COUNTS[self.kind]):
            digest.update(data := source.read(self.width))
            numbers.append(int.from_bytes(data))
            size += len(data)
        digest.update(packed := source.read(self.estimate_bytes))
        rest = source.read(DIGEST_BYTES + 1)
        self._check_size(size + len(packed) + len(rest))
        if rest != digest.digest()[:DIGEST_BYTES]:
            raise FormatError("is damaged: its numbers fail their checksum")
        if self.kind != Kind.CIPHERTEXT:
            d, *residues = numbers
            if Header.of(self.kind, d) != self or d % 2 == 0 or max(residues) >= d:
                raise FormatError("is damaged: its numbers are not those of a key")
        (estimate,) = _ESTIMATE.unpack(packed) if packed else (WORN,)
        if not FRESH <= estimate <= WORN:
            raise FormatError("is damaged: no ciphertext has such an estimate of noise")
        return numbers, estimate

    @property
    def estimate_bytes(self) -> int:
        return _ESTIMATE.size if self.version == 2 else 0

    def _check_size(self, size: int) -> None:
        whole = HEADER_BYTES + _COUNTS[self.kind] * self.width + self.estimate_bytes + DIGEST_BYTES
        if size < whole:
            raise FormatError(f"is truncated: it has {size:,} of {whole:,} bytes")
        if size > whole:
            raise FormatError("is damaged: there are bytes after its end")


def write(target: BinaryIO, header: Header, numbers: Sequence[int], estimate: float = WORN) -> None:
    digest = hashlib.sha256(header.pack())
    target.write(header.pack())
    for number in numbers:
        digest.update(data := number.to_bytes(header.width))
        target.write(data)
    digest.update(packed := _ESTIMATE.pack(estimate)[: header.estimate_bytes])
    target.write(packed + digest.digest()[:DIGEST_BYTES])
