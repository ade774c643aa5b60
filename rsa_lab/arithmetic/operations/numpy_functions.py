"""What NumPy may do with `Residues`: each answer is exact, or else a TypeError.

Left to itself NumPy would round the items to floats, or let their sums wrap around at 2^64.
Arrays are typed as Any here, since the module that defines them imports this one.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from rsa_lab.arithmetic.operands import as_mask

_READING = (
    *(np.shape, np.ndim, np.size, np.atleast_1d, np.unique),
    *(np.all, np.any, np.count_nonzero, np.nonzero, np.flatnonzero),
    *(np.min, np.max, np.argmin, np.argmax, np.argsort),
)
"""These compute no new number, so they may see the items as plain ints."""
_MOVING = (np.copy, np.delete, np.flip, np.ravel, np.repeat, np.roll, np.take, np.tile)
"""These pick items by their places alone, so they can be applied to the indices."""


def exact_array(values: list[int], dtype: DTypeLike | None) -> NDArray[Any]:
    """An array of Python's own ints, or of a `dtype` that changes none of them."""
    items = np.array(values, object)
    if dtype is None:
        return items
    with suppress(OverflowError, ValueError), np.errstate(over="ignore"):
        if (cast := items.astype(dtype)).dtype.kind in "biufOSU" and [*map(int, cast)] == values:
            return cast
    raise TypeError(f"{np.dtype(dtype)} cannot hold these residues exactly; use dtype=object")


def apply(x: Any, function: Callable[..., Any], args: Any, options: Any) -> Any:
    """function(*args, **options), where x is the first of our arrays among the arguments."""
    if function in _MODULAR:
        return _MODULAR[function](x, *args, **options)
    if len(args) in (1, 2) and args[0] is x and "out" not in options:  # An `out` could round.
        if function in _READING:
            return function(np.array(x), *args[1:], **options)
        if function in _MOVING:
            return x[function(np.arange(len(x)), *args[1:], **options)]
    raise TypeError(
        f"numpy.{function.__name__} does not work modulo n; np.array(x) gives the plain integers"
    )


def _check(axis: int | None, options: dict[str, Any]) -> None:
    if axis not in (None, 0, -1):
        raise TypeError(f"Residues have one dimension, so there is no axis {axis}")
    for name, value in options.items():
        if value is not None:
            raise TypeError(f"NumPy's option {name}= does not work on Residues")


def _sum(x: Any, a: Any, axis: int | None = None, **options: Any) -> Any:
    _check(axis, options)
    return x.sum()


def _prod(x: Any, a: Any, axis: int | None = None, **options: Any) -> Any:
    _check(axis, options)
    return x.prod()


def _dot(_: Any, a: Any, b: Any) -> Any:
    return (a * b).sum() if np.ndim(a) and np.ndim(b) else a * b


def _array_equal(x: Any, a1: Any, a2: Any) -> bool:
    other = a2 if a1 is x else a1
    return np.shape(other) == (len(x),) and bool((x == other).all())


def _sort(x: Any, a: Any, axis: int | None = None, **options: Any) -> Any:
    _check(axis, options)
    return x[np.argsort(x)]


def _where(x: Any, mask: Any, *choices: Any) -> Any:
    if not choices:
        return np.nonzero(x)
    a, b = choices
    if isinstance(a, type(x)):
        return a.where(mask, b)
    if isinstance(b, type(x)):
        return b.where(~as_mask(mask, len(b)), a)
    raise TypeError("Residues are no mask for other arrays; use x != 0")


def _concatenate(x: Any, parts: Any, axis: int | None = None, **options: Any) -> Any:
    _check(axis, options)
    if not all(isinstance(part, type(x)) for part in parts):
        raise TypeError("Residues can be joined only to other Residues")
    moduli = [n for part in parts for n in np.resize(np.array(part.modulus, object), len(part))]
    return x._like([value for part in parts for value in part], moduli) if moduli else x


_MODULAR: dict[Callable[..., Any], Callable[..., Any]] = {
    np.array_equal: _array_equal,
    np.concatenate: _concatenate,
    np.dot: _dot,
    np.prod: _prod,
    np.sort: _sort,
    np.sum: _sum,
    np.where: _where,
}
"""Each takes one of our arrays and then NumPy's arguments."""
