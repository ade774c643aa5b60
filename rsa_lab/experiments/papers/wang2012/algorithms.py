"""Encrypt and Recrypt as the paper describes them. `rsa_lab.fhe` has faster ways."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from gmpy2 import mpz
from numpy.typing import NDArray

from rsa_lab.arithmetic.elements import (
    Cycle,
    Elements,
    concatenate,
    residues,
    subset_sums,
)
from rsa_lab.arithmetic.ring import Choices
from rsa_lab.schemes.fhe.encryption import Noise
from rsa_lab.schemes.fhe.parameters import BLOCKS, SELECTORS
from rsa_lab.schemes.fhe.recryption import COLUMNS, PAIRS

_LEADING_BITS = 80
"""Of a factor and of d: ample for a quotient of five bits."""


def encrypt_by_halves(bit: int, noise: Noise, root: Elements) -> Elements:
    """bit + 2·u(r) by Gentry and Halevi's recursion (section III-A), which stores no powers."""
    value, _ = _evaluate(noise, root)
    return value + value + bit


def _evaluate(polynomials: Noise, root: Elements) -> tuple[Elements, Elements]:
    """The values at r of k polynomials with m coefficients each, and r^m unless k is 1.

    Halving them saves m/2 powers of r and costs k + 1 products, so it goes on while m > 2k.
    """
    count, length = polynomials.shape
    if length > 2 * count:
        halves, power = _evaluate(polynomials.reshape(2 * count, -1), root)
        values = halves[0::2] + halves[1::2] * Cycle(power)
        return values, power * power if count > 1 else power
    powers = [residues(root.ring, [1]), root]
    while len(powers) <= length:
        powers.append(powers[-1] * root)
    terms = concatenate(powers[:length])
    return subset_sums(terms, polynomials > 0) - subset_sums(terms, polynomials < 0), powers[-1]


class FactorRecryptor:
    """The steps of Recrypt in section III-B, with every product reduced.

    A block is Σ_a η_a · Σ_b η_b · (bits of the factor at position (a, b)). Call the positions that
    share an a a row. `select` only queues a row's sums and products on a device, so the host is
    already at the next row's factors while they are computed.
    """

    def __init__(self, ratio_bits: int, block_bases: Elements, selectors: Elements) -> None:
        self._ratio, self._bases = mpz(1) << ratio_bits, block_bases
        self._d = mpz(block_bases.ring.moduli[0])
        self._selectors = [selectors[k * SELECTORS : (k + 1) * SELECTORS] for k in range(BLOCKS)]

    def first_factors(self, ciphertext: Elements) -> list[int]:
        """c·x_k mod d for each block: all that Recrypt reads back from a device."""
        return (self._bases * Cycle(ciphertext)).tolist()

    def rows(self, first_factor: int) -> Iterator[Choices]:
        """The factor loop, factor = factor·R mod d. For each row, which η_b each bit adds up."""
        factor = mpz(first_factor)
        for a in range(PAIRS[0][-1] + 1):
            terms: NDArray[np.int64] = np.zeros(SELECTORS, np.int64)
            for b in PAIRS[1][PAIRS[0] == a]:
                terms[b] = self._term(factor)
                factor = factor * self._ratio % self._d
            yield (terms >> np.arange(COLUMNS)[:, None] & 1).astype(bool)

    def _term(self, factor: mpz) -> int:
        """(parity + factor / d) mod 2, rounded, in units of 1/16."""
        unneeded = self._d.bit_length() - _LEADING_BITS
        halves = (factor >> unneeded << COLUMNS) // (self._d >> unneeded)
        return int((halves + 1) // 2 + (factor.is_odd() << COLUMNS - 1)) % (1 << COLUMNS)

    def select(self, block: int, rows: Iterable[Choices]) -> Elements:
        """The bits of the term at the block's secret position, encrypted."""
        eta = self._selectors[block]
        products = (subset_sums(eta, row) * Cycle(eta[[a]]) for a, row in enumerate(rows))
        return sum(products, next(products))

    def add_up(self, numbers: Sequence[Elements]) -> Elements:
        """Their sum, rounded, modulo 2, by grade-school addition in O(s²) products.

        A column's carry j places up is its elementary symmetric polynomial of degree 2^j.
        """
        columns = [[number[[place]] for number in numbers] for place in range(COLUMNS)]
        digits = []
        for place, column in enumerate(columns):
            reach = min(COLUMNS - place, len(column).bit_length())
            symmetric = _symmetric(column, 1 << reach - 1)
            digits.append(symmetric[[0]])
            for j in range(1, reach):
                columns[place + j].append(symmetric[[(1 << j) - 1]])
        return digits[-1] + digits[-2]


def _symmetric(bits: Sequence[Elements], degree: int) -> Elements:
    """e_1 to e_degree of the bits. Each further bit x turns e_k into e_k + x·e_(k-1)."""
    known, zero = bits[0], residues(bits[0].ring, [0])
    for x in bits[1:]:
        raised = concatenate([x, known[: degree - 1] * Cycle(x)]) if degree > 1 else x
        known = raised + (known if len(known) == degree else concatenate([known, zero]))
    return known
