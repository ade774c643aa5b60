"""Encrypt: c = bit + 2·u(r) mod d, for a random polynomial u with coefficients -1, 0 and 1."""

import random
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Generic

import numpy as np
from numpy.typing import NDArray

from rsa_lab.arithmetic.ring import Batch, Ring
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


class Encryptor(Generic[Batch]):
    """Stored powers of r, and two ways to evaluate u with them.

    Both cut u into windows of w coefficients: 2·u(r) = Σ a_j·r^(wj), with a_j = Σ 2·u_(wj+i)·r^i.
    """

    def __init__(self, ring: Ring[Batch], root: int, dimension: int, window: int) -> None:
        self.ring, self.window, self.windows = ring, window, dimension // window
        powers = self._powers(ring.from_ints([root]), window + 1)
        self.stride = ring.take(powers, np.array([window]))
        """r^w."""
        doubled = ring.take(ring.add(powers, powers), np.arange(window))
        negated = ring.subtract(ring.from_ints([0] * window), doubled)
        self.steps = ring.concatenate([doubled, negated])
        """2·r^i for i < w, then their negatives."""

    def by_windows(self, bit: int, noise: Noise) -> Batch:
        """One bit as in the paper: additions give each a_j, and Horner's rule n/w - 1 products."""
        ring = self.ring
        sums = ring.subset_sums(self.steps, self._chosen(noise)[0])
        total = ring.take(sums, np.array([self.windows - 1]))
        for j in reversed(range(self.windows - 1)):
            total = ring.add(ring.multiply(total, self.stride), ring.take(sums, np.array([j])))
        return ring.add(total, ring.from_ints([bit]))

    def batched(self, bits: Sequence[int], noise: Noise) -> Batch:
        """Many bits, each as one sum of products of constants, which is reduced just once."""
        masks = self.ring.sums_of_products(*self._prepared, self._chosen(noise))
        return self.ring.add(masks, self.ring.take(self._bits, np.array(bits, np.intp)))

    @cached_property
    def _prepared(self) -> tuple[Any, Any]:
        strides = self._powers(self.stride, self.windows)
        return self.ring.prepare(strides), self.ring.prepare(self.steps)

    @cached_property
    def _bits(self) -> Batch:
        return self.ring.from_ints([0, 1])

    def _chosen(self, noise: Noise) -> NDArray[np.bool_]:
        """For each bit and window, which of `steps` add up to a_j."""
        windows = noise.reshape(-1, self.windows, self.window)
        return np.concatenate([windows > 0, windows < 0], axis=2)

    def _powers(self, base: Batch, count: int) -> Batch:
        """The first `count` powers of one residue, by doubling their number."""
        ring = self.ring
        powers = ring.from_ints([1])
        while (known := len(powers)) < count:
            jump = ring.multiply(ring.take(powers, np.array([known - 1])), base)
            more = ring.multiply(ring.take(powers, np.arange(min(known, count - known))), jump)
            powers = ring.concatenate([powers, more])
        return powers
