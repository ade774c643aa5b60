"""Encrypted bits, and gates that recrypt their operands when the estimate of noise says so."""

import io
import operator
from collections.abc import Callable
from typing import Any, NoReturn, Protocol, TypeAlias
from weakref import WeakValueDictionary

import numpy as np

from rsa_lab.arithmetic.elements import Elements, operand_in, residues
from rsa_lab.arithmetic.operands import as_ints
from rsa_lab.arithmetic.ring import Backend, Ring
from rsa_lab.schemes.fhe import formats, noise
from rsa_lab.schemes.fhe.formats import Header, Kind
from rsa_lab.schemes.fhe.placement import restored_ring

Bit: TypeAlias = "Ciphertext | int"
Formula: TypeAlias = Callable[[Any, Any], Any]
"""A gate as sums and products: of residues for its result, and of sizes for its estimate."""


class Recrypts(Protocol):
    """What a gate needs of a public key."""

    _ring: Ring

    def recrypt(self, ciphertext: "Ciphertext") -> "Ciphertext": ...


PUBLIC_KEYS: WeakValueDictionary[int, Recrypts] = WeakValueDictionary()
"""Those alive in this process, by id. A ciphertext travels without its key, and finds it here."""


class Ciphertext:
    """One encrypted bit. `^`, `&`, `|`, `~`, `==` and `!=` take others, or a plain 0 or 1.

    Each gives an encrypted bit, and first recrypts an operand if the result would be too noisy.
    """

    def __init__(
        self, residue: Elements, size: float = noise.WORN, public: Recrypts | None = None
    ) -> None:
        """`size` is the estimate of noise.py. Without one, the ciphertext is taken as worn."""
        if not isinstance(residue, Elements):
            raise TypeError("a Ciphertext comes from a key's encrypt or ciphertext_from_bytes")
        self._residue, self._ring, self._size = residue, residue.ring, size
        self._public = public or _public_key_of(self._ring)
        self._recrypted: Ciphertext | None = None

    @property
    def least_headroom(self) -> float:
        """The public estimate of `SecretKey.headroom`, which errs low. It is never below 5."""
        return noise.least_headroom(self._size)

    def __xor__(self, other: Bit) -> "Ciphertext":
        return self._gate(operator.add, other)

    def __and__(self, other: Bit) -> "Ciphertext":
        return self._gate(operator.mul, other)

    def __or__(self, other: Bit) -> "Ciphertext":
        return self._gate(lambda a, b: a + b + a * b, other)

    def __invert__(self) -> "Ciphertext":
        return self ^ 1

    def __eq__(self, other: Bit) -> "Ciphertext":  # type: ignore[override]
        return NotImplemented if other is None else ~(self ^ other)

    def __ne__(self, other: Bit) -> "Ciphertext":  # type: ignore[override]
        return NotImplemented if other is None else self ^ other

    __rxor__, __rand__, __ror__ = __xor__, __and__, __or__
    __hash__ = None  # type: ignore[assignment]  # A set would find no equal bit, and say nothing.

    def __bool__(self) -> bool:
        raise TypeError(
            "an encrypted bit, such as the result of ==, has no truth value: "
            "use &, | and ~, or decrypt it"
        )

    def _no_arithmetic(self, *_: object) -> NoReturn:
        raise TypeError(
            "encrypted bits have no arithmetic: use & for a product, ^ for a sum and ~ for NOT"
        )

    __add__ = __radd__ = __sub__ = __rsub__ = __neg__ = _no_arithmetic
    __mul__ = __rmul__ = __truediv__ = __floordiv__ = __mod__ = __pow__ = _no_arithmetic
    __rtruediv__ = __rfloordiv__ = __rmod__ = __rpow__ = __pos__ = __abs__ = _no_arithmetic
    __lshift__ = __rlshift__ = __rshift__ = __rrshift__ = _no_arithmetic
    __lt__ = __le__ = __gt__ = __ge__ = _no_arithmetic

    def __repr__(self) -> str:
        return f"<fhe.Ciphertext of {self._ring.moduli[0].bit_length():,} bits>"

    def __reduce__(self) -> tuple[Any, ...]:
        """Ciphertexts that are pickled together share their tuple of moduli."""
        ring = self._ring
        return _restore, (ring.backend, tuple(ring.moduli), self._residue.tolist(), self._size)

    def to_bytes(self) -> bytes:
        """The ciphertext as either key's `ciphertext_from_bytes` reads it, on any back end."""
        data, version = io.BytesIO(), 2 if self._size < noise.WORN else 1
        header = Header.of(Kind.CIPHERTEXT, self._ring.moduli[0])._replace(version=version)
        formats.write(data, header, self._residue.tolist(), self._size)
        return data.getvalue()

    def _gate(self, formula: Formula, other: Bit) -> "Ciphertext":
        """The loop ends, since any gate has room for two recrypted operands."""
        self._operand(other)  # A bad one is refused before any Recrypt.
        while True:
            a = self._least_noisy()
            b = other._least_noisy() if isinstance(other, Ciphertext) else other
            size = formula(a._size, b._size if isinstance(b, Ciphertext) else noise.PLAIN)
            if size <= noise.WORN:
                residue = formula(residue_in(self._ring, a), self._operand(b))
                return Ciphertext(residue, size, self._public)
            (b if isinstance(b, Ciphertext) and b._size > a._size else a)._recrypt()

    def _least_noisy(self) -> "Ciphertext":
        return self if self._recrypted is None else self._recrypted

    def _recrypt(self) -> None:
        """Keep a recrypted twin, which stands in for this ciphertext in every later gate."""
        if (public := self._public or _public_key_of(self._ring)) is None:
            raise ValueError(
                "this gate must first recrypt an operand, and the public key is not in this "
                "process: load it with fhe.load_key, or pass it along with the ciphertexts, "
                "and keep it in a variable"
            )
        self._recrypted = public.recrypt(self)

    def _operand(self, other: Bit) -> Elements | int:
        if isinstance(other, Ciphertext):
            return residue_in(self._ring, other)
        bits, single = as_bits(other, "a gate's plain operand")
        if not single:
            raise TypeError(f"a gate takes a Ciphertext, 0 or 1, not {type(other).__name__}")
        return bits[0]


def residue_in(ring: Ring, ciphertext: Ciphertext) -> Elements:
    """The ciphertext in this ring. The same key on another back end is welcome."""
    if not isinstance(ciphertext, Ciphertext):
        raise TypeError(f"expected an fhe.Ciphertext, not {type(ciphertext).__name__}")
    if ciphertext._ring.moduli != ring.moduli:
        raise ValueError("this ciphertext was encrypted under a different key")
    return Elements(ring, operand_in(ring, ciphertext._ring, ciphertext._residue.batch))


def as_bits(operand: Any, name: str) -> tuple[list[int], bool]:
    if getattr(operand, "dtype", None) == np.bool_:
        operand = operand.astype(int)
    values, single = as_ints(operand, name)
    for index, value in enumerate(values):
        if value not in (0, 1):
            raise ValueError(f"{name if single else f'{name}[{index}]'} must be 0 or 1")
    return values, single


def _public_key_of(ring: Ring) -> Recrypts | None:
    alive = (reference() for reference in PUBLIC_KEYS.valuerefs())
    return next((key for key in alive if key and key._ring.moduli == ring.moduli), None)


def _restore(backend: Backend, moduli: tuple[int], numbers: list[int], size: float) -> Ciphertext:
    return Ciphertext(residues(restored_ring(backend, moduli), numbers), size)
