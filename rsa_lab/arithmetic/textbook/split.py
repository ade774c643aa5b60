"""One exponentiation on several threads: Ayub et al.'s loop, and square-and-multiply."""

import ctypes
import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from ctypes import c_char_p, c_int, c_size_t, c_void_p
from itertools import pairwise
from typing import cast

import gmpy2
import numpy as np

from rsa_kernels.textbook import split
from rsa_lab.arithmetic.host.ring import HostRing
from rsa_lab.arithmetic.job import MAX_POWER_BITS
from rsa_lab.arithmetic.limbs import Rows, limb_count, pack_ints
from rsa_lab.arithmetic.textbook.backend import TextbookBackend
from rsa_lab.arithmetic.textbook.schoolbook import Schoolbook
from rsa_lab.arithmetic.threads import in_pieces

MAX_LINEAR_EXPONENT = 10_000_000
_PIPELINE_STAGES = 12

# gmpy2 holds the GIL between products, so the loop calls the GMP that it has loaded.
_GMP = ctypes.CDLL(gmpy2.gmpy2.__file__)
_OPERATION = ctypes.CFUNCTYPE(None, c_size_t, c_size_t, c_size_t)
_MULTIPLY, _REDUCE = _OPERATION(("__gmpz_mul", _GMP)), _OPERATION(("__gmpz_mod", _GMP))
_FROM_TEXT = ctypes.PYFUNCTYPE(c_int, c_void_p, c_char_p, c_int)(("__gmpz_init_set_str", _GMP))
_TO_TEXT = ctypes.PYFUNCTYPE(None, c_char_p, c_int, c_void_p)(("__gmpz_get_str", _GMP))
_FREE = ctypes.PYFUNCTYPE(None, c_void_p)(("__gmpz_clear", _GMP))
_MPZ_BYTES = 256
"""An mpz_t takes 16. The rest keeps two threads from writing to one cache line."""


def shares(exponent: int, parts: int) -> list[int]:
    """`parts` numbers that differ by at most 1 and sum to the exponent."""
    quotient, remainder = divmod(exponent, parts)
    return [quotient + (part < remainder) for part in range(parts)]


def split_linear(base: int, exponent: int, modulus: int, *, threads: int) -> int:
    """base^exponent mod modulus, each thread making one product for each unit of its share.

    The products are GMP's, as in Ayub et al.'s program: dearer ones would hide what threads cost.
    """
    _check(exponent, modulus, threads)
    if exponent > MAX_LINEAR_EXPONENT:
        raise ValueError(
            f"repeated multiplication takes exponents up to {MAX_LINEAR_EXPONENT:,}, and this one "
            f"has {exponent.bit_length():,} bits; use square-and-multiply"
        )

    parts = shares(exponent, threads)

    def work(start: int, stop: int) -> int:
        with _mpz(1) as x, _mpz(base) as a, _mpz(modulus) as n:
            split.multiply_repeatedly(x, a, n, sum(parts[start:stop]), _MULTIPLY, _REDUCE)
            digits = ctypes.create_string_buffer(modulus.bit_length() // 4 + 3)
            _TO_TEXT(digits, 16, x)
            return int(digits.value, 16)

    # A share is called long, so that it gets its thread whether or not that pays.
    return math.prod(in_pieces(work, threads, threads=threads, seconds_each=1)) % modulus


@contextmanager
def _mpz(value: int) -> Iterator[int]:
    """The address of an integer of GMP's own that holds `value`."""
    room = ctypes.create_string_buffer(_MPZ_BYTES)
    _FROM_TEXT(room, f"{value:x}".encode(), 16)
    try:
        yield ctypes.addressof(room)
    finally:
        _FREE(room)


def split_binary(base: int, exponent: int, modulus: int, *, threads: int) -> int:
    """base^exponent mod modulus, each thread taking its share by square-and-multiply."""
    ring = _ring(exponent, modulus, threads)
    parts = ring.power(ring.from_ints([base] * threads), shares(exponent, threads))
    return math.prod(ring.to_ints(parts)) % modulus


def pipelined(base: int, exponent: int, modulus: int, *, threads: int) -> int:
    """base^exponent mod modulus from right to left: one thread squares while a second multiplies.

    The method is Pearson's, Chiou's, and Sepahvandi et al.'s, as Ayub et al. survey them.
    Two thirds of the products are squarings, so the gain is at most 1.5, and a third thread idles.
    """
    ring, bits = _ring(exponent, modulus, threads), exponent.bit_length()
    a, x = ring.from_ints([base]), ring.from_ints([1])
    [e] = pack_ints([exponent], limb_count(bits))
    squares = np.empty((bits, ring.limbs), np.uint32)
    edges = [bits * stage // _PIPELINE_STAGES for stage in range(_PIPELINE_STAGES + 1)]

    def multiply(start: int, stop: int) -> None:
        split.multiply_squares(x[0], squares, e, ring.using(Schoolbook).constants, start, stop)

    with ThreadPoolExecutor(1) as second_thread:
        handed_over = []
        for start, stop in pairwise(edges):
            split.fill_squares(squares, a[0], ring.using(Schoolbook).constants, start, stop)
            if threads > 1:
                handed_over.append(second_thread.submit(multiply, start, stop))
            else:
                multiply(start, stop)
        for stage in handed_over:
            stage.result()
    return ring.to_ints(x)[0]


def _ring(exponent: int, modulus: int, threads: int) -> HostRing[Rows]:
    _check(exponent, modulus, threads)
    return cast("HostRing[Rows]", TextbookBackend(threads).ring([modulus]))


def _check(exponent: int, modulus: int, threads: int) -> None:
    if exponent < 0 or modulus < 1 or threads < 1:
        raise ValueError("the exponent must not be negative, and modulus and threads be positive")
    if (bits := modulus.bit_length()) > MAX_POWER_BITS:
        raise ValueError(f"the modulus may have at most {MAX_POWER_BITS:,} bits, not {bits:,}")
