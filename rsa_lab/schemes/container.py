"""The encrypted file: a header, then OAEP blocks. docs/files.md describes the format.

The blocks hold the plaintext followed by a SHA-256 of it. Being encrypted too, that digest tells
an outsider nothing, and tells the reader if a block was lost, moved or swapped.
"""

import hashlib
import hmac
import struct
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple, TypeAlias

from rsa_lab.arithmetic.choice import choose_backend
from rsa_lab.arithmetic.ring import Backend
from rsa_lab.schemes import key_forms, oaep
from rsa_lab.schemes.key_checks import check_protects
from rsa_lab.schemes.octets import split
from rsa_lab.schemes.rsa import PrivateKey, PublicKey, encryption, protected

MAGIC = b"\x89RSALAB\n"
VERSION = 1
DIGEST_BYTES = 32
MIN_KEY_BITS = 768
_FIELDS = struct.Struct(">8sHHQ32s")
HEADER_BYTES = _FIELDS.size + 4

Progress: TypeAlias = Callable[[int], object]
"""Is told how many more bytes of the input are done."""


class ContainerError(ValueError):
    """An encrypted file cannot be read. The message goes after the file's name."""


class Header(NamedTuple):
    block_bytes: int
    blocks: int
    fingerprint: bytes

    def pack(self) -> bytes:
        fields = _FIELDS.pack(MAGIC, VERSION, *self)
        return fields + zlib.crc32(fields).to_bytes(4)

    @classmethod
    def read(cls, source: BinaryIO, key: PrivateKey) -> "Header":
        """The header at the start of `source`, which must be meant for `key`."""
        data = source.read(HEADER_BYTES)
        if not data:
            raise ContainerError("is empty: truncated, or not made by rsa-lab encrypt")
        if not MAGIC.startswith(data[: len(MAGIC)]):
            raise ContainerError("was not made by rsa-lab encrypt, or its start is damaged")
        if len(data) < HEADER_BYTES:
            raise ContainerError("is truncated: it ends within its header")
        _, version, *fields = _FIELDS.unpack_from(data)
        header = cls(*fields)
        if zlib.crc32(data[:-4]).to_bytes(4) != data[-4:]:
            raise ContainerError("is damaged: its header fails its checksum")
        if version != VERSION:
            raise ContainerError(f"has format version {version}, which needs a newer rsa-lab")
        if header.fingerprint != fingerprint(key):
            raise ContainerError(
                f"was encrypted for another key: wrong key (fingerprint "
                f"{fingerprint(key).hex()[:16]}, where {header.fingerprint.hex()[:16]} is needed)"
            )
        if header.block_bytes != encryption(key).width:
            raise ContainerError("is damaged: its header gives a wrong length for a block")
        return header

    def check_size(self, body_bytes: int) -> None:
        """Refuse a file that does not have exactly its blocks after the header."""
        missing = self.blocks * self.block_bytes - body_bytes
        if missing > 0:
            whole = HEADER_BYTES + body_bytes + missing
            raise ContainerError(f"is truncated: it has {whole - missing:,} of {whole:,} bytes")
        if missing < 0:
            raise ContainerError("is damaged: there are bytes after its last block")


def fingerprint(key: PublicKey | PrivateKey) -> bytes:
    """The SHA-256 of the public key as a DER SubjectPublicKeyInfo."""
    return hashlib.sha256(key_forms.public_bytes(key.n, key.e, "spki-der")).digest()


@dataclass(frozen=True)
class Blockwise:
    """A function from bytes to bytes whose input may be cut at any multiple of `width`."""

    apply: Callable[[bytes], bytes]
    width: int
    round_blocks: int
    """How many blocks to give it at a time."""


def capacity(key: PublicKey | PrivateKey) -> int:
    """The bytes of plaintext in a block."""
    if key.n.bit_length() < MIN_KEY_BITS:
        raise ValueError(
            f"files need a key of at least {MIN_KEY_BITS} bits, not {key.n.bit_length()}"
        )
    return oaep.Padding(encryption(key).width).capacity


def sealing(key: PublicKey, size: int, backend: str | Backend, threads: int | None) -> Blockwise:
    """From plaintext to blocks, for a job of about `size` bytes."""
    power, width = encryption(key), capacity(key)
    check_protects(key.n, key.e)

    def seal(data: bytes) -> bytes:
        blocks = split(data, width)
        return b"".join(key.encrypt_oaep(blocks, backend=backend, threads=threads))

    chosen = choose_backend(backend, threads, power.job(size // width + 1))
    return Blockwise(seal, width, power.chunk_blocks(chosen))


def unsealing(key: PrivateKey, size: int, backend: str | Backend, threads: int | None) -> Blockwise:
    """From blocks to plaintext, for a job of about `size` bytes."""
    power = encryption(key)

    def unseal(data: bytes) -> bytes:
        blocks = split(data, power.width)
        try:
            return b"".join(key.decrypt_oaep(blocks, backend=backend, threads=threads))
        except oaep.DecryptionError:
            raise ContainerError("is damaged: one of its blocks does not decrypt") from None

    chosen = choose_backend(backend, threads, protected(key).job(size // power.width))
    return Blockwise(unseal, power.width, power.chunk_blocks(chosen))


def write(
    source: BinaryIO, target: BinaryIO, key: PublicKey, seal: Blockwise, progress: Progress
) -> None:
    """Encrypt `source` to its end, a round at a time. `target` must be empty and seekable."""
    round_bytes, digest = seal.width * seal.round_blocks, hashlib.sha256()
    target.write(bytes(HEADER_BYTES))
    last = False
    while not last:
        data = source.read(round_bytes)
        digest.update(data)
        last = len(data) < round_bytes
        target.write(seal.apply(data + digest.digest() if last else data))
        progress(len(data))
    width = encryption(key).width
    header = Header(width, (target.tell() - HEADER_BYTES) // width, fingerprint(key))
    target.seek(0)
    target.write(header.pack())


def read(
    source: BinaryIO, target: BinaryIO, key: PrivateKey, unseal: Blockwise, progress: Progress
) -> None:
    """Decrypt `source`. What reaches `target` is to be trusted only once this has returned."""
    header = Header.read(source, key)
    progress(HEADER_BYTES)
    digest, held_back = hashlib.sha256(), b""
    for blocks in _rounds(source, header, unseal.width * unseal.round_blocks):
        data = held_back + unseal.apply(blocks)
        plaintext, held_back = data[:-DIGEST_BYTES], data[-DIGEST_BYTES:]
        digest.update(plaintext)
        target.write(plaintext)
        progress(len(blocks))
    if not hmac.compare_digest(held_back, digest.digest()):
        raise ContainerError("is damaged: blocks are missing, out of order or from another file")


def _rounds(source: BinaryIO, header: Header, round_bytes: int) -> Iterator[bytes]:
    total = header.blocks * header.block_bytes
    for done in range(0, total, round_bytes):
        wanted = min(round_bytes, total - done)
        blocks = source.read(wanted)
        if len(blocks) < wanted:
            header.check_size(done + len(blocks))
        yield blocks
    header.check_size(total + len(source.read(1)))
