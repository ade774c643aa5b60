"""Recrypt: decrypt a ciphertext under encryption, which leaves a new one with less noise.

The secret is w = Σ x_k·R^(i_k) mod d, one share for each block k. With y_k = c·x_k·R^(i_k) mod d,

    [c·w] = Σ y_k - d·round(Σ y_k / d),  so the bit is  round(Σ (parity of y_k + y_k / d)) mod 2.

Anyone can work out that term, to a few bits, for every position i. The encrypted selectors pick
out the one at i_k, and an encrypted adder sums the picks.
"""

from itertools import zip_longest

import gmpy2
import numpy as np
from numpy.typing import NDArray

from rsa_lab.arithmetic.elements import Cycle, Elements, Prepared, concatenate, subset_sums
from rsa_lab.arithmetic.ring import Choices
from rsa_lab.schemes.fhe.parameters import BLOCKS, POSITIONS, PRECISION, SELECTORS

COLUMNS = PRECISION + 1
"""The bits of a term, least significant first; the last is the units bit."""
PAIRS = tuple(side[:POSITIONS] for side in np.triu_indices(SELECTORS, 1))
"""Position i is named by the selectors PAIRS[0][i] < PAIRS[1][i]."""
_GUARD_BITS = 64


class Recryptor:
    """The squashed key, held in the ring's own form, and the steps of Recrypt."""

    def __init__(self, ratio_bits: int, block_bases: Elements, selectors: Elements) -> None:
        self.ring, self.ratio_bits = block_bases.ring, ratio_bits
        self.block_bases = block_bases
        blocks = np.arange(BLOCKS * SELECTORS).reshape(BLOCKS, SELECTORS)
        self._prepared = [Prepared(selectors[block]) for block in blocks]

    def recrypt(self, ciphertexts: Elements) -> Elements:
        """One or more ciphertexts, which go through each step together.

        Only the first factors come back to the host. A device selects from one block while the
        host works out the terms of the next.
        """
        factors, count = self.first_factors(ciphertexts), len(ciphertexts)
        blocks = (factors[start : start + count] for start in range(0, len(factors), count))
        terms = (np.array(list(map(self.terms, block))) for block in blocks)
        return self.add_up([self.select(block, each) for block, each in enumerate(terms)])

    def first_factors(self, ciphertexts: Elements) -> list[int]:
        """c·x_k mod d for each block, and within a block for each ciphertext."""
        bases = self.block_bases[np.arange(BLOCKS).repeat(len(ciphertexts))]
        return (bases * Cycle(ciphertexts)).tolist()

    def terms(self, factor: int) -> NDArray[np.int64]:
        """For each y = factor·R^i mod d: (parity of y + y/d) mod 2, rounded, in units of 1/16.

        For i > 0, y = factor·R^i - q·d has the parity of q, since R is even and d odd. So the term
        is factor·R^i / d mod 2, and all of them are digits of the one quotient factor / d.
        """
        d = self.ring.moduli[0]
        last = (POSITIONS - 1) * self.ratio_bits
        places = last + COLUMNS + _GUARD_BITS
        unneeded = max(0, d.bit_length() - places)
        quotient = (gmpy2.mpz(factor >> unneeded) << places) // (d >> unneeded)
        quotient += (factor & 1) << places
        starts = range(_GUARD_BITS + last, _GUARD_BITS - 1, -self.ratio_bits)
        halves = (int(quotient[start : start + COLUMNS + 1]) for start in starts)
        return np.array([(half + 1) // 2 % (1 << COLUMNS) for half in halves], np.int64)

    def select(self, block: int, terms: NDArray[np.int64]) -> Elements:
        """The bits of the term at the block's secret position, encrypted.

        `terms` has a row for each ciphertext. The result has the lowest bit of each, then the next.
        """
        bits = (terms >> np.arange(COLUMNS)[:, None, None] & 1).reshape(-1, POSITIONS)
        chosen = np.zeros((len(bits), SELECTORS, SELECTORS), bool)
        chosen[:, PAIRS[0], PAIRS[1]] = bits
        return self._prepared[block].sums_of_products(self._prepared[block], chosen)

    def add_up(self, numbers: list[Elements]) -> Elements:
        """The sum of the encrypted terms, rounded, modulo 2, by grade-school addition.

        Bit j of the number of ones in a column is the column's elementary symmetric polynomial of
        degree 2^j, modulo 2. That is its carry into the column j places up.
        """
        bits, width = concatenate(numbers), len(numbers[0]) // COLUMNS
        places = np.arange(len(bits)).reshape(-1, COLUMNS, width)
        columns = [[bits[places[:, j].ravel()]] for j in range(COLUMNS)]
        digits = []
        for place, parts in enumerate(columns):
            degrees = [1 << j for j in range(COLUMNS - place)]
            column = concatenate(parts)
            count = self._symmetric(column, [k for k in degrees if k * width <= len(column)], width)
            digit, *carries = (count[j : j + width] for j in range(0, len(count), width))
            digits.append(digit)
            for higher, carry in zip(columns[place + 1 :], carries, strict=False):
                higher.append(carry)
        return digits[-1] + digits[-2]

    def _symmetric(self, values: Elements, degrees: list[int], width: int) -> Elements:
        """The elementary symmetric polynomials e_k of `values`, for k in `degrees`.

        Groups merge in pairs, all the pairs of a round at once. A group lists where in `values`
        its e_1, e_2, ... lie, and e_k(A ∪ B) = e_k(A) + e_k(B) + Σ e_i(A)·e_(k-i)(B).

        Each value is `width` residues in a row, one for each ciphertext, and those never mix.
        """
        same = np.eye(width, dtype=bool)
        if degrees == [1]:
            return subset_sums(values, np.tile(same, len(values) // width))
        groups = [[index] for index in range(len(values) // width)]
        while len(groups) > 1:
            wanted = degrees if len(groups) == 2 else list(range(1, degrees[-1] + 1))
            groups, linear, cross = _merge_pairs(groups, wanted, len(values) // width)
            linear, cross = np.kron(linear, same), np.kron(cross, same & same[:, None])
            prepared = Prepared(values)
            values = subset_sums(values, linear) + prepared.sums_of_products(prepared, cross)
        return values


def _merge_pairs(
    groups: list[list[int]], degrees: list[int], count: int
) -> tuple[list[list[int]], Choices, Choices]:
    """The merged groups, and which of the `count` old values and products make each new value."""
    merged: list[list[int]] = []
    linear: list[Choices] = []
    cross: list[Choices] = []
    for left, right in zip_longest(groups[::2], groups[1::2], fillvalue=()):
        degree = np.zeros((2, count), int)
        for side, group in enumerate((left, right)):
            degree[side, list(group)] = range(1, len(group) + 1)
        both = np.outer(degree[0] > 0, degree[1] > 0) * np.add.outer(*degree)
        merged.append([])
        for k in degrees:
            if k <= len(left) + len(right):
                merged[-1].append(len(linear))
                linear.append((degree == k).any(axis=0))
                cross.append(both == k)
    return merged, np.array(linear), np.array(cross)
