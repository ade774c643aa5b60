"""One exponentiation on several threads, on the textbook kernels."""

import math
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import cast

import numpy as np

from rsa_kernels.textbook import split
from rsa_lab.arithmetic.limbs import Rows, check_power_limit, limb_count, pack_ints
from rsa_lab.arithmetic.textbook import TextbookBackend
from rsa_lab.arithmetic.textbook_ring import TextbookRing

MAX_LINEAR_EXPONENT = 10_000_000
_PIPELINE_STAGES = 12


def shares(exponent: int, parts: int) -> list[int]:
    """`parts` numbers that differ by at most 1 and sum to the exponent."""
    quotient, remainder = divmod(exponent, parts)
    return [quotient + (part < remainder) for part in range(parts)]


def split_linear(base: int, exponent: int, modulus: int, *, threads: int) -> int:
    """base^exponent mod modulus, each thread making one product for each unit of its share."""
    ring = _ring(exponent, modulus, threads)
    if exponent > MAX_LINEAR_EXPONENT:
        raise ValueError(
            f"repeated multiplication takes exponents up to {MAX_LINEAR_EXPONENT:,}, and this one "
            f"has {exponent.bit_length():,} bits; use square-and-multiply"
        )
    [a] = ring.from_ints([base])

    def work(share: int) -> Rows:
        x = ring.from_ints([1])  # Each thread's own, so that no two write to one cache line.
        split.multiply_repeatedly(x[0], a, share, ring.constants)
        return x

    own, *others = shares(exponent, threads)
    with ThreadPoolExecutor(threads) as pool:
        pending = pool.map(work, others)
        parts = ring.concatenate([work(own), *pending])
    return math.prod(ring.to_ints(parts)) % modulus


def split_binary(base: int, exponent: int, modulus: int, *, threads: int) -> int:
    """base^exponent mod modulus, each thread taking its share by square-and-multiply."""
    ring = _ring(exponent, modulus, threads)
    parts = ring.power(ring.from_ints([base] * threads), shares(exponent, threads))
    return math.prod(ring.to_ints(parts)) % modulus


def pipelined(base: int, exponent: int, modulus: int, *, threads: int) -> int:
    """base^exponent mod modulus from right to left: one thread squares while a second multiplies.

    Two thirds of the products are squarings, so the gain is at most 1.5, and a third thread idles.
    """
    ring, bits = _ring(exponent, modulus, threads), exponent.bit_length()
    a, x = ring.from_ints([base]), ring.from_ints([1])
    [e] = pack_ints([exponent], limb_count(bits))
    squares = np.empty((bits, ring.limbs), np.uint32)
    edges = [bits * stage // _PIPELINE_STAGES for stage in range(_PIPELINE_STAGES + 1)]

    def multiply(start: int, stop: int) -> None:
        split.multiply_squares(x[0], squares, e, ring.constants, start, stop)

    with ThreadPoolExecutor(1) as second_thread:
        handed_over = []
        for start, stop in pairwise(edges):
            split.fill_squares(squares, a[0], ring.constants, start, stop)
            if threads > 1:
                handed_over.append(second_thread.submit(multiply, start, stop))
            else:
                multiply(start, stop)
        for stage in handed_over:
            stage.result()
    return ring.to_ints(x)[0]


def _ring(exponent: int, modulus: int, threads: int) -> TextbookRing:
    if exponent < 0 or modulus < 1 or threads < 1:
        raise ValueError("the exponent must not be negative, and modulus and threads be positive")
    backend = TextbookBackend(threads)
    check_power_limit(modulus.bit_length(), backend)
    return cast(TextbookRing, backend.ring([modulus]))
