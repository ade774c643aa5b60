"""`Residues`: a batch together with its ring. It is public, and schemes are written in it.

The functions after the class are for schemes, which bring a ring of their own.
"""

import operator
from collections.abc import Callable, Iterator, Sequence
from functools import wraps
from typing import Any, NamedTuple, SupportsIndex, TypeAlias, TypeVar, cast, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rsa_lab.arithmetic.choice import FAILURES, choose_backend, on_backend, rest
from rsa_lab.arithmetic.job import MAX_POWER_BITS, Job
from rsa_lab.arithmetic.limbs import pack_bytes, unpack_bytes
from rsa_lab.arithmetic.operands import (
    Operand,
    as_integer,
    as_mask,
    as_moduli,
    as_places,
    for_each_item,
    parse,
)
from rsa_lab.arithmetic.operations import user_limbs
from rsa_lab.arithmetic.operations.multi_power import multi_power, products_of_runs
from rsa_lab.arithmetic.operations.powers import powers, without_negatives
from rsa_lab.arithmetic.ring import Backend, Batch, Choices, Crt, Ring


class Cycle(NamedTuple):
    """A short second operand that is meant to repeat: one item, or one for each modulus."""

    items: "Residues | Sequence[int]"


Other: TypeAlias = "Residues | Cycle | Operand"
_Method = TypeVar("_Method", bound=Callable[..., Any])


def _elsewhere_on_failure(method: _Method) -> _Method:
    """Under "auto", an array whose back end fails it moves to the next best, and begins anew."""

    @wraps(method)
    def attempt(self: "Residues", *args: Any, **options: Any) -> Any:
        if self._choice == "auto" and self.backend != "gmp":
            args = tuple(map(_lasting, args))
            options = {name: _lasting(value) for name, value in options.items()}
            try:
                return method(self, *args, **options)
            except FAILURES as error:
                rest(failed := self._at[0].backend, error)
            self._at = self.to("auto", failed.threads)._at
        return method(self, *args, **options)

    return cast(_Method, attempt)


def _lasting(operand: Any) -> Any:
    return list(operand) if hasattr(operand, "__next__") else operand


class Residues:
    """An immutable array of integers modulo one positive modulus, or modulo one for each item.

    It stays in a back end's own form, in the vector units' layout or on the card, until its values
    are asked for. `+`, `-`, `*`, `/` and `==` take another such array, an integer, or an integer
    for each item; `**` takes the last two. Operands and options are as for `powmod`.
    """

    __slots__ = ("_at", "_choice")
    _at: tuple[Ring, Batch]
    """Replaced as a whole when the same values move to a better form or back end."""
    _choice: str | None
    """The user's `backend=`. None within a scheme, whose ring and forms are its own affair."""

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
        numbers = numbers * count if single else numbers
        self._place(moduli, count, backend, threads, lambda ring: ring.from_ints(numbers))

    def _place(
        self, moduli: list[int], count: int, backend: str | Backend, threads: int | None, fill: Any
    ) -> "Residues":
        def work(chosen: Backend) -> tuple[Ring, Batch]:
            return (ring := chosen.ring(moduli)), fill(ring)

        job = Job("multiply", max(moduli).bit_length(), count, moduli=len(moduli), resident=True)
        self._at = on_backend(backend, threads, job, work)
        self._choice = "auto" if backend == "auto" else self.backend
        return self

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
        fill = operator.methodcaller("from_bytes", data, width)
        return object.__new__(cls)._place(moduli, count, backend, threads, fill)

    @classmethod
    def from_limbs(
        cls,
        array: ArrayLike,
        modulus: Operand,
        backend: str | Backend = "auto",
        threads: int | None = None,
    ) -> "Residues":
        """The residues of rows of 32-bit limbs, least significant first."""
        if (rows := np.asarray(array)).dtype != np.uint32 or rows.ndim != 2 or not rows.size:
            return cls(user_limbs.from_limbs(rows), modulus, backend, threads)
        width = 4 * rows.shape[1]
        return cls.from_bytes(unpack_bytes(rows, width), width, modulus, backend, threads)

    @property
    def modulus(self) -> int | list[int]:
        """The modulus of all the items, or a list if they differ."""
        moduli = self._at[0].moduli
        return moduli[0] if len(moduli) == 1 else list(moduli[: len(self)])

    @property
    def backend(self) -> str:
        """Where the array lives now. Under "auto" it leaves GMP once that has repaid the move."""
        return self._at[0].backend.name

    def to(self, backend: str | Backend, threads: int | None = None) -> "Residues":
        """The same array on another back end."""
        ring, batch = self._at
        fill = lambda new: _moved(new, ring, batch)  # noqa: E731
        return object.__new__(Residues)._place(list(ring.moduli), len(self), backend, threads, fill)

    def tolist(self) -> list[int]:
        ring, batch = self._at
        return ring.to_ints(batch)

    @_elsewhere_on_failure
    def to_bytes(self, width: int) -> bytes:
        """Each item as `width` big-endian bytes, end to end."""
        (ring, batch), width = self._at, _width(width)
        try:
            return ring.to_bytes(batch, width)
        except OverflowError:
            index = next(i for i, x in enumerate(self) if x >> 8 * width)
            raise OverflowError(f"item {index} does not fit in {width} bytes") from None

    def to_limbs(self) -> NDArray[np.uint32]:
        """A row for each item, of as many 32-bit limbs as the longest modulus has."""
        limbs = -(-self._at[0].bits // 32)
        return pack_bytes(self.to_bytes(4 * limbs), 4 * limbs, limbs)

    def __len__(self) -> int:
        return len(self._at[1])

    def __iter__(self) -> Iterator[int]:
        return iter(self.tolist())

    @overload
    def __getitem__(self, places: int) -> int: ...
    @overload
    def __getitem__(self, places: slice | Sequence[int] | NDArray[Any]) -> "Residues": ...
    @_elsewhere_on_failure
    def __getitem__(self, places: Any) -> "int | Residues":
        """One item as an int; or the array of a slice, of some indices, or where a mask holds."""
        (ring, batch), (indices, single) = self._at, as_places(places, len(self))
        if single:
            return ring.to_ints(ring.take(batch, indices))[0]
        return self._like(*ring.select(batch, indices, in_rounds=self._choice is None))

    def __reduce__(self) -> tuple[Any, ...]:
        if self._choice is None:
            return residues, (self._at[0], self.tolist())
        backend = "auto" if self._choice == "cuda" else self._choice  # The reader may have no card.
        return Residues, (self.tolist(), self.modulus, backend)

    @_elsewhere_on_failure
    def __repr__(self) -> str:
        ring, batch = self._at
        first = ring.to_ints(ring.take(batch, np.arange(min(len(self), 3))))
        items = ", ".join([*map(_shortened, first), *["..."] * (len(self) > 3)])
        modulus = _shortened(ring.moduli[0]) if len(ring.moduli) == 1 else "a modulus each"
        return f"<{len(self):,} Residues mod {modulus} on {self.backend}: [{items}]>"

    @_elsewhere_on_failure
    def __add__(self, other: Other) -> "Residues":
        ring, a, b = self._with(other)
        return self._like(ring, ring.add(a, b))

    @_elsewhere_on_failure
    def __sub__(self, other: Other) -> "Residues":
        ring, a, b = self._with(other)
        return self._like(ring, ring.subtract(a, b))

    @_elsewhere_on_failure
    def __mul__(self, other: Other) -> "Residues":
        ring, a, b = self._with(other)
        return self._like(ring, ring.multiply(a, b))

    @_elsewhere_on_failure
    def __truediv__(self, other: Other) -> "Residues":
        ring, a, b = self._with(other)
        return self._like(ring, ring.multiply(a, ring.invert(b)))

    __radd__, __rmul__ = __add__, __mul__

    @_elsewhere_on_failure
    def __rsub__(self, other: Operand) -> "Residues":
        ring, a, b = self._with(other)
        return self._like(ring, ring.subtract(ring.repeated(b, len(a)), a))

    def __rtruediv__(self, other: Operand) -> "Residues":
        return self.inverse() * other

    def __neg__(self) -> "Residues":
        return 0 - self

    @_elsewhere_on_failure
    def inverse(self) -> "Residues":
        """1 / x for each item, at three products each. The first that has none is named."""
        ring, batch = self._settled()
        return self._like(ring, ring.invert(batch))

    @_elsewhere_on_failure
    def __pow__(self, exponent: Cycle | Operand) -> "Residues":
        if isinstance(exponent, Cycle):
            ring, batch = self._at
            return self._like(ring, ring.power(batch, exponent.items))  # type: ignore[arg-type]
        exponents, single, bits = for_each_item(exponent, "exponent", len(self))
        if self._choice and single and 1 < exponents[0] <= 16:  # Cheaper than leaving the form.
            root = self ** (exponents[0] // 2) if exponents[0] > 3 else self
            return root * root * self if exponents[0] & 1 else root * root
        ring, batch = self._home_for("power", bits)
        return self._like(ring, powers(ring, batch, exponents, len(batch)))

    @_elsewhere_on_failure
    def __eq__(self, other: object) -> NDArray[np.bool_]:  # type: ignore[override]
        try:
            difference = self - other  # type: ignore[operator]
        except TypeError:
            return NotImplemented
        ring, batch = difference._at
        return ring.are_zero(batch)

    def __ne__(self, other: object) -> NDArray[np.bool_]:  # type: ignore[override]
        equal = self.__eq__(other)
        return equal if equal is NotImplemented else ~equal

    @_elsewhere_on_failure
    def where(self, mask: ArrayLike, other: Other) -> "Residues":
        """This array's items where `mask` holds, and the other's elsewhere."""
        ring, a, b = self._with(other)
        return self._like(ring, ring.where(as_mask(mask, len(a)), a, ring.repeated(b, len(a))))

    @_elsewhere_on_failure
    def sum(self) -> int:
        ring, batch = self._under_one_modulus("sum")
        return sum(ring.to_ints(ring.fold(ring.add, batch)))

    @_elsewhere_on_failure
    def prod(self) -> int:
        ring, batch = self._under_one_modulus("prod")
        return ring.to_ints(products_of_runs(ring, batch, np.arange(len(batch)), 1))[0]

    @_elsewhere_on_failure
    def multi_power(self, exponents: Operand) -> int:
        """The product of all x[i] ** exponents[i]."""
        values, single, _ = for_each_item(exponents, "exponents", len(self))
        ring, batch = self._under_one_modulus("multi_power")
        return multi_power(
            ring, *without_negatives(ring, batch, values * len(batch) if single else values)
        )

    def _like(self, ring: Ring, batch: Batch) -> "Residues":
        made = object.__new__(Residues)
        made._at, made._choice = (ring, batch), self._choice
        return made

    def _home_for(self, operation: str, exponent_bits: int = 0) -> tuple[Ring, Batch]:
        """Under "auto", an array on GMP asks again, as does one whose ring cannot do the job."""
        ring, batch = self._at
        unable = operation == "power" and ring.bits > MAX_POWER_BITS
        if self._choice == "auto" and (unable or ring.backend.name == "gmp"):
            sizes = ring.bits, len(batch), exponent_bits, len(ring.moduli)
            job, threads = Job(operation, *sizes, resident=True), ring.backend.threads
            if choose_backend("auto", threads, job) != ring.backend:
                self._at = on_backend(
                    "auto",
                    threads,
                    job,
                    lambda chosen: (new := chosen.ring(ring.moduli), _moved(new, ring, batch)),
                )
        return self._at

    def _settled(self) -> tuple[Ring, Batch]:
        if self._choice is None:
            return self._at
        ring, batch = self._home_for("multiply")
        self._at = at = ring, ring.settle(batch)
        return at

    def _with(self, other: Other) -> tuple[Ring, Batch, Batch]:
        """The ring, this array's batch, and the other operand's, which may be one round long."""
        ring, batch = self._settled()
        items = other.items if isinstance(other, Cycle) else other
        if not isinstance(items, Residues):
            if items is not other:
                return ring, batch, ring.from_ints(items)  # type: ignore[arg-type]
            values, single, _ = for_each_item(items, "the other operand", len(batch))
            return ring, batch, ring.from_ints(values * len(ring.moduli) if single else values)
        if items is other and len(items) != len(batch):
            raise ValueError(
                f"operands must have equally many items, not {len(batch)} and {len(items)}"
            )
        items._settled()
        return ring, batch, batch_of(items, ring)

    def _under_one_modulus(self, name: str) -> tuple[Ring, Batch]:
        if len(self._at[0].moduli) > 1:
            raise ValueError(f"{name} needs one modulus, and this array has one for each item")
        return self._settled()


def _width(width: SupportsIndex) -> int:
    if (width := as_integer(width, "width")) < 1:
        raise ValueError(f"width must be at least 1, not {width}")
    return width


def _shortened(value: int) -> str:
    bits = value.bit_length()
    return str(value) if bits <= 64 else f"{value >> (bits - 21) // 4 * 4:#x}... ({bits:,} bits)"


def _moved(ring: Ring, source: Ring, batch: Batch) -> Batch:
    if source.backend.name == ring.backend.name:
        return ring.adopt(batch)
    return ring.from_ints(source.to_ints(batch))


def wrap(ring: Ring, batch: Batch) -> Residues:
    made = object.__new__(Residues)
    made._at, made._choice = (ring, batch), None
    return made


def ring_of(x: Residues) -> Ring:
    return x._at[0]


def batch_of(x: Residues, ring: Ring) -> Batch:
    """x in this ring's form. It must have the same moduli, but may live on another back end."""
    own, batch = x._at
    if own is ring:
        return batch
    if list(own.moduli) != list(ring.moduli) and len(batch):
        raise ValueError("operands must have the same modulus")
    twins = (own.backend, own.reduction) == (ring.backend, ring.reduction) and len(batch)
    return batch if twins else _moved(ring, own, batch)


def residues(ring: Ring, values: Sequence[int]) -> Residues:
    return wrap(ring, ring.from_ints(values))


def from_bytes(ring: Ring, data: bytes, width: int) -> Residues:
    return wrap(ring, ring.from_bytes(data, width))


def modulo(ring: Ring, x: Residues) -> Residues:
    """The values of x, reduced into another ring."""
    return wrap(ring, _moved(ring, *x._at))


def concatenate(parts: Sequence[Residues]) -> Residues:
    """One or more batches of a ring, end to end."""
    ring = ring_of(parts[0])
    if any(len(part) % len(ring.moduli) for part in parts[:-1]):
        raise ValueError("a part ends in the middle of a round of the moduli")
    return wrap(ring, ring.concatenate([batch_of(part, ring) for part in parts]))


def products_by_modulus(x: Residues) -> Residues:
    """For each modulus, the product of its items."""
    ring, batch = x._at
    return wrap(ring, ring.fold(ring.multiply, batch))


def power_crt(x: Residues, exponents: Sequence[int], crt: Crt) -> Residues:
    """As `Ring.power_crt`."""
    return wrap(crt.whole, crt.whole.power_crt(batch_of(x, crt.whole), exponents, crt))


def subset_sums(x: Residues, chosen: Choices) -> Residues:
    """For each k, the sum of the x[i] with chosen[k, i]."""
    ring, batch = x._at
    return wrap(ring, ring.subset_sums(batch, chosen))


class Prepared:
    """Residues in the form from which sums of products are quickest. Keep it for constants."""

    def __init__(self, x: Residues) -> None:
        self._ring, batch = x._at
        self._form = self._ring.prepare(batch)

    def sums_of_products(self, right: "Prepared", chosen: Choices) -> Residues:
        """For each k, the sum of self[a] · right[b] over the (a, b) with chosen[k, a, b]."""
        if right._ring is not self._ring:
            raise ValueError("operands must be prepared in the same ring")
        return wrap(self._ring, self._ring.sums_of_products(self._form, right._form, chosen))
