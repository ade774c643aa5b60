"""A modulus in each lane, with its constants and its scratch space."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rsa_kernels.cpu.simd import Lanes

Words = NDArray[np.uint64]
"""Numbers as rows of 64-bit words, least significant first."""

CONSTANTS = 6
"""How many numbers describe a modulus: the first fields of Modulus, in that order."""


class Moduli(NamedTuple):
    """What a kernel is told of a ring. Item i of a batch uses row i mod the number of rows."""

    constants: Words
    """CONSTANTS rows for each modulus."""
    shifts: NDArray[np.int64]
    """For each modulus, Barrett's s; 0 for Montgomery."""
    digits: int
    montgomery: bool


class Modulus(NamedTuple):
    """The moduli of one vector of items. With h the strip height and R = β^L:

    ==========  ===============  =============================
    field       Montgomery       Barrett, with N = n·2^s
    ==========  ===============  =============================
    n           n                N, which has L·w - 4 bits
    reciprocal  -1/n mod β^h     floor(R² / N): L + 1 digits
    addend      β^-h mod n       R - N
    enter       R² mod n         1
    radix       R² mod n         R mod N
    leave       1                2^s
    ==========  ===============  =============================

    A reduced product with `enter` takes a number to its working form, one with `radix` multiplies
    that by R, and one with `leave` gives back the number, times 2^s.
    """

    n: Lanes
    reciprocal: Lanes
    addend: Lanes
    enter: Lanes
    radix: Lanes
    leave: Lanes
    n_pairs: Lanes
    reciprocal_pairs: Lanes
    addend_pairs: Lanes
    """What pairs.pair_up makes of the first three."""
    columns: Lanes
    """2L + 2 columns: the product that is being reduced."""
    scratch: Lanes
    """3L + 6 vectors that any operation may overwrite."""
    digits: int
    montgomery: bool
