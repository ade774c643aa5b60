"""The product of many powers, for a fraction of what the powers themselves would cost.

Exponents are cut into digits of w bits, and the squarings are shared: with P_j the product of all
base^(digit j), the result is Π P_j^(2^(w·j)). There are two ways to find the P_j.
"""

import math
from collections.abc import Sequence

import gmpy2
import numpy as np

from rsa_lab.arithmetic.chunks import in_chunks
from rsa_lab.arithmetic.limbs import digits_of
from rsa_lab.arithmetic.operations.powers import like_lengths
from rsa_lab.arithmetic.ring import Batch, Indices, Ring

_MOST_BITS_AT_A_TIME = 1 << 24
_MOST_TABLE_BITS = 1 << 29


def multi_power(ring: Ring, bases: Batch, exponents: Sequence[int]) -> int:
    """Π bases[i]^exponents[i] under one modulus. No exponent is negative."""
    (modulus,), product = ring.moduli, gmpy2.mpz(1)
    for group in like_lengths(exponents):
        own = [exponents[i] for i in group.tolist()]
        if bits := max(own).bit_length():

            def start(part: slice, group: Indices = group, own: list[int] = own) -> int:
                whole = len(group[part]) == len(bases)
                return _like(ring, bases if whole else ring.take(bases, group[part]), own[part])

            for factor in in_chunks(start, len(own), max(1, _MOST_BITS_AT_A_TIME // bits)):
                product = product * factor % modulus
    return int(product % modulus)


def _like(ring: Ring, bases: Batch, exponents: Sequence[int]) -> int:
    count, bits = len(bases), max(max(exponents).bit_length(), 1)
    plans = []
    for width in range(1, 17):
        places = -(-bits // width)
        for way, entries in (_by_buckets, places << width), (_interleaved, count << width):
            if width == 1 or entries * ring.bits <= _MOST_TABLE_BITS:
                plans.append(
                    (count * places + entries * (1.5 if way is _by_buckets else 1), width, way)
                )
    _, width, way = min(plans, key=lambda plan: plan[0])
    factors, step = way(ring, bases, digits_of(exponents, width, -(-bits // width)), width)
    product, modulus = gmpy2.mpz(1), gmpy2.mpz(ring.moduli[0])
    for factor in reversed(factors):
        for _ in range(step):
            product = product * product % modulus
        product = product * factor % modulus
    return int(product)


def _interleaved(ring: Ring, bases: Batch, digits: Indices, width: int) -> tuple[list[int], int]:
    """Straus's way, for few bases: each has a table of its powers. Gives the P_j, and w."""
    count, places = digits.shape
    table, step = ring.settle(ring.from_ints([1] * count)), bases
    for _ in range(width):  # Entry d·count + i is bases[i]^d. Each round doubles the d covered.
        table, step = (
            ring.concatenate([table, ring.multiply(table, step)]),
            ring.multiply(step, step),
        )
    picks = (digits.T * count + np.arange(count)).ravel()
    return ring.to_ints(ring.picked_products(table, picks, np.full(places, count))), width


def _by_buckets(ring: Ring, bases: Batch, digits: Indices, width: int) -> tuple[list[int], int]:
    """Pippenger's way, for many: bucket (j, d) is the product of the bases whose digit j is d.

    The odd buckets of a place together give its lowest bit's factor. Merging neighbours then
    halves every d. So this gives a factor for each bit, and 1.
    """
    places = digits.shape[1]
    item, place = np.nonzero(digits)
    keys = place << width | digits[item, place]
    sizes = np.bincount(keys, minlength=places << width)
    buckets = ring.picked_products(bases, item[np.argsort(keys)], sizes)
    by_bit = []
    for _ in range(width):
        odd = np.arange(1, len(buckets), 2)
        by_bit.append(ring.to_ints(products_of_runs(ring, buckets, odd, places)))
        buckets = ring.picked_products(buckets, np.arange(len(buckets)), np.full(len(odd), 2))
    return [factor for factors in zip(*by_bit, strict=True) for factor in factors], 1


def products_of_runs(ring: Ring, batch: Batch, picks: Indices, runs: int) -> Batch:
    """The product of each of that many equal runs of the picked items, as a tree of two levels."""
    length = len(picks) // runs
    if length > 64:
        width = math.isqrt(length)
        edges = np.arange(width + 1) * length // width
        batch = ring.picked_products(batch, picks, np.tile(np.diff(edges), runs))
        picks, length = np.arange(len(batch)), width
    return ring.picked_products(batch, picks, np.full(runs, length))
