"""Measure the margin of the noise estimate: python -m tests.schemes.fhe.margin DIMENSION KEYS

Real calls of Recrypt are too slow to show the tail of its noise. But at a complex root of x^n + 1
every polynomial is one number, so Recrypt's circuit can be run on floats, at all roots at once.
"""

import random
import sys

import numpy as np

from rsa_lab.schemes.fhe.encryption import sparse_noise
from rsa_lab.schemes.fhe.parameters import BLOCKS, COEFFICIENT_BITS, POSITIONS, SELECTORS
from rsa_lab.schemes.fhe.recryption import COLUMNS, PAIRS

RECRYPTS_A_KEY = 20


def at_roots(polynomials):
    """The values at one root of each conjugate pair."""
    n = polynomials.shape[-1]
    return np.fft.fft(polynomials * np.exp(1j * np.pi * np.arange(n) / n))[..., ::2]


def recrypted(selectors, terms):
    """selectors[block, selector, root] and terms[block, ciphertext, position] give the values
    of the results' polynomials, as [ciphertext, root]."""
    pairs = (selectors[:, PAIRS[0]] * selectors[:, PAIRS[1]]).copy().view(float)
    columns = [list(((terms >> j & 1).astype(float) @ pairs).view(complex)) for j in range(COLUMNS)]
    for place, column in enumerate(columns):
        symmetric = np.zeros((9, *column[0].shape), complex)  # No column has 16 bits and 4 above.
        symmetric[0] = 1
        for bit in column:
            symmetric[1:] += bit * symmetric[:-1]
        for j in range(1, min(4, COLUMNS - place)):
            columns[place + j].append(symmetric[1 << j])
    return sum(columns[-1]) + sum(columns[-2])


def trial(dimension, seed):
    """For one key: log2 of the size of each recrypted bit, its headroom and that of its square;
    and the least headroom of its 690 selectors, which are fresh ciphertexts."""
    source, generator = random.Random(seed), np.random.default_rng(seed)
    v = at_roots(generator.uniform(-1, 1, dimension)) * 2.0 ** (COEFFICIENT_BITS - 1)
    fresh = 2.0 * sparse_noise(BLOCKS * SELECTORS, dimension, source).reshape(BLOCKS, SELECTORS, -1)
    positions = generator.integers(POSITIONS, size=BLOCKS)
    for side in PAIRS:
        fresh[np.arange(BLOCKS), side[positions], 0] += 1
    selectors = at_roots(fresh)
    terms = generator.integers(1 << COLUMNS, size=(BLOCKS, RECRYPTS_A_KEY, POSITIONS))
    results = recrypted(selectors, terms)

    def headroom(values):  # The mean over the roots is a coefficient of the polynomial.
        return -np.log2(abs((values / v).real.mean(axis=-1)))

    sizes = np.log2(abs(results).max(axis=1))
    return sizes, headroom(results), headroom(results**2), [headroom(selectors).min()]


if __name__ == "__main__":
    dimension, keys = map(int, sys.argv[1:])
    found = zip(*(trial(dimension, seed) for seed in range(keys)), strict=True)
    names = "size after Recrypt", "headroom after Recrypt", "of its square", "of a fresh bit"
    print(f"dimension {dimension}: {keys:,} keys, {keys * RECRYPTS_A_KEY:,} Recrypts")
    for name, values in zip(names, map(np.concatenate, found), strict=True):
        least, median, most = np.quantile(values, [0, 0.5, 1])
        print(f"{name:>24}: {least:.1f} to {most:.1f}, median {median:.1f}, sd {values.std():.1f}")
