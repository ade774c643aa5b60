"""Between lists of ints or mpz and rows of limbs, by reading the objects' own digits.

`int.to_bytes` and `int.from_bytes` go a byte at a time. Here four 30-bit digits are 15 bytes at
once. Nothing may be called unless `works` says so. The kernels hold the GIL, and take a list or a
type as its `id`. They refuse whatever is unusual, and leave the error message to Python.
"""

import ctypes
import sys
import sysconfig
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.cpython.unsafe.numbers import leading_zeros
from numba.extending import intrinsic
from numpy.typing import NDArray

from rsa_kernels.jit import Function, inlined, kernel

_TYPE, _SIZE, _DIGITS = 8, 16, 24
"""Offsets in an object. An mpz has a 32-bit size at _SIZE + 4, and a pointer at _DIGITS."""
_TAGGED = sys.version_info >= (3, 12)
"""Whether an int's size is 8·digits + (2 if negative), and not a signed count."""
_MASK = (1 << 30) - 1


def _access(kind: Any) -> tuple[Callable[[int], int], Callable[[int, int], None]]:
    """Load and store for a signed integer at any address."""
    item = ir.IntType(kind.bitwidth)

    def load(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.load(builder.inttoptr(args[0], item.as_pointer()), align=1)

    def store(_: Any, builder: Any, __: Any, args: Any) -> None:
        builder.store(args[1], builder.inttoptr(args[0], item.as_pointer()), align=1)

    return (
        intrinsic(lambda _, at: (kind(types.int64), load)),
        intrinsic(lambda _, at, value: (types.none(types.int64, kind), store)),
    )


_load8, _store8 = _access(types.int8)
_load32, _store32 = _access(types.int32)
_load64, _store64 = _access(types.int64)


def _c_api(name: str, arguments: int, result: Any = types.int64) -> Any:
    return types.ExternalFunction(name, result(*[types.int64] * arguments))


_length, _item = _c_api("PyList_Size", 1), _c_api("PyList_GetItem", 2)
_set_item, _clear_error = (
    _c_api("PyList_SetItem", 3, types.int32),
    _c_api("PyErr_Clear", 0, types.none),
)
_short_int, _blank_int = _c_api("PyLong_FromLongLong", 1), _c_api("_PyLong_New", 1)


def _kernel_with_gil(function: Function) -> Function:
    compiled = kernel(function)
    cast(Any, compiled).targetoptions["nogil"] = False
    return compiled


@inlined
def _opened(number: int, is_mpz: bool) -> tuple[int, int, bool]:
    """The address of the magnitude, its 32-bit units (digits, or an mpz's limbs), and the sign."""
    if is_mpz:
        size = _load32(number + _SIZE + 4)
        return _load64(number + _DIGITS), 2 * abs(size), size < 0
    size = _load64(number + _SIZE)
    if _TAGGED:
        return number + _DIGITS, size >> 3, size & 3 == 2
    return number + _DIGITS, abs(size), size < 0


@inlined
def _unit(start: int, index: int) -> int:
    return _load32(start + 4 * index) & 0xFFFFFFFF


@inlined
def _bit_length(start: int, units: int, width: int) -> int:
    while units and not _unit(start, units - 1):
        units -= 1
    return width * (units - 1) + 64 - int(leading_zeros(_unit(start, units - 1))) if units else 0


@inlined
def _digits_to_limbs(row: int, limbs: int, start: int, digits: int) -> None:
    """The row must be zero, and long enough."""
    groups = min(digits >> 2, (4 * limbs - 1) // 15)
    for group in range(groups):
        low, high = _load64(start + 16 * group), _load64(start + 16 * group + 8)
        _store64(row + 15 * group, low & _MASK | low >> 32 << 30 | high << 60)
        _store64(row + 15 * group + 8, (high & _MASK) >> 4 | high >> 32 << 26)
    for i in range(4 * groups, digits):
        at, rest = row + (30 * i >> 3), _unit(start, i) << (30 * i & 7)
        while rest:
            _store8(at, _load8(at) | rest)
            at, rest = at + 1, rest >> 8


@inlined
def _put_int(values: int, index: int, row: int, limbs: int) -> bool:
    """values[index] = the int with these limbs. False if memory has run out."""
    bits = _bit_length(row, limbs, 32)
    digits = (bits + 29) // 30
    if bits < 64:  # The interpreter shares its small ints.
        number = _short_int(
            (_unit(row, 0) if bits else 0) | (_unit(row, 1) << 32 if bits > 32 else 0)
        )
    else:
        number = _blank_int(digits)
    if not number:
        _clear_error()
        return False
    if bits >= 64:
        start, groups = number + _DIGITS, min(digits >> 2, (4 * limbs - 1) // 15)
        for group in range(groups):
            low, high = _load64(row + 15 * group), _load64(row + 15 * group + 7)
            _store64(start + 16 * group, low & _MASK | (low >> 30 & _MASK) << 32)
            _store64(start + 16 * group + 8, high >> 4 & _MASK | (high >> 34 & _MASK) << 32)
        for i in range(4 * groups, digits):
            limb = 30 * i >> 5
            pair = _unit(row, limb) | (_unit(row, limb + 1) << 32 if limb + 1 < limbs else 0)
            _store32(start + 4 * i, pair >> (30 * i & 31) & _MASK)
    _set_item(values, index, number)
    return True


@_kernel_with_gil
def pack(rows: NDArray[np.uint32], values: int, int_type: int, mpz_type: int) -> bool:
    """Fill contiguous rows. False unless all items are natural numbers that fit."""
    limbs = rows.shape[1]
    if _length(values) != len(rows):
        return False
    for i in range(len(rows)):
        number, row = _item(values, i), int(np.int64(rows.ctypes.data)) + 4 * limbs * i
        is_mpz = _load64(number + _TYPE) == mpz_type
        if not is_mpz and _load64(number + _TYPE) != int_type:
            return False
        start, units, negative = _opened(number, is_mpz)
        if negative or _bit_length(start, units, 32 if is_mpz else 30) > 32 * limbs:
            return False
        for limb in range(limbs):
            _store32(row + 4 * limb, 0)
        if is_mpz:
            for limb in range(min(units, limbs)):
                _store32(row + 4 * limb, _unit(start, limb))
        else:
            _digits_to_limbs(row, limbs, start, units)
    return True


@_kernel_with_gil
def unpack(values: int, start: int, limbs: int) -> bool:
    """Fill a list with the ints of the contiguous rows at `start`. False if memory has run out."""
    done = 0
    while done < _length(values) and _put_int(values, done, start + 4 * limbs * done, limbs):
        done += 1
    return bool(done == _length(values))


@_kernel_with_gil
def all_below(values: int, bounds: int, kind: int, is_mpz: bool) -> bool:
    """Whether all are of one type, and 0 <= values[i] < bounds[i]. The positive bounds cycle."""
    period, place = _length(bounds), 0
    for i in range(_length(values)):
        number, bound = _item(values, i), _item(bounds, place)
        if _load64(number + _TYPE) != kind or _load64(bound + _TYPE) != kind:
            return False
        (x, units, negative), (y, most, _) = _opened(number, is_mpz), _opened(bound, is_mpz)
        if negative or units > most:
            return False
        if units == most:
            while units and _unit(x, units - 1) == _unit(y, units - 1):
                units -= 1
            if not units or _unit(x, units - 1) > _unit(y, units - 1):
                return False
        place = place + 1 if place + 1 < period else 0
    return True


@_kernel_with_gil
def longest(values: int, int_type: int, mpz_type: int) -> int:
    """The greatest bit length, or -1 unless all are ints. Natural mpz first become ints."""
    bits = 0
    for i in range(_length(values)):
        if _load64(_item(values, i) + _TYPE) == mpz_type:
            start, units, negative = _opened(_item(values, i), True)
            if negative or not _put_int(values, i, start, units):
                return -1
        number = _item(values, i)
        if _load64(number + _TYPE) != int_type:
            return -1
        start, units, _ = _opened(number, False)
        bits = max(bits, _bit_length(start, units, 30))
    return bits


def works(mpz: type) -> bool:
    """Whether objects are laid out as assumed here, and the kernels then agree with `to_bytes`."""
    if not (
        sys.implementation.name == "cpython"
        and sys.version_info < (3, 15)
        and not sysconfig.get_config_var("Py_GIL_DISABLED")
        and (sys.byteorder, sys.int_info[:2], int.__basicsize__) == ("little", (30, 4), _DIGITS)
        and mpz.__basicsize__ >= _DIGITS + 8
        and hasattr(ctypes.pythonapi, "_PyLong_New")
    ):
        return False
    sample = mpz(-(1 << 400))  # Its size must be in place before its pointer is followed.
    if ctypes.c_int32.from_address(id(sample) + _SIZE + 4).value != -7:
        return False
    values = [3**power for power in range(0, 200, 7)] + [0, (1 << 320) - 1]
    mixed, back = [*values, *map(mpz, values)], [None] * 2 * len(values)
    above = [value + 1 for value in values]
    rows = np.ones((len(mixed), 10), np.uint32)
    return bool(
        pack(rows, id(mixed), id(int), id(mpz))
        and rows.tobytes() == 2 * b"".join(value.to_bytes(40, "little") for value in values)
        and unpack(id(back), rows.ctypes.data, 10)
        and back == mixed
        and longest(id(mixed), id(int), id(mpz)) == 320
        and all_below(id(values), id(above), id(int), False)
        and not all_below(id(values), id(values), id(int), False)
    )
