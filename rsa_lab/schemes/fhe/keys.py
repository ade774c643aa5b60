"""Keys and ciphertexts. Each holds its numbers in the ring's own form, on a GPU if that has one."""

import math
import random
from collections.abc import Iterable
from typing import Any, overload

import numpy as np

from rsa_lab.arithmetic.operands import Operand, as_ints
from rsa_lab.arithmetic.ring import Ring
from rsa_lab.schemes.fhe.encryption import Encryptor, sparse_noise
from rsa_lab.schemes.fhe.lattice import centred
from rsa_lab.schemes.fhe.recryption import Recryptor

_BITS_AT_A_TIME = 256


class Ciphertext:
    """One encrypted bit. `^`, `&`, `|` and `~` compute on it, with others or with a plain 0 or 1.

    Every gate adds noise, `&` and `|` far the most, and too much garbles the bit without warning.
    """

    def __init__(self, ring: Ring[Any], batch: Any) -> None:
        self._ring, self._batch = ring, batch

    def __xor__(self, other: "Ciphertext | int") -> "Ciphertext":
        return Ciphertext(self._ring, self._ring.add(self._batch, self._operand(other)))

    def __and__(self, other: "Ciphertext | int") -> "Ciphertext":
        return Ciphertext(self._ring, self._ring.multiply(self._batch, self._operand(other)))

    def __or__(self, other: "Ciphertext | int") -> "Ciphertext":
        return self ^ other ^ (self & other)

    def __invert__(self) -> "Ciphertext":
        return self ^ 1

    __rxor__, __rand__, __ror__ = __xor__, __and__, __or__

    def __bool__(self) -> bool:
        raise TypeError("an encrypted bit has no truth value: use &, | and ~, or decrypt it")

    def __repr__(self) -> str:
        return f"<fhe.Ciphertext of {self._ring.moduli[0].bit_length():,} bits>"

    def _operand(self, other: "Ciphertext | int") -> Any:
        if isinstance(other, Ciphertext):
            return _batch_in(self._ring, other)
        bits, single = _as_bits(other, "a gate's plain operand")
        if not single:
            raise TypeError(f"a gate takes a Ciphertext, 0 or 1, not {type(other).__name__}")
        return self._ring.from_ints(bits)


class PublicKey:
    """Encrypts, and refreshes ciphertexts. It comes from `generate_keys`."""

    def __init__(
        self, encryptor: Encryptor[Any], recryptor: Recryptor[Any], source: random.Random
    ) -> None:
        self._encryptor, self._recryptor, self._source = encryptor, recryptor, source
        self._ring = encryptor.ring
        self.dimension = encryptor.window * encryptor.windows

    @overload
    def encrypt(self, bits: int) -> Ciphertext: ...
    @overload
    def encrypt(self, bits: Iterable[int]) -> list[Ciphertext]: ...
    def encrypt(self, bits: Operand) -> Ciphertext | list[Ciphertext]:
        """The encryption of one bit, or a list with that of each of several."""
        values, single = _as_bits(bits, "bits")
        ring, ciphertexts = self._ring, []
        for start in range(0, len(values), _BITS_AT_A_TIME):
            chunk = values[start : start + _BITS_AT_A_TIME]
            noise = sparse_noise(len(chunk), self.dimension, self._source)
            batch = self._encryptor.batched(chunk, noise)
            places = np.arange(len(chunk))[:, None]
            ciphertexts += [Ciphertext(ring, ring.take(batch, place)) for place in places]
        return ciphertexts[0] if single else ciphertexts

    def recrypt(self, ciphertext: Ciphertext) -> Ciphertext:
        """The same bit with its noise reset, so that it can go through one more `&`.

        The ciphertext must have at least 5 bits of headroom left.
        """
        return Ciphertext(self._ring, self._recryptor.recrypt(_batch_in(self._ring, ciphertext)))

    def __repr__(self) -> str:
        return f"<fhe.PublicKey of dimension {self.dimension} on {self._ring.backend.name}>"


class SecretKey:
    """Decrypts, and measures noise. It comes from `generate_keys`."""

    def __init__(self, ring: Ring[Any], secret: int) -> None:
        self._ring, self._secret = ring, ring.from_ints([secret])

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
        ring = self._ring
        (product,) = ring.to_ints(ring.multiply(_batch_in(ring, ciphertext), self._secret))
        return centred(product, ring.moduli[0])

    def __repr__(self) -> str:
        return f"<fhe.SecretKey on {self._ring.backend.name}>"


def _batch_in(ring: Ring[Any], ciphertext: Ciphertext) -> Any:
    """The ciphertext as a batch of this ring. The same key on another back end is welcome."""
    if not isinstance(ciphertext, Ciphertext):
        raise TypeError(f"expected an fhe.Ciphertext, not {type(ciphertext).__name__}")
    if ciphertext._ring is ring:
        return ciphertext._batch
    if ciphertext._ring.moduli != ring.moduli:
        raise ValueError("this ciphertext was encrypted under a different key")
    return ring.from_ints(ciphertext._ring.to_ints(ciphertext._batch))


def _as_bits(operand: Any, name: str) -> tuple[list[int], bool]:
    if getattr(operand, "dtype", None) == np.bool_:
        operand = operand.astype(int)
    values, single = as_ints(operand, name)
    for index, value in enumerate(values):
        if value not in (0, 1):
            raise ValueError(f"{name if single else f'{name}[{index}]'} must be 0 or 1")
    return values, single
