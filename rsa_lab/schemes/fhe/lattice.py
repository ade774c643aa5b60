"""The ideal lattice behind a key pair: a secret polynomial v, boiled down to three integers."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import gmpy2

from rsa_lab.arithmetic.elements import residues
from rsa_lab.arithmetic.ring import Backend
from rsa_lab.schemes.fhe.parameters import COEFFICIENT_BITS

Polynomial = list[int]
"""The coefficients, constant first, of a polynomial modulo x^m + 1, where m is their number."""


@dataclass(frozen=True, repr=False)
class Lattice:
    generator: Polynomial
    """v."""
    determinant: int
    """d, the resultant of v and x^n + 1. It is odd."""
    root: int
    """r, with v(r) = 0 and r^n = -1 modulo d."""
    secret: int
    """w, an odd coefficient of the polynomial d / v."""


def centred(residue: int, modulus: int) -> int:
    """A residue in [0, modulus) moved to [-modulus/2, modulus/2)."""
    return residue if 2 * residue < modulus else residue - modulus


def draw_lattice(dimension: int, source: random.Random, backend: Backend) -> Lattice:
    """Draw polynomials until one has a root modulo its determinant; most do."""
    while True:
        half = 1 << (COEFFICIENT_BITS - 1)
        v = [source.getrandbits(COEFFICIENT_BITS) - half for _ in range(dimension)]
        v[0] ^= ~sum(v) & 1  # An odd sum makes d odd.
        d, w0, w1 = scaled_inverse(v, backend)
        try:
            inverse = int(gmpy2.invert(w1, d))
        except ZeroDivisionError:
            continue
        # Up to sign, multiplying by r modulo d steps through the coefficients of d / v.
        # As d is odd, so is one of them.
        coefficient = residues(backend.ring([d]), [w0])
        root = coefficient * inverse
        while (w := centred(coefficient.tolist()[0], d)) % 2 == 0:
            coefficient *= root
        return Lattice(v, d, root.tolist()[0], w)


def scaled_inverse(v: Polynomial, backend: Backend) -> tuple[int, int, int]:
    """d, and the first two coefficients of d / v.

    They are the constant terms of 1/v and of (1/x)/v, times d. Multiplying a fraction above and
    below by v(-x) makes its denominator even, so only the even part of the numerator bears on the
    constant term, and the degree halves. At degree 0 the denominator is d.
    """
    zeros = [0] * (len(v) - 1)
    parts = [v, [1, *zeros], [*zeros, -1]]
    while len(parts[0]) > 1:
        mirrored = [-c if i % 2 else c for i, c in enumerate(parts[0])]
        parts = [product[::2] for product in _products(parts, mirrored, backend)]
    (d,), (w0,), (w1,) = parts
    return d, w0, w1


def _products(factors: Sequence[Polynomial], g: Polynomial, backend: Backend) -> list[Polynomial]:
    """Each factor times g, by Kronecker's substitution of a large power of two for x."""
    m = len(g)
    longest = max(c.bit_length() for f in factors for c in f)
    slot = longest + max(map(int.bit_length, g)) + m.bit_length() + 1
    half = 1 << (slot - 1)  # Added to every slot, it keeps signs from borrowing between them.

    def evaluated(f: Polynomial) -> int:
        return int(gmpy2.pack([c + half for c in f], slot) - gmpy2.pack([half] * m, slot))

    values, shared = list(map(evaluated, factors)), evaluated(g)
    sizes = backend.multiply(list(map(abs, values)), [abs(shared)])
    offset, products = gmpy2.pack([half] * 2 * m, slot), []
    for value, size in zip(values, sizes, strict=True):
        slots = gmpy2.unpack(offset + (size if (value < 0) == (shared < 0) else -size), slot)
        products.append([int(low - high) for low, high in zip(slots[:m], slots[m:], strict=True)])
    return products
