"""Numbers as rows of limbs, which is how every kernel takes and returns them.

A batch is a C-contiguous uint32 array with one row for each number, least significant limb first.
"""

from collections.abc import Sequence
from itertools import cycle, repeat
from operator import index
from typing import Any, Literal

import gmpy2
import numpy as np
from numpy.typing import NDArray

from rsa_kernels.loading import load, sheltered
from rsa_lab.arithmetic.job import Reduction

Rows = NDArray[np.uint32]
LIMB_BITS = 32
_LITTLE: Literal["little"] = "little"
_FEW_LIMBS, _FEW_ITEMS = 512, 32
"""With less to convert or to check, Python's own means are about as quick as a kernel."""


def limb_count(bits: int) -> int:
    """The limbs that hold `bits` bits: an even number, so that a row also reads as 64-bit words."""
    return 2 * max(1, -(-bits // 64))


_loaded: list[Any] = []
"""Once it is asked for: rsa_kernels.cpython.ints, or None if that has stepped aside."""


def _kernels(worth_it: bool) -> Any:
    return _loaded[0] if worth_it and _loaded else None


def _as_list(values: Sequence[int]) -> list[int]:
    return values if type(values) is list else list(values)


def load_converters() -> None:
    """From now on convert by kernel. A back end asks with its own kernels, so GMP never waits."""
    if not _loaded:
        try:
            ints = load("rsa_kernels.cpython.ints")
            _loaded.append(ints if sheltered(ints.works)(gmpy2.mpz) else None)
        except Exception:  # A broken compiler is for the back end to report.
            _loaded.append(None)


def pack_ints(values: Sequence[int], limbs: int, out: Rows | None = None) -> Rows:
    """Non-negative ints or mpz as rows, in `out` if given; OverflowError if one does not fit."""
    shape = len(values), limbs
    rows = np.empty(shape, np.uint32) if out is None else out
    if out is not None and not (out.shape == shape and out.dtype == np.uint32 and out.flags.carray):
        raise ValueError(f"out must be a contiguous uint32 array of shape {shape}")
    if kernels := _kernels(rows.size >= _FEW_LIMBS):
        items = _as_list(values)
        if kernels.pack(rows, id(items), id(int), id(gmpy2.mpz)):
            return rows
    if limbs == 2:
        rows.view(np.uint64)[:, 0] = np.fromiter(map(index, values), np.uint64, len(values))
    elif len(values):
        each = map(int.to_bytes, map(index, values), repeat(4 * limbs), repeat(_LITTLE))
        rows.data.cast("B")[:] = b"".join(each)
    return rows


def unpack_ints(rows: Rows) -> list[int]:
    """Rows as ints."""
    rows = np.ascontiguousarray(rows, np.uint32)
    if rows.shape[1] == 2:
        return rows.view(np.uint64).ravel().tolist()
    if kernels := _kernels(rows.size >= _FEW_LIMBS):
        values = [0] * len(rows)
        if kernels.unpack(id(values), rows.ctypes.data, rows.shape[1]):
            return values
    records = rows.view(f"V{4 * rows.shape[1]}").ravel().tolist()
    return list(map(int.from_bytes, records, repeat(_LITTLE)))


def plain_ints(values: list[Any]) -> tuple[list[int], int] | None:
    """Ints or mpz as ints, and the longest's bits; or None, and Python must go through them."""
    if not (kernels := _kernels(len(values) >= _FEW_ITEMS)):
        return None
    converting = type(values[0]) is gmpy2.mpz
    items = list(values) if converting else values
    bits = kernels.longest(id(items), id(int), id(gmpy2.mpz) if converting else 0)
    return (items, bits) if bits >= 0 else None


def all_below(values: Sequence[int], moduli: Sequence[int]) -> bool:
    """Whether each value is in [0, its modulus)."""
    if (kernels := _kernels(len(values) >= _FEW_ITEMS)) and moduli:
        is_mpz = type(values[0]) is gmpy2.mpz
        items, bounds = _as_list(values), list(map(gmpy2.mpz, moduli) if is_mpz else moduli)
        if kernels.all_below(id(items), id(bounds), id(gmpy2.mpz if is_mpz else int), is_mpz):
            return True
    if len(moduli) == 1 and values:
        return min(values) >= 0 and max(values) < moduli[0]
    return all(0 <= x < n for x, n in zip(values, cycle(moduli)))


def pack_bytes(data: bytes, width: int, limbs: int) -> Rows:
    """Big-endian numbers of `width` bytes as rows of `limbs` limbs, which must hold them."""
    numbers = np.frombuffer(data, np.uint8).reshape(-1, width)
    padded = np.zeros((len(numbers), 4 * limbs), np.uint8)
    padded[:, 4 * limbs - width :] = numbers
    return padded.view(">u4")[:, ::-1].astype(np.uint32, order="C")


def unpack_bytes(rows: Rows, width: int) -> bytes:
    """Rows as big-endian numbers of `width` bytes; OverflowError if one does not fit."""
    numbers = resized(rows, max(rows.shape[1], -(-width // 4)))[:, ::-1]
    octets = numbers.astype(">u4", order="C").view(np.uint8)
    if octets[:, :-width].any():
        raise OverflowError(f"a residue does not fit in {width} bytes")
    return octets[:, -width:].tobytes()


def resized(rows: Rows, limbs: int) -> Rows:
    """The rows with zero limbs added at the top, or with their top limbs cut off."""
    if rows.shape[1] >= limbs:
        return np.ascontiguousarray(rows[:, :limbs])
    wider = np.zeros((len(rows), limbs), np.uint32)
    wider[:, : rows.shape[1]] = rows
    return wider


def digits_of(exponents: Sequence[int], width: int, places: int) -> NDArray[np.int64]:
    """A row for each exponent, with its digits of up to 16 bits, least significant first."""
    limbs = pack_ints(exponents, limb_count(places * width) + 2).astype(np.int64)
    limb, shift = np.divmod(np.arange(places) * width, 32)
    pairs = limbs[:, limb] | limbs[:, limb + 1] << 32
    digits: NDArray[np.int64] = pairs >> shift & (1 << width) - 1
    return digits


def reduced(values: Sequence[int], moduli: Sequence[int]) -> Sequence[int]:
    """Each value in [0, its modulus). Most are there already."""
    if all_below(values, moduli):
        return values
    # Python's own `%` takes quadratic time.
    return [x if 0 <= x < n else int(gmpy2.f_mod(x, n)) for x, n in zip(values, cycle(moduli))]


def uses_montgomery(moduli: Sequence[int], reduction: Reduction) -> bool:
    """Whether a kernel should reduce by Montgomery's method, the faster one, or by Barrett's."""
    all_odd = all(n & 1 for n in moduli)
    if reduction == "montgomery" and not all_odd:
        raise ValueError("Montgomery reduction needs odd moduli; use reduction='barrett'")
    return all_odd and reduction != "barrett"
