"""Keys and ciphertexts. Each holds its numbers in the ring's own form, on a GPU if that has one."""

import io
import math
import os
import random
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, overload

import numpy as np

from rsa_lab.arithmetic.chunks import in_chunks
from rsa_lab.arithmetic.elements import Elements, concatenate, operand_in, residues
from rsa_lab.arithmetic.operands import Operand, as_ints
from rsa_lab.arithmetic.ring import Backend, Ring
from rsa_lab.atomic import AnyPath, draft_of
from rsa_lab.schemes.fhe import formats
from rsa_lab.schemes.fhe.encryption import Encryptor, sparse_noise
from rsa_lab.schemes.fhe.formats import FormatError, Header, Kind
from rsa_lab.schemes.fhe.lattice import centred
from rsa_lab.schemes.fhe.parameters import BLOCKS, PRECISION, dimension_of, ratio_bits
from rsa_lab.schemes.fhe.placement import restored_ring, ring_for, with_room_for_a_public_key
from rsa_lab.schemes.fhe.recryption import Recryptor

RECRYPT_HEADROOM = PRECISION + 1
_BITS_AT_A_TIME = 256
_RECRYPTS_AT_A_TIME = 8
_COEFFICIENTS_TRIED = 40


class Ciphertext:
    """One encrypted bit. `^`, `&`, `|` and `~` compute on it, with others or with a plain 0 or 1.

    Every gate adds noise, `&` and `|` far the most, and too much garbles the bit without warning.
    """

    def __init__(self, residue: Elements) -> None:
        self._residue, self._ring = residue, residue.ring

    def __xor__(self, other: "Ciphertext | int") -> "Ciphertext":
        return Ciphertext(self._residue + self._operand(other))

    def __and__(self, other: "Ciphertext | int") -> "Ciphertext":
        return Ciphertext(self._residue * self._operand(other))

    def __or__(self, other: "Ciphertext | int") -> "Ciphertext":
        return self ^ other ^ (self & other)

    def __invert__(self) -> "Ciphertext":
        return self ^ 1

    __rxor__, __rand__, __ror__ = __xor__, __and__, __or__

    def __bool__(self) -> bool:
        raise TypeError("an encrypted bit has no truth value: use &, | and ~, or decrypt it")

    def __repr__(self) -> str:
        return f"<fhe.Ciphertext of {self._ring.moduli[0].bit_length():,} bits>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored(Kind.CIPHERTEXT, self._ring, self._residue.tolist())

    def to_bytes(self) -> bytes:
        """The ciphertext as either key's `ciphertext_from_bytes` reads it, on any back end."""
        header, data = Header.of(Kind.CIPHERTEXT, self._ring.moduli[0]), io.BytesIO()
        formats.write(data, header, self._residue.tolist())
        return data.getvalue()

    def _operand(self, other: "Ciphertext | int") -> Elements | int:
        if isinstance(other, Ciphertext):
            return _residue_in(self._ring, other)
        bits, single = _as_bits(other, "a gate's plain operand")
        if not single:
            raise TypeError(f"a gate takes a Ciphertext, 0 or 1, not {type(other).__name__}")
        return bits[0]


class _Key:
    """What lets either key travel: plain numbers, from which any ring can make it anew."""

    _kind: ClassVar[Kind]

    def __init__(self, ring: Ring, numbers: list[int]) -> None:
        self._ring, self._numbers = ring, numbers

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored(self._kind, self._ring, self._numbers)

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
            if header != Header.of(Kind.CIPHERTEXT, self._ring.moduli[0]):
                raise FormatError("was encrypted under a different key")
            return Ciphertext(residues(self._ring, header.read_numbers(source)))
        except FormatError as error:
            raise ValueError(f"this ciphertext {error}") from None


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
        values, single = _as_bits(bits, "bits")
        source = self._sources.get(os.getpid()) or random.SystemRandom()

        def start(part: slice) -> Elements:
            noise = sparse_noise(len(values[part]), self.dimension, source)
            return self._encryptor.batched(values[part], noise)

        ciphertexts = _one_by_one(in_chunks(start, len(values), _BITS_AT_A_TIME))
        return ciphertexts[0] if single else ciphertexts

    @overload
    def recrypt(self, ciphertext: Ciphertext) -> Ciphertext: ...
    @overload
    def recrypt(self, ciphertext: Iterable[Ciphertext]) -> list[Ciphertext]: ...
    def recrypt(
        self, ciphertext: Ciphertext | Iterable[Ciphertext]
    ) -> Ciphertext | list[Ciphertext]:
        """The same bit with its noise reset, so that it can go through one more `&`.

        The ciphertext must have at least 5 bits of headroom left. Several are done as a batch, and
        give a list.
        """
        if not isinstance(ciphertext, Iterable):
            return Ciphertext(self._recryptor.recrypt(_residue_in(self._ring, ciphertext)))
        worn = [_residue_in(self._ring, each) for each in ciphertext]

        def start(part: slice) -> Elements:
            return self._recryptor.recrypt(concatenate(worn[part]))

        return _one_by_one(in_chunks(start, len(worn), _RECRYPTS_AT_A_TIME))

    def __repr__(self) -> str:
        return f"<fhe.PublicKey of dimension {self.dimension} on {self._ring.backend.name}>"


class SecretKey(_Key):
    """Decrypts, and measures noise. It comes from `generate_keys` or `load_key`."""

    _kind = Kind.SECRET_KEY

    def __init__(self, secret: Elements, root: int = 1) -> None:
        """Only `is_garbled` needs the true `root`."""
        super().__init__(secret.ring, [root, *secret.tolist()])
        self._secret = secret

    @overload
    def decrypt(self, ciphertexts: Ciphertext) -> int: ...
    @overload
    def decrypt(self, ciphertexts: Iterable[Ciphertext]) -> list[int]: ...
    def decrypt(self, ciphertexts: Ciphertext | Iterable[Ciphertext]) -> int | list[int]:
        """The bit in one ciphertext, or a list with that in each of several."""
        if isinstance(ciphertexts, Iterable):
            return [self._noise(ciphertext) & 1 for ciphertext in ciphertexts]
        return self._noise(ciphertexts) & 1

    def headroom(self, ciphertext: Ciphertext) -> float:
        """The bits by which the noise may still grow: log2(d / |[c·w]|).

        Recrypt needs 5. A garbled ciphertext shows a chance value, most often below 3.
        """
        return math.log2(self._ring.moduli[0]) - math.log2(abs(self._noise(ciphertext)) or 1)

    def _noise(self, ciphertext: Ciphertext) -> int:
        """[c·w], whose parity is the bit."""
        (product,) = (_residue_in(self._ring, ciphertext) * self._secret).tolist()
        return centred(product, self._ring.moduli[0])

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
            d, *numbers = header.read_numbers(file)
    except FormatError as error:
        raise ValueError(f"{path} {error}") from None
    if header.kind == Kind.SECRET_KEY:
        return SecretKey(residues(ring_for(d, backend, threads), numbers[1:]), numbers[0])
    return with_room_for_a_public_key(
        dimension_of(d.bit_length()), backend, threads, lambda on: PublicKey(on.ring([d]), numbers)
    )


def is_garbled(secret: SecretKey, ciphertext: Ciphertext) -> bool:
    """Whether it has too little headroom for Recrypt, or only seems to have enough.

    Once the noise has wrapped round, [c·w] is a chance value, and one time in sixteen a small one.
    But w is just one coefficient of the secret; the others are w·r^i, and by chance they are not
    all small.
    """
    if secret.headroom(ciphertext) < RECRYPT_HEADROOM:
        return True
    d, root = secret._ring.moduli[0], residues(secret._ring, secret._numbers[:1])
    noise = _residue_in(secret._ring, ciphertext) * secret._secret
    for _ in range(_COEFFICIENTS_TRIED):
        noise *= root
        if 4 * abs(centred(noise.tolist()[0], d)) > d:
            return True
    return False


def _restored(kind: Kind, ring: Ring, numbers: list[int]) -> tuple[Any, ...]:
    """For pickle and copy. Ciphertexts that are pickled together share their tuple of moduli."""
    return _restore, (kind, ring.backend, tuple(ring.moduli), numbers)


def _restore(kind: Kind, backend: Backend, moduli: tuple[int], numbers: list[int]) -> Any:
    ring = restored_ring(backend, moduli)
    if kind == Kind.PUBLIC_KEY:
        return PublicKey(ring, numbers)
    if kind == Kind.SECRET_KEY:
        return SecretKey(residues(ring, numbers[1:]), numbers[0])
    return Ciphertext(residues(ring, numbers))


def _one_by_one(chunks: Iterable[Elements]) -> list[Ciphertext]:
    return [Ciphertext(chunk[[i]]) for chunk in chunks for i in range(len(chunk))]


def _residue_in(ring: Ring, ciphertext: Ciphertext) -> Elements:
    """The ciphertext in this ring. The same key on another back end is welcome."""
    if not isinstance(ciphertext, Ciphertext):
        raise TypeError(f"expected an fhe.Ciphertext, not {type(ciphertext).__name__}")
    if ciphertext._ring.moduli != ring.moduli:
        raise ValueError("this ciphertext was encrypted under a different key")
    return Elements(ring, operand_in(ring, ciphertext._ring, ciphertext._residue.batch))


def _as_bits(operand: Any, name: str) -> tuple[list[int], bool]:
    if getattr(operand, "dtype", None) == np.bool_:
        operand = operand.astype(int)
    values, single = as_ints(operand, name)
    for index, value in enumerate(values):
        if value not in (0, 1):
            raise ValueError(f"{name if single else f'{name}[{index}]'} must be 0 or 1")
    return values, single
