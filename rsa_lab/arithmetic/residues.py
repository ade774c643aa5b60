"""`Residues`: the array modulo n that users hold."""

from collections.abc import Callable, Iterator, Sequence
from typing import SupportsIndex, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from rsa_lab.arithmetic.choice import FAILURES
from rsa_lab.arithmetic.elements import moved, operand_in
from rsa_lab.arithmetic.job import MAX_POWER_BITS
from rsa_lab.arithmetic.limbs import pack_bytes, unpack_bytes
from rsa_lab.arithmetic.operands import (
    Operand,
    as_array,
    as_integer,
    as_mask,
    as_moduli,
    as_places,
    check_labels,
    for_each_item,
    parse,
)
from rsa_lab.arithmetic.operations import numpy_functions, user_limbs
from rsa_lab.arithmetic.operations.multi_power import multi_power, products_of_runs
from rsa_lab.arithmetic.operations.powers import powers, without_negatives
from rsa_lab.arithmetic.operations.storage import Step, Storage, Stored
from rsa_lab.arithmetic.primitives import Power
from rsa_lab.arithmetic.ring import Backend, Batch, Ring

Other: TypeAlias = "Residues | Operand"
_Pairwise: TypeAlias = Callable[[Ring, Batch, Batch], Batch]


class Residues:
    """An immutable array of integers modulo one positive modulus, or modulo one for each item.

    It stays in a back end's own form, in the vector units' layout or on the card, until its values
    are asked for. `+`, `-`, `*`, `/` and `==` take another such array, an integer, or an integer
    for each item; `**` takes the last two. Operands and options are as for `powmod`.
    """

    __slots__ = ("_storage",)

    __array_ufunc__ = None  # NumPy and pandas operands leave the arithmetic to this class.
    __pandas_priority__ = 5000
    __hash__ = None  # type: ignore[assignment]

    def __init__(
        self,
        values: Operand,
        modulus: Operand,
        backend: str | Backend = "auto",
        threads: int | None = None,
    ) -> None:
        numbers, single, _ = parse(values, "values")
        moduli, count = as_moduli(modulus, None if single else len(numbers))
        check_labels(values, modulus)
        numbers = numbers * count if single else numbers
        self._storage = Storage.filled(
            moduli, count, backend, threads, lambda ring: ring.from_ints(numbers)
        )

    @classmethod
    def from_bytes(
        cls,
        data: bytes,
        width: int,
        modulus: Operand,
        backend: str | Backend = "auto",
        threads: int | None = None,
    ) -> "Residues":
        """The residues of big-endian numbers of `width` bytes each, end to end."""
        if not isinstance(data, bytes | bytearray | memoryview):
            raise TypeError(f"data must be bytes, not {type(data).__name__}")
        data, width = bytes(data), _width(width)
        if len(data) % width:
            raise ValueError(f"data has {len(data):,} bytes, which is no multiple of {width}")
        moduli, count = as_moduli(modulus, len(data) // width)
        return _array(
            Storage.filled(
                moduli, count, backend, threads, lambda ring: ring.from_bytes(data, width)
            )
        )

    @classmethod
    def from_limbs(
        cls,
        array: ArrayLike,
        modulus: Operand,
        backend: str | Backend = "auto",
        threads: int | None = None,
    ) -> "Residues":
        """The residues of rows of 32-bit limbs, least significant first."""
        rows = as_array(array, "limbs")
        check_labels(array, modulus)
        if rows.dtype != np.uint32 or rows.ndim != 2 or not rows.size:
            return cls(user_limbs.from_limbs(rows), modulus, backend, threads)
        width = 4 * rows.shape[1]
        return cls.from_bytes(unpack_bytes(rows, width), width, modulus, backend, threads)

    @property
    def modulus(self) -> int | list[int]:
        """The modulus of all the items, or a list if they differ."""
        moduli = self._storage.at[0].moduli
        return moduli[0] if len(moduli) == 1 else list(moduli[: len(self)])

    @property
    def backend(self) -> str:
        """Where the array lives now. Under "auto" it leaves GMP once that has repaid the move."""
        return self._storage.at[0].backend.name

    def to(self, backend: str | Backend, threads: int | None = None) -> "Residues":
        """The same array on another back end."""
        ring, batch = self._storage.at
        return _array(
            Storage.filled(
                list(ring.moduli), len(batch), backend, threads, lambda new: moved(new, ring, batch)
            )
        )

    def tolist(self) -> list[int]:
        ring, batch = self._storage.at
        return ring.to_ints(batch)

    def to_bytes(self, width: int) -> bytes:
        """Each item as `width` big-endian bytes, end to end."""
        width = _width(width)
        try:
            return self._storage.run(lambda ring, batch: ring.to_bytes(batch, width))
        except OverflowError:
            index = next(i for i, x in enumerate(self) if x >> 8 * width)
            raise OverflowError(f"item {index} does not fit in {width} bytes") from None

    def to_limbs(self) -> NDArray[np.uint32]:
        """A row for each item, of as many 32-bit limbs as the longest modulus has."""
        limbs = -(-self._storage.at[0].bits // 32)
        return pack_bytes(self.to_bytes(4 * limbs), 4 * limbs, limbs)

    def __len__(self) -> int:
        return len(self._storage.at[1])

    def __iter__(self) -> Iterator[int]:
        return iter(self.tolist())

    def __bool__(self) -> bool:
        raise TypeError("Residues are not one truth value; use (x != 0).all() or .any(), or len(x)")

    def __contains__(self, value: SupportsIndex) -> bool:
        return bool((self == as_integer(value, "the value sought")).any())

    def __array__(
        self, dtype: DTypeLike | None = None, copy: bool | None = None
    ) -> NDArray[np.generic]:
        if copy is False:
            raise ValueError("NumPy cannot hold Residues without copying them")
        return numpy_functions.exact_array(self.tolist(), dtype)

    def __array_function__(
        self, function: Callable[..., object], types: object, args: object, options: object
    ) -> object:
        return numpy_functions.apply(self, function, args, options)

    @property
    def _data(self) -> "Residues":
        """What a masked array on the left of == compares with. Else it would ignore the modulus."""
        return self

    @overload
    def __getitem__(self, places: int) -> int: ...
    @overload
    def __getitem__(self, places: slice | Sequence[int] | NDArray[np.generic]) -> "Residues": ...
    def __getitem__(self, places: object) -> "int | Residues":
        """One item as an int; or the array of a slice, of some indices, or where a mask holds."""
        indices, single = as_places(places, len(self))
        if single:
            return self._items(indices)[0]
        return self._result(lambda ring, batch: ring.select(batch, indices))

    def __reduce__(self) -> tuple[object, ...]:
        anywhere = self._storage.auto or self.backend == "cuda"  # The reader may have no card.
        return Residues, (self.tolist(), self.modulus, "auto" if anywhere else self.backend)

    def __repr__(self) -> str:
        first, moduli = self._items(np.arange(min(len(self), 3))), self._storage.at[0].moduli
        items = ", ".join([*map(_shortened, first), *["..."] * (len(self) > 3)])
        modulus = _shortened(moduli[0]) if len(moduli) == 1 else "a modulus each"
        return f"<{len(self):,} Residues mod {modulus} on {self.backend}: [{items}]>"

    def __add__(self, other: Other) -> "Residues":
        return self._with(other, lambda ring, a, b: ring.add(a, b))

    def __sub__(self, other: Other) -> "Residues":
        return self._with(other, lambda ring, a, b: ring.subtract(a, b))

    def __mul__(self, other: Other) -> "Residues":
        return self._with(other, lambda ring, a, b: ring.multiply(a, b))

    def __truediv__(self, other: Other) -> "Residues":
        return self._with(other, lambda ring, a, b: ring.multiply(a, ring.invert(b)))

    __radd__, __rmul__ = __add__, __mul__

    def __rsub__(self, other: Operand) -> "Residues":
        return self._with(other, lambda ring, a, b: ring.subtract(ring.repeated(b, len(a)), a))

    def __rtruediv__(self, other: Operand) -> "Residues":
        return self.inverse() * other

    def __neg__(self) -> "Residues":
        return 0 - self

    def inverse(self) -> "Residues":
        """1 / x for each item, at three products each. The first that has none is named."""
        return self._result(lambda ring, batch: (ring, ring.invert(batch)), settled=True)

    def __pow__(self, exponent: Operand) -> "Residues":
        exponents, single, bits = for_each_item(exponent, "exponent", len(self))
        if single and 1 < exponents[0] <= 16:  # Cheaper than leaving the settled form.
            root = self ** (exponents[0] // 2) if exponents[0] > 3 else self
            return root * root * self if exponents[0] & 1 else root * root
        storage = self._storage
        if storage.auto and (self.backend == "gmp" or storage.at[0].bits > MAX_POWER_BITS):
            storage.move_for(Power, bits)
        return self._result(lambda ring, batch: (ring, powers(ring, batch, exponents)))

    def __eq__(self, other: object) -> NDArray[np.bool_]:  # type: ignore[override]
        """Item by item. NotImplemented would make Python answer with a single False."""
        difference = self - other  # type: ignore[operator]
        return difference._storage.run(lambda ring, batch: ring.are_zero(batch))

    def __ne__(self, other: object) -> NDArray[np.bool_]:  # type: ignore[override]
        return ~(self == other)

    def where(self, mask: ArrayLike, other: Other) -> "Residues":
        """This array's items where `mask` holds, and the other's elsewhere."""
        own = as_mask(mask, len(self))
        check_labels(mask, other)
        return self._with(other, lambda ring, a, b: ring.where(own, a, ring.repeated(b, len(a))))

    def sum(self) -> int:
        return self._total("sum", lambda ring, x: sum(ring.to_ints(ring.fold(ring.add, x))))

    def prod(self) -> int:
        every = np.arange(len(self))
        return self._total(
            "prod", lambda ring, x: ring.to_ints(products_of_runs(ring, x, every, 1))[0]
        )

    def multi_power(self, exponents: Operand) -> int:
        """The product of all x[i] ** exponents[i]."""
        values, single, _ = for_each_item(exponents, "exponents", len(self))
        values = values * len(self) if single else values
        return self._total(
            "multi_power", lambda ring, x: multi_power(ring, *without_negatives(ring, x, values))
        )

    def _like(self, values: list[int], moduli: list[int]) -> "Residues":
        """Another array that lives where this one does."""
        backend = self._storage.at[0].backend
        return Residues(values, moduli, "auto" if self._storage.auto else backend, backend.threads)

    def _items(self, indices: NDArray[np.intp]) -> list[int]:
        return self._storage.run(lambda ring, batch: ring.to_ints(ring.take(batch, indices)))

    def _result(self, step: Step[Stored], *, settled: bool = False) -> "Residues":
        result, storage = object.__new__(Residues), self._storage
        result._storage = Storage(storage.run(step, settled=settled), storage.auto)
        return result

    def _with(self, other: Other, operation: _Pairwise) -> "Residues":
        """operation(ring, these items, the other's). The latter may be just one round long."""
        own = self._storage
        ring, batch = own.at
        count = len(batch)
        if type(other) is Residues and own.is_settled and other._storage.is_settled:
            its_ring, theirs = other._storage.at
            if its_ring is ring and len(theirs) == count:
                try:  # The steps below would take a small array longer than its arithmetic.
                    return _array(Storage((ring, operation(ring, batch, theirs)), own.auto, True))
                except FAILURES:
                    if not own.auto:
                        raise
        return self._with_any(other, operation, count)

    def _with_any(self, other: Other, operation: _Pairwise, count: int) -> "Residues":
        if not isinstance(other, Residues):
            values, single, _ = for_each_item(other, "the other operand", count)
        elif len(other._storage.at[1]) != count:
            raise ValueError(f"operands must have equally many items, not {count} and {len(other)}")

        def step(ring: Ring, batch: Batch) -> Stored:
            if isinstance(other, Residues):
                theirs = operand_in(ring, *other._storage.settled(beside=ring))
            else:
                theirs = ring.from_ints(values * len(ring.moduli) if single else values)
            return ring, operation(ring, batch, theirs)

        result = self._result(step, settled=True)
        own, new = self._storage, result._storage
        own.steps = new.steps = own.steps + isinstance(other, Residues)
        new.is_settled = own.is_settled
        return result

    def _total(self, name: str, step: Step[int]) -> int:
        if len(self._storage.at[0].moduli) > 1:
            raise ValueError(f"{name} needs one modulus, and this array has one for each item")
        return self._storage.run(step, settled=True)


def _array(storage: Storage) -> Residues:
    array = object.__new__(Residues)
    array._storage = storage
    return array


def _width(width: SupportsIndex) -> int:
    if (width := as_integer(width, "width")) < 1:
        raise ValueError(f"width must be at least 1, not {width}")
    return width


def _shortened(value: int) -> str:
    bits = value.bit_length()
    return str(value) if bits <= 64 else f"{value >> (bits - 21) // 4 * 4:#x}... ({bits:,} bits)"
