"""The two keys. Each holds its numbers in the ring's own form, on a GPU if that has one."""

import io
import os
import random
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, overload

from rsa_lab.arithmetic.chunks import in_chunks
from rsa_lab.arithmetic.elements import Elements, concatenate, residues
from rsa_lab.arithmetic.operands import Operand
from rsa_lab.arithmetic.ring import Backend, Ring
from rsa_lab.atomic import AnyPath, draft_of
from rsa_lab.schemes.fhe import formats, noise
from rsa_lab.schemes.fhe.ciphertexts import PUBLIC_KEYS, Ciphertext, as_bits, residue_in
from rsa_lab.schemes.fhe.decryption import Decryptor
from rsa_lab.schemes.fhe.encryption import Encryptor, sparse_noise
from rsa_lab.schemes.fhe.formats import FormatError, Header, Kind
from rsa_lab.schemes.fhe.parameters import BLOCKS, dimension_of, ratio_bits
from rsa_lab.schemes.fhe.placement import restored_ring, ring_for, with_room_for_a_public_key
from rsa_lab.schemes.fhe.recryption import Recryptor

_BITS_AT_A_TIME = 256
_RECRYPTS_AT_A_TIME = 8


class _Key:
    """What lets either key travel: plain numbers, from which any ring can make it anew."""

    _kind: ClassVar[Kind]

    def __init__(self, ring: Ring, numbers: list[int]) -> None:
        self._ring, self._numbers = ring, numbers

    def __reduce__(self) -> tuple[Any, ...]:
        ring = self._ring
        return _restore, (self._kind, ring.backend, tuple(ring.moduli), self._numbers)

    def save(self, path: AnyPath, *, overwrite: bool = False) -> None:
        """Write the key for `load_key`. A secret key's file gets mode 0600."""
        d, private = self._ring.moduli[0], self._kind == Kind.SECRET_KEY
        with (
            draft_of(path, overwrite=overwrite, private=private) as draft,
            draft.open("wb") as file,
        ):
            formats.write(file, Header.of(self._kind, d), [d, *self._numbers])

    def ciphertext_from_bytes(self, data: bytes | bytearray | memoryview) -> Ciphertext:
        """What `Ciphertext.to_bytes` wrote under this key."""
        if not isinstance(data, bytes | bytearray | memoryview):
            raise TypeError(f"data must be bytes, not {type(data).__name__}")
        try:
            header = Header.read(source := io.BytesIO(data))
            if header.kind != Kind.CIPHERTEXT:
                raise FormatError(f"is a {header.kind.words}; read it with fhe.load_key")
            if header._replace(version=1) != Header.of(Kind.CIPHERTEXT, self._ring.moduli[0]):
                raise FormatError("was encrypted under a different key")
            numbers, size = header.read_numbers(source)
        except FormatError as error:
            raise ValueError(f"this ciphertext {error}") from None
        public = self if isinstance(self, PublicKey) else None
        return Ciphertext(residues(self._ring, numbers), size, public)


class PublicKey(_Key):
    """Encrypts, and refreshes ciphertexts. It comes from `generate_keys` or `load_key`."""

    _kind = Kind.PUBLIC_KEY

    def __init__(self, ring: Ring, numbers: list[int], source: random.Random | None = None) -> None:
        """`numbers` are r, the block bases and the selectors.

        A seeded `source` gives away the noise, and the keys that were drawn from it. So it stays
        with this object in this process: a copy, a file and a forked child do without.
        """
        super().__init__(ring, numbers)
        self._sources = {os.getpid(): source}
        self.dimension = dimension_of(ring.bits)
        PUBLIC_KEYS[id(self)] = self

    @cached_property
    def _encryptor(self) -> Encryptor:
        return Encryptor.smallest(self._ring, self._numbers[0], self.dimension)

    @cached_property
    def _recryptor(self) -> Recryptor:
        parts = self._numbers[1 : 1 + BLOCKS], self._numbers[1 + BLOCKS :]
        bases, selectors = (residues(self._ring, part) for part in parts)
        return Recryptor(ratio_bits(self.dimension), bases, selectors)

    @overload
    def encrypt(self, bits: int) -> Ciphertext: ...
    @overload
    def encrypt(self, bits: Iterable[int]) -> list[Ciphertext]: ...
    def encrypt(self, bits: Operand) -> Ciphertext | list[Ciphertext]:
        """The encryption of one bit, or a list with that of each of several."""
        values, single = as_bits(bits, "bits")
        source = self._sources.get(os.getpid()) or random.SystemRandom()

        def start(part: slice) -> Elements:
            terms = sparse_noise(len(values[part]), self.dimension, source)
            return self._encryptor.batched(values[part], terms)

        ciphertexts = self._one_by_one(in_chunks(start, len(values), _BITS_AT_A_TIME), noise.FRESH)
        return ciphertexts[0] if single else ciphertexts

    @overload
    def recrypt(self, ciphertext: Ciphertext) -> Ciphertext: ...
    @overload
    def recrypt(self, ciphertext: Iterable[Ciphertext]) -> list[Ciphertext]: ...
    def recrypt(
        self, ciphertext: Ciphertext | Iterable[Ciphertext]
    ) -> Ciphertext | list[Ciphertext]:
        """The same bit with its noise reset. The gates call this themselves when they must.

        Several are done as a batch, which is quicker, and give a list.
        """
        if not isinstance(ciphertext, Iterable):
            result = self._recryptor.recrypt(residue_in(self._ring, ciphertext))
            return Ciphertext(result, noise.RECRYPTED, self)
        worn = [residue_in(self._ring, each) for each in ciphertext]

        def start(part: slice) -> Elements:
            return self._recryptor.recrypt(concatenate(worn[part]))

        return self._one_by_one(in_chunks(start, len(worn), _RECRYPTS_AT_A_TIME), noise.RECRYPTED)

    def _one_by_one(self, chunks: Iterable[Elements], size: float) -> list[Ciphertext]:
        return [Ciphertext(chunk[[i]], size, self) for chunk in chunks for i in range(len(chunk))]

    def __repr__(self) -> str:
        return f"<fhe.PublicKey of dimension {self.dimension} on {self._ring.backend.name}>"


class SecretKey(_Key):
    """Decrypts, and measures noise. It comes from `generate_keys` or `load_key`."""

    _kind = Kind.SECRET_KEY

    def __init__(self, secret: Elements, root: int) -> None:
        super().__init__(secret.ring, [root, *secret.tolist()])
        self._decryptor = Decryptor(secret, root)

    @overload
    def decrypt(self, ciphertexts: Ciphertext) -> int: ...
    @overload
    def decrypt(self, ciphertexts: Iterable[Ciphertext]) -> list[int]: ...
    def decrypt(self, ciphertexts: Ciphertext | Iterable[Ciphertext]) -> int | list[int]:
        """The bit in one ciphertext, or a list with that in each of several.

        One that noise has garbled is a ValueError.
        """
        if isinstance(ciphertexts, Iterable):
            return [self._bit(each, f"ciphertexts[{i}]") for i, each in enumerate(ciphertexts)]
        return self._bit(ciphertexts, "this ciphertext")

    def headroom(self, ciphertext: Ciphertext) -> float:
        """The bits by which the noise may still grow: log2(d / |[c·w]|), or 0 if garbled."""
        return self._decryptor.examine(residue_in(self._ring, ciphertext))[1]

    def _bit(self, ciphertext: Ciphertext, name: str) -> int:
        bit, _ = self._decryptor.examine(residue_in(self._ring, ciphertext))
        if bit is None:
            raise ValueError(
                f"{name} is garbled, and its bit is lost: it was damaged, or it went through "
                "gates that kept no estimate of its noise"
            )
        return bit

    def __repr__(self) -> str:
        return f"<fhe.SecretKey on {self._ring.backend.name}>"


def load_key(
    path: AnyPath, backend: str | Backend = "auto", threads: int | None = None
) -> PublicKey | SecretKey:
    """The key that `save` wrote, which will compute with this `backend` and these `threads`."""
    try:
        with Path(path).open("rb") as file:
            header = Header.read(file)
            if header.kind == Kind.CIPHERTEXT:
                raise FormatError("is a ciphertext; read it with a key's ciphertext_from_bytes")
            (d, *numbers), _ = header.read_numbers(file)
    except FormatError as error:
        raise ValueError(f"{path} {error}") from None
    if header.kind == Kind.SECRET_KEY:
        return SecretKey(residues(ring_for(d, backend, threads), numbers[1:]), numbers[0])
    return with_room_for_a_public_key(
        dimension_of(d.bit_length()), backend, threads, lambda on: PublicKey(on.ring([d]), numbers)
    )


def _restore(kind: Kind, backend: Backend, moduli: tuple[int], numbers: list[int]) -> Any:
    ring = restored_ring(backend, moduli)
    if kind == Kind.PUBLIC_KEY:
        return PublicKey(ring, numbers)
    if kind == Kind.SECRET_KEY:
        return SecretKey(residues(ring, numbers[1:]), numbers[0])
    return Ciphertext(residues(ring, numbers))  # Pickled with no estimate, so it is worn.
