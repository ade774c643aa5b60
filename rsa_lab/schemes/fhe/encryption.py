"""Encrypt: c = bit + 2·u(r) mod d, for a random polynomial u with coefficients -1, 0 and 1."""

import random
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rsa_lab.arithmetic.elements import (
    Cycle,
    Elements,
    Prepared,
    concatenate,
    residues,
    subset_sums,
)
from rsa_lab.arithmetic.ring import Ring
from rsa_lab.schemes.fhe.parameters import NOISE_TERMS

Noise = NDArray[np.int8]
"""One row of n coefficients for each bit."""
NoiseSource = Callable[[int, int, random.Random], Noise]


def sparse_noise(count: int, dimension: int, source: random.Random) -> Noise:
    """Noise light enough that two recrypted bits can still be multiplied."""
    noise = np.zeros((count, dimension), np.int8)
    for row in noise:
        row[source.sample(range(dimension), NOISE_TERMS)] = source.choices((-1, 1), k=NOISE_TERMS)
    return noise


def printed_noise(count: int, dimension: int, source: random.Random) -> Noise:
    """Noise as Wang et al. print it: half of the coefficients are not zero."""
    entries = source.choices((-1, 0, 0, 1), k=count * dimension)
    return np.array(entries, np.int8).reshape(count, dimension)


class Encryptor:
    """Stored powers of r, and two ways to evaluate u with them.

    Both cut u into windows of w coefficients: 2·u(r) = Σ a_j·r^(wj), with a_j = Σ 2·u_(wj+i)·r^i.
    """

    def __init__(self, ring: Ring, root: int, dimension: int, window: int) -> None:
        self.ring, self.window, self.windows = ring, window, dimension // window
        powers = self._powers(residues(ring, [root]), window + 1)
        self.stride = powers[[window]]
        """r^w."""
        doubled = (powers + powers)[:window]
        self.steps = concatenate([doubled, residues(ring, [0] * window) - doubled])
        """2·r^i for i < w, then their negatives."""

    @classmethod
    def smallest(cls, ring: Ring, root: int, dimension: int) -> "Encryptor":
        """A window near the square root of n stores the fewest powers."""
        return cls(ring, root, dimension, window=1 << (dimension.bit_length() - 1) // 2)

    def by_windows(self, bit: int, noise: Noise) -> Elements:
        """One bit as in the paper: additions give each a_j, and Horner's rule n/w - 1 products."""
        sums = subset_sums(self.steps, self._chosen(noise)[0])
        total = sums[[self.windows - 1]]
        for j in reversed(range(self.windows - 1)):
            total = total * self.stride + sums[[j]]
        return total + bit

    def batched(self, bits: Sequence[int], noise: Noise) -> Elements:
        """Many bits, each as one sum of products of constants, which is reduced just once."""
        strides, steps = self._prepared
        return strides.sums_of_products(steps, self._chosen(noise)) + self._bits[list(bits)]

    @cached_property
    def _prepared(self) -> tuple[Prepared, Prepared]:
        return Prepared(self._powers(self.stride, self.windows)), Prepared(self.steps)

    @cached_property
    def _bits(self) -> Elements:
        return residues(self.ring, [0, 1])

    def _chosen(self, noise: Noise) -> NDArray[np.bool_]:
        """For each bit and window, which of `steps` add up to a_j."""
        windows = noise.reshape(-1, self.windows, self.window)
        return np.concatenate([windows > 0, windows < 0], axis=2)

    def _powers(self, base: Elements, count: int) -> Elements:
        """The first `count` powers of one residue, by doubling their number."""
        powers = residues(self.ring, [1])
        while (known := len(powers)) < count:
            jump = powers[[known - 1]] * base
            powers = concatenate([powers, powers[: count - known] * Cycle(jump)])
        return powers
