"""The `cpu` kernels' vector instructions, lent to the lesson on tuning.

An array has the shape (rows, LANES), and a vector is one of its rows. A vector holds either
columns, which are int64 and can be added, or digits, which are uint64 in whatever form this CPU's
multiplier takes. In a kernel each function here is the real instruction, and checks nothing. In
plain Python it is a slow model, which objects to a stray row and to a digit in a column's place.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload
from numpy.typing import ArrayLike, NDArray

from rsa_kernels.cpu.machine import multipliers, simd
from rsa_kernels.cpu.machine.unit import Unit, best_unit

LANES = 8
"""On every CPU. Where registers are narrower, a vector takes two or four of them."""
_UNIT = Unit(LANES, best_unit().ifma)
_VECTOR = simd.VectorType(_UNIT)
DIGIT_BITS = _UNIT.digit_bits

Columns = NDArray[np.int64]
Digits = NDArray[np.uint64]


def _row_address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    start = context.make_array(signature.args[0])(context, builder, args[0]).data
    row = context.cast(builder, args[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(start, _VECTOR.llvm.as_pointer()), [row])


def _is_row(array: Any, row: Any) -> bool:
    kinds = [types.Array(dtype, 2, "C") for dtype in (types.int64, types.uint64)]
    return array in kinds and isinstance(row, types.Integer)


@simd.intrinsic
def _load(_: Any, array: Any, row: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_row_address(context, builder, signature, args), align=8)

    return (_VECTOR(array, row), build) if _is_row(array, row) else None


@simd.intrinsic
def _store(_: Any, array: Any, row: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _row_address(context, builder, signature, args), align=8)
        return context.get_dummy_value()

    fits = _is_row(array, row) and vector == _VECTOR
    return (types.none(array, row, vector), build) if fits else None


@simd.intrinsic
def _zero(_: Any) -> Any:
    return _VECTOR(), lambda *_: _VECTOR.llvm(None)


def _in_kernels(instruction: Callable[..., Any]) -> Callable[[Any], Any]:
    """Have Numba compile `instruction` in place of the decorated model."""

    def decorate(model: Any) -> Any:
        overload(model)(lambda *args: lambda *args: instruction(*args))
        return model

    return decorate


class _Register(np.ndarray[Any, Any]):
    """A value, as in a kernel: `x += y` leaves alone any other name for x."""

    __iadd__, __isub__ = np.ndarray.__add__, np.ndarray.__sub__  # type: ignore[assignment]
    __ilshift__ = np.ndarray.__lshift__  # type: ignore[assignment]


def _require_row(array: NDArray[Any], row: int) -> None:
    if array.shape[1:] != (LANES,) or array.dtype not in (np.int64, np.uint64):
        raise TypeError(f"vectors need an array of int64 or uint64 with the shape (rows, {LANES})")
    if not 0 <= row < len(array):
        raise IndexError(f"there is no row {row} among {len(array)}")


def _require(vector: Any, kind: Any, user: str) -> None:
    if not isinstance(vector, np.ndarray) or vector.dtype != kind:
        wanted = "digits, such as digit_of gives" if kind == np.uint64 else "columns, not of digits"
        raise TypeError(f"{user} needs a vector of {wanted}")


@_in_kernels(_load)
def load(array: NDArray[Any], row: int) -> NDArray[Any]:
    """That row of the array, as a vector."""
    _require_row(array, row)
    return np.array(array[row]).view(_Register)


@_in_kernels(_store)
def store(array: NDArray[Any], row: int, vector: NDArray[Any]) -> None:
    """Write the vector into that row."""
    _require_row(array, row)
    _require(vector, array.dtype, "that array")
    array[row] = vector


@_in_kernels(_zero)
def zero() -> Columns:
    """A vector of empty columns."""
    return np.zeros(LANES, np.int64).view(_Register)


@_in_kernels(multipliers.product_halves)
def product_halves(x: Digits, y: Digits) -> tuple[Columns, Columns]:
    """(low, high) with low + high·β = x·y in every lane. On some CPUs, low may be negative."""
    for factor in (x, y):
        _require(factor, np.uint64, "product_halves")
    product = values_of(x).astype(object) * values_of(y).astype(object)
    high = product + (0 if _UNIT.ifma else 1 << DIGIT_BITS - 1) >> DIGIT_BITS
    return (product - (high << DIGIT_BITS)).astype(np.int64), high.astype(np.int64)


@_in_kernels(simd.digit_of)
def digit_of(column: Columns) -> Digits:
    """column mod β, as a digit."""
    _require(column, np.int64, "digit_of")
    return as_digits(column % (1 << DIGIT_BITS)).view(_Register)


@_in_kernels(simd.carry_of)
def carry_of(column: Columns) -> Columns:
    """column // β."""
    _require(column, np.int64, "carry_of")
    return column >> DIGIT_BITS


def as_digits(values: ArrayLike) -> Digits:
    """An array of integers below β, in the multiplier's form. Not for use in a kernel."""
    integers = np.ascontiguousarray(values, np.uint64)
    return integers if _UNIT.ifma else (integers * simd.FLOAT_SCALE).view(np.uint64)


def values_of(digits: Digits) -> NDArray[np.uint64]:
    """The reverse of `as_digits`."""
    return digits if _UNIT.ifma else (digits.view(np.float64) / simd.FLOAT_SCALE).astype(np.uint64)
