"""The shape of a PMKRSA chunk matrix, and the header that records it. See docs/schemes.md."""

import hashlib
import struct
import zlib
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Self

from rsa_lab.schemes.rsa import PublicKey

MAGIC, VERSION = b"PMKRSA", 2
_FIELDS = struct.Struct(">6sHIIIQ16s")
HEADER_BYTES = _FIELDS.size + 4
DIGEST_BYTES = 32


@dataclass(frozen=True)
class Layout:
    """Chunk t of the plaintext lies in row t mod `rows`, and each row has its own key.

    After the header come the columns, each as its `rows` values of C*, then its `rows` of C_R.
    Version 1 is that alone, as in the paper. Version 2 puts a SHA-256 of both between them, which
    tells an outsider nothing, since anyone can compute it.
    """

    rows: int
    chunk_bytes: int
    value_bytes: int
    plaintext_bytes: int
    keys_digest: bytes
    version: int = VERSION

    @classmethod
    def plan(cls, plaintext_bytes: int, keys: Sequence[PublicKey]) -> Self:
        """The paper's layout: chunks half as long as the shortest modulus."""
        lengths = [key.n.bit_length() for key in keys]
        listing = " ".join(f"{key.n:x}:{key.e:x}" for key in keys)
        digest = hashlib.sha256(listing.encode()).digest()[:16]
        return cls(len(keys), min(lengths) // 16, -(-max(lengths) // 8), plaintext_bytes, digest)

    @classmethod
    def read(cls, ciphertext: bytes | memoryview) -> Self:
        """The layout of a whole ciphertext, or a ValueError that says what is wrong with it."""
        if not MAGIC.startswith(bytes(ciphertext[: len(MAGIC)])):
            raise ValueError("this is not a PMKRSA ciphertext")
        if len(ciphertext) < HEADER_BYTES:
            raise ValueError("the ciphertext is truncated: it ends inside its header")
        _, version, rows, chunk, value, plaintext, keys_digest = _FIELDS.unpack_from(ciphertext)
        layout = cls(rows, chunk, value, plaintext, keys_digest, version)
        if not 1 <= version <= VERSION:
            raise ValueError(
                f"the ciphertext has format version {version}, and this rsa-lab reads 1 to "
                f"{VERSION}"
            )
        if (
            layout.header() != ciphertext[:HEADER_BYTES]
            or not layout.rows
            or not 0 < layout.chunk_bytes <= layout.value_bytes
        ):
            raise ValueError("the ciphertext's header is damaged")
        if len(ciphertext) != layout.ciphertext_bytes:
            fault = "truncated" if len(ciphertext) < layout.ciphertext_bytes else "too long"
            raise ValueError(
                f"the ciphertext is {fault}: it has {len(ciphertext):,} bytes, "
                f"and its header calls for {layout.ciphertext_bytes:,}"
            )
        return layout

    def header(self) -> bytes:
        fields = _FIELDS.pack(MAGIC, self.version, *astuple(self)[:-1])
        return fields + zlib.crc32(fields).to_bytes(4)

    def digest(self, ciphertext: bytes | memoryview) -> bytes:
        """What belongs between the header and the columns."""
        if self.version == 1:
            return b""
        digest = hashlib.sha256(self.header())
        digest.update(memoryview(ciphertext)[self.columns_start :])
        return digest.digest()

    @property
    def columns_start(self) -> int:
        return HEADER_BYTES + (DIGEST_BYTES if self.version > 1 else 0)

    @property
    def columns(self) -> int:
        return -(-self.plaintext_bytes // (self.rows * self.chunk_bytes))

    @property
    def values(self) -> int:
        """How many numbers the ciphertext holds, and so how many exponentiations it costs."""
        return 2 * self.rows * self.columns

    @property
    def ciphertext_bytes(self) -> int:
        return self.columns_start + self.values * self.value_bytes
