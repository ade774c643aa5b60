"""Barrett reduction: Fig. 1 of Wang et al."""

import numpy as np

from rsa_kernels.jit import subroutine
from rsa_kernels.textbook.natural import Limbs, at_least, copy, multiply, subtract


@subroutine
def barrett_reduce(out: Limbs, t: Limbs, n: Limbs, mu: Limbs) -> None:
    """out = t mod n, where n has k limbs, t has 2k, q = 64k and mu = floor(2^q / n).

    t·mu / 2^q is short of t/n by less than 1, so the loop runs at most once. The paper prints q as
    the length of n, not twice that, which would make mu = 1 and the loop run about n times.
    """
    k = len(n)
    scaled, multiple = np.empty(2 * k + len(mu), np.uint32), np.empty(k + 1, np.uint32)
    remainder = t[: k + 1].copy()  # The remainder is below 2n, so k + 1 limbs decide it.

    multiply(scaled, t, mu)
    multiply(multiple, scaled[2 * k :], n)  # floor(t·mu / 2^q) · n
    subtract(remainder, multiple)
    while at_least(remainder, n):
        subtract(remainder, n)
    copy(out, remainder)


@subroutine
def barrett_multiply(out: Limbs, a: Limbs, b: Limbs, n: Limbs, mu: Limbs) -> None:
    """out = a·b mod n. out may be a or b."""
    t = np.empty(2 * len(n), np.uint32)
    multiply(t, a, b)
    barrett_reduce(out, t, n, mu)
